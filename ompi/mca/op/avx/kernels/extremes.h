/* Combines for MAX and MIN of floats and doubles, exact for any value in any mode. */
#ifndef OP_AVX_EXTREMES_H
#define OP_AVX_EXTREMES_H

#include "ompi/mca/op/avx/kernels/integer.h"

/* Floats order as their bits do as signed integers, but in reverse when both are negative. That
 * gives -0 < +0. The max instruction would not, would trap on a quiet NaN, and would lose
 * subnormals in a program that runs with denormals-are-zero. */
#ifdef HAS_LANE_MASKS
/* Where both are negative, the unsigned minimum is the larger; where either is, the unsigned
 * maximum is the smaller. A NaN takes the place of the lane whose sign decides. */
#define FLOAT_EXTREMES(bits)                                                         \
    INLINE vec max_f##bits(vec a, vec b)                                             \
    {                                                                                \
        PIN_BOTH(a, b);                                                              \
        vec nan = (vec) (~(vu##bits){0} >> 1);                                       \
        vec high = _mm512_mask_max_epi##bits(nan, ordered_f##bits(a, b), a, b);      \
        return select_by_sign##bits(high, min_u##bits(a, b), high);                  \
    }                                                                                \
    INLINE vec min_f##bits(vec a, vec b)                                             \
    {                                                                                \
        PIN_BOTH(a, b);                                                              \
        vec low = _mm512_mask_max_epu##bits(~(vec){0}, ordered_f##bits(a, b), a, b); \
        return select_by_sign##bits(low, low, min_i##bits(a, b));                    \
    }

FLOAT_EXTREMES(32)
FLOAT_EXTREMES(64)

#else

/* All ones is a quiet NaN. */
INLINE vec max_f32(vec a, vec b)
{
    PIN_BOTH(a, b);
    return select_by_sign32(max_i32(a, b), min_u32(a, b), max_i32(a, b)) | unordered_f32(a, b);
}
INLINE vec min_f32(vec a, vec b)
{
    PIN_BOTH(a, b);
    return select_by_sign32(max_u32(a, b), max_u32(a, b), min_i32(a, b)) | unordered_f32(a, b);
}

INLINE vec above_f64(vec a, vec b) { return less_i64(b, a) ^ (a & b); }
INLINE vec max_f64(vec a, vec b)
{
    PIN_BOTH(a, b);
    return select_by_sign64(above_f64(a, b), a, b) | unordered_f64(a, b);
}
INLINE vec min_f64(vec a, vec b)
{
    PIN_BOTH(a, b);
    return select_by_sign64(above_f64(a, b), b, a) | unordered_f64(a, b);
}

#endif

#endif
