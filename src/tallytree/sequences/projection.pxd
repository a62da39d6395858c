from libc.stdint cimport int64_t, uint32_t
from tallytree.blocks.pointers cimport I64s, U8s, U32s

cdef class Projector:
    cdef object arrays
    cdef public object drain
    cdef U32s space, stamps, counts, sizes, slots, touched
    cdef U8s everything
    cdef public int64_t capacity
    cdef readonly int64_t width, keys
    cdef int64_t gap, stamp, scanned, work, weights
    cdef bint flat

    cdef int64_t count(self, int64_t entries, int64_t end) except -1 nogil
    cdef int add_up(self, int64_t entries, int64_t end, U32s totals) except -1 nogil
    cdef int spend(self) except -1 nogil
    cdef int64_t list_touched(self, int64_t touched, int64_t least, int64_t place) noexcept nogil
    cdef int64_t reserve_stamps(self, int64_t rows) noexcept nogil
    cdef int64_t open_slots(self, int64_t child, int64_t last, int64_t place, int64_t parts) noexcept nogil
    cdef void deliver(self, int64_t entries, int64_t end) noexcept nogil
    cdef void close_slots(self, int64_t child, int64_t stop, int64_t place) noexcept nogil
    cdef int64_t find_entries(self, int64_t start, int64_t stop, int64_t key, int64_t out) noexcept nogil
    cdef int project(
        self, int64_t entries, int64_t end, int64_t key, U8s keep, U32s cells, I64s bounds
    ) except -1 nogil
    cdef int64_t empty(self, I64s bounds) except -1 nogil
