/* 16-bit floats: conversions, extremes, and arithmetic that computes in float and rounds once.
 * widen reads a vector's low half; narrow fills it, rounding to nearest even in every mode. */
#ifndef OP_AVX_HALF_H
#define OP_AVX_HALF_H

#include "ompi/mca/op/avx/kernels/extremes.h"
#include "ompi/mca/op/avx/kernels/float.h"
#include "ompi/mca/op/avx/isa/resize.h"

enum { F16_INFINITY = 0x7c00, BF16_INFINITY = 0x7f80 };

/* The patterns order as signed integers do, but in reverse when both are negative. All ones is a
 * quiet NaN. */
INLINE vec extreme_16(vec a, vec b, int16_t infinity, bool larger)
{
    PIN_BOTH(a, b);
    vec reversed = (vec) ((vi16) (a & b) >> 15);
    vec magnitude = max_i16((vec) ((vi16) a & INT16_MAX), (vec) ((vi16) b & INT16_MAX));
    vec winner = (larger ? max_i16(a, b) : min_i16(a, b)) ^ ((a ^ b) & reversed);
    return winner | (vec) ((vi16) magnitude > infinity);
}

INLINE vec max_f16(vec a, vec b) { return extreme_16(a, b, F16_INFINITY, true); }
INLINE vec min_f16(vec a, vec b) { return extreme_16(a, b, F16_INFINITY, false); }
INLINE vec max_bf16(vec a, vec b) { return extreme_16(a, b, BF16_INFINITY, true); }
INLINE vec min_bf16(vec a, vec b) { return extreme_16(a, b, BF16_INFINITY, false); }

INLINE vu32 drop_bits_rounding(vu32 v, int bits)
{
    return (v + ((1U << (bits - 1)) - 1) + (v >> bits & 1)) >> bits;
}

INLINE vec widen_bf16(vec v) { return (vec) ((vu32) extend16(v) << 16); }

INLINE vec narrow_bf16(vec v)
{
    vec quiet_nan = (vec) ((vu32) v >> 16 | 0x40);
    return truncate32(
        select32(unordered_f32(v, v), quiet_nan, (vec) drop_bits_rounding((vu32) v, 16)));
}

enum {
    F16_REBIAS = (127 - 15) << 23,
    F16_SMALLEST_NORMAL_AS_F32 = F16_REBIAS + (1 << 23),
    F32_INFINITY = 0x7f800000
};

INLINE vec widen_f16(vec v)
{
#ifdef HAS_F16_CONVERSION
    return f16_to_f32(v);
#else
    vu32 half = (vu32) extend16(v);
    vi32 magnitude = (vi32) half & 0x7fff;
    vi32 normal = ((magnitude << 13) + F16_REBIAS) | ((magnitude >= F16_INFINITY) & F32_INFINITY);
    vf32 subnormal = i32_to_f32(magnitude) * 0x1p-24F;
    return select_bits((vec) (magnitude < 0x400), (vec) subnormal, (vec) normal)
           | (vec) (half >> 15 << 31);
#endif
}

/* Counts units of 2^-24. Each float operation is exact, so the rounding mode has no say. */
INLINE vi32 round_to_subnormal_f16(vf32 magnitude)
{
    vf32 units = magnitude * 0x1p24F;
    vi32 whole = f32_to_i32(units);
    vf32 fraction = units - i32_to_f32(whole);
    return whole + (((fraction > 0.5F) | ((fraction == 0.5F) & whole)) & 1);
}

INLINE vec narrow_f16(vec v)
{
#ifdef HAS_F16_CONVERSION
    if (LIKELY(f32_to_f16_rounds_to_nearest())) {
        return f32_to_f16(v);
    }
#endif
    vi32 magnitude = (vi32) v & INT32_MAX;
    vi32 tiny = magnitude < F16_SMALLEST_NORMAL_AS_F32;
    vec subnormal = (vec) round_to_subnormal_f16((vf32) (magnitude & tiny));
    vec normal = min_u32((vec) drop_bits_rounding((vu32) magnitude - F16_REBIAS, 13),
                         (vec) ((vu32){0} + F16_INFINITY));
    vec quiet_bit = (vec) ((magnitude > F32_INFINITY) & 0x200);
    vec sign = (vec) ((vu32) v >> 31 << 15);
    return truncate32(select_bits((vec) tiny, subnormal, normal) | quiet_bit | sign);
}

INLINE vec sum_f16(vec a, vec b)
{
    return narrow_f16((vec) ((vf32) widen_f16(a) + (vf32) widen_f16(b)));
}
INLINE vec prod_f16(vec a, vec b)
{
    return narrow_f16((vec) ((vf32) widen_f16(a) * (vf32) widen_f16(b)));
}
INLINE vec prod_complex_f16(vec a, vec b)
{
    return narrow_f16(prod_complex_f32(widen_f16(a), widen_f16(b)));
}

#endif
