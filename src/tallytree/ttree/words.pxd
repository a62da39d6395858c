from libc.stdint cimport int64_t
from tallytree.blocks.pointers cimport U64s
from tallytree.ttree.node cimport Node, Rows
from tallytree.ttree.search cimport Search

cdef int grow_by_words(Search search, Node* node, Rows* rows) except? -1 nogil
cdef int grow_from_words(Search search, Node* node, U64s by_slot, int64_t scale) except? -1 nogil
