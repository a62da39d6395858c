"""Sequential patterns: project on the first item, and mine each partition on its own."""
