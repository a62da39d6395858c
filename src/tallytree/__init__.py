"""Frequent itemsets and association rules from data larger than RAM."""

__version__ = "0.1.0"
