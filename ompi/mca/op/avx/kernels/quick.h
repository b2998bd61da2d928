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

/* Reading the flags twice takes as long as comparing some kilobytes. */
enum { QUICK_BYTES = 8 * VEC_BYTES, LEAST_BYTES_BY_FLAG = 4 << 10 };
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

/* The same in one instruction, which raises the invalid flag for any NaN. */
INLINE vec plain_extreme(vec a, vec b, size_t size, bool larger)
{
    if (size == sizeof(float)) {
        return (vec) (larger ? MM(max_ps)((vf32) a, (vf32) b) : MM(min_ps)((vf32) a, (vf32) b));
    }
    return (vec) (larger ? MM(max_pd)((vf64) a, (vf64) b) : MM(min_pd)((vf64) a, (vf64) b));
}

/* Who looks out for NaNs: comparisons in the loop, or the caller, by the invalid flag. */
typedef enum { BY_COMPARISON, BY_FLAG } watch_t;

/* Watches for a NaN or a -0 that matters, and on seeing one has the steps do everything again.
 * They can, even in place: the operand that is overwritten is the one that wins every doubtful
 * case, and to combine the other one a second time changes no right result. */
INLINE size_t sweep_watching(operands_t io, size_t start, size_t end, size_t size, bool larger,
                             watch_t watch)
{
    const char *kept = io.a == io.out ? io.b : io.a, *other = io.a == io.out ? io.a : io.b;
    size_t stop = end - (end - start) % QUICK_BYTES, at = start;
    vec nans = {0}, least_bits[2] = {{0}}, previous = {0};
    do {
#pragma GCC unroll 8
        for (size_t i = 0; i < QUICK_BYTES; i += VEC_BYTES) {
            size_t odd = i / VEC_BYTES % 2;
            vec a = load_vec(kept + at + i, VEC_BYTES), b = load_vec(other + at + i, VEC_BYTES);
            vec winner;
            PIN(a);
            if (watch == BY_FLAG) {
                winner = plain_extreme(a, b, size, larger);
            } else {
                PIN(b);
                winner = better_or_second(a, b, size, larger);
            }
            store_vec(io.out + at + i, winner, VEC_BYTES);
            /* The top 32 bits of -0 are the least integer. */
            least_bits[odd] = min_i32(least_bits[odd], larger ? winner : a);
            if (watch == BY_COMPARISON && odd) {
                nans |=
                    size == sizeof(float) ? unordered_f32(a, previous) : unordered_f64(a, previous);
            }
            previous = a;
            PIN_BOTH(least_bits[odd], nans); /* or gcc gathers them in a tree that spills */
        }
        at += QUICK_BYTES;
    } while (at != stop);
    vec doubts = nans | (vec) ((vi32) min_i32(least_bits[0], least_bits[1]) == INT32_MIN);
    bool doubtful = size == sizeof(float) ? any_lane(doubts) : MM(movemask_pd)((vf64) doubts) != 0;
    return UNLIKELY(doubtful) ? start : stop;
}

/* The invalid trap must be masked. */
INLINE bool raises_invalid_for_nan(size_t size, bool larger)
{
    fp_state_t callers = read_fp_state();
    vec nans = ~(vec){0}, zeros = {0};
    write_fp_state(callers & ~MXCSR_INVALID);
    __asm__ volatile("" : "+x"(nans), "+x"(zeros));
    vec winner = plain_extreme(nans, zeros, size, larger);
    __asm__ volatile("" : : "x"(winner));
    bool raises = read_fp_state() & MXCSR_INVALID;
    write_fp_state(callers);
    return raises;
}

/* valgrind, for one, raises no flag. */
static __attribute__((noinline)) bool flag_shows_nans(void)
{
    static _Atomic enum { UNTRIED, SHOWS, HIDES } flag;
    if (flag == UNTRIED) {
        bool shows = raises_invalid_for_nan(sizeof(float), true)
                     && raises_invalid_for_nan(sizeof(float), false)
                     && raises_invalid_for_nan(sizeof(double), true)
                     && raises_invalid_for_nan(sizeof(double), false);
        flag = shows ? SHOWS : HIDES;
    }
    return flag == SHOWS;
}

/* The caller gets its own flags back, since a quiet NaN must raise none. */
INLINE size_t sweep_by_flag(operands_t io, size_t start, size_t end, size_t size, bool larger,
                            fp_state_t callers)
{
    bool was_raised = callers & MXCSR_INVALID;
    if (UNLIKELY(was_raised)) {
        write_fp_state(callers & ~MXCSR_INVALID);
    }
    size_t stop = sweep_watching(io, start, end, size, larger, BY_FLAG);
    bool saw_nan = read_fp_state() & MXCSR_INVALID;
    if (UNLIKELY(saw_nan != was_raised)) {
        write_fp_state(callers);
    }
    return saw_nan ? start : stop;
}

INLINE size_t sweep_as_floats(operands_t io, size_t start, size_t end, size_t size, bool larger)
{
    if (end >= LEAST_BYTES_BY_FLAG) {
        fp_state_t callers = read_fp_state();
        if ((callers & MXCSR_INVALID_IS_MASKED) && flag_shows_nans()) {
            return sweep_by_flag(io, start, end, size, larger, callers);
        }
    }
    return sweep_watching(io, start, end, size, larger, BY_COMPARISON);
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
