"""Reference versions of the algorithms in a survey of data structures for association rules.

Each module has `mine(rows, min_count) -> Mined`. Rows are ascending tuples of whole numbers.
"""
