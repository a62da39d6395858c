"""What a search is asked for, and how far it has come."""

from typing import NamedTuple

from tallytree.blocks.files import Array
from tallytree.errors import LimitError


class Query(NamedTuple):
    min_count: int
    kind: str = "all"
    min_len: int = 1
    max_len: int | None = None
    top: int = 0  # if not 0, the threshold rises as long as this many results pass it
    count_only: bool = False
    max_results: int = 10**9  # as the user gave it
    limits_nodes: bool = False  # whether that limits the nodes visited, and not the itemsets

    @property
    def keeps_rarer_items(self) -> bool:
        """They may show that a set is not closed, or not maximal."""
        return self.kind in ("closed", "maximal")

    @property
    def spends_nodes(self) -> bool:
        """Whether nodes count against the limit. One stands for many sets only among all sets."""
        return self.limits_nodes or self.kind != "all"

    def too_many(self) -> LimitError:
        passed = "The search visits more nodes" if self.limits_nodes else "There are more itemsets"
        return LimitError(
            f"{passed} than --max-results allows ({self.max_results:,}). "
            f"Raise that limit, or ask for less: {self.ways_out()}."
        )

    def ways_out(self) -> str:
        ways = ["a higher threshold", "--max-len K"]
        ways += [f"--kind {k}" for k in ("closed", "maximal") if self.kind not in (k, "maximal")]
        return ", ".join(ways + ([] if self.limits_nodes else ["--top K", "--count"]))


class Standing(NamedTuple):
    """What the other branches of a search have found so far."""

    min_count: int  # to which the best of them have raised the threshold
    spent: int = 0  # of max_results
    best: Array | None = None  # how many results lie in each class of support
