"""Layouts turn cells into transactions, whatever container they come from."""
