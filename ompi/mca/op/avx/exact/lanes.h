/* What the exact sums need from each instruction set. */
#ifndef OP_AVX_EXACT_LANES_H
#define OP_AVX_EXACT_LANES_H

#include "../isa/vector.h"
#include "digits.h"

#if defined(__SSE2__) && !defined(__AVX__)
#include <emmintrin.h>
#define MM(name) _mm_##name
#endif

enum { LANES = VEC_BYTES / sizeof(double) };

INLINE vf64 load_doubles(const char *from) { return (vf64) load_vec(from, VEC_BYTES); }

INLINE vf64 load_floats_as_doubles(const char *from)
{
#if VEC_BYTES == 64
    return _mm512_cvtps_pd(_mm256_loadu_ps((const void *) from));
#elif VEC_BYTES == 32
    return _mm256_cvtps_pd(_mm_loadu_ps((const void *) from));
#elif defined(__SSE2__)
    return _mm_cvtps_pd((__m128) load_vec(from, 8));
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
#else
    return (vu32) (a >> 32 | b >> 32 << 32);
#endif
}

/* 1.5 * 2^52 units of 2^exponent. */
INLINE vf64 rounder_for(int exponent)
{
    uint64_t field = (uint64_t) exponent + F64_UNIT_BIAS;
    return (vf64) ((vu64){0} + (field << F64_FRACTION_BITS | F64_HIDDEN_BIT >> 1));
}

INLINE vi16 greater16(vi16 a, vi16 b)
{
#ifdef __SSE2__
    return (vi16) MM(max_epi16)((vec) a, (vec) b);
#else
    return (vi16) select_bits((vec) (a > b), (vec) a, (vec) b);
#endif
}

INLINE vi16 lesser16(vi16 a, vi16 b)
{
#ifdef __SSE2__
    return (vi16) MM(min_epi16)((vec) a, (vec) b);
#else
    return (vi16) select_bits((vec) (a < b), (vec) a, (vec) b);
#endif
}

#ifdef __FMA__
#define HAS_FMA true

INLINE vf64 multiply_add(vf64 x, vf64 y, vf64 addend) { return MM(fmadd_pd)(x, y, addend); }

/* x * y - product, where product is x * y rounded. Exact unless it underflows. */
INLINE vf64 product_error(vf64 x, vf64 y, vf64 product) { return MM(fmsub_pd)(x, y, product); }

/* a - b on the multipliers, which would otherwise idle while the adders are the limit. */
INLINE vf64 minus(vf64 a, vf64 b) { return MM(fnmadd_pd)(b, (vf64){0} + 1, a); }

#else
#define HAS_FMA false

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

/* The terms of a call. The kind is a constant wherever this is inlined. */
typedef struct {
    op_avx_exact_terms_t kind;
    const char *x, *y;
} terms_t;

INLINE terms_t terms_from(terms_t terms, size_t first)
{
    size_t offset = first * op_avx_exact_bytes(terms.kind);
    return (terms_t){terms.kind, terms.x + offset,
                     op_avx_exact_is_dot(terms.kind) ? terms.y + offset : NULL};
}

/* The arithmetic fills the CPU's window, which then holds too few loads to hide memory's delay. */
INLINE void prefetch_ahead(terms_t terms, size_t count)
{
    enum { LINE_BYTES = 64, DISTANCE = 2048 };
#pragma GCC unroll 2
    for (size_t at = 0; at < count * op_avx_exact_bytes(terms.kind); at += LINE_BYTES) {
        __builtin_prefetch((const void *) ((uintptr_t) terms.x + at + DISTANCE));
        if (op_avx_exact_is_dot(terms.kind)) {
            __builtin_prefetch((const void *) ((uintptr_t) terms.y + at + DISTANCE));
        }
    }
}

/* One double for each of the first terms. Not for EXACT_DOT_F64, whose terms need two. */
INLINE vf64 load_terms(terms_t terms)
{
    if (terms.kind == EXACT_SUM_F64) {
        return load_doubles(terms.x);
    }
    vf64 x = load_floats_as_doubles(terms.x);
    return terms.kind == EXACT_DOT_F32 ? x * load_floats_as_doubles(terms.y) : x;
}

INLINE double load_one(const char *from, size_t bytes)
{
    float single;
    double value;
    if (bytes == sizeof single) {
        memcpy(&single, from, sizeof single);
        return single;
    }
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void add_first_term(op_avx_exact_t *acc, terms_t terms)
{
    size_t bytes = op_avx_exact_bytes(terms.kind);
    double x = load_one(terms.x, bytes);
    if (terms.kind == EXACT_DOT_F64) {
        add_product(acc, x, load_one(terms.y, bytes));
    } else {
        add_value(acc, terms.kind == EXACT_DOT_F32 ? x * load_one(terms.y, bytes) : x);
    }
}

#endif
