/* The list of kernels and their table. Compiled once per flavor. */
#include "ompi/mca/op/avx/kernels/average.h"
#include "ompi/mca/op/avx/kernels/extended/binary128.h"
#include "ompi/mca/op/avx/kernels/define.h"
#include "ompi/mca/op/avx/kernels/extended/elements.h"
#include "ompi/mca/op/avx/op_avx_table.h"
#include "ompi/mca/op/avx/kernels/loc.h"
#include "ompi/mca/op/avx/kernels/lone_pairs.h"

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

#define FLOATS(X, REAL, real, complex_sum, ARITHMETIC, EXTREME, OTHER, size)    \
    X(SUM,  REAL,           sum_##real,          ARITHMETIC, size)              \
    X(PROD, REAL,           prod_##real,         ARITHMETIC, size)              \
    X(MAX,  REAL,           max_##real,          EXTREME,    size)              \
    X(MIN,  REAL,           min_##real,          EXTREME,    size)              \
    X(SUM,  COMPLEX_##REAL, complex_sum,         ARITHMETIC, 2 * (size))        \
    X(PROD, COMPLEX_##REAL, prod_complex_##real, OTHER,      2 * (size))

#if LDBL_MANT_DIG == 113
#define LONG_DOUBLES(X)                                                         \
    FLOATS(X, LONG_DOUBLE, f128, sum_complex_f128, BLOCK, BLOCK, BLOCK, sizeof(f128_t))
#else
#define LONG_DOUBLES(X)                                                         \
    FLOATS(X, LONG_DOUBLE, long_double, sum_complex_long_double,                \
           ONE, BLOCK, ONE, sizeof(long double))
#endif

#define PAIRS(X, PAIR, pair, STEP, size)                                        \
    X(MAXLOC, PAIR, maxloc_##pair, STEP, size)                                  \
    X(MINLOC, PAIR, minloc_##pair, STEP, size)

#define KERNELS(X, ALSO)                                                                          \
    INTEGERS(X, ALSO, 8)                                                                          \
    INTEGERS(X, ALSO, 16)                                                                         \
    INTEGERS(X, ALSO, 32)                                                                         \
    INTEGERS(X, ALSO, 64)                                                                         \
    FLOATS(X, F16, f16, sum_f16, HALF, VEC, HALF, 2)                                              \
    X(MAX, BF16, max_bf16, VEC, 2)                                                                \
    X(MIN, BF16, min_bf16, VEC, 2)                                                                \
    FLOATS(X, F32, f32, sum_f32, FVEC, QUICK, VEC, 4)                                             \
    FLOATS(X, F64, f64, sum_f64, FVEC, QUICK, VEC, 8)                                             \
    FLOATS(X, F128, f128, sum_complex_f128, BLOCK, BLOCK, BLOCK, sizeof(f128_t))                  \
    LONG_DOUBLES(X)                                                                               \
    PAIRS(X, I16_I32, i16_i32, GAP_INSIDE, 8)                                                     \
    PAIRS(X, I32_I32, i32_i32, VEC, 8)                                                            \
    PAIRS(X, I64_I32, i64_i32, GAP_AFTER, 16)                                                     \
    PAIRS(X, F32_I32, f32_i32, SHORT_PAIR, 8)                                                     \
    PAIRS(X, F64_I32, f64_i32, GAP_AFTER, 16)                                                     \
    PAIRS(X, F32_F32, f32_f32, SHORT_PAIR, 8)                                                     \
    PAIRS(X, F64_F64, f64_f64, LONG_PAIR, 16)                                                     \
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

/* X(lane kind, its combines, how it steps, its C type) */
#define PLAIN_AVERAGES(X)                       \
    X(F32,         f32,         FVEC, float)    \
    X(F64,         f64,         FVEC, double)   \
    X(F128,        f128,        ONE,  f128_t)   \
    X(LONG_DOUBLE, long_double, ONE,  long double)
/* clang-format on */

#define NOTHING(...)
KERNELS(DEFINE_KERNEL, NOTHING)
WIDENED_AVERAGES(DEFINE_WIDENED_AVERAGE)
PLAIN_AVERAGES(DEFINE_PLAIN_AVERAGE)

#define KERNEL_ENTRY(op, kernel, lane)                                         \
    .reduce[OP_AVX_##op][LANE_##lane] = {FLAVORED(op_avx_##op##_##kernel##_2), \
                                         FLAVORED(op_avx_##op##_##kernel##_3)},
#define OWN_ENTRY(op, lane, ...) KERNEL_ENTRY(op, lane, lane)
#define WIDENED_ENTRY(lane, steps, size, wide_lane, wide_size, wide_count, ...) \
    .average[LANE_##lane] = {LANE_##wide_lane, wide_count,      widen_##lane,   \
                             finish_##lane,    sum_pair_##lane, finish_pair_##lane},
#define PLAIN_ENTRY(lane, ...)                                                               \
    .average[LANE_##lane] = {LANE_##lane, 1, NULL, finish_##lane, NULL, finish_pair_##lane}, \
    .average[LANE_COMPLEX_##lane] = {LANE_COMPLEX_##lane,   1,    NULL,                      \
                                     finish_COMPLEX_##lane, NULL, finish_pair_COMPLEX_##lane},

const op_avx_table_t FLAVORED(op_avx_table) = {
    .flavor = THIS_FLAVOR,
    KERNELS(OWN_ENTRY, KERNEL_ENTRY) WIDENED_AVERAGES(WIDENED_ENTRY) PLAIN_AVERAGES(PLAIN_ENTRY)};
