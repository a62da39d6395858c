"""Labels: their dictionaries, counts and ranks."""
