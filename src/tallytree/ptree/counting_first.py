"""Which forests may be counted before their cut. Other runs need not load `counted_waves`."""

from tallytree.ptree.forest import Forest
from tallytree.ptree.triples import MOST_SUPPORT
from tallytree.ptree.windows import MOST_ITEMS
from tallytree.units import MIB

FORCED: bool | None = None  # tests force and forbid counting first
DENSE = 1 / 6  # of the items, in the mean row


def may_count_first(forest: Forest) -> bool:
    """Whether the forest is large and sparse enough."""
    large = forest.trees.nbytes > 16 * forest.trees.width**2 + MIB // 4
    sparse = forest.supports.sum() < DENSE * forest.weight * forest.trees.width
    return bool(
        forest.trees.width <= MOST_ITEMS
        and forest.supports.max() <= MOST_SUPPORT
        and (large and sparse if FORCED is None else FORCED)
    )
