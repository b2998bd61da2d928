/* MAXLOC and MINLOC one pair at a time, where vectors would be slower. The results are those of
 * kernels/loc.h. */
#ifndef OP_AVX_LONE_PAIRS_H
#define OP_AVX_LONE_PAIRS_H

#include "ompi/mca/op/avx/kernels/extended/elements.h"
#include "ompi/mca/op/avx/kernels/loop.h"

#ifndef HAS_LONG_PAIRS

INLINE void keep_winner(bool a_wins, const char *a, const char *b, char *out, size_t bytes)
{
    if (UNLIKELY(a_wins)) {
        move_bytes(out, a, bytes);
    } else if (UNLIKELY(out != b)) {
        move_bytes(out, b, bytes);
    }
}

/* The "first" functions say whether a wins a tie of values. */
#define LOC_OF_REALS(real, type, bits_type)                                                     \
    INLINE bool first_##real##_i32(const char *a, const char *b)                                \
    {                                                                                           \
        return ELEMENT(int64_t, a + sizeof(type) - 4) < ELEMENT(int64_t, b + sizeof(type) - 4); \
    }                                                                                           \
    INLINE bool first_##real##_##real(const char *a, const char *b)                             \
    {                                                                                           \
        bits_type i = ELEMENT(bits_type, a + sizeof(type)),                                     \
                  j = ELEMENT(bits_type, b + sizeof(type));                                     \
        return i == j ? ELEMENT(bits_type, b) < 0 : (i < j) != ((i & j) < 0);                   \
    }                                                                                           \
    INLINE bool wins_as_##real(const char *a, const char *b, bool larger,                       \
                               bool first(const char *, const char *))                          \
    {                                                                                           \
        type x = ELEMENT(type, a), y = ELEMENT(type, b);                                        \
        type ours = larger ? x : y, theirs = larger ? y : x;                                    \
        if (__builtin_isgreater(theirs, ours)) {                                                \
            return false;                                                                       \
        }                                                                                       \
        if (UNLIKELY(__builtin_isunordered(theirs, ours))) {                                    \
            return __builtin_isnan(x) && (!__builtin_isnan(y) || first(a, b));                  \
        }                                                                                       \
        return __builtin_islessgreater(theirs, ours) || first(a, b);                            \
    }                                                                                           \
    INLINE void lone_##real##_i32(const char *a, const char *b, char *out, bool larger)         \
    {                                                                                           \
        keep_winner(wins_as_##real(a, b, larger, first_##real##_i32), a, b, out,                \
                    sizeof(type) + 4);                                                          \
    }                                                                                           \
    INLINE void lone_##real##_##real(const char *a, const char *b, char *out, bool larger)      \
    {                                                                                           \
        keep_winner(wins_as_##real(a, b, larger, first_##real##_##real), a, b, out,             \
                    2 * sizeof(type));                                                          \
    }

LOC_OF_REALS(f32, float, int32_t)
LOC_OF_REALS(f64, double, int64_t)

INLINE __int128 value_then_rank(int64_t value, uint32_t rank)
{
    return (__int128) ((unsigned __int128) value << 64 | rank);
}

/* The other pair's index ranks each value, so that one comparison lets the lower index win a tie.
 */
INLINE void lone_i64_i32(const char *a, const char *b, char *out, bool larger)
{
    int64_t x = ELEMENT(int64_t, a), y = ELEMENT(int64_t, b);
    uint32_t i = ELEMENT(uint32_t, a + 8) ^ 0x80000000, j = ELEMENT(uint32_t, b + 8) ^ 0x80000000;
    keep_winner(value_then_rank(larger ? x : y, j) > value_then_rank(larger ? y : x, i), a, b, out,
                12);
}

INLINE void lone_i16_i32(const char *a, const char *b, char *out, bool larger)
{
    int x = ELEMENT(int16_t, a), y = ELEMENT(int16_t, b);
    int wins_tie = ELEMENT(int32_t, a + 4) < ELEMENT(int32_t, b + 4);
    bool a_wins = larger ? x + wins_tie > y : x < y + wins_tie;
    keep_winner(a_wins, a, b, out, 2);
    keep_winner(a_wins, a + 4, b + 4, out + 4, 4);
}

/* Where the output is b, a loop of its own need not store the pairs that stay. */
#define PAIR_BY_PAIR(name, pair, size, larger)                                                    \
    INLINE void name(const char *a, const char *b, char *out) { lone_##pair(a, b, out, larger); } \
    INLINE size_t quick_##name(operands_t io, size_t at, size_t end)                              \
    {                                                                                             \
        if (io.out == io.b) {                                                                     \
            _Pragma("GCC unroll 4") for (; at < end; at += (size))                                \
            {                                                                                     \
                name(io.a + at, io.out + at, io.out + at);                                        \
            }                                                                                     \
        }                                                                                         \
        for (; at < end; at += (size)) {                                                          \
            name(io.a + at, io.b + at, io.out + at);                                              \
        }                                                                                         \
        return end;                                                                               \
    }

#define ONE_PAIR_AT_A_TIME(pair, size)            \
    PAIR_BY_PAIR(maxloc_##pair, pair, size, true) \
    PAIR_BY_PAIR(minloc_##pair, pair, size, false)

ONE_PAIR_AT_A_TIME(i64_i32, 16)
ONE_PAIR_AT_A_TIME(f64_i32, 16)
ONE_PAIR_AT_A_TIME(f64_f64, 16)
#ifndef HAS_SELECT
ONE_PAIR_AT_A_TIME(i16_i32, 8)
ONE_PAIR_AT_A_TIME(f32_i32, 8)
ONE_PAIR_AT_A_TIME(f32_f32, 8)
#endif

#endif

#endif
