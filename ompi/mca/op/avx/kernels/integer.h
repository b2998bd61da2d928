/* Combines for integers, logicals and bits. Unsigned lanes wrap, so they serve signed SUM and
 * PROD too. */
#ifndef OP_AVX_INTEGER_H
#define OP_AVX_INTEGER_H

#include "ompi/mca/op/avx/isa/compare.h"
#include "ompi/mca/op/avx/isa/integers.h"

INLINE vec sum_8(vec a, vec b) { return (vec) ((vu8) a + (vu8) b); }
INLINE vec sum_16(vec a, vec b) { return (vec) ((vu16) a + (vu16) b); }
INLINE vec sum_32(vec a, vec b) { return (vec) ((vu32) a + (vu32) b); }
INLINE vec sum_64(vec a, vec b) { return (vec) ((vu64) a + (vu64) b); }

#ifdef HAS_BYTE_MULTIPLY
INLINE vec prod_8(vec a, vec b) { return (vec) ((vu8) a * (vu8) b); }
#else
/* The even and the odd bytes each take a 16-bit one. */
INLINE vec prod_8(vec a, vec b)
{
    /* One mask made from all ones: gcc builds constants slowly, again for each piece of a tail. */
    vu16 ones = ~(vu16){0};
    PIN(ones);
    vu16 low_bytes = ones >> 8;
    PIN_BOTH(a, b);
    vu16 even = (vu16) a * (vu16) b;
    vu16 odd = ((vu16) a >> 8) * ((vu16) b & ~low_bytes);
    return (vec) ((even & low_bytes) | odd);
}
#endif

INLINE vec prod_16(vec a, vec b) { return (vec) ((vu16) a * (vu16) b); }
INLINE vec prod_32(vec a, vec b) { return (vec) ((vu32) a * (vu32) b); }
INLINE vec prod_64(vec a, vec b) { return multiply64(a, b); }

#define EXTREMES_BY_SELECTION(lane, select)                     \
    INLINE vec max_##lane(vec a, vec b)                         \
    {                                                           \
        PIN_BOTH(a, b);                                         \
        return select((vec) ((v##lane) a > (v##lane) b), a, b); \
    }                                                           \
    INLINE vec min_##lane(vec a, vec b)                         \
    {                                                           \
        PIN_BOTH(a, b);                                         \
        return select((vec) ((v##lane) a > (v##lane) b), b, a); \
    }

#ifndef HAS_SELECT
EXTREMES_BY_SELECTION(i8, select_bits)
EXTREMES_BY_SELECTION(u8, select_bits)
EXTREMES_BY_SELECTION(i16, select_bits)
EXTREMES_BY_SELECTION(u16, select_bits)
EXTREMES_BY_SELECTION(i32, select_bits)
EXTREMES_BY_SELECTION(u32, select_bits)
INLINE vec max_i64(vec a, vec b) { return select_by_sign64(less_i64(b, a), a, b); }
INLINE vec min_i64(vec a, vec b) { return select_by_sign64(less_i64(b, a), b, a); }
INLINE vec max_u64(vec a, vec b) { return select_by_sign64(less_i64(b, a) ^ a ^ b, a, b); }
INLINE vec min_u64(vec a, vec b) { return select_by_sign64(less_i64(b, a) ^ a ^ b, b, a); }
#elif !defined(HAS_EXTREMES_64)
EXTREMES_BY_SELECTION(i64, select64)
EXTREMES_BY_SELECTION(u64, select64)
#endif

INLINE vec band(vec a, vec b) { return a & b; }
INLINE vec bor(vec a, vec b) { return a | b; }
INLINE vec bxor(vec a, vec b) { return a ^ b; }

/* truth_N makes every non-zero lane 1. */
INLINE vec truth_8(vec v) { return min_u8(v, (vec) ((vu8){0} + 1)); }
INLINE vec truth_16(vec v) { return min_u16(v, (vec) ((vu16){0} + 1)); }
INLINE vec truth_32(vec v) { return min_u32(v, (vec) ((vu32){0} + 1)); }
#ifdef HAS_EXTREMES_64
INLINE vec truth_64(vec v) { return min_u64(v, (vec){0} + 1); }
#elif defined(HAS_SELECT)
INLINE vec truth_64(vec v) { return (vec) ((vi64) v == 0) + 1; }
#else
INLINE vec truth_64(vec v) { return (vec) (((vu64) v | -(vu64) v) >> 63); }
#endif

#define LOGICALS(bits)                                                                         \
    INLINE vec land_##bits(vec a, vec b) { return truth_##bits(a) & truth_##bits(b); }         \
    INLINE vec lor_##bits(vec a, vec b) { return truth_##bits(a | b); }                        \
    INLINE vec lxor_##bits(vec a, vec b) { return truth_##bits(a) ^ truth_##bits(b); }         \
    INLINE vec land_mask##bits(vec a, vec b) { return (vec) (-(vu##bits) land_##bits(a, b)); } \
    INLINE vec lor_mask##bits(vec a, vec b) { return (vec) (-(vu##bits) lor_##bits(a, b)); }   \
    INLINE vec lxor_mask##bits(vec a, vec b) { return (vec) (-(vu##bits) lxor_##bits(a, b)); }

LOGICALS(8)
LOGICALS(16)
LOGICALS(32)
LOGICALS(64)

#endif
