/* Splits many fields' terms into levels as levels.h does, but each field below its own top, and
 * rounds the levels' totals. */
#ifndef MPIX_EXACT_KERNELS_FIELDS_H
#define MPIX_EXACT_KERNELS_FIELDS_H

#include "outline.h"

/* Where the levels of a vector of fields lie. */
typedef struct {
    vu64 fits;    /* a mask; the other lanes have some harmless place */
    vu64 rounder; /* whose unit is the top, one level above the first */
    uint64_t step;
} frame_t;

INLINE frame_t frame_of(vu64 outline, int levels, int bits)
{
    vi32 width = biased_width(outline);
    vi32 in_range = (width > 0) & ~(width > 2 * EXACT_OUTLINE_BIAS + levels * bits);
    vu64 fits = (vu64) SHUFFLE32((vec) in_range, 0, 0, 2, 2);
    vu64 top = ((outline - EXACT_OUTLINE_BIAS) & fits) << F64_FRACTION_BITS;
    return (frame_t){fits, top + (vu64) rounder_for(0), (uint64_t) bits << F64_FRACTION_BITS};
}

INLINE vf64 rounder_of(frame_t frame, int level)
{
    return (vf64) (frame.rounder - (uint64_t) (level + 1) * frame.step);
}

/* As in ladder_add, the last level's rounder takes on the rounded part of the level above. */
INLINE void descend(vf64 value, const vf64 *rounders, vu64 *units, int first, int levels)
{
    vf64 addend = rounders[first < levels ? first : 0];
#pragma GCC unroll 6
    for (int level = first; level < levels; level++) {
        vf64 rounded = value + addend;
        units[level] += (vu64) rounded;
        if (level + 2 < levels) {
            value = minus(value, rounded - rounders[level]);
            addend = rounders[level + 1];
        } else if (level + 2 == levels) {
            addend = minus(rounders[level] + rounders[level + 1], rounded);
        }
    }
}

INLINE void split_term(term_t t, const vf64 *rounders, vu64 *units, int levels, bool errors)
{
    descend(t.value, rounders, units, 0, levels);
    if (errors) {
        descend(product_error(t.x, t.y, t.value), rounders, units, 1, levels);
    }
}

INLINE void split_along(const exact_grid_t *grid, const band_t *band, size_t terms, frame_t frame,
                        vu64 *units, int levels, makeup_t makeup)
{
    vu64 rows[EXACT_MOST_LEVELS][LANES];
#pragma GCC unroll 4
    for (int field = 0; field < LANES; field++) {
        frame_t own = {.rounder = (vu64){0} + frame.rounder[field], .step = frame.step};
        vf64 rounders[EXACT_MOST_LEVELS];
        vu64 own_units[EXACT_MOST_LEVELS];
#pragma GCC unroll 6
        for (int level = 0; level < levels; level++) {
            rounders[level] = rounder_of(own, level);
            own_units[level] = (vu64){0};
        }
        for (size_t i = 0; i < terms; i += LANES) {
            split_term(term_along(grid, band, field, i, makeup), rounders, own_units, levels,
                       precision_of(makeup) > 53);
        }
#pragma GCC unroll 6
        for (int level = 0; level < levels; level++) {
            rows[level][field] = own_units[level];
        }
    }
#pragma GCC unroll 6
    for (int level = 0; level < levels; level++) {
        units[level] += fold(rows[level], false);
    }
}

INLINE void split_band(const exact_grid_t *grid, size_t field, size_t left,
                       const exact_outline_t *outlines, exact_levels_t levels, makeup_t makeup)
{
    band_t band = band_at(grid, field, left, makeup);
    frame_t frame = frame_of(load_words(outlines + field), levels.count, levels.bits);
    vf64 rounders[EXACT_MOST_LEVELS];
    vu64 units[EXACT_MOST_LEVELS];
    bool errors = precision_of(makeup) > 53;
#pragma GCC unroll 6
    for (int level = 0; level < levels.count; level++) {
        rounders[level] = rounder_of(frame, level);
        /* Each addend also brings the rounder's bits, which are all in the top 16. */
        size_t addends = grid->terms * (errors && level > 0 ? 2 : 1);
        units[level] = -(vu64) ((vu16) rounders[level] * (uint16_t) addends);
    }
    size_t i = terms_along(grid);
    if (i > 0) {
        split_along(grid, &band, i, frame, units, levels.count, makeup);
    }
    for (; i < grid->terms; i++) {
        split_term(term_across(grid, &band, i, makeup), rounders, units, levels.count, errors);
    }
#pragma GCC unroll 6
    for (int level = 0; level < levels.count; level++) {
        int64_t *words = levels.words + (size_t) level * levels.stride + field;
        store_words(words, load_words(words) + (units[level] & frame.fits & band.live));
    }
}

/* With the number of levels a constant, they stay in registers. */
INLINE size_t split_whole_bands(int count, const exact_grid_t *grid,
                                const exact_outline_t *outlines, exact_levels_t levels,
                                makeup_t makeup)
{
    const exact_grid_t g = *grid; /* which no store can change */
    size_t field = 0;
    levels.count = count;
    for (; field + LANES <= g.fields; field += LANES) {
        split_band(&g, field, LANES, outlines, levels, makeup);
    }
    return field;
}

/* Does the whole vectors of a grid of that makeup, in the two least numbers of levels that its
 * terms can need. Returns the first field that is left. */
INLINE size_t split_if(makeup_t makeup, const exact_grid_t *grid, const exact_outline_t *outlines,
                       exact_levels_t levels)
{
    int least = precision_of(makeup) / EXACT_MOST_LEVEL_BITS + 1;
    if (has_makeup(grid, makeup) && levels.count == least) {
        return split_whole_bands(least, grid, outlines, levels, makeup);
    }
    if (has_makeup(grid, makeup) && levels.count == least + 1) {
        return split_whole_bands(least + 1, grid, outlines, levels, makeup);
    }
    return 0;
}

INLINE void split_from(int count, size_t field, const exact_grid_t *grid,
                       const exact_outline_t *outlines, exact_levels_t levels)
{
    const exact_grid_t g = *grid;
    levels.count = count;
    for (; field < g.fields; field += LANES) {
        split_band(&g, field, g.fields - field, outlines, levels, makeup_of(&g));
    }
}

/* The sum is high + low, with low at most half of high's last place, and then a positive rest that
 * is below any bit of low. */
typedef struct {
    vf64 high, low;
    vu64 has_rest;
} total_t;

INLINE vf64 in_units_of(vf64 rounder, vu64 count)
{
    return (vf64) ((vu64) rounder + count) - rounder;
}

/* Carrying leaves digits that do not overlap, of which only the first can be negative. They add
 * from the top down without error, until one sum has to round. */
INLINE total_t add_up(frame_t frame, exact_levels_t levels, size_t field)
{
    vf64 digits[EXACT_MOST_LEVELS];
    vu64 carried = {0};
#pragma GCC unroll 6
    for (int level = levels.count - 1; level >= 0; level--) {
        vu64 word = load_words(levels.words + (size_t) level * levels.stride + field) + carried;
        digits[level] =
            in_units_of(rounder_of(frame, level), word & ((UINT64_C(1) << levels.bits) - 1));
        /* A signed shift, which most flavors lack. */
        carried = ((word ^ F64_SIGN_BIT) >> levels.bits) - (F64_SIGN_BIT >> levels.bits);
    }
    vf64 top = in_units_of((vf64) frame.rounder, carried), high = top + digits[0];
    total_t total = {.high = high, .low = digits[0] - (high - top)};
#pragma GCC unroll 6
    for (int level = 1; level < levels.count; level++) {
        vu64 rounded = (vu64) (total.low != 0);
        vf64 digit = (vf64) ((vu64) digits[level] & ~rounded), sum = total.high + digit;
        total.has_rest |= rounded & (vu64) (digits[level] != 0);
        total.low += digit - (sum - total.high);
        total.high = sum;
    }
    return total;
}

/* A tie that went down goes up instead, if there is a rest. */
INLINE vf64 to_nearest(total_t total)
{
    vf64 step = total.low + total.low, above = total.high + step;
    vu64 up = total.has_rest & (vu64) ((total.low > 0) & (above - total.high == step));
    return (vf64) select_bits((vec) up, (vec) above, (vec) total.high);
}

/* The neighbour with an odd mantissa, from which a second rounding to float is right. */
INLINE vf64 to_odd(total_t total)
{
    vu64 inexact = (vu64) (total.low != 0) & 1;
    vu64 too_far = ((vu64) total.high ^ (vu64) total.low) >> 63 & inexact;
    return (vf64) (((vu64) total.high - too_far) | inexact);
}

/* The bits of a sum that is -0, infinite or NaN; zeros for any other. */
INLINE vu64 unusual_result(vu64 outline)
{
    const uint64_t infinity = (uint64_t) F64_SPECIAL_FIELD << F64_FRACTION_BITS;
    vu64 above = is_special(outline, POSITIVE_AT), below = is_special(outline, NEGATIVE_AT);
    vu64 minus_zero = outline >> NEGATIVE_AT & ~(outline >> POSITIVE_AT) & EXACT_OUTLINE_FINITE;
    return ((above | below) & infinity) | (above & below & F64_HIDDEN_BIT >> 1)
           | (((below | minus_zero) & ~above) << 63);
}

INLINE void store_results(vf64 sums, size_t count, char *results, ptrdiff_t stride, size_t bytes)
{
    if (count >= LANES && stride == sizeof(double) && bytes == sizeof(double)) {
        store_words(results, (vu64) sums);
        return;
    }
    for (size_t lane = 0; lane < LANES && lane < count; lane++) {
        double wide = sums[lane];
        float narrow = (float) wide;
        if (bytes == sizeof narrow) {
            memcpy(results + (ptrdiff_t) lane * stride, &narrow, sizeof narrow);
        } else {
            memcpy(results + (ptrdiff_t) lane * stride, &wide, sizeof wide);
        }
    }
}

INLINE void round_from(int count, const exact_outline_t *outlines, size_t fields,
                       exact_levels_t levels, char *results, ptrdiff_t stride, size_t bytes)
{
    levels.count = count;
    for (size_t field = 0; field < fields; field += LANES) {
        vu64 outline = load_words(outlines + field);
        total_t total = add_up(frame_of(outline, count, levels.bits), levels, field);
        vu64 sums = (vu64) (bytes == sizeof(float) ? to_odd(total) : to_nearest(total));
        if (UNLIKELY(
                any_set(outline & (vu64) in_every_lane(0, 0, EXACT_OUTLINE_SPECIAL, UINT16_MAX)))) {
            sums |= unusual_result(outline);
        }
        store_results((vf64) sums, fields - field, results + (ptrdiff_t) field * stride, stride,
                      bytes);
    }
}

#define WITH_CONSTANT_COUNT(count, function, ...) \
    switch (count) {                              \
    case 1:                                       \
        function(1, __VA_ARGS__);                 \
        break;                                    \
    case 2:                                       \
        function(2, __VA_ARGS__);                 \
        break;                                    \
    case 3:                                       \
        function(3, __VA_ARGS__);                 \
        break;                                    \
    case 4:                                       \
        function(4, __VA_ARGS__);                 \
        break;                                    \
    case 5:                                       \
        function(5, __VA_ARGS__);                 \
        break;                                    \
    default:                                      \
        function(EXACT_MOST_LEVELS, __VA_ARGS__); \
    }

static void split_fields(const exact_grid_t *grid, const exact_outline_t *outlines,
                         exact_levels_t levels)
{
    size_t done = split_if(SUM_OF_DOUBLES, grid, outlines, levels)
                  + split_if(SUM_OF_FLOATS, grid, outlines, levels)
                  + split_if(DOT_OF_DOUBLES, grid, outlines, levels);
    WITH_CONSTANT_COUNT(levels.count, split_from, done, grid, outlines, levels)
}

static void round_fields(const exact_outline_t *outlines, size_t fields, exact_levels_t levels,
                         char *results, ptrdiff_t stride, size_t bytes)
{
    WITH_CONSTANT_COUNT(levels.count, round_from, outlines, fields, levels, results, stride, bytes)
}

#endif
