/* The exact sums' benchmark: whole calls, rounding included, against a plain loop. */
#include "bench_exact.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "ompi/tools/verify/values.h"
#include "ompi/mca/op/avx/op_avx_cpu.h"
#include "ompi/mpiext/reduce/mpix_reduce.h"

static const char *const data_names[] = {"6-decades", "zero-mean", "half-zeros", "600-decades"};

/* A workload's call gets one of these, which starts with the workload. */
typedef struct {
    workload_t workload;
    exact_terms_t terms;
    row_loop_fn *loop;
    long calls;
    double seconds; /* per call, in the best batch */
} runner_t;

static int call_loop(const workload_t *w)
{
    double sum;
    ((const runner_t *) w)->loop(w->in, w->out, 1, (size_t) w->count, &sum);
    return MPI_SUCCESS;
}

static int call_exact(const workload_t *w)
{
    exact_terms_t terms = ((const runner_t *) w)->terms;
    double result;
    return exact_is_dot(terms)
               ? MPIX_Dot_exact(w->in, w->out, w->count, 1, 0, 0, exact_type(terms), &result,
                                MPI_COMM_SELF)
               : MPIX_Sum_exact(w->in, w->count, 1, 0, exact_type(terms), &result, MPI_COMM_SELF);
}

DEFINE_ROW_LOOPS(in_order, )

row_loop_fn *in_order_loop(exact_terms_t terms) { return in_order[terms]; }

static double uniform(rng_t *rng) { return (double) (next_random(rng) >> 11) * 0x1p-53; }

/* Magnitudes are spread evenly over the decades. The two factors of a dot product each span six; or
 * 300, so that their products span 600. */
void fill_terms(char *to, size_t count, exact_terms_t terms, data_t data, uint64_t seed)
{
    double decades = data != WIDE ? 6 : exact_is_dot(terms) ? 300 : 600;
    rng_t rng = {seed};
    for (size_t i = 0; i < count; i++) {
        uint64_t coins = next_random(&rng);
        double value = exp(M_LN10 * decades * (uniform(&rng) - 0.5));
        value = data != POSITIVE && coins & 1 ? -value : value;
        value = data == HALF_ZEROS && coins & 2 ? 0 : value;
        if (exact_bytes(terms) == sizeof(float)) {
            ((float *) (void *) to)[i] = (float) value;
        } else {
            ((double *) (void *) to)[i] = value;
        }
    }
}

/* In turn and in short batches, because the machine's speed drifts. */
static void race_runners(runner_t *runners, int count, int rounds)
{
    for (int i = 0; i < count; i++) {
        runners[i].calls = calls_to_fill(&runners[i].workload, 500e-6);
        runners[i].seconds = INFINITY;
    }
    for (int turn = 0; turn < rounds * count; turn++) {
        runner_t *runner = &runners[turn % count];
        runner->seconds = fmin(runner->seconds, time_calls(&runner->workload, runner->calls));
    }
}

static bool is_wanted(const bench_options_t *o, exact_terms_t terms)
{
    return filter_accepts(o->ops, exact_op_name(terms))
           && filter_accepts(o->types, exact_type(terms) == MPI_FLOAT ? "MPI_FLOAT" : "MPI_DOUBLE");
}

static void measure_local(const bench_options_t *o, exact_terms_t terms, data_t data, workload_t w)
{
    op_avx_flavor_t flavor = mpix_exact_kernels()->flavor;
    runner_t runners[3];
    for (int i = 0; i < 3; i++) {
        w.call = i == 2 ? call_exact : call_loop;
        runners[i] =
            (runner_t){.workload = w,
                       .terms = terms,
                       .loop = data == WIDE ? in_order[terms] : fast_math_loop(flavor, terms, i)};
    }
    race_runners(runners, 3, (o->thorough ? 4 : 1) * (w.count > 1000000 ? 7 : 100));
    double loop = 1e9 * fmin(runners[0].seconds, runners[1].seconds) / w.count;
    double exact = 1e9 * runners[2].seconds / w.count;
    printf(o->csv ? "%s,%s,%s,%d,%s,%s,%.3f,%.3f,%.2f\n"
                  : "%-4s %-7s %-12s %9d %-7s %-10s %9.3f %9.3f %7.2f\n",
           exact_op_name(terms), exact_type_name(terms), data_names[data], w.count,
           op_avx_flavor_name(flavor), data == WIDE ? "scalar" : "fast-math", loop, exact,
           exact / loop);
}

static int measure_flavors(const bench_options_t *o, exact_terms_t terms, data_t data, workload_t w)
{
    avxplus_service_t *service = probe_service();
    int rows = 0;
    for (int flavor = 0; flavor < OP_AVX_FLAVOR_COUNT; flavor++) {
        mpix_force_exact_kernels(mpix_usable_exact_kernels(flavor));
        if (mpix_usable_exact_kernels(flavor)
            && (o->flavors ? filter_accepts(o->flavors, "all")
                                 || filter_accepts(o->flavors, op_avx_flavor_name(flavor))
                           : flavor == (int) service->kernels->flavor)) {
            measure_local(o, terms, data, w);
            rows++;
        }
    }
    mpix_force_exact_kernels(NULL);
    return rows;
}

static int bench_local(const bench_options_t *o, exact_terms_t terms)
{
    static const size_spec_t defaults[] = {{1000, true}, {100000, true}, {10000000, true}};
    const size_spec_t *sizes = o->size_count ? o->sizes : defaults;
    size_t bytes = exact_bytes(terms);
    int rows = 0;
    for (int size = 0; size < (o->size_count ? o->size_count : 3); size++) {
        size_t count =
            sizes[size].in_elements ? sizes[size].number : (sizes[size].number + bytes - 1) / bytes;
        workload_t w = {.count = (int) count,
                        .comm = MPI_COMM_NULL,
                        .in = timing_buffer(count * bytes),
                        .out = timing_buffer(exact_is_dot(terms) ? count * bytes : 0)};
        for (data_t data = 0; data < (bytes == sizeof(float) ? WIDE : DATA_COUNT); data++) {
            fill_terms(w.in, count, terms, data, 1);
            fill_terms(w.out, exact_is_dot(terms) ? count : 0, terms, data, 2);
            rows += measure_flavors(o, terms, data, w);
        }
        free(w.in);
        free(w.out);
    }
    return rows;
}

static void print_heading(bool csv, int ranks)
{
    if (ranks > 1) {
        print_fields_heading(csv);
    } else {
        puts(csv ? "op,type,data,elements,flavor,loop,loop_ns,exact_ns,ratio"
                 : "Nanoseconds an element, and the exact call's time over the loop's\n"
                   "op   type    data          elements flavor  loop         loop ns  exact ns   "
                   "ratio");
    }
}

int bench_exact(const bench_options_t *o)
{
    static const exact_terms_t order[] = {EXACT_SUM_F64, EXACT_DOT_F64, EXACT_SUM_F32,
                                          EXACT_DOT_F32};
    int rank, ranks, rows = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int i = 0; i < EXACT_TERMS_COUNT; i++) {
        if (!is_wanted(o, order[i])) {
            continue;
        }
        if (rows == 0 && rank == 0) {
            print_heading(o->csv, ranks);
        }
        rows += ranks > 1 ? bench_fields(o, order[i]) : bench_local(o, order[i]);
    }
    return rows;
}
