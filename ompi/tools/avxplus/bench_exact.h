/* The exact sums against the plain loops that they replace. */
#ifndef AVXPLUS_BENCH_EXACT_H
#define AVXPLUS_BENCH_EXACT_H

#include "bench.h"
#include "ompi/mpiext/reduce/exact/flavor.h"

/* On one rank, the local pass, with no sizes on 1e3, 1e5 and 1e7 elements; on more, whole calls of
 * several shapes. The filters take sum and dot, and float and double. Returns the number of rows.
 */
int bench_exact(const bench_options_t *options);

typedef enum { POSITIVE, ZERO_MEAN, HALF_ZEROS, WIDE, DATA_COUNT } data_t;

void fill_terms(char *to, size_t count, exact_terms_t terms, data_t data, uint64_t seed);

static inline MPI_Datatype exact_type(exact_terms_t terms)
{
    return exact_bytes(terms) == sizeof(float) ? MPI_FLOAT : MPI_DOUBLE;
}

static inline const char *exact_op_name(exact_terms_t terms)
{
    return exact_is_dot(terms) ? "dot" : "sum";
}

static inline const char *exact_type_name(exact_terms_t terms)
{
    return exact_type(terms) == MPI_FLOAT ? "float" : "double";
}

/* bench_exact_fields.c */
void print_fields_heading(bool csv);
int bench_fields(const bench_options_t *options, exact_terms_t kind);

/* Sums each of some rows. A sum ignores y. */
typedef void row_loop_fn(const void *x, const void *y, size_t rows, size_t count, void *sums);

#define DEFINE_ROW_LOOP(name, type, term, attributes)                                           \
    static attributes void name(const void *left, const void *right, size_t rows, size_t count, \
                                void *sums)                                                     \
    {                                                                                           \
        const type *x = left, *y = right;                                                       \
        (void) y;                                                                               \
        for (size_t row = 0; row < rows; row++) {                                               \
            type sum = 0;                                                                       \
            for (size_t i = row * count; i < (row + 1) * count; i++) {                          \
                sum += term;                                                                    \
            }                                                                                   \
            ((type *) sums)[row] = sum;                                                         \
        }                                                                                       \
    }

#define DEFINE_ROW_LOOPS(name, attributes)                                \
    DEFINE_ROW_LOOP(name##_sum_f32, float, x[i], attributes)              \
    DEFINE_ROW_LOOP(name##_sum_f64, double, x[i], attributes)             \
    DEFINE_ROW_LOOP(name##_dot_f32, float, x[i] * y[i], attributes)       \
    DEFINE_ROW_LOOP(name##_dot_f64, double, x[i] * y[i], attributes)      \
    static row_loop_fn *const name[] = {[EXACT_SUM_F32] = name##_sum_f32, \
                                        [EXACT_SUM_F64] = name##_sum_f64, \
                                        [EXACT_DOT_F32] = name##_dot_f32, \
                                        [EXACT_DOT_F64] = name##_dot_f64};

/* The loop as it is written, one term after another. */
row_loop_fn *in_order_loop(exact_terms_t terms);

/* The loop as -O3 -ffast-math compiles it for a flavor. With `fused` it may use FMA, which
 * -march=native does on some CPUs and avoids on others; only avx2 has both forms. */
row_loop_fn *fast_math_loop(op_avx_flavor_t flavor, exact_terms_t terms, bool fused);

#endif
