"""Tell how rows hold transactions. Each guess rests on one sign, or is refused."""
