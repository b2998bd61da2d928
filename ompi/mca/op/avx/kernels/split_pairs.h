/* Quick passes for MAXLOC and MINLOC on pairs of 16 bytes. They gather the values of two vectors in
 * one, and the indices in another, which halves the comparisons. The results are those of
 * kernels/loc.h. */
#ifndef OP_AVX_SPLIT_PAIRS_H
#define OP_AVX_SPLIT_PAIRS_H

#include "ompi/mca/op/avx/isa/gaps.h"
#include "ompi/mca/op/avx/kernels/loc.h"
#include "ompi/mca/op/avx/kernels/loop.h"

#ifdef HAS_SPLIT_PAIRS

/* Their pairs take turns in the lanes of a split vector. */
typedef struct {
    vec even, odd;
} two_vecs_t;

INLINE vec values_of(two_vecs_t pairs) { return MM(unpacklo_epi64)(pairs.even, pairs.odd); }
INLINE vec indices_of(two_vecs_t pairs) { return MM(unpackhi_epi64)(pairs.even, pairs.odd); }

/* A 32-bit index above its value's high half. */
INLINE vec tie_keys_of(two_vecs_t pairs)
{
    return (vec) MM(shuffle_ps)((vf32) pairs.even, (vf32) pairs.odd, _MM_SHUFFLE(2, 1, 2, 1));
}

/* These set a lane's top bit where a wins. */
typedef mask64 wins_fn(two_vecs_t a, two_vecs_t b, bool larger);

INLINE mask64 wins_by_f64(two_vecs_t a, two_vecs_t b, mask64 wins_tie, bool larger)
{
    vec x = values_of(a), y = values_of(b);
    return beats_f64(x, y, larger) | (wins_tie & ~beats_f64(y, x, larger));
}

INLINE mask64 wins_i64_i32(two_vecs_t a, two_vecs_t b, bool larger)
{
    vec x = values_of(a), y = values_of(b);
    mask64 beats = larger ? less_i64(y, x) : less_i64(x, y);
    return beats | ((vec) (x == y) & less_i64(tie_keys_of(a), tie_keys_of(b)));
}

INLINE mask64 wins_f64_i32(two_vecs_t a, two_vecs_t b, bool larger)
{
    return wins_by_f64(a, b, less_i64(tie_keys_of(a), tie_keys_of(b)), larger);
}

INLINE mask64 wins_f64_f64(two_vecs_t a, two_vecs_t b, bool larger)
{
    vec i = indices_of(a), j = indices_of(b);
    mask64 wins_tie = select64((vec) (i == j), values_of(b), less_i64(i, j) ^ (i & j));
    return wins_by_f64(a, b, wins_tie, larger);
}

INLINE two_vecs_t load_two(const char *from)
{
    two_vecs_t pairs = {load_vec(from, VEC_BYTES), load_vec(from + VEC_BYTES, VEC_BYTES)};
    PIN_BOTH(pairs.even, pairs.odd);
    return pairs;
}

typedef void store_fn(char *out, vec pairs, size_t bytes);

INLINE void step_split(operands_t io, size_t at, wins_fn *wins, store_fn *store, bool larger)
{
    two_vecs_t a = load_two(io.a + at), b = load_two(io.b + at);
    mask64 a_wins = wins(a, b, larger);
    store(io.out + at, select64(SHUFFLE32(a_wins, 0, 1, 0, 1), a.even, b.even), VEC_BYTES);
    store(io.out + at + VEC_BYTES, select64(SHUFFLE32(a_wins, 2, 3, 2, 3), a.odd, b.odd),
          VEC_BYTES);
}

INLINE size_t sweep_split(operands_t io, size_t at, size_t end, wins_fn *wins, store_fn *store,
                          bool larger)
{
    enum { STEP = 2 * VEC_BYTES };
    if (end >= PREFETCH_BYTES) {
        for (; at + STEP + FAR_AHEAD <= end; at += STEP) {
            __builtin_prefetch(io.a + at + FAR_AHEAD);
            __builtin_prefetch(io.b + at + FAR_AHEAD);
            step_split(io, at, wins, store, larger);
        }
    }
#pragma GCC unroll 2
    for (; at + STEP <= end; at += STEP) {
        step_split(io, at, wins, store, larger);
    }
    return at;
}

#define SPLIT_PASSES(pair, store)                                           \
    INLINE size_t split_maxloc_##pair(operands_t io, size_t at, size_t end) \
    {                                                                       \
        return sweep_split(io, at, end, wins_##pair, store, true);          \
    }                                                                       \
    INLINE size_t split_minloc_##pair(operands_t io, size_t at, size_t end) \
    {                                                                       \
        return sweep_split(io, at, end, wins_##pair, store, false);         \
    }

SPLIT_PASSES(i64_i32, store_with_gap_after)
SPLIT_PASSES(f64_i32, store_with_gap_after)
SPLIT_PASSES(f64_f64, store_vec)

#define SPLIT_PASS_OF(combine) split_##combine
#else
#define SPLIT_PASS_OF(combine) NULL
#endif

#endif
