/* Inputs that stock Open MPI gets wrong, through MPI_Allreduce on two ranks.
 * Usage: known_faults FLAVOR */
#include "ompi/tools/verify/probe.h"

#include <math.h>
#include <stdio.h>

#include "ompi/tools/verify/reference.h"

enum { MAX_COUNT = 35 };

static const struct {
    int op;
    const char *type;
    int count;
    long double by_rank[2], right;
} faults[] = {
    {OP_AVX_SUM, "MPI_SHORT", 9, {16384, 16384}, -32768},
    {OP_AVX_SUM, "MPI_UINT8_T", 35, {200, 100}, 44},
    {OP_AVX_MAX, "MPI_UNSIGNED_LONG", 3, {1, UINT64_MAX}, UINT64_MAX},
    {OP_AVX_MIN, "MPI_OFFSET", 3, {-1, 1}, -1},
    {OP_AVX_MAX, "MPI_DOUBLE", 3, {NAN, 1}, NAN},
    {OP_AVX_SUM, "MPI_REAL16", 3, {1, 2}, 3},
};

int main(int argc, char **argv)
{
    int rank, failures = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < COUNT_OF(faults); i++) {
        const mpi_type_t *type = mpi_type_named(faults[i].type);
        if (!type) {
            printf("skipped %s: this host has none\n", faults[i].type);
            continue;
        }
        _Alignas(64) char in[MAX_COUNT * MAX_ELEMENT_BYTES], out[sizeof in], right[sizeof in];
        size_t count = (size_t) faults[i].count, extent = type->format->extent;
        for (size_t k = 0; k < count; k++) {
            put_number(type->format, in + k * extent, faults[i].by_rank[rank % 2]);
            put_number(type->format, right + k * extent, faults[i].right);
        }
        MPI_Allreduce(in, out, faults[i].count, type->handle, mpi_op(faults[i].op), MPI_COMM_WORLD);
        const char *flavor = probe_flavor(faults[i].op, type);
        bool wrong = first_difference(type->format, out, right, count) >= 0;
        if (wrong || !flavor || argc < 2 || strcmp(flavor, argv[1]) != 0) {
            printf("FAILED: %s on %s is %s, from %s\n", op_names[faults[i].op], type->name,
                   wrong ? "wrong" : "right", flavor ? flavor : "the host");
            failures++;
        }
    }
    fflush(stdout);
    MPI_Finalize();
    return failures != 0;
}
