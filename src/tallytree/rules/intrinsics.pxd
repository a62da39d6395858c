from libc.stdint cimport uint64_t

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void *address)
    int popcount "__builtin_popcountll"(uint64_t bits)
    int lowest_bit "__builtin_ctzll"(uint64_t bits)
