"""Benchmarks and studies. Run them from the project folder; none of this is installed."""
