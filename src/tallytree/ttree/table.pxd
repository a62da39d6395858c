from libc.stdint cimport int64_t
from tallytree.blocks.pointers cimport I64s, U64s
from tallytree.ttree.node cimport Node
from tallytree.ttree.search cimport Search

cdef int grow_by_table(
    Search search, Node* node, int64_t width, U64s masks, I64s weights, int64_t count
) except? -1 nogil
