from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

ctypedef uint8_t* U8s
ctypedef uint16_t* U16s
ctypedef uint32_t* U32s
ctypedef uint64_t* U64s
ctypedef int64_t* I64s
