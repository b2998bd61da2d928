/* The list of kernels and their table. Compiled once per flavor. */
#include "op_avx_average.h"
#include "op_avx_extended.h"
#include "op_avx_kernels.h"
#include "op_avx_loc.h"
#include "op_avx_loop.h"

/* X(op, lane kind, combine, how it steps, bytes per element). ALSO gives the kernel of the first
 * lane kind to the second too. */
/* clang-format off */
#define SIGNLESS(X, ALSO, op, combine, bits)                                    \
    X(op, U##bits, combine, VEC, (bits) / 8) ALSO(op, U##bits, I##bits)

#define INTEGERS(X, ALSO, bits)                                                 \
    SIGNLESS(X, ALSO, SUM,  sum_##bits,  bits)                                  \
    SIGNLESS(X, ALSO, PROD, prod_##bits, bits)                                  \
    SIGNLESS(X, ALSO, LAND, land_##bits, bits)                                  \
    SIGNLESS(X, ALSO, LOR,  lor_##bits,  bits)                                  \
    SIGNLESS(X, ALSO, LXOR, lxor_##bits, bits)                                  \
    SIGNLESS(X, ALSO, BAND, band,        bits)                                  \
    SIGNLESS(X, ALSO, BOR,  bor,         bits)                                  \
    SIGNLESS(X, ALSO, BXOR, bxor,        bits)                                  \
    X(MAX,  I##bits,    max_i##bits,     VEC, (bits) / 8)                       \
    X(MAX,  U##bits,    max_u##bits,     VEC, (bits) / 8)                       \
    X(MIN,  I##bits,    min_i##bits,     VEC, (bits) / 8)                       \
    X(MIN,  U##bits,    min_u##bits,     VEC, (bits) / 8)                       \
    X(LAND, MASK##bits, land_mask##bits, VEC, (bits) / 8)                       \
    X(LOR,  MASK##bits, lor_mask##bits,  VEC, (bits) / 8)                       \
    X(LXOR, MASK##bits, lxor_mask##bits, VEC, (bits) / 8)

#define FLOATS(X, REAL, real, complex_sum, ARITHMETIC, OTHER, size)             \
    X(SUM,  REAL,           sum_##real,          ARITHMETIC, size)              \
    X(PROD, REAL,           prod_##real,         ARITHMETIC, size)              \
    X(MAX,  REAL,           max_##real,          OTHER,      size)              \
    X(MIN,  REAL,           min_##real,          OTHER,      size)              \
    X(SUM,  COMPLEX_##REAL, complex_sum,         ARITHMETIC, 2 * (size))        \
    X(PROD, COMPLEX_##REAL, prod_complex_##real, OTHER,      2 * (size))

#define PAIRS(X, PAIR, pair, STEP, size)                                        \
    X(MAXLOC, PAIR, maxloc_##pair, STEP, size)                                  \
    X(MINLOC, PAIR, minloc_##pair, STEP, size)

#define KERNELS(X, ALSO)                                                                          \
    INTEGERS(X, ALSO, 8)                                                                          \
    INTEGERS(X, ALSO, 16)                                                                         \
    INTEGERS(X, ALSO, 32)                                                                         \
    INTEGERS(X, ALSO, 64)                                                                         \
    FLOATS(X, F16, f16, sum_f16, HALF, HALF, 2)                                                   \
    FLOATS(X, F32, f32, sum_f32, FVEC, VEC, 4)                                                    \
    FLOATS(X, F64, f64, sum_f64, FVEC, VEC, 8)                                                    \
    FLOATS(X, F128, f128, sum_complex_f128, ONE, ONE, sizeof(f128_t))                             \
    FLOATS(X, LONG_DOUBLE, long_double, sum_complex_long_double, ONE, ONE, sizeof(long double))   \
    PAIRS(X, I16_I32, i16_i32, GAP_INSIDE, 8)                                                     \
    PAIRS(X, I32_I32, i32_i32, VEC, 8)                                                            \
    PAIRS(X, I64_I32, i64_i32, GAP_AFTER, 16)                                                     \
    PAIRS(X, F32_I32, f32_i32, VEC, 8)                                                            \
    PAIRS(X, F64_I32, f64_i32, GAP_AFTER, 16)                                                     \
    PAIRS(X, F32_F32, f32_f32, VEC, 8)                                                            \
    PAIRS(X, F64_F64, f64_f64, VEC, 16)                                                           \
    PAIRS(X, LONG_DOUBLE_I32, long_double_i32, ONE, sizeof(long_double_i32_t))

/* X(lane kind, steps, bytes per element, wide lane kind, its bytes, how many per element,
 *   wide bytes per finishing step) */
#define WIDENED_AVERAGES(X)                             \
    X(I8,          i8,   1, U32, 4, 1, VEC_BYTES / 2)   \
    X(U8,          u8,   1, U32, 4, 1, VEC_BYTES / 2)   \
    X(I16,         i16,  2, U64, 8, 1, VEC_BYTES)       \
    X(U16,         u16,  2, U64, 8, 1, VEC_BYTES)       \
    X(I32,         i32,  4, U64, 8, 1, VEC_BYTES)       \
    X(U32,         u32,  4, U64, 8, 1, VEC_BYTES)       \
    X(I64,         i64,  8, U64, 8, 2, VEC_BYTES)       \
    X(U64,         u64,  8, U64, 8, 2, VEC_BYTES)       \
    X(BF16,        bf16, 2, F32, 4, 1, VEC_BYTES)       \
    X(F16,         f16,  2, F32, 4, 1, VEC_BYTES)       \
    X(COMPLEX_F16, f16,  4, F32, 4, 2, VEC_BYTES)

/* X(lane kind, the step, how it steps, its C type) */
#define PLAIN_AVERAGES(X)                                       \
    X(F32,         divide_f32,         FVEC, float)             \
    X(F64,         divide_f64,         FVEC, double)            \
    X(F128,        divide_f128,        ONE,  f128_t)            \
    X(LONG_DOUBLE, divide_long_double, ONE,  long double)
/* clang-format on */

INLINE vec apply(vec combine(vec, vec), const char *a, const char *b, size_t bytes)
{
    vec x = load_vec(a, bytes), y = load_vec(b, bytes);
    PIN(x);
    PIN(y);
    return combine(x, y);
}

/* The ways to step: each has a width, the padding that ends an element, and a body. */
#define VEC_SHAPE(size) VEC_BYTES, size, 0
#define VEC_STEP(combine) store_vec(out, apply(combine, a, b, bytes), bytes)

#define FVEC_SHAPE(size) FVEC_BYTES, size, 0
#define FVEC_STEP(combine) store_fvec(out, combine(load_fvec(a, bytes), load_fvec(b, bytes)), bytes)

#define HALF_SHAPE(size) VEC_BYTES / 2, size, 0
#define HALF_STEP VEC_STEP

#define ONE_SHAPE(size) size, size, 0
#define ONE_STEP(combine) ((void) bytes, combine(a, b, out))

/* These write the output's own padding back. */
INLINE void store_with_gap_inside(char *out, vec pairs, size_t bytes)
{
    store_vec(out, select_bits((vec){0} + 0xffff0000, load_vec(out, bytes), pairs), bytes);
}

INLINE void store_with_gap_after(char *out, vec pairs, size_t bytes)
{
    bool lone_last_pair = __builtin_constant_p(bytes) && bytes == 12;
    store_vec(out, lone_last_pair ? pairs : with_fourth_lanes(pairs, load_vec(out, bytes)), bytes);
}

#define GAP_INSIDE_SHAPE VEC_SHAPE
#define GAP_INSIDE_STEP(combine) store_with_gap_inside(out, apply(combine, a, b, bytes), bytes)

#define GAP_AFTER_SHAPE(size) VEC_BYTES, size, 4
#define GAP_AFTER_STEP(combine) store_with_gap_after(out, apply(combine, a, b, bytes), bytes)

#define TYPE_AND_MODULE struct ompi_datatype_t **type, struct ompi_op_base_module_1_0_0_t *module

/* 512-bit instructions lower the clock of some CPUs for a long while, which a short buffer cannot
 * repay. So that flavor hands short buffers to its AVX2 twin. */
#if VEC_BYTES == 64
#define DECLARE_TWIN(name)                    \
    op_avx_reduce2_fn op_avx_##name##_2_avx2; \
    op_avx_reduce3_fn op_avx_##name##_3_avx2;
#define RUN(name, form, shape, a, b, out, ...)                                   \
    if ((size_t) *count * (shape).size < SHORT_BYTES) {                          \
        op_avx_##name##_##form##_avx2(__VA_ARGS__, count, type, module);         \
    } else {                                                                     \
        name##_long(a, b, out, (size_t) *count *(shape).size - (shape).padding); \
    }
#else
#define DECLARE_TWIN(name)
#define RUN(name, form, shape, a, b, out, ...)                     \
    (void) type, (void) module;                                    \
    reduce(shape, name##_long, (operands_t){a, b, out, 0}, *count, \
           (form) == 2 && THIS_FLAVOR != OP_AVX_FLAVOR_SCALAR);
#endif

#define DEFINE_NAMED_KERNEL(name, combine, STEP, size)                                         \
    INLINE void name##_step(operands_t io, size_t at, size_t bytes)                            \
    {                                                                                          \
        const char *a = io.a + at, *b = io.b + at;                                             \
        char *out = io.out + at;                                                               \
        STEP##_STEP(combine);                                                                  \
    }                                                                                          \
    static const shape_t name##_shape = {name##_step, STEP##_SHAPE(size)};                     \
    static __attribute__((noinline)) void name##_long(const void *a, const void *b, void *out, \
                                                      size_t bytes)                            \
    {                                                                                          \
        sweep_long(name##_shape, (operands_t){a, b, out, 0}, bytes);                           \
    }                                                                                          \
    DECLARE_TWIN(name)                                                                         \
    op_avx_reduce2_fn FLAVORED(op_avx_##name##_2);                                             \
    op_avx_reduce3_fn FLAVORED(op_avx_##name##_3);                                             \
    void FLAVORED(op_avx_##name##_2)(const void *in, void *inout, int *count, TYPE_AND_MODULE) \
    {                                                                                          \
        RUN(name, 2, name##_shape, in, inout, inout, in, inout)                                \
    }                                                                                          \
    void FLAVORED(op_avx_##name##_3)(const void *a, const void *b, void *out, int *count,      \
                                     TYPE_AND_MODULE)                                          \
    {                                                                                          \
        RUN(name, 3, name##_shape, a, b, out, a, b, out)                                       \
    }

#define DEFINE_KERNEL(op, lane, combine, STEP, size) \
    DEFINE_NAMED_KERNEL(op##_##lane, combine, STEP, size)
#define NOTHING(...)
KERNELS(DEFINE_KERNEL, NOTHING)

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
        sweep((shape_t){widen_##lane##_step, VEC_BYTES, lane##_WIDE_SIZE, 0},                     \
              (operands_t){in, NULL, wide, 0}, 0, count *lane##_WIDE_SIZE);                       \
    }                                                                                             \
    static void finish_##lane(const void *sums, void *out, size_t count, int divisor)             \
    {                                                                                             \
        sweep((shape_t){finish_##lane##_step, finish_width, lane##_WIDE_SIZE, 0},                 \
              (operands_t){sums, NULL, out, divisor}, 0, count *lane##_WIDE_SIZE);                \
    }
WIDENED_AVERAGES(DEFINE_WIDENED_AVERAGE)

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
        sweep((shape_t){finish_##lane##_step, STEP##_SHAPE(sizeof(real))},                    \
              (operands_t){sums, NULL, out, divisor}, 0, count * sizeof(real));               \
    }                                                                                         \
    static void finish_COMPLEX_##lane(const void *sums, void *out, size_t count, int divisor) \
    {                                                                                         \
        finish_##lane(sums, out, 2 * count, divisor);                                         \
    }
PLAIN_AVERAGES(DEFINE_PLAIN_AVERAGE)

#define KERNEL_ENTRY(op, kernel, lane)                                         \
    .reduce[OP_AVX_##op][LANE_##lane] = {FLAVORED(op_avx_##op##_##kernel##_2), \
                                         FLAVORED(op_avx_##op##_##kernel##_3)},
#define OWN_ENTRY(op, lane, ...) KERNEL_ENTRY(op, lane, lane)
#define WIDENED_ENTRY(lane, steps, size, wide_lane, wide_size, wide_count, ...) \
    .average[LANE_##lane] = {LANE_##wide_lane, wide_count, widen_##lane, finish_##lane},
#define PLAIN_ENTRY(lane, ...)                                     \
    .average[LANE_##lane] = {LANE_##lane, 1, NULL, finish_##lane}, \
    .average[LANE_COMPLEX_##lane] = {LANE_COMPLEX_##lane, 1, NULL, finish_COMPLEX_##lane},

const op_avx_table_t FLAVORED(op_avx_table) = {
    .flavor = THIS_FLAVOR,
    KERNELS(OWN_ENTRY, KERNEL_ENTRY) WIDENED_AVERAGES(WIDENED_ENTRY) PLAIN_AVERAGES(PLAIN_ENTRY)};
