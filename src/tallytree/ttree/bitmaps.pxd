from libc.stdint cimport int64_t, uint64_t
from tallytree.ttree.node cimport Node, Rows
from tallytree.ttree.search cimport Search

cdef int64_t bitmap_words(Rows* rows) noexcept nogil
cdef int grow_by_bitmaps(Search search, Node* node, Rows* rows) except? -1 nogil
