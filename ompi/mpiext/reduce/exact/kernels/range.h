/* Finds the binades that a block's terms span, from the top 16 bits of each.
 *
 * A term's key is its bits with the sign set. Read as signed, keys are ordered like magnitudes. */
#ifndef MPIX_EXACT_KERNELS_RANGE_H
#define MPIX_EXACT_KERNELS_RANGE_H

#include "lanes.h"

/* Every term is below 2^top in magnitude, and a multiple of 2^bottom. For EXACT_DOT_F64 that is
 * said of the rounded products. */
typedef struct {
    int top, bottom;
} range_t;

/* A block with a special value gets a range wider than any finite block's, and a block of zeros one
 * that adds nothing to a union. */
enum { BEYOND = 1 << 14 };
#define ALL_BINADES ((range_t){BEYOND, -BEYOND})
#define NO_BINADES ((range_t){-BEYOND, BEYOND})

INLINE bool is_empty(range_t range) { return range.top < range.bottom; }

INLINE range_t range_union(range_t a, range_t b)
{
    return (range_t){a.top > b.top ? a.top : b.top, a.bottom < b.bottom ? a.bottom : b.bottom};
}

#define WORD_SIGN_BIT (UINT32_C(1) << 31)

typedef struct {
    vi16 greatest, least; /* the least ignores zeros */
} scan_t;

INLINE scan_t scan_start(void) { return (scan_t){(vi16){0} + INT16_MIN, (vi16){0} + INT16_MAX}; }

/* Subtracting one wraps the key of a zero round to the greatest. It also puts a power of two in the
 * binade below, which is harmless. */
INLINE void scan_doubles(scan_t *scan, vf64 values)
{
    vu64 key = (vu64) values | F64_SIGN_BIT;
    scan->greatest = greater16(scan->greatest, (vi16) key);
    scan->least = lesser16(scan->least, (vi16) (key - 1));
}

INLINE void scan_greatest(scan_t *scan, vu32 words)
{
    scan->greatest = greater16(scan->greatest, (vi16) (words | WORD_SIGN_BIT));
}

/* For floats, and for the upper words of doubles that are never subnormal. */
INLINE void scan_words(scan_t *scan, vu32 words)
{
    scan_greatest(scan, words);
    scan->least = lesser16(scan->least, (vi16) ((words | WORD_SIGN_BIT) - 1));
}

/* A product that underflows to zero must count as tiny, so the factors say which are zero. */
INLINE void scan_products(scan_t *scan, vu32 words, vu32 has_zero_factor)
{
    scan_greatest(scan, words);
    scan->least = lesser16(scan->least, (vi16) (words | WORD_SIGN_BIT | has_zero_factor));
}

INLINE range_t scan_finish(scan_t scan, exact_terms_t kind)
{
    bool floats = kind == EXACT_SUM_F32;
    int halves = kind == EXACT_SUM_F64 ? 4 : 2, field_shift = floats ? 7 : 4,
        bias = floats ? 127 : 1023;
    /* A product's error reaches 53 bits lower, and its extra level has only 51. */
    static const int precisions[] = {
        [EXACT_SUM_F32] = 24, [EXACT_SUM_F64] = 53, [EXACT_DOT_F32] = 48, [EXACT_DOT_F64] = 55};
    int precision = precisions[kind];
    int greatest = INT16_MIN, least = -1;
#pragma GCC unroll 16
    for (int i = halves - 1; i < VEC_BYTES / 2; i += halves) {
        greatest = scan.greatest[i] > greatest ? scan.greatest[i] : greatest;
        least = scan.least[i] < least ? scan.least[i] : least;
    }
    int top_field = (greatest & INT16_MAX) >> field_shift;
    int least_field = (least & INT16_MAX) >> field_shift;
    if (top_field > 2 * bias) {
        return ALL_BINADES;
    }
    if (least == -1) {
        return NO_BINADES;
    }
    return (range_t){top_field + 1 - bias, (least_field ? least_field : 1) + 1 - bias - precision};
}

#endif
