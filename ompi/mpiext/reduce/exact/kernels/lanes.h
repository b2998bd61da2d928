/* The terms of an exact sum, and how they are loaded. */
#ifndef MPIX_EXACT_KERNELS_LANES_H
#define MPIX_EXACT_KERNELS_LANES_H

#include "doubles.h"
#include "digits.h"

enum { LANES = VEC_BYTES / sizeof(double) };

INLINE vf64 load_doubles(const char *from) { return (vf64) load_vec(from, VEC_BYTES); }

/* 1.5 * 2^52 units of 2^exponent. */
INLINE vf64 rounder_for(int exponent)
{
    uint64_t field = (uint64_t) exponent + F64_UNIT_BIAS;
    return (vf64) ((vu64){0} + (field << F64_FRACTION_BITS | F64_HIDDEN_BIT >> 1));
}

/* The terms of a call. The kind is a constant wherever this is inlined. */
typedef struct {
    exact_terms_t kind;
    const char *x, *y;
} terms_t;

INLINE terms_t terms_from(terms_t terms, size_t first)
{
    size_t offset = first * exact_bytes(terms.kind);
    return (terms_t){terms.kind, terms.x + offset,
                     exact_is_dot(terms.kind) ? terms.y + offset : NULL};
}

/* The arithmetic fills the CPU's window, which then holds too few loads to hide memory's delay. */
INLINE void prefetch_ahead(terms_t terms, size_t count)
{
    enum { LINE_BYTES = 64, DISTANCE = 2048 };
#pragma GCC unroll 2
    for (size_t at = 0; at < count * exact_bytes(terms.kind); at += LINE_BYTES) {
        __builtin_prefetch((const void *) ((uintptr_t) terms.x + at + DISTANCE));
        if (exact_is_dot(terms.kind)) {
            __builtin_prefetch((const void *) ((uintptr_t) terms.y + at + DISTANCE));
        }
    }
}

/* One double for each of the first terms. Not for EXACT_DOT_F64, whose terms need two. */
INLINE vf64 load_terms(terms_t terms)
{
    if (terms.kind == EXACT_SUM_F64) {
        return load_doubles(terms.x);
    }
    vf64 x = load_floats_as_doubles(terms.x);
    return terms.kind == EXACT_DOT_F32 ? x * load_floats_as_doubles(terms.y) : x;
}

INLINE double load_one(const char *from, size_t bytes)
{
    float single;
    double value;
    if (bytes == sizeof single) {
        memcpy(&single, from, sizeof single);
        return single;
    }
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void add_first_term(exact_accumulator_t *acc, terms_t terms)
{
    size_t bytes = exact_bytes(terms.kind);
    double x = load_one(terms.x, bytes);
    if (terms.kind == EXACT_DOT_F64) {
        add_product(acc, x, load_one(terms.y, bytes));
    } else {
        add_value(acc, terms.kind == EXACT_DOT_F32 ? x * load_one(terms.y, bytes) : x);
    }
}

#endif
