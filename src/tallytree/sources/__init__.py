"""Readers: every source becomes a spool of chunks, each with its own dictionary."""
