from libc.stdint cimport int64_t
from tallytree.blocks.pointers cimport I64s, U32s

cdef enum:
    BY_COST, PAIRS, OCCURRENCES, MASKS, BITMAPS
    FEW_WORDS = 4  # up to which bitmaps beat masks
    LAST_BIT = 31  # of an item in a T-tree block: it ends a run

# An itemset of the search, with the items that are frequent together with it. The first `leading_count` of
# them may extend it. The rest are witnesses: they only show that a set is not closed or maximal.
cdef struct Node:
    int64_t support
    int64_t width
    int64_t leading_count
    U32s label_ids  # of each item, in the results
    I64s counts  # its support together with the itemset
    U32s slots  # where the parent's strategy keeps it

# Weighted rows over a node's items, as `decode_rows` lays them out.
cdef struct Rows:
    U32s cells
    int64_t size
    int64_t count

# Item counts for one child at a time. Between children, counts and codes are all zero.
cdef struct Counter:
    I64s counts
    U32s codes  # one more than the item's position in the child
    U32s touched  # the items whose counts are not zero
    int64_t touches
