/* MAXLOC (larger is true) and MINLOC on pairs of a value and an index.
 *
 * A shuffle spreads each pair's value over the whole pair, so that a comparison yields a mask for
 * the pair, and no index or padding is ever read as a float. When value and index both tie, the
 * value's bits decide (+0 before -0), which keeps the ops commutative. */
#ifndef OP_AVX_LOC_H
#define OP_AVX_LOC_H

#include "op_avx_integer.h"

/* The keys hold the value above the index. Flipping the index's bits makes one comparison order
 * by value and then by lower index. */
INLINE vec select_by_key(vec a, vec b, vec key_a, vec key_b, bool larger)
{
    return larger ? select64(less_i64(key_a ^ INT32_MAX, key_b ^ INT32_MAX), b, a)
                  : select64(less_i64(key_a ^ 0x80000000, key_b ^ 0x80000000), a, b);
}

INLINE vec loc_i32_i32(vec a, vec b, bool larger)
{
    return select_by_key(a, b, SHUFFLE32(a, 1, 0, 3, 2), SHUFFLE32(b, 1, 0, 3, 2), larger);
}

INLINE vec key_i16_i32(vec pair) { return (vec) ((vu64) pair << 48 | (vu64) pair >> 32); }

INLINE vec loc_i16_i32(vec a, vec b, bool larger)
{
    return select_by_key(a, b, key_i16_i32(a), key_i16_i32(b), larger);
}

/* a or b. Mask registers blend faster than they combine; with vectors for masks it is the reverse.
 */
INLINE vec decide(mask64 a_wins, mask64 b_wins, mask64 a_wins_tie, vec a, vec b)
{
#if VEC_BYTES == 64
    return select64(a_wins, a, select64(b_wins, b, select64(a_wins_tie, a, b)));
#else
    return select64(a_wins | (~b_wins & a_wins_tie), a, b);
#endif
}

INLINE vec value64(vec pair) { return SHUFFLE32(pair, 0, 1, 0, 1); }

/* The index above the value's high half. */
INLINE mask64 index_lower(vec a, vec b)
{
    return less_i64(SHUFFLE32(a, 1, 2, 1, 2), SHUFFLE32(b, 1, 2, 1, 2));
}

INLINE vec loc_i64_i32(vec a, vec b, bool larger)
{
    vec low = value64(larger ? b : a), high = value64(larger ? a : b);
    return decide(less_i64(low, high), less_i64(high, low), index_lower(a, b), a, b);
}

INLINE vec select_by_f32(vec a, vec b, vec tie_winner, bool larger)
{
    vec x = SHUFFLE32(a, 0, 0, 2, 2), y = SHUFFLE32(b, 0, 0, 2, 2);
    return select32(beats_f32(x, y, larger), a, select32(beats_f32(y, x, larger), b, tie_winner));
}

INLINE vec select_by_f64(vec a, vec b, mask64 wins_tie, bool larger)
{
    vec x = value64(a), y = value64(b);
    return decide(beats_f64(x, y, larger), beats_f64(y, x, larger), wins_tie, a, b);
}

/* Read as one integer, such a pair is its index above its value. */
INLINE vec loc_f32_i32(vec a, vec b, bool larger)
{
    return select_by_f32(a, b, min_i64(a, b), larger);
}

INLINE vec loc_f64_i32(vec a, vec b, bool larger)
{
    return select_by_f64(a, b, index_lower(a, b), larger);
}

/* Negative float indices order in reverse of their bits; flipping those bits undoes that. */
INLINE vec loc_f32_f32(vec a, vec b, bool larger)
{
    vec flip = (vec) ((vi32) (a & b) >> 31) & 0x7fffffff00000000;
    return select_by_f32(a, b, select64(less_i64(a ^ flip, b ^ flip), a, b), larger);
}

INLINE vec loc_f64_f64(vec a, vec b, bool larger)
{
#if VEC_BYTES == 64
    vec flip = (vec) ((vi64) (a & b) < 0) & INT64_MAX;
    vec i = SHUFFLE32(a ^ flip, 2, 3, 2, 3), j = SHUFFLE32(b ^ flip, 2, 3, 2, 3);
    /* i <= j if b's value has its sign set, or else i < j. */
    vu64 b_is_negative = (vu64) value64(b) >> 63;
    mask64 wins_tie = less_i64(i, (vec) ((vu64) j + b_is_negative));
#else
    /* Only the top bit of these masks is read, so a sign can serve as one. */
    vec i = SHUFFLE32(a, 2, 3, 2, 3), j = SHUFFLE32(b, 2, 3, 2, 3);
    mask64 wins_tie = select64((vec) (i == j), value64(b), less_i64(i, j) ^ (i & j));
#endif
    return select_by_f64(a, b, wins_tie, larger);
}

#define MAXLOC_AND_MINLOC(pair)            \
    INLINE vec maxloc_##pair(vec a, vec b) \
    {                                      \
        PIN_BOTH(a, b);                    \
        return loc_##pair(a, b, true);     \
    }                                      \
    INLINE vec minloc_##pair(vec a, vec b) \
    {                                      \
        PIN_BOTH(a, b);                    \
        return loc_##pair(a, b, false);    \
    }

MAXLOC_AND_MINLOC(i16_i32)
MAXLOC_AND_MINLOC(i32_i32)
MAXLOC_AND_MINLOC(i64_i32)
MAXLOC_AND_MINLOC(f32_i32)
MAXLOC_AND_MINLOC(f64_i32)
MAXLOC_AND_MINLOC(f32_f32)
MAXLOC_AND_MINLOC(f64_f64)

#endif
