/* MAXLOC (larger is true) and MINLOC on pairs of a value and an index.
 *
 * A shuffle spreads each pair's value over the whole pair, so that a comparison yields a mask for
 * the pair, and no index or padding is ever read as a float. When value and index both tie, the
 * value's bits decide (+0 before -0), which keeps the ops commutative. */
#ifndef OP_AVX_LOC_H
#define OP_AVX_LOC_H

#include "ompi/mca/op/avx/kernels/integer.h"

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

/* The other pairs are first put in order of index. Then one comparison of values is enough: the
 * second pair wins only if it is strictly better. */
typedef struct {
    vec first, second;
} ranked_t;

INLINE ranked_t rank(mask64 a_is_first, vec a, vec b)
{
    vec first = select64(a_is_first, a, b);
    return (ranked_t){first, a ^ b ^ first};
}

INLINE vec select_by_f32(ranked_t r, bool larger)
{
    vec x = SHUFFLE32(r.first, 0, 0, 2, 2), y = SHUFFLE32(r.second, 0, 0, 2, 2);
    return select32(beats_f32(y, x, larger), r.second, r.first);
}

/* Read as one integer, such a pair is its index above its value. */
INLINE vec loc_f32_i32(vec a, vec b, bool larger)
{
    return select_by_f32((ranked_t){min_i64(a, b), max_i64(a, b)}, larger);
}

/* Negative float indices order in reverse of their bits; flipping those bits undoes that. */
INLINE vec loc_f32_f32(vec a, vec b, bool larger)
{
    vec flip = (vec) ((vi32) (a & b) >> 31) & 0x7fffffff00000000;
    return select_by_f32(rank(less_i64(a ^ flip, b ^ flip), a, b), larger);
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

MAXLOC_AND_MINLOC(i32_i32)
#ifdef HAS_SELECT
MAXLOC_AND_MINLOC(i16_i32)
MAXLOC_AND_MINLOC(f32_i32)
MAXLOC_AND_MINLOC(f32_f32)
#endif

#ifdef HAS_LONG_PAIRS

INLINE vec value64(vec pair) { return SHUFFLE32(pair, 0, 1, 0, 1); }

/* The index above the value's high half. */
INLINE mask64 index_lower(vec a, vec b)
{
    return less_i64(SHUFFLE32(a, 1, 2, 1, 2), SHUFFLE32(b, 1, 2, 1, 2));
}

INLINE vec loc_i64_i32(vec a, vec b, bool larger)
{
    ranked_t r = rank(index_lower(a, b), a, b);
    vec x = value64(r.first), y = value64(r.second);
    return select64(larger ? less_i64(x, y) : less_i64(y, x), r.second, r.first);
}

INLINE vec select_by_f64(ranked_t r, bool larger)
{
    return select64(beats_f64(value64(r.second), value64(r.first), larger), r.second, r.first);
}

INLINE vec loc_f64_i32(vec a, vec b, bool larger)
{
    return select_by_f64(rank(index_lower(a, b), a, b), larger);
}

INLINE vec loc_f64_f64(vec a, vec b, bool larger)
{
#ifdef HAS_LANE_MASKS
    vec flip = (vec) ((vi64) (a & b) >> 63) & INT64_MAX;
    vec i = SHUFFLE32(a ^ flip, 2, 3, 2, 3), j = SHUFFLE32(b ^ flip, 2, 3, 2, 3);
    /* i <= j if b's value has its sign set, or else i < j. */
    vu64 b_is_negative = (vu64) value64(b) >> 63;
    mask64 wins_tie = less_i64(i, (vec) ((vu64) j + b_is_negative));
#else
    /* A sign can serve as a truth value. */
    vec i = SHUFFLE32(a, 2, 3, 2, 3), j = SHUFFLE32(b, 2, 3, 2, 3);
    mask64 wins_tie =
        mask_of_sign64(select64((vec) (i == j), value64(b), less_i64(i, j) ^ (i & j)));
#endif
    return select_by_f64(rank(wins_tie, a, b), larger);
}

MAXLOC_AND_MINLOC(i64_i32)
MAXLOC_AND_MINLOC(f64_i32)
MAXLOC_AND_MINLOC(f64_f64)

#endif

#endif
