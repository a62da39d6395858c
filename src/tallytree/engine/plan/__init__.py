"""Estimate a run from a sample."""
