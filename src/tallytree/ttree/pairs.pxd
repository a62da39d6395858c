from tallytree.ttree.node cimport Node, Rows
from tallytree.ttree.search cimport Descend, Search

cdef int grow_by_pairs(Search search, Node* node, Rows* rows, Descend descend) except? -1 nogil
