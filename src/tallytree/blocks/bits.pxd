from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    BITS_AT_ONCE = 6  # to list some too many of a word's set bits costs less than to stop in time

# Defined by the build, for each compiler.
cdef extern from * nogil:
    void prefetch "TALLYTREE_PREFETCH"(const void *address)

cdef inline int64_t popcount(uint64_t word) noexcept nogil:
    """Compilers turn this into one instruction."""
    word -= word >> 1 & 0x5555555555555555ULL
    word = (word & 0x3333333333333333ULL) + (word >> 2 & 0x3333333333333333ULL)
    return ((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL >> 56

cdef inline int64_t lowest_bit(uint64_t word) noexcept nogil:
    return popcount(~word & (word - 1))

cdef inline uint64_t word_at(const uint8_t *address) noexcept nogil:
    """The address need not be aligned."""
    cdef uint64_t word = 0
    memcpy(&word, address, 8)
    return word
