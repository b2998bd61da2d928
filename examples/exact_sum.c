/* The energy of a field, the same on any number of ranks.
 *
 * mpicc exact_sum.c $(pkg-config --cflags --libs mpix_reduce) -o exact_sum
 * mpirun -n 4 avxplus run ./exact_sum */
#include <mpix_reduce.h>
#include <stdio.h>

enum { CELLS = 100000 };

int main(int argc, char **argv)
{
    static double field[CELLS];
    int rank, size, n = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int cell = rank; cell < CELLS; cell += size) {
        field[n++] = (cell % 2 ? -1.0 : 1.0) / (cell + 1);
    }

    double total, energy;
    MPIX_Sum_exact(field, n, 1, 0, MPI_DOUBLE, &total, MPI_COMM_WORLD);

    /* An accumulator can be filled piece by piece, and reduced without blocking. */
    MPIX_Exact acc = {0};
    MPI_Request request;
    MPIX_Exact_add_dot(&acc, field, field, n, MPI_DOUBLE);
    MPI_Iallreduce(MPI_IN_PLACE, &acc, 1, MPIX_EXACT, MPIX_SUM_EXACT, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPIX_Exact_round(&acc, &energy, MPI_DOUBLE);

    if (rank == 0) {
        printf("total %.17g energy %.17g\n", total, energy);
    }
    MPI_Finalize();
    return 0;
}
