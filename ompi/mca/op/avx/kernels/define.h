/* Turns a row of the lists in op_avx_functions.c into functions: a step around the row's combine,
 * and the entry points that run the loop with it. */
#ifndef OP_AVX_DEFINE_H
#define OP_AVX_DEFINE_H

#include "ompi/mca/op/avx/kernels/extended/blocks.h"
#include "ompi/mca/op/avx/isa/gaps.h"
#include "ompi/mca/op/avx/kernels/loop.h"
#include "ompi/mca/op/avx/kernels/narrow.h"
#include "ompi/mca/op/avx/kernels/quick.h"

INLINE vec apply(vec combine(vec, vec), const char *a, const char *b, size_t bytes)
{
    return combine(load_vec(a, bytes), load_vec(b, bytes));
}

/* The ways to step: each has the rest of a shape_t, and a body. */
#define VEC_SHAPE(size, combine) VEC_BYTES, size, 0, NULL
#define VEC_STEP(combine) store_vec(out, apply(combine, a, b, bytes), bytes)

#define QUICK_SHAPE(size, combine) VEC_BYTES, size, 0, QUICK_PASS_OF(combine)
#define QUICK_STEP VEC_STEP

#define FVEC_SHAPE(size, combine) FVEC_BYTES, size, 0, NULL
#define FVEC_STEP(combine) store_fvec(out, combine(load_fvec(a, bytes), load_fvec(b, bytes)), bytes)

#define HALF_SHAPE(size, combine) VEC_BYTES / 2, size, 0, NULL
#define HALF_STEP VEC_STEP

#define ONE_SHAPE(size, combine) size, size, 0, NULL
#define ONE_STEP(combine) ((void) bytes, combine(a, b, out))

#define BLOCK_SHAPE(size, combine) size, size, 0, BLOCK_PASS_OF(combine)
#define BLOCK_STEP ONE_STEP

#define GAP_INSIDE_SHAPE VEC_SHAPE
#define GAP_INSIDE_STEP(combine) store_with_gap_inside(out, apply(combine, a, b, bytes), bytes)

#define GAP_AFTER_SHAPE(size, combine) VEC_BYTES, size, 4, NULL
#define GAP_AFTER_STEP(combine) store_with_gap_after(out, apply(combine, a, b, bytes), bytes)

#define TYPE_AND_MODULE struct ompi_datatype_t **type, struct ompi_op_base_module_1_0_0_t *module

#if VEC_BYTES == 64
#define DECLARE_TWIN(name)                    \
    op_avx_reduce2_fn op_avx_##name##_2_avx2; \
    op_avx_reduce3_fn op_avx_##name##_3_avx2;
#define RUN(name, op, lane, form, a, b, out, ...)                                             \
    if (!reduce_unless_short(op, lane, name##_shape, name##_long, (operands_t){a, b, out, 0}, \
                             *count, (form) == 2)) {                                          \
        op_avx_##name##_##form##_avx2(__VA_ARGS__, count, type, module);                      \
    }
#else
#define DECLARE_TWIN(name)
#define RUN(name, op, lane, form, a, b, out, ...)                         \
    (void) type, (void) module;                                           \
    reduce(name##_shape, name##_long, (operands_t){a, b, out, 0}, *count, \
           (form) == 2 && THIS_FLAVOR != OP_AVX_FLAVOR_SCALAR);
#endif

#define IS_HEAVY(op) ((op) == OP_AVX_MAXLOC || (op) == OP_AVX_MINLOC)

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
        sweep_long(name##_shape, (operands_t){a, b, out, 0}, bytes, IS_HEAVY(op));             \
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

/* These sweep over the wide side's bytes; the narrow side moves in proportion. */
#define DEFINE_WIDENED_AVERAGE(lane, steps, size, wide_lane, wide_size, wide_count, finish_width) \
    enum {                                                                                        \
        lane##_WIDE_SIZE = (wide_size) * (wide_count),                                            \
        lane##_GROWTH = lane##_WIDE_SIZE / (size)                                                 \
    };                                                                                            \
    INLINE void widen_##lane##_step(operands_t io, size_t at, size_t bytes)                       \
    {                                                                                             \
        vec narrow = load_vec(io.a + at / lane##_GROWTH, bytes / lane##_GROWTH);                  \
        store_vec(io.out + at, widen_##steps(narrow), bytes);                                     \
    }                                                                                             \
    INLINE void finish_##lane##_step(operands_t io, size_t at, size_t bytes)                      \
    {                                                                                             \
        vec narrow = finish_##steps(load_vec(io.a + at, bytes), io.divisor);                      \
        store_vec(io.out + at / lane##_GROWTH, narrow, bytes / lane##_GROWTH);                    \
    }                                                                                             \
    static void widen_##lane(const void *in, void *wide, size_t count)                            \
    {                                                                                             \
        sweep((shape_t){widen_##lane##_step, VEC_BYTES, lane##_WIDE_SIZE, 0, NULL},               \
              (operands_t){in, NULL, wide, 0}, 0, lane##_WIDE_SIZE *count);                       \
    }                                                                                             \
    static void finish_##lane(const void *sums, void *out, size_t count, int divisor)             \
    {                                                                                             \
        sweep((shape_t){finish_##lane##_step, finish_width, lane##_WIDE_SIZE, 0, NULL},           \
              (operands_t){sums, NULL, out, divisor}, 0, lane##_WIDE_SIZE *count);                \
    }

#define FVEC_DIVIDE(divide) store_fvec(out, divide(load_fvec(sums, bytes), io.divisor), bytes)
#define ONE_DIVIDE(divide) ((void) bytes, divide(sums, io.divisor, out))

#define DEFINE_PLAIN_AVERAGE(lane, divide, STEP, real)                                        \
    INLINE void finish_##lane##_step(operands_t io, size_t at, size_t bytes)                  \
    {                                                                                         \
        const char *sums = io.a + at;                                                         \
        char *out = io.out + at;                                                              \
        STEP##_DIVIDE(divide);                                                                \
    }                                                                                         \
    static void finish_##lane(const void *sums, void *out, size_t count, int divisor)         \
    {                                                                                         \
        sweep((shape_t){finish_##lane##_step, STEP##_SHAPE(sizeof(real), divide)},            \
              (operands_t){sums, NULL, out, divisor}, 0, count * sizeof(real));               \
    }                                                                                         \
    static void finish_COMPLEX_##lane(const void *sums, void *out, size_t count, int divisor) \
    {                                                                                         \
        finish_##lane(sums, out, 2 * count, divisor);                                         \
    }

#endif
