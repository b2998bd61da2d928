/* The exact sums' benchmark: whole calls, rounding included, against a plain loop. */
#include "bench_exact.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "ompi/tools/verify/values.h"
#include "ompi/mca/op/avx/op_avx_cpu.h"
#include "ompi/mpiext/reduce/mpix_reduce.h"

typedef enum { POSITIVE, ZERO_MEAN, HALF_ZEROS, WIDE, DATA_COUNT } data_t;
static const char *const data_names[] = {"6-decades", "zero-mean", "half-zeros", "600-decades"};

/* A workload's call gets one of these, which starts with the workload. */
typedef struct {
    workload_t workload;
    op_avx_exact_terms_t terms;
    plain_loop_fn *loop;
    long calls;
    double seconds; /* per call, in the best batch */
} runner_t;

static volatile double sink;

static MPI_Datatype type_of(op_avx_exact_terms_t terms)
{
    return op_avx_exact_bytes(terms) == sizeof(float) ? MPI_FLOAT : MPI_DOUBLE;
}

static int call_loop(const workload_t *w)
{
    sink = ((const runner_t *) w)->loop(w->in, w->out, (size_t) w->count);
    return MPI_SUCCESS;
}

static int call_exact(const workload_t *w)
{
    op_avx_exact_terms_t terms = ((const runner_t *) w)->terms;
    MPI_Comm comm = w->comm == MPI_COMM_NULL ? MPI_COMM_SELF : w->comm;
    double result;
    return op_avx_exact_is_dot(terms)
               ? MPIX_Dot_exact(w->in, w->out, w->count, 1, 0, 0, type_of(terms), &result, comm)
               : MPIX_Sum_exact(w->in, w->count, 1, 0, type_of(terms), &result, comm);
}

static double scalar_sum(const void *x, const void *y, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += ((const double *) x)[i];
    }
    return sum;
}

static double scalar_dot(const void *x, const void *y, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += ((const double *) x)[i] * ((const double *) y)[i];
    }
    return sum;
}

static double uniform(rng_t *rng) { return (double) (next_random(rng) >> 11) * 0x1p-53; }

/* Magnitudes are spread evenly over the decades. The two factors of a dot product each span six; or
 * 300, so that their products span 600. */
static void fill(char *to, size_t count, op_avx_exact_terms_t terms, data_t data, uint64_t seed)
{
    double decades = data != WIDE ? 6 : op_avx_exact_is_dot(terms) ? 300 : 600;
    rng_t rng = {seed};
    for (size_t i = 0; i < count; i++) {
        uint64_t coins = next_random(&rng);
        double value = exp(M_LN10 * decades * (uniform(&rng) - 0.5));
        value = data != POSITIVE && coins & 1 ? -value : value;
        value = data == HALF_ZEROS && coins & 2 ? 0 : value;
        if (op_avx_exact_bytes(terms) == sizeof(float)) {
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

static const char *op_name(op_avx_exact_terms_t terms)
{
    return op_avx_exact_is_dot(terms) ? "dot" : "sum";
}

static const char *type_name(op_avx_exact_terms_t terms)
{
    return type_of(terms) == MPI_FLOAT ? "float" : "double";
}

static bool is_wanted(const bench_options_t *o, op_avx_exact_terms_t terms)
{
    return filter_accepts(o->ops, op_name(terms))
           && filter_accepts(o->types, type_of(terms) == MPI_FLOAT ? "MPI_FLOAT" : "MPI_DOUBLE");
}

static void measure_local(const bench_options_t *o, op_avx_exact_terms_t terms, data_t data,
                          workload_t w)
{
    op_avx_flavor_t flavor = probe_service()->exact->flavor;
    plain_loop_fn *scalar = op_avx_exact_is_dot(terms) ? scalar_dot : scalar_sum;
    runner_t runners[3];
    for (int i = 0; i < 3; i++) {
        w.call = i == 2 ? call_exact : call_loop;
        runners[i] = (runner_t){.workload = w,
                                .terms = terms,
                                .loop = data == WIDE ? scalar : fast_math_loop(flavor, terms, i)};
    }
    race_runners(runners, 3, (o->thorough ? 4 : 1) * (w.count > 1000000 ? 7 : 100));
    double loop = 1e9 * fmin(runners[0].seconds, runners[1].seconds) / w.count;
    double exact = 1e9 * runners[2].seconds / w.count;
    printf(o->csv ? "%s,%s,%s,%d,%s,%s,%.3f,%.3f,%.2f\n"
                  : "%-4s %-7s %-12s %9d %-7s %-10s %9.3f %9.3f %7.2f\n",
           op_name(terms), type_name(terms), data_names[data], w.count, op_avx_flavor_name(flavor),
           data == WIDE ? "scalar" : "fast-math", loop, exact, exact / loop);
}

static int measure_flavors(const bench_options_t *o, op_avx_exact_terms_t terms, data_t data,
                           workload_t w)
{
    avxplus_service_t *service = probe_service();
    const op_avx_exact_table_t *in_force = service->exact;
    int rows = 0;
    for (int flavor = 0; flavor < OP_AVX_FLAVOR_COUNT; flavor++) {
        service->exact = service->usable_exact[flavor];
        if (service->exact
            && (o->flavors ? filter_accepts(o->flavors, "all")
                                 || filter_accepts(o->flavors, op_avx_flavor_name(flavor))
                           : flavor == (int) service->kernels->flavor)) {
            measure_local(o, terms, data, w);
            rows++;
        }
    }
    service->exact = in_force;
    return rows;
}

static int bench_local(const bench_options_t *o, op_avx_exact_terms_t terms)
{
    static const size_spec_t defaults[] = {{1000, true}, {100000, true}, {10000000, true}};
    const size_spec_t *sizes = o->size_count ? o->sizes : defaults;
    size_t bytes = op_avx_exact_bytes(terms);
    int rows = 0;
    for (int size = 0; size < (o->size_count ? o->size_count : 3); size++) {
        size_t count =
            sizes[size].in_elements ? sizes[size].number : (sizes[size].number + bytes - 1) / bytes;
        workload_t w = {.count = (int) count,
                        .comm = MPI_COMM_NULL,
                        .in = timing_buffer(count * bytes),
                        .out = timing_buffer(op_avx_exact_is_dot(terms) ? count * bytes : 0)};
        for (data_t data = 0; data < (bytes == sizeof(float) ? WIDE : DATA_COUNT); data++) {
            fill(w.in, count, terms, data, 1);
            fill(w.out, op_avx_exact_is_dot(terms) ? count : 0, terms, data, 2);
            rows += measure_flavors(o, terms, data, w);
        }
        free(w.in);
        free(w.out);
    }
    return rows;
}

static int call_exact_alone(const workload_t *w)
{
    runner_t alone = *(const runner_t *) w;
    alone.workload.comm = MPI_COMM_NULL;
    return call_exact(&alone.workload);
}

static int call_plain_allreduce(const workload_t *w)
{
    double result;
    return MPI_Allreduce(w->in, &result, 1, MPI_DOUBLE, MPI_SUM, w->comm);
}

/* One term on each rank, so that the call is all overhead. */
static int bench_collective(const bench_options_t *o, op_avx_exact_terms_t terms, int rank)
{
    double x = 0, y = 0;
    workload_t w = {.count = 1, .comm = MPI_COMM_WORLD, .in = (char *) &x, .out = (char *) &y};
    int (*const calls[])(const workload_t *) = {call_exact, call_exact_alone, call_plain_allreduce};
    runner_t runners[3];
    fill(w.in, 1, terms, ZERO_MEAN, (uint64_t) rank);
    fill(w.out, 1, terms, POSITIVE, (uint64_t) rank);
    for (int i = 0; i < 3; i++) {
        w.call = calls[i];
        runners[i] = (runner_t){.workload = w, .terms = terms};
    }
    race_runners(runners, 3, o->thorough ? 200 : 50);
    if (rank == 0) {
        printf(o->csv ? "%s,%s,%.3f,%.3f,%.3f,%.3f\n" : "%-4s %-7s %9.3f %12.3f %9.3f %17.3f\n",
               op_name(terms), type_name(terms), 1e6 * runners[0].seconds, 1e6 * runners[1].seconds,
               1e6 * (runners[0].seconds - runners[1].seconds), 1e6 * runners[2].seconds);
    }
    return 1;
}

static void print_heading(bool csv, int ranks)
{
    if (ranks > 1) {
        puts(csv ? "op,type,call_us,one_rank_us,added_us,allreduce_8_bytes_us"
                 : "op   type      call us  one rank us  added us  8 B Allreduce us");
    } else {
        puts(csv ? "op,type,data,elements,flavor,loop,loop_ns,exact_ns,ratio"
                 : "Nanoseconds an element, and the exact call's time over the loop's\n"
                   "op   type    data          elements flavor  loop         loop ns  exact ns   "
                   "ratio");
    }
}

int bench_exact(const bench_options_t *o)
{
    static const op_avx_exact_terms_t order[] = {EXACT_SUM_F64, EXACT_DOT_F64, EXACT_SUM_F32,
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
        rows += ranks > 1 ? bench_collective(o, order[i], rank) : bench_local(o, order[i]);
    }
    return rows;
}
