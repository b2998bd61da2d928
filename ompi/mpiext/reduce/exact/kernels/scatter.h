/* The way for a block of any range: vectors cut each term at a digit's edge, and scalar adds take
 * the pieces to their digits. */
#ifndef MPIX_EXACT_KERNELS_SCATTER_H
#define MPIX_EXACT_KERNELS_SCATTER_H

#include "lanes.h"

/* A piece is below 2^52, and a term gives a digit at most one that large. So this many terms fit
 * beside a full load. */
enum { TERMS_BETWEEN_CARRIES = 1024, BATCH_TERMS = 32 };

typedef union {
    vu64 vectors[BATCH_TERMS / LANES];
    int64_t words[BATCH_TERMS];
} column_t;

/* A value's upper piece goes one digit up. A product's goes three up, and its middle one falls
 * halfway between the two digits below that. */
typedef struct {
    column_t digit, lower, middle, upper;
} pieces_t;

INLINE vu64 field_of(vf64 values) { return (vu64) values << 1 >> (F64_FRACTION_BITS + 1); }

/* Returns a mask of the lanes that it leaves out: the infinities and NaNs. */
INLINE vu64 cut_values(pieces_t *pieces, size_t at, vf64 values)
{
    vu64 field = field_of(values), negative = (vu64) ((vi64) values < 0);
    vu64 tiny = (vu64) (field == 0), special = (vu64) (field == F64_SPECIAL_FIELD);
    vu64 mantissa = (((vu64) values & (F64_HIDDEN_BIT - 1)) | (~tiny & F64_HIDDEN_BIT)) & ~special;
    vu64 position = field - tiny + (-EXACT_LOWEST_EXPONENT - F64_UNIT_BIAS);
    vu64 shift = position % EXACT_DIGIT_BITS;
    pieces->digit.vectors[at] = position / EXACT_DIGIT_BITS;
    pieces->lower.vectors[at] = (((mantissa << shift) & DIGIT_MASK) ^ negative) - negative;
    pieces->upper.vectors[at] = ((mantissa >> (EXACT_DIGIT_BITS - shift)) ^ negative) - negative;
    return special;
}

INLINE vu64 is_abnormal(vu64 field)
{
    return (vu64) (((field + 1) & (F64_SPECIAL_FIELD - 1)) == 0);
}

/* The signed mantissa of a normal number, as a whole number times 2^shift. */
INLINE vf64 whole_mantissa(vf64 values, vu64 shift)
{
    return (vf64) (((vu64) values & (F64_SIGN_BIT | (F64_HIDDEN_BIT - 1)))
                   | (shift + F64_UNIT_BIAS) << F64_FRACTION_BITS);
}

/* Multiplies the mantissas alone, which can neither overflow nor underflow, and cuts the 137 bits
 * as levels.h does. It also leaves out the subnormal factors. */
INLINE vu64 cut_products(pieces_t *pieces, size_t at, vf64 x, vf64 y)
{
    const vf64 upper = rounder_for(96), middle = rounder_for(48), lower = rounder_for(0);
    vu64 x_field = field_of(x), y_field = field_of(y);
    vu64 x_abnormal = is_abnormal(x_field), y_abnormal = is_abnormal(y_field);
    vu64 position = x_field + y_field + (-EXACT_LOWEST_EXPONENT - 2 * F64_UNIT_BIAS);
    vf64 a = whole_mantissa(x, position % EXACT_DIGIT_BITS);
    vf64 b = (vf64) ((vu64) whole_mantissa(y, (vu64){0}) & ~(x_abnormal | y_abnormal));
    vf64 product = a * b, error = product_error(a, b, product);
    vf64 top = product + upper, rest = product + ((upper + middle) - top), both = rest + error;
    pieces->digit.vectors[at] = position / EXACT_DIGIT_BITS;
    pieces->upper.vectors[at] = (vu64) top - (vu64) upper;
    pieces->middle.vectors[at] = (vu64) both - (vu64) middle;
    pieces->lower.vectors[at] = (vu64) (error + (rest - both + lower)) - (vu64) lower;
    return (x_abnormal & (vu64) x) << 1 | (y_abnormal & (vu64) y) << 1;
}

/* Returns whether it left out a term. */
INLINE bool scatter_batch(exact_accumulator_t *acc, int64_t *halfway, terms_t terms, size_t vectors)
{
    bool products = terms.kind == EXACT_DOT_F64;
    pieces_t pieces;
    vu64 left_out = {0};
    prefetch_ahead(terms, BATCH_TERMS);
    for (size_t at = 0; at < vectors; at++) {
        terms_t next = terms_from(terms, at * LANES);
        left_out |= products ? cut_products(&pieces, at, load_doubles(next.x), load_doubles(next.y))
                             : cut_values(&pieces, at, load_terms(next));
    }
    for (size_t at = 0; at < vectors; at++) {
#pragma GCC unroll 8
        for (size_t lane = 0; lane < LANES; lane++) {
            size_t i = at * LANES + lane;
            int64_t digit = pieces.digit.words[i];
            acc->digit[digit] += pieces.lower.words[i];
            acc->digit[digit + (products ? 3 : 1)] += pieces.upper.words[i];
            if (products) {
                halfway[digit] += pieces.middle.words[i];
            }
        }
    }
    uint64_t any = 0;
#pragma GCC unroll 8
    for (int lane = 0; lane < LANES; lane++) {
        any |= left_out[lane];
    }
    return any;
}

INLINE bool is_left_out(const char *number, exact_terms_t kind)
{
    parts_t parts = parts_of(load_one(number, exact_bytes(kind)));
    bool subnormal = parts.mantissa > 0 && parts.mantissa < (int64_t) F64_HIDDEN_BIT;
    return parts.special || (kind == EXACT_DOT_F64 && subnormal);
}

INLINE void add_left_out(exact_accumulator_t *acc, terms_t terms, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        terms_t term = terms_from(terms, i);
        if (is_left_out(term.x, terms.kind)
            || (exact_is_dot(terms.kind) && is_left_out(term.y, terms.kind))) {
            add_first_term(acc, term);
        }
    }
}

INLINE void scatter_between_carries(exact_accumulator_t *acc, terms_t terms, size_t count)
{
    int64_t halfway[EXACT_DIGITS - 2] = {0};
    for (size_t done = 0; done < count; done += BATCH_TERMS) {
        size_t batch = count - done < BATCH_TERMS ? count - done : BATCH_TERMS;
        if (UNLIKELY(scatter_batch(acc, halfway, terms_from(terms, done), batch / LANES))) {
            add_left_out(acc, terms_from(terms, done), batch);
        }
    }
    for (int i = 0; terms.kind == EXACT_DOT_F64 && i < EXACT_DIGITS - 2; i++) {
        acc->digit[i + 1] += (halfway[i] & 0xffff) << 16;
        acc->digit[i + 2] += halfway[i] >> 16;
    }
    carry(acc);
}

/* For whole vectors of terms. It does not flag the finite ones. */
INLINE void scatter(exact_accumulator_t *acc, terms_t terms, size_t count)
{
    for (size_t done = 0; done < count; done += TERMS_BETWEEN_CARRIES) {
        size_t left = count - done;
        scatter_between_carries(acc, terms_from(terms, done),
                                left < TERMS_BETWEEN_CARRIES ? left : TERMS_BETWEEN_CARRIES);
    }
}

#endif
