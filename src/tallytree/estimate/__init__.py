"""Estimate from a sample what a run would find and need."""
