"""What a run spends: memory, scratch space and workers."""
