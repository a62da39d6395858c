from libc.stdint cimport int64_t
from tallytree.blocks.pointers cimport I64s, U32s, U64s
from tallytree.ttree.node cimport Node, Rows
from tallytree.ttree.search cimport Search

cdef int grow_by_masks(Search search, Node* node, Rows* rows) except? -1 nogil
cdef int grow_by_narrow_masks(Search search, Node* node, U32s cells, int64_t count) except? -1 nogil
cdef void count_items(U64s masks, I64s weights, int64_t count, int64_t width, I64s counts) noexcept nogil
cdef void renumber(U64s masks, int64_t count, int64_t width, Node* child) noexcept nogil
cdef int64_t merge_equal(Search search, U64s masks, I64s weights, int64_t count) except? -1 nogil
