"""FP-Growth (Han, Pei and Yin, 2000): a prefix tree of the rows, most frequent item first.

The survey describes only the building. Mining follows the original: the paths above an item's
nodes make a smaller tree, which is mined in the same way. Cells are those of the first tree.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from bench.survey.levels import Itemset, Mined, Rows

NODE_CELLS = 4  # item, count, parent, link


class Node:
    __slots__ = ("children", "count", "item", "parent")

    def __init__(self, item: int | None, parent: Node | None) -> None:
        self.item, self.parent, self.count, self.children = item, parent, 0, {}

    def path_above(self) -> list[int]:
        node, items = self.parent, []
        while node.parent:
            items.append(node.item)
            node = node.parent
        return items


def build(paths: list[tuple[Sequence[int], int]], min_count: int) -> dict[int, list[Node]]:
    """The header table: each frequent item's nodes."""
    counts: Counter[int] = Counter()
    for path, weight in paths:
        for item in path:
            counts[item] += weight
    rank = {item: place for place, (item, n) in enumerate(counts.most_common()) if n >= min_count}
    root, header = Node(None, None), defaultdict(list)
    for path, weight in paths:
        node = root
        for item in sorted(rank.keys() & path, key=rank.get):
            if item not in node.children:
                node.children[item] = Node(item, node)
                header[item].append(node.children[item])
            node = node.children[item]
            node.count += weight
    return header


def grow(header: dict, suffix: Itemset, min_count: int) -> Iterator[tuple[Itemset, int]]:
    for item, nodes in header.items():
        itemset = tuple(sorted((item, *suffix)))
        yield itemset, sum(node.count for node in nodes)
        paths = [(node.path_above(), node.count) for node in nodes]
        yield from grow(build(paths, min_count), itemset, min_count)


def mine(rows: Rows, min_count: int) -> Mined:
    header = build([(row, 1) for row in rows], min_count)
    return Mined(dict(grow(header, (), min_count)), NODE_CELLS * sum(map(len, header.values())))
