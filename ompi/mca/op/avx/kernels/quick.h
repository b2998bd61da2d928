/* Quick passes for MAX and MIN of floats and doubles. They compare as floats, which takes fewer
 * instructions than kernels/extremes.h does, and leave to its combines what that can get wrong. */
#ifndef OP_AVX_QUICK_H
#define OP_AVX_QUICK_H

#include "ompi/mca/op/avx/isa/mode.h"
#include "ompi/mca/op/avx/kernels/integer.h"
#include "ompi/mca/op/avx/kernels/loop.h"

#ifdef HAS_RANGE

/* The range instruction orders zeros, but prefers a number to a NaN. All ones is a quiet NaN. */
enum { RANGE_MIN = 4, RANGE_MAX = 5 };

#define RANGE_STEP(name, bits, suffix, which)                                                     \
    INLINE void name(operands_t io, size_t at, size_t bytes)                                      \
    {                                                                                             \
        vec a = load_vec(io.a + at, bytes), b = load_vec(io.b + at, bytes);                       \
        PIN_BOTH(a, b);                                                                           \
        vf##bits winner = _mm512_mask_range_##suffix((vf##bits) ~(vec){0}, ordered_f##bits(a, b), \
                                                     (vf##bits) a, (vf##bits) b, which);          \
        store_vec(io.out + at, (vec) winner, bytes);                                              \
    }

RANGE_STEP(float_max_f32, 32, ps, RANGE_MAX)
RANGE_STEP(float_min_f32, 32, ps, RANGE_MIN)
RANGE_STEP(float_max_f64, 64, pd, RANGE_MAX)
RANGE_STEP(float_min_f64, 64, pd, RANGE_MIN)

#elif defined(HAS_QUIET_ORDERING)

enum { QUICK_BYTES = 8 * VEC_BYTES };
_Static_assert((int) QUICK_BYTES + VEC_BYTES <= (int) ALIGN_BYTES, "a pass has at least one block");

/* b, unless a is strictly better. That is wrong only where a is a NaN, or for zeros of both signs.
 */
INLINE vec better_or_second(vec a, vec b, size_t size, bool larger)
{
    vec high = larger ? a : b, low = larger ? b : a;
    return size == sizeof(float)
               ? select32((vec) MM(cmp_ps)((vf32) high, (vf32) low, _CMP_GT_OQ), a, b)
               : select64((vec) MM(cmp_pd)((vf64) high, (vf64) low, _CMP_GT_OQ), a, b);
}

/* Watches for a NaN or a -0 that matters, and on seeing one has the steps do everything again.
 * They can, even in place: the operand that is overwritten is the one that wins every doubtful
 * case, and to combine the other one a second time changes no right result. */
INLINE size_t sweep_as_floats(operands_t io, size_t start, size_t end, size_t size, bool larger)
{
    const char *kept = io.a == io.out ? io.b : io.a, *other = io.a == io.out ? io.a : io.b;
    size_t stop = end - (end - start) % QUICK_BYTES, at = start;
    vec nans = {0}, least_bits = {0}, previous = {0};
    do {
#pragma GCC unroll 8
        for (size_t i = 0; i < QUICK_BYTES; i += VEC_BYTES) {
            vec a = load_vec(kept + at + i, VEC_BYTES), b = load_vec(other + at + i, VEC_BYTES);
            PIN_BOTH(a, b);
            vec winner = better_or_second(a, b, size, larger);
            store_vec(io.out + at + i, winner, VEC_BYTES);
            /* The top 32 bits of -0 are the least integer. */
            least_bits = min_i32(least_bits, larger ? winner : a);
            if (i / VEC_BYTES % 2) {
                nans |=
                    size == sizeof(float) ? unordered_f32(a, previous) : unordered_f64(a, previous);
            }
            previous = a;
            PIN_BOTH(least_bits, nans); /* or gcc gathers them in a tree that spills */
        }
        at += QUICK_BYTES;
    } while (at != stop);
    vec doubts = nans | (vec) ((vi32) least_bits == INT32_MIN);
    bool doubtful = size == sizeof(float) ? any_lane(doubts) : MM(movemask_pd)((vf64) doubts) != 0;
    return UNLIKELY(doubtful) ? start : stop;
}

#elif defined(HAS_IEEE_EXTREMES)

#define IEEE_STEP(name, bits, larger)                                       \
    INLINE void name(operands_t io, size_t at, size_t bytes)                \
    {                                                                       \
        vec a = load_vec(io.a + at, bytes), b = load_vec(io.b + at, bytes); \
        store_vec(io.out + at, ieee_extreme_f##bits(a, b, larger), bytes);  \
    }

IEEE_STEP(float_max_f32, 32, true)
IEEE_STEP(float_min_f32, 32, false)
IEEE_STEP(float_max_f64, 64, true)
IEEE_STEP(float_min_f64, 64, false)

#elif defined(HAS_PLAIN_EXTREMES)

/* Of two zeros these instructions give the second, so both orders together get the sign right. They
 * would trap on a NaN, which ends the pass. */
INLINE size_t sweep_as_floats(operands_t io, size_t at, size_t end, size_t size, bool larger)
{
    for (bool single = size == sizeof(float); end - at >= VEC_BYTES; at += VEC_BYTES) {
        vec a = load_vec(io.a + at, VEC_BYTES), b = load_vec(io.b + at, VEC_BYTES);
        if (UNLIKELY(any_lane(single ? unordered_f32(a, b) : unordered_f64(a, b)))) {
            break;
        }
#define ON(x, y, name)                                      \
    (single ? (vec) _mm_##name##_ps((vf32) (x), (vf32) (y)) \
            : (vec) _mm_##name##_pd((vf64) (x), (vf64) (y)))
        store_vec(io.out + at,
                  larger ? ON(a, b, max) & ON(b, a, max) : ON(a, b, min) | ON(b, a, min),
                  VEC_BYTES);
#undef ON
    }
    return at;
}

#endif

#if defined(HAS_RANGE) || defined(HAS_IEEE_EXTREMES)
INLINE size_t sweep_as_floats(operands_t io, size_t at, size_t end, size_t size, bool larger)
{
    step_fn *step = size == sizeof(float) ? (larger ? float_max_f32 : float_min_f32)
                                          : (larger ? float_max_f64 : float_min_f64);
    return sweep_unrolled((shape_t){step, VEC_BYTES, size, 0, NULL}, io, at, end, 0);
}
#endif

#if defined(HAS_PLAIN_EXTREMES) || defined(HAS_IEEE_EXTREMES)

#define QUICK_PASS(name, real, larger)                                                         \
    INLINE size_t name(operands_t io, size_t at, size_t end)                                   \
    {                                                                                          \
        return denormals_are_zero() ? at : sweep_as_floats(io, at, end, sizeof(real), larger); \
    }

QUICK_PASS(quick_max_f32, float, true)
QUICK_PASS(quick_min_f32, float, false)
QUICK_PASS(quick_max_f64, double, true)
QUICK_PASS(quick_min_f64, double, false)

#define QUICK_PASS_OF(combine) quick_##combine
#else
#define QUICK_PASS_OF(combine) NULL
#endif

#endif
