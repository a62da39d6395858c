"""Listings made by hand, for testing what happens to results without mining them."""

from collections import Counter

import numpy as np
from hypothesis import strategies as st
from oracle import baskets, brute_force, brute_force_rules

from tallytree.blocks.labels import Labels
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.rules.measures import DEFAULT_MEASURES

AWKWARD = [
    *("whole milk", "=>", "==>", "a=>b", "(1)", "(1, 0.5)", '"', "\\", '\\"', "a,b", "a\nb", "\r"),
    *("=SUM(A1)", "-1", "@x", "007", "#SUP:", "\x1b[2J", "\x9b", "\x7f", "\0", "\u2028", "\u202e"),
    *("\xa0", "a\u3000b", "\ufeffx", "é", "茶", "🍞", "</script>", "", " ", "x" * 70),
]
label_sets = st.lists(st.sampled_from(AWKWARD) | st.text(), min_size=5, max_size=5, unique=True)


@st.composite
def awkward_baskets(draw):
    return draw(baskets(draw(label_sets), max_rows=8))


def labels_of(rows):
    values = sorted({item for row in rows for item in row}, key=str)
    typed = any(not isinstance(value, str) for value in values)
    return Labels.of(map(str, values))._replace(objects=values if typed else None)


def block_of(sets, counts, labels):
    codes = {value: code for code, value in enumerate(labels.values())}
    return Itemsets(
        np.cumsum([0, *map(len, sets)], dtype=np.int64),
        np.array([code for items in sets for code in sorted(map(codes.get, items))], np.uint32),
        np.array([counts[items] for items in sets], np.int64),
    )


def listing_of(block, labels, transactions, measures=(), step=7):
    def blocks(size):
        return (block.take(slice(at, at + step)) for at in range(0, block.size, step))

    sizes = dict(Counter(block.lengths().tolist()))
    return Listing(type(block), blocks, sizes, labels, transactions, tuple(measures))


def itemset_listing(rows, min_count=1):
    counts, labels = brute_force(rows, min_count), labels_of(rows)
    return listing_of(block_of(list(counts), counts, labels), labels, len(rows))


def rule_listing(rows, measures=DEFAULT_MEASURES, min_confidence=0):
    counts, labels = brute_force(rows, 1), labels_of(rows)
    rules = brute_force_rules(rows, 1, min_confidence)
    sides = [block_of([rule[side] for rule in rules], counts, labels) for side in (0, 1)]
    block = Rules(*sides, np.array(list(rules.values()), np.int64))
    return listing_of(block, labels, len(rows), measures)


def rows_of(listing):
    """Each row as (side, ..., count), where a side is a list of labels."""
    values, rows = listing.labels.values(), []
    for block in listing.blocks(1 << 14):
        sides = [block] if listing.block_type is Itemsets else block[:2]
        for row in range(block.size):
            spans = [side.items[side.offsets[row] : side.offsets[row + 1]] for side in sides]
            rows.append((*([values[i] for i in span] for span in spans), int(block.counts[row])))
    return rows
