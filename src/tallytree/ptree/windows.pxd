from libc.stdint cimport int64_t, uint64_t
from tallytree.blocks.pointers cimport U16s, U32s

cdef enum:
    # Occurrences are listed by their position in the row, and the last list takes all later ones.
    POSITIONS = 24
    AHEAD = 16  # rows that are asked for before they are used
    # A row of a window or a batch is its weight, its length, then its items.
    SHORT_HEAD = 2
    MOST_WEIGHT = 32767  # a heavier row is listed several times
    # A batch lists its rows by length, and its last group takes all longer ones.
    GROUPS = 8
    BATCH_ROWS = 255

cdef struct Lists:
    U16s cells
    U32s ends  # in `rows`, for each item and position
    U32s rows  # where each row's items start in `cells`

cdef inline int64_t group_size(uint64_t sizes, int64_t group) noexcept nogil:
    return sizes >> 8 * group & 255

cdef class Scanner:
    cdef object buffers
    cdef Lists* windows
    cdef int64_t window_count
    cdef U16s codes, batch, picks
    cdef int64_t used, held
    cdef uint64_t sizes

    cdef int64_t rows_of(self, int64_t item) noexcept nogil
    cdef int scan(self, int64_t item) except -1 nogil
    cdef int take(self, U16s cells, U32s rows, int64_t count, int64_t length) except -1 nogil
    cdef int consume(self) except -1 nogil
