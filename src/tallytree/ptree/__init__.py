"""P-trees: rank and sort a segment of rows, and cut it by leading item."""
