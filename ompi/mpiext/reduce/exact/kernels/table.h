/* Exact sums: the accumulator, and what one flavor offers to fill it. Needs no Open MPI header. */
#ifndef AVXPLUS_EXACT_TABLE_H
#define AVXPLUS_EXACT_TABLE_H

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
} op_avx_exact_t;

/* Carrying at this load leaves room to merge two accumulators. */
#define EXACT_MAX_LOAD (UINT32_C(1) << 29)

typedef enum {
    EXACT_SUM_F32,
    EXACT_SUM_F64,
    EXACT_DOT_F32,
    EXACT_DOT_F64,
    EXACT_TERMS_COUNT
} op_avx_exact_terms_t;

/* Adds x[i], or x[i] * y[i], at any alignment. A sum ignores y. It needs the default floating-point
 * environment, so call it through op_avx_exact_add. */
typedef void op_avx_exact_fn(op_avx_exact_t *acc, const char *x, const char *y, size_t count);

typedef struct {
    op_avx_flavor_t flavor;
    op_avx_exact_fn *add[EXACT_TERMS_COUNT];
    op_avx_fields_table_t fields;
} op_avx_exact_table_t;

extern const op_avx_exact_table_t op_avx_exact_table_scalar;
extern const op_avx_exact_table_t op_avx_exact_table_avx;
extern const op_avx_exact_table_t op_avx_exact_table_avx2;
extern const op_avx_exact_table_t op_avx_exact_table_avx512;
extern const op_avx_exact_table_t op_avx_exact_table_neon;

/* The rest is in ../accumulator.c, and is the same for every flavor. None of it depends on the
 * caller's floating-point environment, or changes it. */

void op_avx_exact_add(op_avx_exact_fn *kernel, op_avx_exact_t *acc, const void *x, const void *y,
                      size_t count);
void op_avx_exact_merge(op_avx_exact_t *into, const op_avx_exact_t *from);

/* Stores a float or a double, by its size, rounded to nearest even. */
void op_avx_exact_round(const op_avx_exact_t *acc, void *result, size_t bytes);

/* False for most bytes that no call of ours has made. */
static inline bool op_avx_exact_is_sound(const op_avx_exact_t *acc)
{
    return acc->load <= EXACT_MAX_LOAD && acc->flags >> EXACT_FLAG_COUNT == 0;
}

typedef struct {
    int first, count;
} op_avx_exact_span_t;

/* The digits that a sum of one kind of terms can touch. An outline, unless it is NULL, narrows
 * them. */
op_avx_exact_span_t op_avx_exact_span(op_avx_exact_terms_t terms, const op_avx_outline_t *outline);

/* The short form of an accumulator that keeps to a span. Up to 2^30 of them merge by adding their
 * words as integers. */
size_t op_avx_exact_packed_words(op_avx_exact_span_t span);
void op_avx_exact_pack(const op_avx_exact_t *acc, op_avx_exact_span_t span, int64_t *words);
void op_avx_exact_round_packed(const int64_t *words, op_avx_exact_span_t span, void *result,
                               size_t bytes);

static inline op_avx_exact_terms_t op_avx_exact_kind(bool is_dot, bool is_single)
{
    if (is_dot) {
        return is_single ? EXACT_DOT_F32 : EXACT_DOT_F64;
    }
    return is_single ? EXACT_SUM_F32 : EXACT_SUM_F64;
}
static inline bool op_avx_exact_is_dot(op_avx_exact_terms_t terms)
{
    return terms >= EXACT_DOT_F32;
}
static inline size_t op_avx_exact_bytes(op_avx_exact_terms_t terms)
{
    return terms == EXACT_SUM_F32 || terms == EXACT_DOT_F32 ? sizeof(float) : sizeof(double);
}

#endif
