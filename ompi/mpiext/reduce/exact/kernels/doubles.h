/* What the exact sums need from each instruction set. */
#ifndef OP_AVX_DOUBLES_H
#define OP_AVX_DOUBLES_H

#include "ompi/mca/op/avx/isa/vector.h"

INLINE vf64 load_floats_as_doubles(const char *from)
{
#ifdef __AVX512F__
    return _mm512_cvtps_pd(_mm256_loadu_ps((const void *) from));
#elif defined(__AVX2__)
    return _mm256_cvtps_pd(_mm_loadu_ps((const void *) from));
#elif defined(__SSE2__)
    return _mm_cvtps_pd((__m128) load_vec(from, 8));
#elif defined(OP_AVX_NEON)
    return (vf64) vcvt_f64_f32((float32x2_t) vld1_u8((const void *) from));
#else
    vf32 floats = (vf32) load_vec(from, 8);
    return (vf64){floats[0], floats[1]};
#endif
}

/* The upper 32 bits of every lane of both, in an order of its own. */
INLINE vu32 upper_words(vu64 a, vu64 b)
{
#ifdef __SSE2__
    return (vu32) MM(shuffle_ps)((vf32) a, (vf32) b, _MM_SHUFFLE(3, 1, 3, 1));
#elif defined(OP_AVX_NEON)
    return (vu32) vuzp2q_u32((uint32x4_t) a, (uint32x4_t) b);
#else
    return (vu32) (a >> 32 | b >> 32 << 32);
#endif
}

INLINE vi16 greater16(vi16 a, vi16 b)
{
#ifdef __SSE2__
    return (vi16) MM(max_epi16)((vec) a, (vec) b);
#elif defined(OP_AVX_NEON)
    return (vi16) vmaxq_s16((int16x8_t) a, (int16x8_t) b);
#else
    return (vi16) select_bits((vec) (a > b), (vec) a, (vec) b);
#endif
}

INLINE vi16 lesser16(vi16 a, vi16 b)
{
#ifdef __SSE2__
    return (vi16) MM(min_epi16)((vec) a, (vec) b);
#elif defined(OP_AVX_NEON)
    return (vi16) vminq_s16((int16x8_t) a, (int16x8_t) b);
#else
    return (vi16) select_bits((vec) (a < b), (vec) a, (vec) b);
#endif
}

/* multiply_add rounds once only if HAS_FMA. product_error is x * y - product, where product is
 * x * y rounded; it is exact unless it underflows. */
#ifdef __FMA__

INLINE vf64 multiply_add(vf64 x, vf64 y, vf64 addend) { return MM(fmadd_pd)(x, y, addend); }
INLINE vf64 product_error(vf64 x, vf64 y, vf64 product) { return MM(fmsub_pd)(x, y, product); }

/* a - b on the multipliers, which would otherwise idle while the adders are the limit. */
INLINE vf64 minus(vf64 a, vf64 b) { return MM(fnmadd_pd)(b, (vf64){0} + 1, a); }

#elif defined(OP_AVX_NEON)

INLINE vf64 multiply_add(vf64 x, vf64 y, vf64 addend)
{
    return (vf64) vfmaq_f64((float64x2_t) addend, (float64x2_t) x, (float64x2_t) y);
}
INLINE vf64 product_error(vf64 x, vf64 y, vf64 product) { return multiply_add(x, y, -product); }
INLINE vf64 minus(vf64 a, vf64 b) { return a - b; }

#else

INLINE vf64 multiply_add(vf64 x, vf64 y, vf64 addend) { return x * y + addend; }

INLINE vf64 minus(vf64 a, vf64 b) { return a - b; }

/* Veltkamp's split. It gives NaN from 2^996 up. */
INLINE vf64 upper_half(vf64 v)
{
    vf64 scaled = v * (0x1p27 + 1);
    return scaled - (scaled - v);
}

/* Dekker's product. */
INLINE vf64 product_error(vf64 x, vf64 y, vf64 product)
{
    vf64 x_high = upper_half(x), x_low = x - x_high, y_high = upper_half(y), y_low = y - y_high;
    return x_high * y_high - product + x_high * y_low + x_low * y_high + x_low * y_low;
}

#endif

#endif
