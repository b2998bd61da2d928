/* Turns a row of the lists in op_avx_functions.c into functions: a step around the row's combine,
 * and the entry points that run the loop with it. */
#ifndef OP_AVX_DEFINE_H
#define OP_AVX_DEFINE_H

#include "ompi/mca/op/avx/kernels/average.h"
#include "ompi/mca/op/avx/kernels/extended/blocks.h"
#include "ompi/mca/op/avx/isa/gaps.h"
#include "ompi/mca/op/avx/kernels/loop.h"
#include "ompi/mca/op/avx/kernels/narrow.h"
#include "ompi/mca/op/avx/kernels/quick.h"
#include "ompi/mca/op/avx/kernels/split_pairs.h"

INLINE vec apply(vec combine(vec, vec), const char *a, const char *b, size_t bytes)
{
    return combine(load_vec(a, bytes), load_vec(b, bytes));
}

/* Without a vector unit a step is one element, which keeps each access as aligned as the data. */
#ifdef HAS_VECTOR_UNIT
#define STEP_BYTES(full, size) (full)
#else
#define STEP_BYTES(full, size) (size)
#endif

/* The ways to step: each has the rest of a shape_t, and a body. */
#define VEC_SHAPE(size, combine) STEP_BYTES(VEC_BYTES, size), size, 0, NULL
#define VEC_STEP(combine) store_vec(out, apply(combine, a, b, bytes), bytes)

#define QUICK_SHAPE(size, combine) STEP_BYTES(VEC_BYTES, size), size, 0, QUICK_PASS_OF(combine)
#define QUICK_STEP VEC_STEP

#define FVEC_SHAPE(size, combine) STEP_BYTES(FVEC_BYTES, size), size, 0, NULL
#define FVEC_STEP(combine) store_fvec(out, combine(load_fvec(a, bytes), load_fvec(b, bytes)), bytes)

#define HALF_SHAPE(size, combine) STEP_BYTES(VEC_BYTES / 2, size), size, 0, NULL
#define HALF_STEP VEC_STEP

#define ONE_SHAPE(size, combine) size, size, 0, NULL
#define ONE_STEP(combine) ((void) bytes, combine(a, b, out))

#define BLOCK_SHAPE(size, combine) size, size, 0, BLOCK_PASS_OF(combine)
#define BLOCK_STEP ONE_STEP

#ifdef HAS_SELECT
#define SHORT_PAIR_SHAPE VEC_SHAPE
#define SHORT_PAIR_STEP VEC_STEP
#define GAP_INSIDE_STEP(combine) store_with_gap_inside(out, apply(combine, a, b, bytes), bytes)
#else
#define SHORT_PAIR_SHAPE LONG_PAIR_SHAPE
#define SHORT_PAIR_STEP ONE_STEP
#define GAP_INSIDE_STEP ONE_STEP
#endif
#define GAP_INSIDE_SHAPE SHORT_PAIR_SHAPE

/* For pairs of 16 bytes. */
#ifndef HAS_LONG_PAIRS
#define LONG_PAIR_SHAPE(size, combine) size, size, 0, quick_##combine
#define LONG_PAIR_STEP ONE_STEP
#define GAP_AFTER_SHAPE LONG_PAIR_SHAPE
#define GAP_AFTER_STEP ONE_STEP
#else
#define LONG_PAIR_SHAPE(size, combine) VEC_BYTES, size, 0, SPLIT_PASS_OF(combine)
#define LONG_PAIR_STEP VEC_STEP
#define GAP_AFTER_SHAPE(size, combine) VEC_BYTES, size, 4, SPLIT_PASS_OF(combine)
#define GAP_AFTER_STEP(combine) store_with_gap_after(out, apply(combine, a, b, bytes), bytes)
#endif

#define TYPE_AND_MODULE struct ompi_datatype_t **type, struct ompi_op_base_module_1_0_0_t *module

#ifdef HAS_NARROWER_TWIN
#define DECLARE_TWIN(name)                    \
    op_avx_reduce2_fn op_avx_##name##_2_avx2; \
    op_avx_reduce3_fn op_avx_##name##_3_avx2;
#define RUN(name, op, lane, form, a, b, out, ...)                                             \
    if (!reduce_or_decline(op, lane, name##_shape, name##_long, (operands_t){a, b, out, {0}}, \
                           *count, (form) == 2)) {                                            \
        op_avx_##name##_##form##_avx2(__VA_ARGS__, count, type, module);                      \
    }
#else
#define DECLARE_TWIN(name)
#define RUN(name, op, lane, form, a, b, out, ...)                           \
    (void) type, (void) module;                                             \
    reduce(name##_shape, name##_long, (operands_t){a, b, out, {0}}, *count, \
           (form) == 2 && !IS_SCALAR_FLAVOR);
#endif

#define DEFINE_NAMED_KERNEL(name, op, lane, combine, STEP, size)                               \
    INLINE void name##_step(operands_t io, size_t at, size_t bytes)                            \
    {                                                                                          \
        const char *a = io.a + at, *b = io.b + at;                                             \
        char *out = io.out + at;                                                               \
        STEP##_STEP(combine);                                                                  \
    }                                                                                          \
    static const shape_t name##_shape = {name##_step, STEP##_SHAPE(size, combine)};            \
    static __attribute__((noinline)) void name##_long(const void *a, const void *b, void *out, \
                                                      size_t bytes)                            \
    {                                                                                          \
        sweep_long(name##_shape, (operands_t){a, b, out, {0}}, bytes, IS_HEAVY(op));           \
    }                                                                                          \
    DECLARE_TWIN(name)                                                                         \
    op_avx_reduce2_fn FLAVORED(op_avx_##name##_2);                                             \
    op_avx_reduce3_fn FLAVORED(op_avx_##name##_3);                                             \
    void FLAVORED(op_avx_##name##_2)(const void *in, void *inout, int *count, TYPE_AND_MODULE) \
    {                                                                                          \
        RUN(name, op, lane, 2, in, inout, inout, in, inout)                                    \
    }                                                                                          \
    void FLAVORED(op_avx_##name##_3)(const void *a, const void *b, void *out, int *count,      \
                                     TYPE_AND_MODULE)                                          \
    {                                                                                          \
        RUN(name, op, lane, 3, a, b, out, a, b, out)                                           \
    }

#define DEFINE_KERNEL(op, lane, combine, STEP, size) \
    DEFINE_NAMED_KERNEL(op##_##lane, OP_AVX_##op, LANE_##lane, combine, STEP, size)

INLINE void sweep_any_length(shape_t shape, operands_t io, size_t end)
{
    sweep(shape, io, end < UNROLL_BYTES ? 0 : sweep_unrolled(shape, io, 0, end, 0), end);
}

/* Floats that have vector arithmetic get a loop of their own for powers of two. */
INLINE void sweep_dividing(shape_t shape, operands_t io, size_t end, op_avx_lane_t sums)
{
    int n = io.divisor.value;
    if ((sums == LANE_F32 || sums == LANE_F64) && (n & (n - 1)) == 0) {
        io.divisor.is_power_of_two = true;
        sweep_any_length(shape, io, end);
    } else {
        sweep(shape, io, 0, end);
    }
}

INLINE void average_two_bf16_step(operands_t io, size_t at, size_t bytes)
{
    vec a = load_vec(io.a + at, bytes), b = load_vec(io.b + at, bytes);
    store_vec(io.out + at, average_two_bf16(a, b, io.divisor), bytes);
}

/* These sweep over the wide side's bytes; the narrow side moves in proportion. */
#define DEFINE_WIDENED_AVERAGE(lane, steps, size, wide_lane, wide_size, wide_count, finish_width)  \
    enum {                                                                                         \
        lane##_WIDE_SIZE = (wide_size) * (wide_count),                                             \
        lane##_GROWTH = lane##_WIDE_SIZE / (size)                                                  \
    };                                                                                             \
    INLINE vec load_widened_##lane(const char *narrow, size_t at, size_t bytes)                    \
    {                                                                                              \
        return widen_##steps(load_vec(narrow + at / lane##_GROWTH, bytes / lane##_GROWTH));        \
    }                                                                                              \
    INLINE vec sum_widened_##lane(operands_t io, size_t at, size_t bytes)                          \
    {                                                                                              \
        return add_##wide_lane(load_widened_##lane(io.a, at, bytes),                               \
                               load_widened_##lane(io.b, at, bytes));                              \
    }                                                                                              \
    INLINE void store_finished_##lane(operands_t io, size_t at, size_t bytes, vec sums)            \
    {                                                                                              \
        store_vec(io.out + at / lane##_GROWTH, finish_##steps(sums, io.divisor),                   \
                  bytes / lane##_GROWTH);                                                          \
    }                                                                                              \
    INLINE void widen_##lane##_step(operands_t io, size_t at, size_t bytes)                        \
    {                                                                                              \
        store_vec(io.out + at, load_widened_##lane(io.a, at, bytes), bytes);                       \
    }                                                                                              \
    INLINE void sum_pair_##lane##_step(operands_t io, size_t at, size_t bytes)                     \
    {                                                                                              \
        store_vec(io.out + at, sum_widened_##lane(io, at, bytes), bytes);                          \
    }                                                                                              \
    INLINE void finish_##lane##_step(operands_t io, size_t at, size_t bytes)                       \
    {                                                                                              \
        store_finished_##lane(io, at, bytes, load_vec(io.a + at, bytes));                          \
    }                                                                                              \
    INLINE void finish_pair_##lane##_step(operands_t io, size_t at, size_t bytes)                  \
    {                                                                                              \
        store_finished_##lane(io, at, bytes, sum_widened_##lane(io, at, bytes));                   \
    }                                                                                              \
    static void widen_##lane(const void *in, void *wide, size_t count)                             \
    {                                                                                              \
        sweep((shape_t){widen_##lane##_step, VEC_BYTES, lane##_WIDE_SIZE, 0, NULL},                \
              (operands_t){in, NULL, wide, {0}}, 0, lane##_WIDE_SIZE *count);                      \
    }                                                                                              \
    static void sum_pair_##lane(const void *a, const void *b, void *wide, size_t count)            \
    {                                                                                              \
        sweep((shape_t){sum_pair_##lane##_step, VEC_BYTES, lane##_WIDE_SIZE, 0, NULL},             \
              (operands_t){a, b, wide, {0}}, 0, lane##_WIDE_SIZE *count);                          \
    }                                                                                              \
    static void finish_##lane(const void *sums, void *out, size_t count, int divisor)              \
    {                                                                                              \
        sweep_dividing((shape_t){finish_##lane##_step, finish_width, lane##_WIDE_SIZE, 0, NULL},   \
                       (operands_t){sums, NULL, out, {divisor, false}}, lane##_WIDE_SIZE *count,   \
                       LANE_##wide_lane);                                                          \
    }                                                                                              \
    static void finish_pair_##lane(const void *a, const void *b, void *out, size_t count,          \
                                   int divisor)                                                    \
    {                                                                                              \
        operands_t io = {a, b, out, {divisor, false}};                                             \
        if (LANE_##lane == LANE_BF16) {                                                            \
            sweep_dividing((shape_t){average_two_bf16_step, VEC_BYTES, size, 0, NULL}, io,         \
                           (size) *count, LANE_F32);                                               \
        } else {                                                                                   \
            sweep_dividing(                                                                        \
                (shape_t){finish_pair_##lane##_step, finish_width, lane##_WIDE_SIZE, 0, NULL}, io, \
                lane##_WIDE_SIZE *count, LANE_##wide_lane);                                        \
        }                                                                                          \
    }

#define FVEC_DIVIDE(real) store_fvec(out, divide_##real(load_fvec(a, bytes), io.divisor), bytes)
#define FVEC_DIVIDE_PAIR(real)                                                                  \
    store_fvec(out,                                                                             \
               divide_##real(sum_##real(load_fvec(a, bytes), load_fvec(b, bytes)), io.divisor), \
               bytes)
#define ONE_DIVIDE(real) ((void) bytes, divide_##real(a, io.divisor.value, out))
#define ONE_DIVIDE_PAIR(real) \
    ((void) bytes, sum_##real(a, b, out), divide_##real(out, io.divisor.value, out))

#define DEFINE_PLAIN_AVERAGE(lane, real, STEP, type)                                              \
    INLINE void finish_##lane##_step(operands_t io, size_t at, size_t bytes)                      \
    {                                                                                             \
        const char *a = io.a + at;                                                                \
        char *out = io.out + at;                                                                  \
        STEP##_DIVIDE(real);                                                                      \
    }                                                                                             \
    INLINE void finish_pair_##lane##_step(operands_t io, size_t at, size_t bytes)                 \
    {                                                                                             \
        const char *a = io.a + at, *b = io.b + at;                                                \
        char *out = io.out + at;                                                                  \
        STEP##_DIVIDE_PAIR(real);                                                                 \
    }                                                                                             \
    static void finish_##lane(const void *sums, void *out, size_t count, int divisor)             \
    {                                                                                             \
        sweep_dividing((shape_t){finish_##lane##_step, STEP##_SHAPE(sizeof(type), real)},         \
                       (operands_t){sums, NULL, out, {divisor, false}}, count * sizeof(type),     \
                       LANE_##lane);                                                              \
    }                                                                                             \
    static void finish_pair_##lane(const void *a, const void *b, void *out, size_t count,         \
                                   int divisor)                                                   \
    {                                                                                             \
        sweep_dividing((shape_t){finish_pair_##lane##_step, STEP##_SHAPE(sizeof(type), real)},    \
                       (operands_t){a, b, out, {divisor, false}}, count * sizeof(type),           \
                       LANE_##lane);                                                              \
    }                                                                                             \
    static void finish_COMPLEX_##lane(const void *sums, void *out, size_t count, int divisor)     \
    {                                                                                             \
        finish_##lane(sums, out, 2 * count, divisor);                                             \
    }                                                                                             \
    static void finish_pair_COMPLEX_##lane(const void *a, const void *b, void *out, size_t count, \
                                           int divisor)                                           \
    {                                                                                             \
        finish_pair_##lane(a, b, out, 2 * count, divisor);                                        \
    }

#endif
