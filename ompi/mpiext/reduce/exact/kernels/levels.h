/* The fast way: sums a block whose terms span few binades, without error, in vector registers.
 *
 * Adding 1.5 * 2^52 units to a value rounds it to whole units, and leaves their number in the low
 * bits of the result, where an integer add collects it. What was rounded off is exact, and goes to
 * the next level, whose unit is 2^51 times smaller. The errors of rounded products join at the
 * second level, and need one more at the end. */
#ifndef MPIX_EXACT_KERNELS_LEVELS_H
#define MPIX_EXACT_KERNELS_LEVELS_H

#include "range.h"

/* A term gives a level at most 2^51 units, so a block's total fits 63 bits. */
enum { LEVEL_BITS = 51, MAX_LEVELS = 4, BLOCK_TERMS = 2048, STEP_TERMS = 2 * LANES };

/* Levels that take terms below 2^top. With none, a pass only scans. */
typedef struct {
    int top, levels;
} window_t;

INLINE int unit_exponent(int top, int level) { return top - LEVEL_BITS * (level + 1); }

INLINE bool covers(window_t window, range_t range)
{
    return window.levels > 0 && range.top <= window.top
           && unit_exponent(window.top, window.levels - 1) <= range.bottom;
}

/* The fewest levels that cover a range, with equal room on both sides; none if it is too wide, or
 * so near an end of the doubles that a level's constant would not be a normal number. */
INLINE window_t window_for(range_t range, exact_terms_t kind)
{
    enum { HIGHEST_TOP = 1021 };
    int bits = range.top - range.bottom;
    int levels = (bits + LEVEL_BITS - 1) / LEVEL_BITS;
    if (is_empty(range) || levels > MAX_LEVELS) {
        return (window_t){0, 0};
    }
    int top = range.top + (levels * LEVEL_BITS - bits) / 2;
    int lowest_top = (levels + (kind == EXACT_DOT_F64)) * LEVEL_BITS + 1 - F64_UNIT_BIAS;
    window_t window = {top > HIGHEST_TOP  ? HIGHEST_TOP
                       : top < lowest_top ? lowest_top
                                          : top,
                       levels};
    return covers(window, range) ? window : (window_t){0, 0};
}

typedef struct {
    vf64 rounder[MAX_LEVELS + 1];
    vu64 units[MAX_LEVELS + 1]; /* each term also adds the rounder's bits */
} ladder_t;

INLINE void ladder_start(ladder_t *ladder, int top, int levels)
{
#pragma GCC unroll 5
    for (int level = 0; level < levels; level++) {
        ladder->rounder[level] = rounder_for(unit_exponent(top, level));
        ladder->units[level] = (vu64){0};
    }
}

/* One vector of terms. A dot product also has factors, and one of doubles has errors. */
typedef struct {
    vf64 values, x, y, errors;
} loaded_t;

INLINE loaded_t load_vector(terms_t terms)
{
    loaded_t v = {0};
    if (!exact_is_dot(terms.kind)) {
        v.values = load_terms(terms);
        PIN(v.values);
        return v;
    }
    v.x = terms.kind == EXACT_DOT_F64 ? load_doubles(terms.x) : load_floats_as_doubles(terms.x);
    v.y = terms.kind == EXACT_DOT_F64 ? load_doubles(terms.y) : load_floats_as_doubles(terms.y);
    PIN_BOTH(v.x, v.y);
    v.values = v.x * v.y;
    v.errors = product_error(v.x, v.y, v.values);
    return v;
}

/* A rounder is three units of the level above. So the last level's can take on the rounded part of
 * the level above without error, which saves a subtraction. While the terms are still whole, an FMA
 * stands in for them and their errors, which shortens the chain of dependent steps. */
INLINE void ladder_add(ladder_t *ladder, int levels, loaded_t v, exact_terms_t kind)
{
    const vf64 *rounder = ladder->rounder;
    vf64 addend = rounder[0];
#pragma GCC unroll 4
    for (int level = 0; level < levels; level++) {
        bool fused = HAS_FMA && exact_is_dot(kind) && (level == 0 || levels == 2);
        bool with_errors = kind == EXACT_DOT_F64 && level > 0;
        vf64 rounded = fused && !with_errors ? multiply_add(v.x, v.y, addend) : v.values + addend;
        vf64 all = !with_errors ? rounded
                   : fused      ? multiply_add(v.x, v.y, addend)
                                : v.errors + rounded;
        ladder->units[level] += (vu64) all;
        if (level + 2 < levels) {
            v.values = minus(v.values, rounded - rounder[level]);
            addend = rounder[level + 1];
        } else if (level + 2 == levels) {
            addend = (rounder[level] + rounder[level + 1]) - rounded;
        }
        if (with_errors && level + 1 < levels) {
            v.errors = minus(v.errors, all - rounded);
        } else if (with_errors) {
            ladder->units[levels] += (vu64) (v.errors + ((rounded + rounder[levels]) - all));
        }
    }
}

INLINE void ladder_finish(const ladder_t *ladder, int top, int levels, size_t count,
                          exact_accumulator_t *acc)
{
#pragma GCC unroll 5
    for (int level = 0; level < levels; level++) {
        uint64_t units = -(count * ((vu64) ladder->rounder[level])[0]);
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++) {
            units += ladder->units[level][lane];
        }
        deposit(acc, (int64_t) units, unit_exponent(top, level));
    }
}

INLINE vu64 has_zero_factor(loaded_t v) { return (vu64) ((v.x == 0) | (v.y == 0)); }

INLINE void add_step(ladder_t *ladder, int levels, scan_t *scan, terms_t terms)
{
    loaded_t a = load_vector(terms);
    vu64 a_has_zero = has_zero_factor(a);
    ladder_add(ladder, levels, a, terms.kind);
    loaded_t b = load_vector(terms_from(terms, LANES));
    vu64 b_has_zero = has_zero_factor(b);
    ladder_add(ladder, levels, b, terms.kind);
    if (terms.kind == EXACT_SUM_F32) {
        scan_words(scan, (vu32) load_vec(terms.x, VEC_BYTES));
    } else if (terms.kind == EXACT_SUM_F64) {
        scan_doubles(scan, a.values);
        scan_doubles(scan, b.values);
    } else if (terms.kind == EXACT_DOT_F32) {
        scan_words(scan, upper_words((vu64) a.values, (vu64) b.values));
    } else {
        scan_products(scan, upper_words((vu64) a.values, (vu64) b.values),
                      upper_words(a_has_zero, b_has_zero));
        if (!HAS_FMA) { /* a split that overflows shows only in the error */
            scan_greatest(scan, upper_words((vu64) a.errors, (vu64) b.errors));
        }
    }
}

INLINE range_t pass_with(exact_accumulator_t *acc, terms_t terms, size_t count, int top, int levels)
{
    int all_levels = levels + (terms.kind == EXACT_DOT_F64 && levels > 0);
    scan_t scan = scan_start();
    ladder_t ladder = {0};
    ladder_start(&ladder, top, all_levels);
    for (size_t i = 0; i < count; i += STEP_TERMS) {
        prefetch_ahead(terms_from(terms, i), STEP_TERMS);
        add_step(&ladder, levels, &scan, terms_from(terms, i));
    }
    range_t range = scan_finish(scan, terms.kind);
    if (covers((window_t){top, levels}, range)) {
        ladder_finish(&ladder, top, all_levels, count, acc);
    }
    return range;
}

/* Returns the range of a block of whole steps, and adds the block if the window covers that. */
INLINE range_t try_levels(exact_accumulator_t *acc, terms_t terms, size_t count, window_t window)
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
