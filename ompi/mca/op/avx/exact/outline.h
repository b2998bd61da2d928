/* Finds and reads the fields' outlines. One fills a 64-bit lane. */
#ifndef OP_AVX_EXACT_OUTLINE_H
#define OP_AVX_EXACT_OUTLINE_H

#include "grid.h"
#include "range.h"

_Static_assert(sizeof(op_avx_outline_t) == sizeof(uint64_t), "an outline is one lane");

enum { DEPTH_AT = 16, POSITIVE_AT = 32, NEGATIVE_AT = 48 };

/* Between these, all of a field's rounders, parts and products' errors are normal numbers. */
enum { HIGHEST_FIELD_TOP = 900, LOWEST_FIELD_BOTTOM = -760 };

/* For lanes below 2^31. Not every flavor can compare 64 bits. */
INLINE vu64 exceeds(vu64 small, int limit) { return -((vu64) ((vi32) small > limit) & 1); }

INLINE bool any_lane(vu64 mask)
{
    uint64_t any = 0;
#pragma GCC unroll 8
    for (int lane = 0; lane < LANES; lane++) {
        any |= mask[lane];
    }
    return any;
}

INLINE vu64 sign_mask(vu64 bits) { return -(bits >> 63); }

/* The `positive` and `negative` of any terms. Only zeros and special values need so close a look.
 */
static __attribute__((noinline)) vu64 outline_signs(const op_avx_grid_t *grid, size_t field)
{
    band_t band = band_at(grid, field, grid->fields - field, form_of(grid));
    vu64 positive = {0}, negative = {0};
    for (size_t i = 0; i < grid->terms; i++) {
        term_t t = term_across(grid, &band, i, form_of(grid));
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

INLINE scan_t scan_along(const op_avx_grid_t *grid, const band_t *band, size_t terms, form_t form)
{
    /* Only the top 16 bits of a lane count, so one vector can hold both, with the least inverted.
     */
    vu64 rows[LANES];
#pragma GCC unroll 4
    for (int field = 0; field < LANES; field++) {
        scan_t scan = scan_start();
        for (size_t i = 0; i < terms; i += LANES) {
            scan_term(&scan, term_along(grid, band, field, i, form), form.y_bytes);
        }
        rows[field] = (vu64) scan.greatest >> 48 << 48 | ~(vu64) scan.least >> 48;
    }
    vu64 both = fold(rows, true);
    return (scan_t){(vi16) both, (vi16) (~both << 48)};
}

INLINE scan_t scan_band(const op_avx_grid_t *grid, const band_t *band, form_t form)
{
    size_t i = terms_along(grid);
    scan_t scan = i > 0 ? scan_along(grid, band, i, form) : scan_start();
    for (; i < grid->terms; i++) {
        scan_term(&scan, term_across(grid, band, i, form), form.y_bytes);
    }
    return scan;
}

INLINE void outline_band(const op_avx_grid_t *grid, size_t field, size_t left,
                         op_avx_outline_t *outlines, form_t form)
{
    enum { TOP_BIAS = 1022, BIAS = EXACT_OUTLINE_BIAS };
    band_t band = band_at(grid, field, left, form);
    scan_t scan = scan_band(grid, &band, form);
    vu64 greatest = (vu64) scan.greatest << 1 >> (F64_FRACTION_BITS + 1);
    vu64 least = (vu64) scan.least << 1 >> (F64_FRACTION_BITS + 1);
    vu64 top = greatest + (BIAS - TOP_BIAS);
    vu64 depth = (uint64_t) (BIAS + TOP_BIAS + precision_of(form)) - least;
    top += exceeds(top, BIAS + HIGHEST_FIELD_TOP) & EXACT_OUTLINE_EXTREME;
    depth += exceeds(depth, BIAS - LOWEST_FIELD_BOTTOM) & EXACT_OUTLINE_EXTREME;

    vu64 all_zero = ~exceeds(greatest, 0) & exceeds(least, F64_SPECIAL_FIELD - 1);
    vu64 outline = (top | depth << DEPTH_AT) & ~all_zero;
    if (UNLIKELY(any_lane(all_zero | exceeds(greatest, F64_SPECIAL_FIELD - 1)))) {
        outline |= outline_signs(grid, field);
    } else {
        outline |= (uint64_t) EXACT_OUTLINE_FINITE << POSITIVE_AT;
    }
    vi16 known = (vi16) load_words(outlines + field);
    store_words(outlines + field, (vu64) greater16(known, (vi16) (outline & band.live)));
}

/* Returns the first field after the whole vectors. */
INLINE size_t outline_whole_bands(const op_avx_grid_t *grid, op_avx_outline_t *outlines,
                                  form_t form)
{
    const op_avx_grid_t g = *grid; /* which no store can change */
    size_t field = 0;
    for (; field + LANES <= g.fields; field += LANES) {
        outline_band(&g, field, LANES, outlines, form);
    }
    return field;
}

static void outline_fields(const op_avx_grid_t *grid, op_avx_outline_t *outlines)
{
    const op_avx_grid_t g = *grid;
    size_t field =
        has_form(grid, SUM_OF_DOUBLES)   ? outline_whole_bands(grid, outlines, SUM_OF_DOUBLES)
        : has_form(grid, SUM_OF_FLOATS)  ? outline_whole_bands(grid, outlines, SUM_OF_FLOATS)
        : has_form(grid, DOT_OF_DOUBLES) ? outline_whole_bands(grid, outlines, DOT_OF_DOUBLES)
                                         : 0;
    for (; field < g.fields; field += LANES) {
        outline_band(&g, field, g.fields - field, outlines, form_of(&g));
    }
}

INLINE vu64 is_special(vu64 outline, int at)
{
    return -(outline >> at >> __builtin_ctz(EXACT_OUTLINE_SPECIAL) & 1);
}

/* The bits that a field spans, plus twice the bias; 0 if its sum is zero or special. */
INLINE vu64 biased_width(vu64 outline)
{
    vu64 special = is_special(outline, POSITIVE_AT) | is_special(outline, NEGATIVE_AT);
    return (outline + (outline >> DEPTH_AT)) & UINT16_MAX & ~special;
}

static void count_wide_fields(const op_avx_outline_t *outlines, size_t fields, int bits,
                              size_t wide[EXACT_MOST_LEVELS])
{
    vi32 counts[EXACT_MOST_LEVELS] = {0};
    for (size_t field = 0; field < fields; field += LANES) {
        vi32 width = (vi32) biased_width(load_words(outlines + field));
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
