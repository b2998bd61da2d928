/* Element-wise code for the formats that no vector unit has: long double and binary128.
 * Each function takes one element of each operand, at any alignment. */
#ifndef OP_AVX_EXTENDED_H
#define OP_AVX_EXTENDED_H

#include <float.h>

#include "ompi/mca/op/avx/isa/words.h"

#if LDBL_MANT_DIG == 64
#define LONG_DOUBLE_BYTES 10 /* the rest is padding */
typedef __float128 f128_t;
typedef _Complex float __attribute__((mode(TC))) complex_f128_t;
#else
/* Off x86, Fortran's REAL*16 is C's long double. */
#define LONG_DOUBLE_BYTES sizeof(long double)
typedef long double f128_t;
typedef long double _Complex complex_f128_t;
#endif
typedef long double long_double_t;
typedef long double _Complex complex_long_double_t;

#define ELEMENT(type, pointer) \
    (((struct __attribute__((packed, may_alias)) { type value; } *) (pointer))->value)

/* Except for POWER's pairs of doubles, both formats are a sign, a 15-bit exponent and a
 * significand, here moved to the top of two words. Integers load and compare much faster than these
 * floats do. */
#define HAS_BINARY128 (LDBL_MANT_DIG == 64 || LDBL_MANT_DIG == 113)

INLINE words_t words_of(const char *value, size_t bytes)
{
    return (words_t){ELEMENT(uint64_t, value), bytes == 10
                                                   ? (uint64_t) ELEMENT(uint16_t, value + 8) << 48
                                                   : ELEMENT(uint64_t, value + 8)};
}

INLINE uint64_t exponent_of(words_t x) { return x.high << 1 >> 49; }
INLINE bool is_finite(words_t x) { return exponent_of(x) != 0x7fff; }
INLINE bool is_zero(words_t x) { return (x.high << 1 | x.low) == 0; }

INLINE bool order_as_words(words_t x, words_t y)
{
    return HAS_BINARY128 && is_finite(x) && is_finite(y);
}

/* Words order in reverse when both are negative, which gives -0 < +0. Equal ones give either
 * answer. */
INLINE bool is_above(words_t x, words_t y)
{
    /* Finite numbers leave room for the carry. */
    bool above = (int64_t) (x.high + (x.low > y.low)) > (int64_t) y.high;
    return above != ((int64_t) (x.high & y.high) < 0);
}

#define EXTENDED_ARITHMETIC(lane)                                             \
    INLINE void sum_##lane(const char *a, const char *b, char *out)           \
    {                                                                         \
        ELEMENT(lane##_t, out) = ELEMENT(lane##_t, a) + ELEMENT(lane##_t, b); \
    }                                                                         \
    INLINE void prod_##lane(const char *a, const char *b, char *out)          \
    {                                                                         \
        ELEMENT(lane##_t, out) = ELEMENT(lane##_t, a) * ELEMENT(lane##_t, b); \
    }

EXTENDED_ARITHMETIC(long_double)
EXTENDED_ARITHMETIC(complex_long_double)

INLINE void divide_long_double(const char *sum, int n, char *out)
{
    ELEMENT(long double, out) = ELEMENT(long double, sum) / n;
}

INLINE void divide_f128(const char *sum, int n, char *out)
{
    ELEMENT(f128_t, out) = ELEMENT(f128_t, sum) / n;
}

/* The winner moves as bytes, which is exact and faster than an x87 store. */
INLINE void move_bytes(char *out, const char *winner, size_t bytes)
{
    char held[sizeof(long double) + sizeof(f128_t)];
    memcpy(held, winner, bytes);
    memcpy(out, held, bytes);
}

INLINE bool is_negative(const char *value, size_t bytes)
{
    return (signed char) value[(HAS_BINARY128 ? bytes : sizeof(double)) - 1] < 0;
}

#define EXTENDED_EXTREMES(lane, bytes)                                                     \
    INLINE const char *extreme_##lane(const char *a, const char *b, bool larger)           \
    {                                                                                      \
        words_t p = words_of(a, bytes), q = words_of(b, bytes);                            \
        if (LIKELY(order_as_words(p, q))) {                                                \
            return (larger ? is_above(p, q) : is_above(q, p)) ? a : b;                     \
        }                                                                                  \
        lane##_t x = ELEMENT(lane##_t, a), y = ELEMENT(lane##_t, b);                       \
        if (UNLIKELY(__builtin_isunordered(x, y))) {                                       \
            return __builtin_isnan(x) ? a : b;                                             \
        }                                                                                  \
        if (__builtin_islessgreater(x, y)) {                                               \
            return __builtin_isgreater(x, y) == larger ? a : b;                            \
        }                                                                                  \
        return is_negative(b, bytes) == larger && is_negative(a, bytes) != larger ? a : b; \
    }                                                                                      \
    INLINE void max_##lane(const char *a, const char *b, char *out)                        \
    {                                                                                      \
        move_bytes(out, extreme_##lane(a, b, true), bytes);                                \
    }                                                                                      \
    INLINE void min_##lane(const char *a, const char *b, char *out)                        \
    {                                                                                      \
        move_bytes(out, extreme_##lane(a, b, false), bytes);                               \
    }

EXTENDED_EXTREMES(long_double, LONG_DOUBLE_BYTES)
EXTENDED_EXTREMES(f128, sizeof(f128_t))

typedef struct {
    long double value;
    int32_t index;
} long_double_i32_t;

INLINE const char *lower_index(const char *a, const char *b)
{
    int32_t i = ELEMENT(int32_t, a + sizeof(long double)),
            j = ELEMENT(int32_t, b + sizeof(long double));
    return i < j || (i == j && is_negative(b, LONG_DOUBLE_BYTES)) ? a : b;
}

INLINE const char *loc_winner_long_double(const char *a, const char *b, bool larger)
{
    words_t p = words_of(a, LONG_DOUBLE_BYTES), q = words_of(b, LONG_DOUBLE_BYTES);
    if (LIKELY(order_as_words(p, q))) {
        if ((p.low == q.low && p.high == q.high) || (is_zero(p) && is_zero(q))) {
            return lower_index(a, b);
        }
        return is_above(p, q) == larger ? a : b;
    }
    long double x = ELEMENT(long double, a), y = ELEMENT(long double, b);
    if (__builtin_islessgreater(x, y)) {
        return __builtin_isgreater(x, y) == larger ? a : b;
    }
    if (!__builtin_isnan(x) != !__builtin_isnan(y)) {
        return __builtin_isnan(x) ? a : b;
    }
    return lower_index(a, b);
}

INLINE void move_long_double_pair(char *out, const char *winner)
{
    if (winner != out) {
        move_bytes(out, winner, LONG_DOUBLE_BYTES);
        move_bytes(out + sizeof(long double), winner + sizeof(long double), sizeof(int32_t));
    }
}

INLINE void maxloc_long_double_i32(const char *a, const char *b, char *out)
{
    move_long_double_pair(out, loc_winner_long_double(a, b, true));
}

INLINE void minloc_long_double_i32(const char *a, const char *b, char *out)
{
    move_long_double_pair(out, loc_winner_long_double(a, b, false));
}

#endif
