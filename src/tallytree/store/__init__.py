"""The lasting store: P-trees that are loaded once and mined often."""
