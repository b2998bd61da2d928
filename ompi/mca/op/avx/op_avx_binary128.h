/* Sums and products in binary128, which x86 has no instructions for. The usual operands, zeros and
 * normal numbers far from the ends of the range, are done here several times faster than by the
 * compiler's routines, with the same bits and exceptions. Those routines do the rest. */
#ifndef OP_AVX_BINARY128_H
#define OP_AVX_BINARY128_H

#include "op_avx_extended.h"

#if LDBL_MANT_DIG == 64

enum {
    EXPONENT_SHIFT = 48, /* in the high word */
    EXPONENT_BIAS = 16383,
    /* No sum or product of numbers this near to 1 underflows or overflows. */
    USUAL_EXPONENTS = 8000
};

static const uint64_t leading_one = 1ULL << EXPONENT_SHIFT, sign_bit = 1ULL << 63;

#define BY_THE_COMPILER(name, operator)                                       \
    static __attribute__((noinline, cold)) words_t name(words_t x, words_t y) \
    {                                                                         \
        union {                                                               \
            words_t words;                                                    \
            f128_t value;                                                     \
        } p = {x}, q = {y};                                                   \
        p.value = p.value operator q.value;                                   \
        return p.words;                                                       \
    }

BY_THE_COMPILER(unusual_sum, +)
BY_THE_COMPILER(unusual_product, *)

INLINE bool is_usual(words_t x)
{
    return exponent_of(x) - (EXPONENT_BIAS - USUAL_EXPONENTS) < 2ULL * USUAL_EXPONENTS;
}

INLINE uint64_t sign_and_exponent(words_t x) { return x.high >> EXPONENT_SHIFT << EXPONENT_SHIFT; }
INLINE words_t significand_of(words_t x)
{
    return (words_t){x.low, (x.high << 16 >> 16) | leading_one};
}

INLINE words_t plus(words_t x, uint64_t low)
{
    x.high += __builtin_add_overflow(x.low, low, &x.low);
    return x;
}

INLINE words_t minus(words_t x, uint64_t low)
{
    x.high -= __builtin_sub_overflow(x.low, low, &x.low);
    return x;
}

/* With unsigned __int128 instead, gcc moves every product through the stack. */
INLINE words_t times(uint64_t x, uint64_t y)
{
    words_t product;
    __asm__("mulq %3" : "=a"(product.low), "=d"(product.high) : "0"(x), "r"(y) : "cc");
    return product;
}

/* A result before rounding. */
typedef struct {
    uint64_t head;       /* the sign and the exponent, in their places */
    words_t significand; /* with its leading one */
    uint64_t rest;       /* the bits below that */
} unrounded_t;

/* By 1 to 63 places, keeping the value. */
INLINE unrounded_t shifted_left(unrounded_t x, unsigned places)
{
    words_t s = x.significand;
    return (unrounded_t){
        x.head - places * leading_one,
        {s.low << places | x.rest >> (64 - places), s.high << places | s.low >> (64 - places)},
        x.rest << places};
}

/* The CPU rounds an integer that ends in the same bits, so it applies the caller's rounding mode
 * and raises inexact. A carry out of the fraction rightly runs into the exponent. */
INLINE words_t rounded(unrounded_t x)
{
    words_t result = {x.significand.low, x.head + x.significand.high - leading_one};
    if (x.rest == 0) {
        return result;
    }
    int64_t ending =
        (int64_t) (1ULL << 62 | (result.low & 1) << 10 | x.rest >> 54 | (x.rest << 10 != 0));
    int64_t sign = (int64_t) x.head >> 63;
    double model = (double) ((ending ^ sign) - sign);
    return plus(result, (ELEMENT(uint64_t, &model) ^ result.low) & 1);
}

/* A zero's high word is a double's zero, so the CPU can pick the sign for the rounding mode. */
INLINE words_t add_zeros(words_t x, words_t y)
{
    double sum = ELEMENT(double, &x.high) + ELEMENT(double, &y.high);
    return (words_t){0, ELEMENT(uint64_t, &sum)};
}

/* The high word of x is at least as large in magnitude. No bit of y is lost before rounding. */
INLINE words_t add_smaller(words_t x, words_t y)
{
    uint64_t gap = exponent_of(x) - exponent_of(y);
    if (UNLIKELY(!is_usual(x) || gap >= 64)) {
        if (is_zero(x) && is_zero(y)) {
            return add_zeros(x, y);
        }
        return is_zero(y) && is_usual(x) ? x : unusual_sum(x, y);
    }
    words_t small = significand_of(y);
    uint64_t low = small.low >> gap | small.high << 1 << (63 - gap), high = small.high >> gap;
    unrounded_t sum = {sign_and_exponent(x), significand_of(x), small.low << 1 << (63 - gap)};
    if (!((x.high ^ y.high) & sign_bit)) {
        words_t s = plus(sum.significand, low);
        s.high += high;
        sum.significand = s;
        if (s.high >= 2 * leading_one) {
            sum = (unrounded_t){sum.head + leading_one,
                                {s.low >> 1 | s.high << 63, s.high >> 1},
                                sum.rest >> 1 | s.low << 63};
        }
        return rounded(sum);
    }
    sum.significand = minus(minus(sum.significand, low), sum.rest != 0);
    sum.significand.high -= high;
    sum.rest = -sum.rest;
    if (UNLIKELY((int64_t) sum.significand.high <= 0)) {
        return unusual_sum(x, y);
    }
    if (sum.significand.high < leading_one) {
        sum = shifted_left(sum, (unsigned) __builtin_clzll(sum.significand.high)
                                    - (63 - EXPONENT_SHIFT));
    }
    return rounded(sum);
}

INLINE words_t add128(words_t x, words_t y)
{
    bool swap = x.high << 1 < y.high << 1;
    return add_smaller(swap ? y : x, swap ? x : y);
}

INLINE words_t multiply128(words_t x, words_t y)
{
    if (UNLIKELY(!is_usual(x) || !is_usual(y))) {
        bool zero = is_finite(x) && is_finite(y) && (is_zero(x) || is_zero(y));
        return zero ? (words_t){0, (x.high ^ y.high) & sign_bit} : unusual_product(x, y);
    }
    /* With one factor moved to the top, the product's upper half is the significand. */
    words_t p = {x.low << 15, x.high << 15 | x.low >> 49 | sign_bit}, q = significand_of(y);
    words_t lowest = times(p.low, q.low);
    words_t first = plus(times(p.high, q.low), lowest.high);
    words_t second = plus(times(p.low, q.high), first.low);
    /* The signs add up to their exclusive or. */
    unrounded_t product = {
        sign_and_exponent(x) + sign_and_exponent(y) - (EXPONENT_BIAS - 1) * leading_one,
        plus(plus(times(p.high, q.high), first.high), second.high), second.low | (lowest.low != 0)};
    return rounded(product.significand.high < leading_one ? shifted_left(product, 1) : product);
}

INLINE words_t load_part(const char *from, size_t part)
{
    return words_of(from + part * sizeof(f128_t), sizeof(f128_t));
}

INLINE void store_part(char *to, size_t part, words_t x)
{
    ELEMENT(uint64_t, to + part * sizeof x) = x.low;
    ELEMENT(uint64_t, to + part * sizeof x + sizeof x.low) = x.high;
}

INLINE void sum_f128(const char *a, const char *b, char *out)
{
    store_part(out, 0, add128(load_part(a, 0), load_part(b, 0)));
}

INLINE void prod_f128(const char *a, const char *b, char *out)
{
    store_part(out, 0, multiply128(load_part(a, 0), load_part(b, 0)));
}

INLINE void sum_complex_f128(const char *a, const char *b, char *out)
{
    sum_f128(a, b, out);
    store_part(out, 1, add128(load_part(a, 1), load_part(b, 1)));
}

/* Where both parts come out as NaNs, C may recover infinities (Annex G). */
static __attribute__((noinline)) void prod_complex_f128(const char *a, const char *b, char *out)
{
    words_t imaginaries = multiply128(load_part(a, 1), load_part(b, 1));
    imaginaries.high ^= sign_bit;
    words_t real = add128(multiply128(load_part(a, 0), load_part(b, 0)), imaginaries);
    if (UNLIKELY(!is_finite(real))) {
        ELEMENT(complex_f128_t, out) = ELEMENT(complex_f128_t, a) * ELEMENT(complex_f128_t, b);
        return;
    }
    store_part(out, 1,
               add128(multiply128(load_part(a, 0), load_part(b, 1)),
                      multiply128(load_part(a, 1), load_part(b, 0))));
    store_part(out, 0, real);
}

#else

EXTENDED_ARITHMETIC(f128)
EXTENDED_ARITHMETIC(complex_f128)

#endif

#endif
