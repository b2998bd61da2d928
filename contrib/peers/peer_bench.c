/* Times reductions through standard MPI calls only, so that it builds against any MPI.
 * Usage: peer_bench SIZES. One rank times MPI_Reduce_local; several time MPI_Allreduce and
 * MPI_Reduce. Prints CSV: call, op, type, format, size, offset, nanoseconds. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "ompi/avxplus/verify/timing.h"

enum { BATCHES = 7, MALLOC_OFFSET = 16 };

typedef struct {
    size_spec_t sizes[MAX_SIZES];
    int size_count, rank;
    char *in, *out;
} bench_t;

static void measure(const bench_t *b, const char *name, workload_t w)
{
    bool local = w.comm == MPI_COMM_NULL;
    for (int i = 0; i < b->size_count; i++) {
        for (size_t offset = local ? 0 : MALLOC_OFFSET; offset <= MALLOC_OFFSET;
             offset += MALLOC_OFFSET) {
            w.count = count_for(b->sizes[i], w.type->format);
            w.in = b->in + offset;
            w.out = b->out + offset;
            timing_fill(&w);
            if (w.call(&w) != MPI_SUCCESS) {
                return;
            }
            long calls = calls_to_fill(&w, local ? 50e-6 : 1e-3);
            double best = INFINITY, spent = 0;
            for (int batch = 0; batch < BATCHES && spent < (local ? 2e-3 : 0.1); batch++) {
                double seconds = time_calls(&w, calls);
                best = fmin(best, seconds);
                spent += seconds * (double) calls;
            }
            if (b->rank == 0) {
                printf("%s,%s,%s,%s,%s,%zu,%.2f\n", name, op_names[w.op], w.type->name,
                       w.type->format->name, size_name(b->sizes[i]).text, offset, 1e9 * best);
            }
        }
    }
}

static void measure_type(const bench_t *b, const mpi_type_t *type, int ranks)
{
    static const char end_to_end[] =
        "FLOAT,DOUBLE,DOUBLE_PRECISION,C_FLOAT_COMPLEX,C_DOUBLE_COMPLEX";
    const format_t *part = type->format->first ? type->format->first : type->format;
    for (int op = 0; ranks == 1 && part->extent <= sizeof(double) && op < OP_AVX_OP_COUNT; op++) {
        if (is_standard_pair(op, type)) {
            measure(b, "reduce_local",
                    (workload_t){call_reduce_local, op, type, mpi_op(op), 0, MPI_COMM_NULL, NULL,
                                 NULL});
        }
    }
    if (ranks > 1 && filter_accepts(end_to_end, type->name)) {
        measure(
            b, "allreduce",
            (workload_t){call_allreduce, OP_AVX_SUM, type, MPI_SUM, 0, MPI_COMM_WORLD, NULL, NULL});
        measure(
            b, "reduce",
            (workload_t){call_reduce, OP_AVX_SUM, type, MPI_SUM, 0, MPI_COMM_WORLD, NULL, NULL});
    }
}

int main(int argc, char **argv)
{
    bench_t b = {0};
    b.size_count = argc == 2 ? parse_sizes(argv[1], b.sizes) : 0;
    if (b.size_count == 0) {
        fputs("Usage: peer_bench SIZES, such as 1e,8K,2M\n", stderr);
        return 2;
    }
    int ranks, type_count;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &b.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    b.in = timing_buffer(largest_bytes(b.sizes, b.size_count));
    b.out = timing_buffer(largest_bytes(b.sizes, b.size_count));
    const mpi_type_t *types = mpi_types(&type_count);
    for (int i = 0; i < type_count; i++) {
        measure_type(&b, &types[i], ranks);
    }
    free(b.in);
    free(b.out);
    MPI_Finalize();
    return 0;
}
