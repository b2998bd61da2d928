/* Exact sums of many short fields, one in each lane of a vector. Needs no Open MPI header.
 *
 * Ranks first agree on each field's outline. That fixes a few levels of bits below the field's
 * greatest term, and its sum travels as one integer for each level. The layouts are the same for
 * every flavor, and every function needs the default floating-point environment. */
#ifndef MPIX_EXACT_KERNELS_FIELDS_TABLE_H
#define MPIX_EXACT_KERNELS_FIELDS_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    EXACT_MOST_LEVELS = 6,
    EXACT_MOST_LEVEL_BITS = 51,
    /* Arrays of outlines and of words need so many spare elements, which keep their values. */
    EXACT_SPARE_FIELDS = 8,
    EXACT_OUTLINE_BIAS = 2048,
    /* Added to a top or a depth that is too near an end of the doubles for any levels. */
    EXACT_OUTLINE_EXTREME = 8192,
    EXACT_OUTLINE_FINITE = 1,
    EXACT_OUTLINE_SPECIAL = 2
};

/* Zeros describe no terms, and two outlines merge by the greater of each member. */
typedef struct {
    /* The terms are below 2^(top - bias), and are multiples of 2^(bias - depth). */
    int16_t top, depth;
    /* FINITE: saw a number other than -0, or saw -0. SPECIAL and above: saw an infinity of that
     * sign, or a NaN, which counts for both. */
    int16_t positive, negative;
} exact_outline_t;

/* Whether a field's sum is a number that does not fit so many bits. */
static inline bool exact_is_wide(exact_outline_t outline, int bits)
{
    return outline.top + outline.depth - 2 * EXACT_OUTLINE_BIAS > bits
           && (outline.positive | outline.negative) < EXACT_OUTLINE_SPECIAL;
}

/* Floats, doubles or a mask's bytes, at any alignment. Strides are in bytes. */
typedef struct {
    const char *first; /* NULL for the y of a sum, and for no mask */
    ptrdiff_t field_stride, term_stride;
    size_t bytes;
} exact_plane_t;

/* The same number of terms of each of some fields. */
typedef struct {
    exact_plane_t x, y, mask;
    size_t fields, terms;
    bool negated;
} exact_grid_t;

/* A term adds at most 2^bits to each of its field's words. */
typedef struct {
    int count, bits;
    int64_t *words;
    size_t stride; /* from level to level, in words; fields are adjacent */
} exact_levels_t;

typedef struct {
    /* Merges the terms into their fields' outlines. */
    void (*outline)(const exact_grid_t *grid, exact_outline_t *outlines);
    /* Counts in wide[i] the fields that i + 1 levels cannot hold. The spare outlines are zeros. */
    void (*count_wide)(const exact_outline_t *outlines, size_t fields, int bits,
                       size_t wide[EXACT_MOST_LEVELS]);
    /* Adds the terms to the words, but not those of wide fields. */
    void (*split)(const exact_grid_t *grid, const exact_outline_t *outlines, exact_levels_t levels);
    /* Stores floats or doubles, by their size. A wide field's is meaningless. */
    void (*round)(const exact_outline_t *outlines, size_t fields, exact_levels_t levels,
                  char *results, ptrdiff_t stride, size_t bytes);
} exact_fields_table_t;

#endif
