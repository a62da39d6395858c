"""Text: streams, blocks of whole rows, and the cells in them."""
