/* The fast way: sums a block whose terms span few binades, without error, in vector registers.
 *
 * Adding 1.5 * 2^52 units to a value rounds it to whole units, and leaves their number in the low
 * bits of the result, where an integer add collects it. What was rounded off is exact, and goes to
 * the next level, whose unit is 2^52 times smaller. */
#ifndef OP_AVX_EXACT_LEVELS_H
#define OP_AVX_EXACT_LEVELS_H

#include "range.h"

/* A term gives a level at most 2^51 units, so a block's total fits 63 bits. */
enum { LEVEL_BITS = 52, MAX_LEVELS = 4, BLOCK_TERMS = 2048, STEP_TERMS = 2 * LANES };

/* The errors of rounded products have levels of their own, this much lower. */
enum { ERROR_SHIFT = 53 };

/* Levels that take terms below 2^top. With none, a pass only scans. */
typedef struct {
    int top, levels;
} window_t;

INLINE int unit_exponent(int top, int level) { return top + 1 - LEVEL_BITS * (level + 1); }

INLINE bool covers(window_t window, range_t range)
{
    return window.levels > 0 && range.top <= window.top
           && unit_exponent(window.top, window.levels - 1) <= range.bottom;
}

/* The fewest levels that cover a range, with equal room on both sides; none if it is too wide, or
 * so near an end of the doubles that a level's constant would not be a normal number. */
INLINE window_t window_for(range_t range, op_avx_exact_terms_t kind)
{
    enum { HIGHEST_TOP = 1021 };
    int bits = range.top + 1 - range.bottom;
    int levels = (bits + LEVEL_BITS - 1) / LEVEL_BITS;
    if (is_empty(range) || levels > MAX_LEVELS) {
        return (window_t){0, 0};
    }
    int top = range.top + (levels * LEVEL_BITS - bits) / 2;
    int lowest_top = levels * LEVEL_BITS - F64_UNIT_BIAS + (kind == EXACT_DOT_F64 ? ERROR_SHIFT : 0);
    window_t window = {top > HIGHEST_TOP ? HIGHEST_TOP : top < lowest_top ? lowest_top : top, levels};
    return covers(window, range) ? window : (window_t){0, 0};
}

INLINE uint64_t rounder_bits(int top, int level)
{
    return (uint64_t) (unit_exponent(top, level) + F64_UNIT_BIAS) << F64_FRACTION_BITS
           | F64_HIDDEN_BIT >> 1;
}

typedef struct {
    vf64 rounder[MAX_LEVELS];
    vu64 units[MAX_LEVELS]; /* each term also adds the rounder's bits */
} ladder_t;

INLINE void ladder_start(ladder_t *ladder, int top, int levels)
{
#pragma GCC unroll 4
    for (int level = 0; level < levels; level++) {
        ladder->rounder[level] = (vf64) ((vu64){0} + rounder_bits(top, level));
        ladder->units[level] = (vu64){0};
    }
}

INLINE void ladder_add(ladder_t *ladder, int levels, vf64 values)
{
#pragma GCC unroll 4
    for (int level = 0; level < levels; level++) {
        vf64 rounded = values + ladder->rounder[level];
        ladder->units[level] += (vu64) rounded;
        if (level + 1 < levels) {
            values = minus(values, rounded - ladder->rounder[level]);
        }
    }
}

INLINE void ladder_finish(const ladder_t *ladder, int top, int levels, size_t count,
                          op_avx_exact_t *acc)
{
#pragma GCC unroll 4
    for (int level = 0; level < levels; level++) {
        uint64_t units = -(count * rounder_bits(top, level));
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++) {
            units += ladder->units[level][lane];
        }
        deposit(acc, (int64_t) units, unit_exponent(top, level));
    }
}

typedef struct {
    scan_t scan;
    ladder_t values, errors;
} pass_t;

INLINE void pass_vector(pass_t *pass, int levels, terms_t terms)
{
    if (terms.kind == EXACT_DOT_F64) {
        vf64 x = load_doubles(terms.x), y = load_doubles(terms.y);
        PIN_BOTH(x, y);
        vf64 product = x * y, error = product_error(x, y, product);
        scan_products(&pass->scan, x, y, product, error);
        ladder_add(&pass->values, levels, product);
        ladder_add(&pass->errors, levels, error);
        return;
    }
    vf64 values = load_terms(terms);
    PIN(values);
    if (terms.kind != EXACT_SUM_F32) {
        scan_doubles(&pass->scan, values);
    }
    ladder_add(&pass->values, levels, values);
}

INLINE range_t pass_with(op_avx_exact_t *acc, terms_t terms, size_t count, int top, int levels)
{
    int error_levels = terms.kind == EXACT_DOT_F64 ? levels : 0;
    pass_t pass;
    pass.scan = scan_start();
    ladder_start(&pass.values, top, levels);
    ladder_start(&pass.errors, top - ERROR_SHIFT, error_levels);
    for (size_t i = 0; i < count; i += STEP_TERMS) {
        terms_t step = terms_from(terms, i);
        prefetch_ahead(step, STEP_TERMS);
        if (terms.kind == EXACT_SUM_F32) {
            scan_floats(&pass.scan, load_vec(step.x, VEC_BYTES));
        }
        pass_vector(&pass, levels, step);
        pass_vector(&pass, levels, terms_from(step, LANES));
    }
    range_t range = scan_finish(pass.scan, terms.kind);
    if (covers((window_t){top, levels}, range)) {
        ladder_finish(&pass.values, top, levels, count, acc);
        ladder_finish(&pass.errors, top - ERROR_SHIFT, error_levels, count, acc);
    }
    return range;
}

/* Returns the range of a block of whole steps, and adds the block if the window covers that. */
INLINE range_t try_levels(op_avx_exact_t *acc, terms_t terms, size_t count, window_t window)
{
    switch (window.levels) {
    case 0:
        return pass_with(acc, terms, count, window.top, 0);
    case 1:
        return pass_with(acc, terms, count, window.top, 1);
    case 2:
        return pass_with(acc, terms, count, window.top, 2);
    case 3:
        return pass_with(acc, terms, count, window.top, 3);
    default:
        return pass_with(acc, terms, count, window.top, MAX_LEVELS);
    }
}

#endif
