/* Finds and reads the fields' outlines. One fills a 64-bit lane. */
#ifndef MPIX_EXACT_KERNELS_OUTLINE_H
#define MPIX_EXACT_KERNELS_OUTLINE_H

#include "grid.h"
#include "range.h"

_Static_assert(sizeof(exact_outline_t) == sizeof(uint64_t), "an outline is one lane");

enum { DEPTH_AT = 16, POSITIVE_AT = 32, NEGATIVE_AT = 48 };

/* Between these, all of a field's rounders, parts and products' errors are normal numbers. */
enum { HIGHEST_FIELD_TOP = 900, LOWEST_FIELD_BOTTOM = -760 };

/* An outline's members, or other numbers in their places. */
INLINE vi16 in_every_lane(uint16_t top, uint16_t depth, uint16_t positive, uint16_t negative)
{
    return (vi16) ((vu64){0}
                   + (top | (uint64_t) depth << DEPTH_AT | (uint64_t) positive << POSITIVE_AT
                      | (uint64_t) negative << NEGATIVE_AT));
}

INLINE vu64 sign_mask(vu64 bits) { return -(bits >> 63); }

/* The `positive` and `negative` of any terms. Only zeros and special values need so close a look.
 */
static __attribute__((noinline)) vu64 outline_signs(const exact_grid_t *grid, size_t field)
{
    band_t band = band_at(grid, field, grid->fields - field, makeup_of(grid));
    vu64 positive = {0}, negative = {0};
    for (size_t i = 0; i < grid->terms; i++) {
        term_t t = term_across(grid, &band, i, makeup_of(grid));
        vu64 special = (vu64) (t.x * 0 + t.y * 0 != 0) & EXACT_OUTLINE_SPECIAL;
        vu64 minus_zero = (vu64) ((t.x == 0) | (t.y == 0)) & sign_mask((vu64) t.value);
        positive |=
            (t.kept & ~minus_zero & EXACT_OUTLINE_FINITE) | (special & ~(vu64) (t.value < 0));
        negative |= (minus_zero & EXACT_OUTLINE_FINITE) | (special & ~(vu64) (t.value > 0));
    }
    return positive << POSITIVE_AT | negative << NEGATIVE_AT;
}

INLINE void scan_term(scan_t *scan, term_t t, bool dot)
{
    if (!dot) {
        scan_doubles(scan, t.value);
        return;
    }
    scan_products(scan, (vu32) t.value, (vu32) ((t.x == 0) | (t.y == 0)));
    if (!HAS_FMA) { /* a split that overflows shows only in the error */
        scan_greatest(scan, (vu32) product_error(t.x, t.y, t.value));
    }
}

/* Only the top 16 bits of a scan's lanes count. This puts the greatest in an outline's `top`, and
 * the inverted least in its `depth`, so that both merge as outlines do. */
INLINE vu64 extremes_of(scan_t scan)
{
    return (vu64) scan.greatest >> 48 | ~(vu64) scan.least >> 48 << DEPTH_AT;
}

INLINE vu64 scan_along(const exact_grid_t *grid, const band_t *band, size_t terms, makeup_t makeup)
{
    vu64 rows[LANES];
#pragma GCC unroll 4
    for (int field = 0; field < LANES; field++) {
        scan_t scan = scan_start();
        for (size_t i = 0; i < terms; i += LANES) {
            scan_term(&scan, term_along(grid, band, field, i, makeup), makeup.y_bytes);
        }
        rows[field] = extremes_of(scan);
    }
    return fold(rows, true);
}

INLINE vu64 scan_across(const exact_grid_t *grid, const band_t *band, size_t first, makeup_t makeup)
{
    scan_t scan = scan_start();
    for (size_t i = first; i < grid->terms; i++) {
        scan_term(&scan, term_across(grid, band, i, makeup), makeup.y_bytes);
    }
    return extremes_of(scan);
}

INLINE vu64 scan_band(const exact_grid_t *grid, const band_t *band, makeup_t makeup)
{
    size_t along = terms_along(grid);
    vu64 extremes = along > 0 ? scan_along(grid, band, along, makeup) : (vu64){0};
    if (along > 0 && along == grid->terms) {
        return extremes;
    }
    vu64 rest = scan_across(grid, band, along, makeup);
    return along > 0 ? (vu64) greater16((vi16) extremes, (vi16) rest) : rest;
}

INLINE void outline_band(const exact_grid_t *grid, size_t field, size_t left,
                         exact_outline_t *outlines, makeup_t makeup)
{
    enum { EXPONENT_BITS = 11, TOP_BIAS = 1022, BIAS = EXACT_OUTLINE_BIAS, NEVER = INT16_MAX };
    band_t band = band_at(grid, field, left, makeup);
    /* The exponent's field of the greatest term, and the inverse of the least one's. */
    vi16 exponents = (vi16) ((vu16) scan_band(grid, &band, makeup) << 1 >> (16 - EXPONENT_BITS));
    int depth_bias = BIAS + TOP_BIAS + precision_of(makeup) - F64_SPECIAL_FIELD;
    vi16 outline =
        exponents + in_every_lane(BIAS - TOP_BIAS, (uint16_t) depth_bias, EXACT_OUTLINE_FINITE, 0);
    outline += (outline
                > in_every_lane(BIAS + HIGHEST_FIELD_TOP, BIAS - LOWEST_FIELD_BOTTOM, NEVER, NEVER))
               & EXACT_OUTLINE_EXTREME;
    /* A special value, or nothing but zeros. */
    if (UNLIKELY(
            any_set((vu64) (exponents == in_every_lane(F64_SPECIAL_FIELD, 0, NEVER, NEVER))))) {
        vu64 has_range = (vu64) ((vu32) exponents != 0);
        outline = (vi16) (((vu64) outline & has_range) | outline_signs(grid, field));
    }
    vi16 known = (vi16) load_words(outlines + field);
    store_words(outlines + field, (vu64) greater16(known, outline & (vi16) band.live));
}

/* Returns the first field after the whole vectors. */
INLINE size_t outline_whole_bands(const exact_grid_t *grid, exact_outline_t *outlines,
                                  makeup_t makeup)
{
    const exact_grid_t g = *grid; /* which no store can change */
    size_t field = 0;
    for (; field + LANES <= g.fields; field += LANES) {
        outline_band(&g, field, LANES, outlines, makeup);
    }
    return field;
}

static void outline_fields(const exact_grid_t *grid, exact_outline_t *outlines)
{
    const exact_grid_t g = *grid;
    size_t field =
        has_makeup(grid, SUM_OF_DOUBLES)   ? outline_whole_bands(grid, outlines, SUM_OF_DOUBLES)
        : has_makeup(grid, SUM_OF_FLOATS)  ? outline_whole_bands(grid, outlines, SUM_OF_FLOATS)
        : has_makeup(grid, DOT_OF_DOUBLES) ? outline_whole_bands(grid, outlines, DOT_OF_DOUBLES)
                                           : 0;
    for (; field < g.fields; field += LANES) {
        outline_band(&g, field, g.fields - field, outlines, makeup_of(&g));
    }
}

INLINE vu64 is_special(vu64 outline, int at)
{
    return -(outline >> at >> __builtin_ctz(EXACT_OUTLINE_SPECIAL) & 1);
}

/* The bits that a field spans, plus twice the bias; 0 if its sum is zero or special. */
INLINE vi32 biased_width(vu64 outline)
{
    vi32 special =
        (vi32) ((vi16) outline & in_every_lane(0, 0, EXACT_OUTLINE_SPECIAL, EXACT_OUTLINE_SPECIAL));
    vu64 kept = (vu64) (special == 0) >> POSITIVE_AT;
    return (vi32) ((outline + (outline >> DEPTH_AT)) & UINT16_MAX & kept);
}

static void count_wide_fields(const exact_outline_t *outlines, size_t fields, int bits,
                              size_t wide[EXACT_MOST_LEVELS])
{
    vi32 counts[EXACT_MOST_LEVELS] = {0};
    for (size_t field = 0; field < fields; field += LANES) {
        vi32 width = biased_width(load_words(outlines + field));
#pragma GCC unroll 6
        for (int i = 0; i < EXACT_MOST_LEVELS; i++) {
            counts[i] -= width > 2 * EXACT_OUTLINE_BIAS + (i + 1) * bits;
        }
    }
    for (int i = 0; i < EXACT_MOST_LEVELS; i++) {
        wide[i] = 0;
        for (int lane = 0; lane < LANES; lane++) {
            wide[i] += ((vu64) counts[i])[lane];
        }
    }
}

#endif
