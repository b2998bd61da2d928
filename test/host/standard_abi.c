/* A program for the standard ABI, whose handles are not the host's own. Three ranks. */
#include <mpi.h>
#include <stdio.h>

enum { COUNT = 5000 };

static int failures;

static void expect(int holds, const char *what)
{
    if (!holds) {
        printf("FAILED: %s\n", what);
        failures++;
    }
}

/* Appends a decimal digit, so the result spells the order. The handle must be the program's. */
static void append(void *left, void *right, int *count, MPI_Datatype *type)
{
    expect(*type == MPI_INT, "a user's op gets the program's datatype handle");
    for (int i = 0; i < *count; i++) {
        int shift = 10;
        while (shift <= ((int *) right)[i]) {
            shift *= 10;
        }
        ((int *) right)[i] += ((int *) left)[i] * shift;
    }
}

int main(int argc, char **argv)
{
    static double values[COUNT], sums[COUNT];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < COUNT; i++) {
        values[i] = i + rank;
    }

    MPI_Allreduce(values, sums, COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < COUNT; i++) {
        expect(sums[i] == 3 * i + 3, "MPI_Allreduce");
    }

    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, COUNT, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < COUNT; i++) {
        expect(values[i] == i + 2, "MPI_Iallreduce in place");
    }

    MPI_Op own;
    int digit = rank + 1, number = 0;
    MPI_Op_create(append, 0, &own);
    MPI_Reduce(&digit, &number, 1, MPI_INT, own, 2, MPI_COMM_WORLD);
    expect(rank != 2 || number == 123, "MPI_Reduce with a user's op");
    MPI_Op_free(&own);

    MPI_Finalize();
    return failures != 0;
}
