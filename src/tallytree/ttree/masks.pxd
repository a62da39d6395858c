from tallytree.ttree.node cimport Node, Rows
from tallytree.ttree.search cimport Search

cdef int grow_by_masks(Search search, Node* node, Rows* rows) except? -1 nogil
