/* The way for a block of any range: vectors cut each term at a digit's edge, and scalar adds take
 * the two pieces to their digits. */
#ifndef OP_AVX_EXACT_SCATTER_H
#define OP_AVX_EXACT_SCATTER_H

#include "lanes.h"

/* An upper piece is below 2^52, and a term gives a digit at most one. So this many terms fit
 * beside a full load. */
enum { TERMS_BETWEEN_CARRIES = 1024, BATCH_TERMS = 32, BATCH_VECTORS = BATCH_TERMS / LANES };

typedef union {
    vu64 vectors[2 * BATCH_VECTORS];
    int64_t words[2 * BATCH_TERMS];
} column_t;

typedef struct {
    column_t digit, lower, upper;
} pieces_t;

/* A special value gets the mantissa zero. */
typedef struct {
    vu64 mantissa, field, special;
} fields_t;

INLINE fields_t fields_of(vf64 values)
{
    vu64 bits = (vu64) values, field = bits << 1 >> (F64_FRACTION_BITS + 1);
    vu64 tiny = (vu64) (field == 0), special = (vu64) (field == F64_SPECIAL_FIELD);
    vu64 mantissa = (bits & (F64_HIDDEN_BIT - 1)) | (~tiny & F64_HIDDEN_BIT);
    return (fields_t){mantissa & ~special, field - tiny, special};
}

INLINE void cut(pieces_t *pieces, size_t at, vu64 mantissa, vu64 position, vf64 sign)
{
    vu64 shift = position % EXACT_DIGIT_BITS, negative = (vu64) ((vi64) sign < 0);
    pieces->digit.vectors[at] = position / EXACT_DIGIT_BITS;
    pieces->lower.vectors[at] = (((mantissa << shift) & DIGIT_MASK) ^ negative) - negative;
    pieces->upper.vectors[at] = ((mantissa >> (EXACT_DIGIT_BITS - shift)) ^ negative) - negative;
}

/* Returns a mask of the special lanes, which it leaves out. */
INLINE vu64 cut_values(pieces_t *pieces, size_t at, vf64 values)
{
    fields_t f = fields_of(values);
    cut(pieces, at, f.mantissa, f.field + (-EXACT_LOWEST_EXPONENT - F64_UNIT_BIAS), values);
    return f.special;
}

/* Cuts whole numbers times 2^(scale - 2 * F64_UNIT_BIAS). */
INLINE void cut_scaled(pieces_t *pieces, size_t at, vf64 integers, vu64 scale)
{
    vu64 bits = (vu64) integers, nonzero = (vu64) (integers != 0);
    vu64 position = (bits << 1 >> (F64_FRACTION_BITS + 1)) + scale
                    - (3 * F64_UNIT_BIAS + EXACT_LOWEST_EXPONENT);
    cut(pieces, at, ((bits & (F64_HIDDEN_BIT - 1)) | F64_HIDDEN_BIT) & nonzero, position & nonzero,
        integers);
}

/* The signed mantissa, as a double. */
INLINE vf64 whole_mantissa(vf64 values, fields_t f)
{
    vu64 two_to_52 = (vu64){0} + ((uint64_t) F64_UNIT_BIAS << F64_FRACTION_BITS);
    vu64 lacks_hidden_bit = (vu64) ((f.mantissa & F64_HIDDEN_BIT) == 0);
    vf64 magnitude = (vf64) (f.mantissa | two_to_52) - (vf64) (two_to_52 & lacks_hidden_bit);
    return (vf64) ((vu64) magnitude | ((vu64) values & F64_SIGN_BIT));
}

/* Multiplies the mantissas alone, which can neither overflow nor underflow. */
INLINE vu64 cut_products(pieces_t *pieces, size_t at, vf64 x, vf64 y)
{
    fields_t fx = fields_of(x), fy = fields_of(y);
    vf64 mx = whole_mantissa(x, fx), my = whole_mantissa(y, fy), product = mx * my;
    cut_scaled(pieces, 2 * at, product, fx.field + fy.field);
    cut_scaled(pieces, 2 * at + 1, product_error(mx, my, product), fx.field + fy.field);
    return fx.special | fy.special;
}

/* Returns whether it left out a special value. */
INLINE bool scatter_batch(op_avx_exact_t *acc, terms_t terms, size_t count)
{
    bool in_two = terms.kind == EXACT_DOT_F64;
    pieces_t pieces;
    vu64 special = {0};
    prefetch_ahead(terms, BATCH_TERMS);
    for (size_t at = 0; at < count / LANES; at++) {
        terms_t next = terms_from(terms, at * LANES);
        special |= in_two ? cut_products(&pieces, at, load_doubles(next.x), load_doubles(next.y))
                          : cut_values(&pieces, at, load_terms(next));
    }
    size_t cuts = count / LANES * LANES * (in_two ? 2 : 1);
#pragma GCC unroll 4
    for (size_t i = 0; i < cuts; i++) {
        int64_t *digit = &acc->digit[pieces.digit.words[i]];
        digit[0] += pieces.lower.words[i];
        digit[1] += pieces.upper.words[i];
    }
    uint64_t any = 0;
#pragma GCC unroll 8
    for (int lane = 0; lane < LANES; lane++) {
        any |= special[lane];
    }
    return any;
}

INLINE void flag_specials(op_avx_exact_t *acc, terms_t terms, size_t count)
{
    size_t bytes = op_avx_exact_bytes(terms.kind);
    for (size_t i = 0; i < count; i++) {
        terms_t term = terms_from(terms, i);
        if (parts_of(load_one(term.x, bytes)).special
            || (op_avx_exact_is_dot(terms.kind) && parts_of(load_one(term.y, bytes)).special)) {
            add_first_term(acc, term);
        }
    }
}

/* For whole vectors of terms. It does not flag the finite ones. */
INLINE void scatter(op_avx_exact_t *acc, terms_t terms, size_t count)
{
    for (size_t done = 0; done < count;) {
        size_t batch = count - done < BATCH_TERMS ? count - done : BATCH_TERMS;
        if (UNLIKELY(scatter_batch(acc, terms_from(terms, done), batch))) {
            flag_specials(acc, terms_from(terms, done), batch);
        }
        done += batch;
        if (done % TERMS_BETWEEN_CARRIES == 0 || done == count) {
            carry(acc);
        }
    }
}

#endif
