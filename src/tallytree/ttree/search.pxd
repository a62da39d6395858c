cimport cython
from libc.stdint cimport int64_t, intptr_t, uint32_t
from tallytree.blocks.pointers cimport I64s, U8s, U32s
from tallytree.ttree.node cimport Node, Rows

cdef class NodeSink:
    cpdef object flush(self, int64_t runs, int64_t items)
    cpdef object add_shape(self, int64_t required, int64_t extensions, int64_t count)
    cpdef object check(self, int64_t nodes)

@cython.final
cdef class Search:
    cdef int64_t min_count, nodes, runs, filled
    cdef int64_t min_len, max_len, strategy
    cdef bint keeps_rarer_items, closed, maximal, expanding, counting, sizes_only
    cdef U8s arena
    cdef int64_t capacity, used, work
    cdef U32s stack, required
    cdef int64_t depth, written
    cdef U32s out_depths, out_items
    cdef I64s out_supports, shapes
    cdef int64_t most_runs, most_items
    cdef double* best
    cdef double top, best_total
    cdef int64_t best_floor
    cdef NodeSink sink
    cdef object space

    cdef intptr_t take(self, int64_t size) except -1 nogil
    cdef int reserve(self, Node* node, int64_t width) except -1 nogil
    cdef int spend(self, int64_t work) except -1 nogil
    cdef void enter(self, uint32_t label_id) noexcept nogil
    cdef void enter_all(self, const uint32_t* label_ids, U32s picks, int64_t count) noexcept nogil
    cdef void extend(self, uint32_t label_id) noexcept nogil
    cdef void leave(self, int64_t depth) noexcept nogil
    cdef int report(self, int64_t support) except -1 nogil
    cdef int tally(self, int64_t added, int64_t count) except -1 nogil
    cdef bint needs_rows(self, int64_t leading_count, int64_t width, int64_t deeper) noexcept nogil
    cdef int absorb_perfect_extensions(self, Node* node) except -1 nogil
    cdef int write_path(self, int64_t support) except -1 nogil
    cdef void raise_threshold(self, int64_t support) noexcept nogil

ctypedef int (*Descend)(Search search, Node* node, Rows* rows) except? -1 nogil

ctypedef fused Counts:
    U32s
    I64s

cdef void sort_by_count(Node* node) noexcept nogil
cdef int64_t list_frequent(Counts counts, int64_t span, int64_t least, U32s items) noexcept nogil
