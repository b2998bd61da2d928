/* A buffer over 4 GiB and a count of INT_MAX: MPI_Reduce_local on one rank, MPI_Allreduce on two.
 * Usage: huge FLAVOR. Needs 9 GiB of memory. */
#include "ompi/tools/verify/probe.h"

#include <limits.h>
#include <stdio.h>

#include "ompi/tools/verify/trial.h"

static bool check(int op, const char *type_name, int count, const char *flavor)
{
    static trial_t t;
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    t.pattern = (pattern_t){1, op, mpi_type_named(type_name), false};
    const format_t *format = t.pattern.type->format;
    size_t total = (size_t) count;
    char *buffers[2] = {NULL, NULL};
    for (int i = 0; i < (size == 1 ? 2 : 1); i++) {
        buffers[i] = checked_realloc(NULL, total * format->extent);
        pattern_input(&t.pattern, rank + i, t.input);
        trial_tile(&t, buffers[i], 0, t.input, 0, total);
    }
    if (size == 1) {
        MPI_Reduce_local(buffers[1], buffers[0], count, t.pattern.type->handle, mpi_op(op));
    } else {
        MPI_Allreduce(MPI_IN_PLACE, buffers[0], count, t.pattern.type->handle, mpi_op(op),
                      MPI_COMM_WORLD);
    }
    pattern_result(&t.pattern, 0, 2, 2, t.result);
    const char *serving = probe_flavor(OP_AVX_SUM, t.pattern.type);
    bool right = serving && strcmp(serving, flavor) == 0;
    for (size_t at = 0; right && at < total; at += PERIOD) {
        right = first_difference(format, buffers[0] + at * format->extent, t.result,
                                 total - at < PERIOD ? total - at : PERIOD)
                < 0;
    }
    printf("%s of %d %s: %s\n", op_names[op], count, type_name, right ? "right" : "FAILED");
    free(buffers[0]);
    free(buffers[1]);
    return right;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    bool right = argc == 2 && check(OP_AVX_SUM, "MPI_INT8_T", INT_MAX, argv[1])
                 && check(OP_AVX_SUM, "MPI_DOUBLE", (1 << 29) + 1001, argv[1]);
    MPI_Finalize();
    return !right;
}
