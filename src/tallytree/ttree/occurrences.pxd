from libc.stdint cimport int64_t
from tallytree.blocks.pointers cimport U32s
from tallytree.ttree.node cimport Counter, Node, Rows
from tallytree.ttree.search cimport Descend, Search

cdef int grow_by_occurrences(Search search, Node* node, Rows* rows, Descend descend) except? -1 nogil
cdef int start_counter(Search search, Counter* counter, int64_t width) except? -1 nogil
cdef int grow_child(
    Search search, Node* parent, int64_t item, Counter* counter, Rows* rows, U32s picks,
    int64_t picked, Descend descend
) except? -1 nogil
cdef void count_rows(Counter* counter, Rows* rows, int64_t width) noexcept nogil
