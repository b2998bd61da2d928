/* Times reductions through standard MPI calls only, so that it builds against any MPI.
 * Usage: peer_bench SIZES. One rank times MPI_Reduce_local on every op and type; several time the
 * forms of a double SUM. Prints CSV: call, op, type, size, nanoseconds, and the latency
 * between the first two ranks' cores before and after. */
#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "ompi/tools/avxplus/timed_calls.h"

enum { BATCHES = 9, MALLOC_OFFSET = 16 };

typedef struct {
    size_spec_t sizes[MAX_SIZES];
    int size_count, rank;
    char *in, *out;
    atomic_long *line; /* that the ranks share; NULL on one rank */
} bench_t;

/* Nanoseconds for a cache line to cross between the first two ranks. A hypervisor may move them to
 * other cores at any moment, which changes every MPI's times severalfold. */
static double core_latency(const bench_t *b)
{
    enum { TRIES = 3, TRIPS = 100, PATIENCE = 1 << 16 };
    static long turn;
    double best = INFINITY;
    if (!b->line || b->rank > 1) {
        return 0;
    }
    for (int try = 0; try < TRIES; try++) {
        double start = timing_now();
        for (int trip = 0; trip < TRIPS; trip++, turn += 2) {
            for (long spins = 1; atomic_load(b->line) != turn + b->rank; spins++) {
                if (spins % PATIENCE == 0) {
                    sched_yield();
                }
            }
            atomic_store_explicit(b->line, turn + b->rank + 1, memory_order_release);
        }
        best = fmin(best, timing_now() - start);
    }
    return 1e9 * best / (2 * TRIPS);
}

static double best_seconds(const workload_t *w)
{
    bool local = w->comm == MPI_COMM_NULL;
    long calls = calls_to_fill(w, local ? 50e-6 : 1e-3);
    double best = INFINITY, spent = 0;
    for (int batch = 0; batch < BATCHES && spent < (local ? 2e-3 : 50e-3); batch++) {
        double seconds = time_calls(w, calls);
        best = fmin(best, seconds);
        spent += seconds * (double) calls;
    }
    return best;
}

static void measure(const bench_t *b, const char *name, const timed_call_t *timed, int op,
                    const mpi_type_t *type, MPI_Comm comm)
{
    bool supported = true;
    for (int i = 0; supported && i < b->size_count; i++) {
        workload_t w = {.op = op,
                        .type = type,
                        .op_handle = mpi_op(op),
                        .count = count_for(b->sizes[i], type->format),
                        .comm = comm,
                        .in = b->in + MALLOC_OFFSET,
                        .out = b->out + MALLOC_OFFSET};
        begin_timed_call(timed, &w);
        timing_fill(&w);
        supported = w.call(&w) == MPI_SUCCESS;
        double before = core_latency(b), seconds = supported ? best_seconds(&w) : 0;
        double after = core_latency(b);
        if (supported && b->rank == 0) {
            printf("%s,%s,%s,%s,%.2f,%.0f,%.0f\n", name, op_names[op], type->name,
                   size_name(b->sizes[i]).text, 1e9 * seconds, before, after);
        }
        end_timed_call(timed, &w);
    }
}

/* An MPI may refuse a pair that the standard defines. */
static void measure_kernels(const bench_t *b)
{
    static const timed_call_t local = {.call = call_reduce_local};
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    int type_count;
    const mpi_type_t *types = mpi_types(&type_count);
    for (const mpi_type_t *type = types; type < types + type_count; type++) {
        const format_t *part = type->format->first ? type->format->first : type->format;
        for (int op = 0; part->extent <= sizeof(double) && op < OP_AVX_OP_COUNT; op++) {
            if (is_standard_pair(op, type)) {
                measure(b, "reduce_local", &local, op, type, MPI_COMM_NULL);
            }
        }
    }
}

static MPI_Win share_a_line(bench_t *b)
{
    MPI_Win window;
    MPI_Aint bytes = sizeof *b->line;
    int unit;
    MPI_Win_allocate_shared(b->rank == 0 ? bytes : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &b->line,
                            &window);
    MPI_Win_shared_query(window, 0, &bytes, &unit, &b->line);
    if (b->rank == 0) {
        atomic_store(b->line, 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return window;
}

static void measure_collectives(bench_t *b)
{
    MPI_Win window = share_a_line(b);
    const struct {
        const char *name;
        const timed_call_t *timed;
    } calls[] = {{"allreduce", &timed_allreduce},
                 {"iallreduce", TIMED_REDUCTION(ALLREDUCE, NONBLOCKING)},
                 {"allreduce_init", TIMED_REDUCTION(ALLREDUCE, PERSISTENT)},
                 {"user_op", &timed_user_op},
                 {"scan", TIMED_REDUCTION(SCAN, BLOCKING)},
                 {"reduce", TIMED_REDUCTION(REDUCE, BLOCKING)}};
    for (int i = 0; i < COUNT_OF(calls); i++) {
        measure(b, calls[i].name, calls[i].timed, OP_AVX_SUM, mpi_type_named("MPI_DOUBLE"),
                MPI_COMM_WORLD);
    }
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    bench_t b = {0};
    b.size_count = argc == 2 ? parse_sizes(argv[1], b.sizes) : 0;
    if (b.size_count == 0) {
        fputs("Usage: peer_bench SIZES, such as 1e,8K,2M\n", stderr);
        return 2;
    }
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &b.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    b.in = buffer_for_sizes(b.sizes, b.size_count);
    b.out = buffer_for_sizes(b.sizes, b.size_count);
    if (ranks == 1) {
        measure_kernels(&b);
    } else {
        measure_collectives(&b);
    }
    free(b.in);
    free(b.out);
    MPI_Finalize();
    return 0;
}
