/* Sums and products in binary128, which x86 and Arm have no instructions for. The usual operands,
 * zeros and normal numbers far from the ends of the range, are done here several times faster than
 * by the compiler's routines, with the same bits and exceptions. Those routines do the rest. */
#ifndef OP_AVX_BINARY128_H
#define OP_AVX_BINARY128_H

#include "ompi/mca/op/avx/kernels/extended/elements.h"

#if HAS_BINARY128

enum { EXPONENT_SHIFT = 48 /* in the high word */, EXPONENT_BIAS = 16383 };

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

/* The sign and the exponent. */
INLINE uint64_t head_of(words_t x) { return x.high >> EXPONENT_SHIFT; }

/* None for exponents from -4095 to 4096, where no sum or product underflows or overflows. */
#define UNUSUAL_BITS(head) (((head) -0x3000) & 0x6000)

INLINE bool is_usual(words_t x) { return !UNUSUAL_BITS(exponent_of(x)); }
INLINE bool both_usual(words_t x, words_t y)
{
    return !(UNUSUAL_BITS(head_of(x)) | UNUSUAL_BITS(head_of(y)));
}

INLINE words_t significand_of(words_t x)
{
    return (words_t){x.low, (x.high << 16 >> 16) | leading_one};
}

INLINE words_t word(uint64_t low) { return (words_t){low, 0}; }

/* `rest` has the bits that were cut off. The CPU rounds an integer that ends in the same bits, so
 * it applies the caller's rounding mode and raises inexact. A carry rightly runs into the exponent.
 */
INLINE words_t rounded(words_t x, uint64_t rest)
{
    if (rest == 0) {
        return x;
    }
    int64_t ending = (int64_t) (1ULL << 62 | (x.low & 1) << 10 | rest >> 54 | (rest << 10 != 0));
    int64_t sign = (int64_t) x.high >> 63;
    double model = (double) ((ending ^ sign) - sign);
    return plus(x, word((ELEMENT(uint64_t, &model) ^ x.low) & 1));
}

/* For a significand s of at least 1, and under 4. */
INLINE words_t packed(uint64_t head, words_t s, uint64_t rest)
{
    if (UNLIKELY(s.high >> (EXPONENT_SHIFT + 1))) {
        rest = s.low << 63 | rest >> 1 | (rest & 1);
        s = (words_t){s.high << 63 | s.low >> 1, s.high >> 1};
        head++;
    }
    return rounded((words_t){s.low, ((head - 1) << EXPONENT_SHIFT) + s.high}, rest);
}

/* Where two numbers add up to zero, so do their high words as doubles, with the right sign for the
 * rounding mode. */
INLINE words_t zero_sum(words_t x, words_t y)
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
            return zero_sum(x, y);
        }
        return is_zero(y) && is_usual(x) ? x : unusual_sum(x, y);
    }
    words_t small = significand_of(y), sum;
    uint64_t rest = low_after_shift((words_t){0, small.low}, gap);
    small = (words_t){low_after_shift(small, gap), small.high >> gap};
    if ((x.high ^ y.high) & sign_bit) {
        sum = minus(minus(x, small), word(rest != 0));
        rest = -rest;
    } else {
        sum = plus(x, small);
    }
    uint64_t head = head_of(x);
    if (LIKELY(head_of(sum) == head)) {
        return rounded(sum, rest);
    }
    /* The fraction ran into the exponent. Without that, it is the significand. */
    sum.high -= (head - 1) << EXPONENT_SHIFT;
    if (UNLIKELY((int64_t) sum.high <= 0)) {
        return (sum.high | sum.low | rest) == 0 ? zero_sum(x, y) : unusual_sum(x, y);
    }
    if (sum.high < leading_one) {
        unsigned places = (unsigned) __builtin_clzll(sum.high) - (63 - EXPONENT_SHIFT);
        sum = (words_t){low_after_shift((words_t){rest, sum.low}, 64 - places),
                        low_after_shift(sum, 64 - places)};
        rest <<= places;
        head -= places;
    }
    return packed(head, sum, rest);
}

INLINE words_t add128(words_t x, words_t y)
{
    bool swap = x.high << 1 < y.high << 1;
    return add_smaller(swap ? y : x, swap ? x : y);
}

INLINE words_t multiply_usual(words_t x, words_t y)
{
    /* With x's fraction f at the top, the upper half of f q lines up with q. */
    words_t f = {x.low << 16, x.high << 16 | x.low >> 48}, q = significand_of(y);
    words_t lowest = times(f.low, q.low);
    words_t first = plus(times(f.high, q.low), word(lowest.high));
    words_t second = plus(times(f.low, q.high), word(first.low));
    words_t upper = plus(plus(times(f.high, q.high), word(first.high)), word(second.high));
    /* The signs add up to their exclusive or. */
    return packed(head_of(x) + head_of(y) - EXPONENT_BIAS, plus(upper, q),
                  second.low | (lowest.low != 0));
}

INLINE words_t zero_product(words_t x, words_t y)
{
    return (words_t){0, (x.high ^ y.high) & sign_bit};
}

INLINE words_t multiply128(words_t x, words_t y)
{
    if (LIKELY(both_usual(x, y))) {
        return multiply_usual(x, y);
    }
    bool zero = is_finite(x) && is_finite(y) && (is_zero(x) || is_zero(y));
    return zero ? zero_product(x, y) : unusual_product(x, y);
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
static __attribute__((noinline)) void multiply_complex(const char *a, const char *b, char *out)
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

/* Two real numbers need one product of the four. */
INLINE void prod_complex_f128(const char *a, const char *b, char *out)
{
    words_t x = load_part(a, 0), y = load_part(b, 0), ix = load_part(a, 1), iy = load_part(b, 1);
    if (is_zero(ix) && is_zero(iy) && both_usual(x, y)) {
        store_part(out, 1, zero_sum(zero_product(x, iy), zero_product(ix, y)));
        store_part(out, 0, multiply_usual(x, y));
    } else {
        multiply_complex(a, b, out);
    }
}

#else

EXTENDED_ARITHMETIC(f128)
EXTENDED_ARITHMETIC(complex_f128)

#endif

#endif
