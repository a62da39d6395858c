from libc.stdint cimport int64_t
from tallytree.blocks.pointers cimport U32s
from tallytree.ttree.node cimport Node, Rows
from tallytree.ttree.search cimport Search

cdef int grow_by_masks(Search search, Node* node, Rows* rows) except? -1 nogil
cdef int grow_by_narrow_masks(Search search, Node* node, U32s cells, int64_t count) except? -1 nogil
