from libc.stdint cimport int64_t
from tallytree.blocks.pointers cimport I64s, U64s
from tallytree.ttree.node cimport Node, Rows
from tallytree.ttree.search cimport Search

cdef int grow_by_intersections(Search search, Node* node, Rows* rows) except? -1 nogil
cdef int grow_from_masks(Search search, Node* node, U64s held, I64s weights, int64_t count) except? -1 nogil
