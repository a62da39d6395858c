"""Synthetic baskets."""
