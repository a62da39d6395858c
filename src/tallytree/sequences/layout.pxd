# Sequences lie end to end as cells of 32 bits: an item times ITEM, plus these flags.
cdef enum:
    START = 1  # it starts a step
    ANCHOR = 2  # a match of the prefix ends here; the first one of a row ends at its head
    HEAD = 4  # it opens a row, and holds the extension that the row was projected on
    ITEM = 8
    SHIFT = 3
    FIRST = 1 << 30  # added to a place, if it is the first entry of its row

# What a sweep does with each key.
cdef enum:
    COUNT, DELIVER, ADD_UP
