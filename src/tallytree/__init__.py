"""Frequent itemsets and association rules from data larger than RAM."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tallytree.errors import BudgetError, InputError, LimitError, RunError, TallytreeError
from tallytree.version import __version__ as __version__

if TYPE_CHECKING:
    from tallytree.api.association import AssociationRules
    from tallytree.api.itemsets import FrequentItemsets
    from tallytree.api.mining import mine, mine_rules
    from tallytree.api.planning import plan
    from tallytree.api.saved import read_itemsets, read_rules
    from tallytree.api.sequences import SequentialPatterns, mine_sequences
    from tallytree.api.storing import inspect, load
    from tallytree.recommend import Recommender

__all__ = [
    "AssociationRules",
    "BudgetError",
    "FrequentItemsets",
    "InputError",
    "LimitError",
    "Recommender",
    "RunError",
    "SequentialPatterns",
    "TallytreeError",
    "inspect",
    "load",
    "mine",
    "mine_rules",
    "mine_sequences",
    "plan",
    "read_itemsets",
    "read_rules",
]
# Imported on first use, so that a command loads only what it needs.
_HOMES = {
    "AssociationRules": "api.association",
    "FrequentItemsets": "api.itemsets",
    "Recommender": "recommend",
    "inspect": "api.storing",
    "load": "api.storing",
    "read_itemsets": "api.saved",
    "read_rules": "api.saved",
    "SequentialPatterns": "api.sequences",
    "mine_sequences": "api.sequences",
    "plan": "api.planning",
    "mine": "api.mining",
    "mine_rules": "api.mining",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tallytree' has no attribute {name!r}")
    return getattr(import_module(f"tallytree.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
