from libc.stdint cimport int64_t, uint32_t
from tallytree.blocks.pointers cimport U16s, U32s
from tallytree.ptree.layout cimport Cursor, Header

cdef U16s read_header(U16s at, Header* header) noexcept nogil
cdef U16s write_header(U16s at, int64_t shared, int64_t added, int64_t weight) noexcept nogil
cdef U16s write_node(
    U16s at, U32s row, int64_t shared, int64_t length, int64_t weight, int64_t span
) noexcept nogil
cdef int64_t decode_rows(Cursor* cursor, U32s cells, int64_t capacity) noexcept nogil
cdef U16s read_label(U16s at, int64_t added, int64_t span, U32s items) noexcept nogil
