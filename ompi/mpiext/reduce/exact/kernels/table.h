/* Exact sums: the accumulator, and what one flavor offers to fill it. Needs no Open MPI header. */
#ifndef MPIX_EXACT_KERNELS_TABLE_H
#define MPIX_EXACT_KERNELS_TABLE_H

#include <stdbool.h>
#include <stdint.h>

#include "ompi/mpiext/reduce/exact/kernels/fields_table.h"
#include "ompi/mca/op/avx/op_avx_table.h"

/* Bit 0 of digit 0 lies below the least product of two doubles, and the last digit has room for
 * 2^94 times the greatest. */
enum { EXACT_DIGITS = 135, EXACT_DIGIT_BITS = 32, EXACT_LOWEST_EXPONENT = -2208 };

/* What the digits cannot tell of the terms. */
enum {
    EXACT_SAW_MINUS_ZERO = 1,
    EXACT_SAW_OTHER_NUMBER = 2,
    EXACT_SAW_PLUS_INFINITY = 4,
    EXACT_SAW_MINUS_INFINITY = 8,
    EXACT_SAW_NAN = 16,
    EXACT_FLAG_COUNT = 5
};

/* A fixed-point number whose signed digits overlap, so that carries can wait. Programs hold it as
 * MPIX_Exact, and may store it: the layout must not change. */
typedef struct {
    int64_t digit[EXACT_DIGITS];
    uint32_t load; /* no digit but the last exceeds load * 2^32 in magnitude */
    uint32_t flags;
} exact_accumulator_t;

/* Carrying at this load leaves room to merge two accumulators. */
#define EXACT_MAX_LOAD (UINT32_C(1) << 29)

typedef enum {
    EXACT_SUM_F32,
    EXACT_SUM_F64,
    EXACT_DOT_F32,
    EXACT_DOT_F64,
    EXACT_TERMS_COUNT
} exact_terms_t;

/* Adds x[i], or x[i] * y[i], at any alignment. A sum ignores y. It needs the default floating-point
 * environment, so call it through exact_add. */
typedef void exact_fn(exact_accumulator_t *acc, const char *x, const char *y, size_t count);

typedef struct {
    op_avx_flavor_t flavor;
    exact_fn *add[EXACT_TERMS_COUNT];
    exact_fields_table_t fields;
} exact_table_t;

extern const exact_table_t exact_table_scalar;
extern const exact_table_t exact_table_avx;
extern const exact_table_t exact_table_avx2;
extern const exact_table_t exact_table_avx512;
extern const exact_table_t exact_table_neon;

/* The rest is in ../accumulator.c, and is the same for every flavor. None of it depends on the
 * caller's floating-point environment, or changes it. */

void exact_add(exact_fn *kernel, exact_accumulator_t *acc, const void *x, const void *y,
               size_t count);
void exact_merge(exact_accumulator_t *into, const exact_accumulator_t *from);

/* Stores a float or a double, by its size, rounded to nearest even. */
void exact_round(const exact_accumulator_t *acc, void *result, size_t bytes);

/* False for most bytes that no call of ours has made. */
static inline bool exact_is_sound(const exact_accumulator_t *acc)
{
    return acc->load <= EXACT_MAX_LOAD && acc->flags >> EXACT_FLAG_COUNT == 0;
}

typedef struct {
    int first, count;
} exact_span_t;

/* The digits that a sum of one kind of terms can touch. An outline, unless it is NULL, narrows
 * them. */
exact_span_t exact_span(exact_terms_t terms, const exact_outline_t *outline);

/* The short form of an accumulator that keeps to a span. Up to 2^30 of them merge by adding their
 * words as integers. */
size_t exact_packed_words(exact_span_t span);
void exact_pack(const exact_accumulator_t *acc, exact_span_t span, int64_t *words);
void exact_round_packed(const int64_t *words, exact_span_t span, void *result, size_t bytes);

static inline exact_terms_t exact_kind(bool is_dot, bool is_single)
{
    if (is_dot) {
        return is_single ? EXACT_DOT_F32 : EXACT_DOT_F64;
    }
    return is_single ? EXACT_SUM_F32 : EXACT_SUM_F64;
}
static inline bool exact_is_dot(exact_terms_t terms) { return terms >= EXACT_DOT_F32; }
static inline size_t exact_bytes(exact_terms_t terms)
{
    return terms == EXACT_SUM_F32 || terms == EXACT_DOT_F32 ? sizeof(float) : sizeof(double);
}

#endif
