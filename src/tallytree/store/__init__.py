"""Blocks on disk: flat files, LMDB shelves and the lasting store."""
