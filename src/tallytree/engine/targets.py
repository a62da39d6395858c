"""Non-redundant rules to a few consequents, without the itemsets that hold those.

The antecedent of such a rule is a generator: an item that takes no row from it could be left out.
On dense data, generators are far fewer than the itemsets.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.results import Itemsets
from tallytree.engine.found import Found, Use
from tallytree.engine.method import mine_itemsets
from tallytree.engine.sides import counted_supports
from tallytree.engine.source import Source
from tallytree.labels.naming import matching
from tallytree.options import ItemsetQuery, RuleQuery
from tallytree.resources.budget import Budget
from tallytree.rules.supports import count_each

MOST_ITEMSETS = 2_000_000  # up to which it is quicker to mine them


def has_few_consequents(query: ItemsetQuery, rules: RuleQuery) -> bool:
    given = len(set(rules.consequent)) or bool(rules.consequent_from)
    plain = not (query.with_ or rules.antecedent) and query.min_len <= 2
    return rules.non_redundant and plain and given == rules.max_consequent


def general_antecedents(
    source: Source, query: ItemsetQuery, rules: RuleQuery, budget: Budget
) -> tuple[Found, Itemsets]:
    """Every single item and generator, with some other sets; and the consequents."""
    room = query.max_len and query.max_len - (rules.max_consequent or 0)
    longest = min(filter(None, [room, rules.max_antecedent]), default=None)
    wanted = replace(query, kind="generators", min_len=1, max_len=longest, top=None)
    found = mine_itemsets(source, wanted, Use.CHOOSING, budget)
    (items, forest), listing = found.ptrees, found.listing
    singles = _single(np.sort(forest.label_ids), items.counts)
    everywhere = singles.take(singles.counts == forest.weight)  # which the search leaves out

    def blocks(size: int) -> Iterator[Itemsets]:
        yield from [everywhere] * bool(everywhere.size)
        yield from listing.blocks(size)

    sizes = dict(Counter(listing.sizes) + Counter({1: everywhere.size}))
    found = found.with_listing(replace(listing, blocks=blocks, sizes=sizes))
    if not rules.consequent:
        return found, singles.take(matching(items.labels, rules.consequent_from)[singles.items])
    if (ids := items.ids(rules.consequent))[0] < 0:
        return found, singles.take(slice(0))
    ids = ids.astype(np.uint32)
    consequent = Itemsets(np.array([0, len(ids)]), ids, np.zeros(1, np.int64))
    counts = count_each(counted_supports(forest, budget), consequent)
    return found, consequent._replace(counts=counts)


def _single(label_ids: Array, counts: Array) -> Itemsets:
    return Itemsets(np.arange(len(label_ids) + 1), label_ids, counts[label_ids])
