"""Give the items of a spool other labels: names, categories or intervals."""
