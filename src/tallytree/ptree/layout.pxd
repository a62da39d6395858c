from libc.stdint cimport int64_t
from tallytree.blocks.pointers cimport U16s, U32s

cdef enum:
    # What a one-cell header can hold; anything larger takes the long form.
    SHORT_LENGTH = 64
    SHORT_WEIGHT = 16
    LONG_HEADER = 7
    # Items are copied this many at a time, whatever their number, so buffers end in slack.
    STRIDE = 16
    # A decoded row is its length, its weight, then its items.
    ROW_HEAD = 2
    # In a bundle, a tree follows its leading item and its size, 32 bits each.
    TREE_HEAD = 4
    # A key is a number above a mask of so many bits, of which bit 0 stands for all other items.
    MASK_BITS = 52

cdef struct Header:
    int64_t shared
    int64_t added
    int64_t weight

cdef struct Cursor:
    U16s at
    U16s end
    int64_t span  # cells for each item: 1 or 2
    U32s path  # the row before `at`
