"""Measuring how time and memory grow."""
