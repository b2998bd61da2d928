/* The exact sums on several ranks, against a plain loop and one MPI_Allreduce. */
#include "bench_exact.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "ompi/mpiext/reduce/mpix_reduce.h"

typedef struct {
    int fields, terms; /* on each rank */
    bool has_wild_field;
} shape_t;

static const shape_t shapes[] = {{1, 1, false},    {1, 100000, false}, {5400, 48, false},
                                 {5400, 48, true}, {64800, 1, false},  {64800, 1, true}};

/* A workload's state. Its `in` and `out` are x and y. */
typedef struct {
    shape_t shape;
    exact_terms_t kind;
    row_loop_fn *loop;
    char *local, *results;
} sums_t;

static int call_plain(const workload_t *w)
{
    const sums_t *s = w->state;
    s->loop(w->in, w->out, (size_t) s->shape.fields, (size_t) s->shape.terms, s->local);
    return MPI_Allreduce(s->local, s->results, s->shape.fields, exact_type(s->kind), MPI_SUM,
                         w->comm);
}

static int call_exact(const workload_t *w)
{
    const sums_t *s = w->state;
    int n = s->shape.terms, fields = s->shape.fields;
    MPI_Datatype type = exact_type(s->kind);
    return exact_is_dot(s->kind)
               ? MPIX_Dot_exact(w->in, w->out, n, fields, n, n, type, s->results, w->comm)
               : MPIX_Sum_exact(w->in, n, fields, n, type, s->results, w->comm);
}

/* The middle field's terms alternate between the ends, along the field and from rank to rank. */
static void plant_wild_field(double *x, shape_t shape, int rank)
{
    for (int i = 0; i < shape.terms; i++) {
        x[shape.fields / 2 * shape.terms + i] = (i + rank) % 2 ? 1e300 : 1e-300;
    }
}

static void print_row(bool csv, const sums_t *s, double plain, double exact)
{
    printf(csv ? "%s,%s,%d,%d,%s,%s,%.3f,%.3f,%.2f\n"
               : "%-4s %-7s %6d %7d %-10s %-7s %9.2f %9.2f %6.2f\n",
           exact_op_name(s->kind), exact_type_name(s->kind), s->shape.fields, s->shape.terms,
           s->shape.has_wild_field ? "one-wild" : "6-decades", MPIX_Exact_flavor(), 1e6 * plain,
           1e6 * exact, exact / plain);
}

/* The plain way gets the better of a scalar loop and a vector one. */
static void measure(const bench_options_t *o, exact_terms_t kind, shape_t shape, int rank)
{
    enum { CONTENDERS = 3 };
    size_t bytes = exact_bytes(kind), count = (size_t) shape.fields * (size_t) shape.terms;
    char *x = timing_buffer(count * bytes), *y = timing_buffer(count * bytes);
    sums_t sums = {shape, kind, NULL, timing_buffer((size_t) shape.fields * bytes),
                   timing_buffer((size_t) shape.fields * bytes)};
    sums_t states[CONTENDERS] = {sums, sums, sums};
    static contender_t contenders[CONTENDERS];
    fill_terms(x, count, kind, ZERO_MEAN, 2 * (uint64_t) rank + 1);
    fill_terms(y, count, kind, POSITIVE, 2 * (uint64_t) rank + 2);
    if (shape.has_wild_field) {
        plant_wild_field((double *) (void *) x, shape, rank);
    }
    states[0].loop = in_order_loop(kind);
    states[1].loop = fast_math_loop(mpix_exact_kernels()->flavor, kind, false);
    for (int i = 0; i < CONTENDERS; i++) {
        contenders[i] = (contender_t){.workload = {.call = states[i].loop ? call_plain : call_exact,
                                                   .op_handle = MPI_SUM,
                                                   .type = mpi_type_named(exact_type_name(kind)),
                                                   .comm = MPI_COMM_WORLD,
                                                   .in = x,
                                                   .out = y,
                                                   .state = &states[i]}};
    }
    race(contenders, CONTENDERS, 1e-3, o->thorough ? 200 : 41);
    if (rank == 0) {
        print_row(o->csv, &sums,
                  fmin(median_seconds(&contenders[0]), median_seconds(&contenders[1])),
                  median_seconds(&contenders[2]));
    }
    free(x);
    free(y);
    free(sums.local);
    free(sums.results);
}

void print_fields_heading(bool csv)
{
    puts(csv ? "op,type,fields,terms,data,flavor,plain_us,exact_us,ratio"
             : "A call's median time, and its ratio to that of a plain loop and one MPI_Allreduce\n"
               "op   type    fields   terms data       flavor   plain us  exact us  "
               "ratio");
}

int bench_fields(const bench_options_t *o, exact_terms_t kind)
{
    int rank, rows = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        /* No float spans 600 decades. */
        if (!shapes[i].has_wild_field || exact_type(kind) == MPI_DOUBLE) {
            measure(o, kind, shapes[i], rank);
            rows++;
        }
    }
    return rows;
}
