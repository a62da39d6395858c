"""Awkward shapes of data, each of which must be mined exactly and within its budget."""
