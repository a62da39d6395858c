from libc.stdint cimport int64_t
from tallytree.blocks.pointers cimport U32s

cdef U32s add_pairs(U32s row, U32s end, U32s matrix, int64_t width) noexcept nogil
