/* An ordinary MPI program that knows nothing of avxplus: it sums 16 KiB of doubles, checks the
 * result and times the call. */
#include <mpi.h>
#include <stdio.h>

enum { COUNT = 2048, BATCHES = 50, CALLS = 200 };

int main(int argc, char **argv)
{
    static double values[COUNT], sums[COUNT];
    int rank, size, wrong = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < COUNT; i++) {
        values[i] = i + 0.5 * rank;
    }

    double best = 1e9;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        for (int call = 0; call < CALLS; call++) {
            MPI_Allreduce(values, sums, COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        }
        double each = (MPI_Wtime() - start) / CALLS;
        best = each < best ? each : best;
    }

    for (int i = 0; i < COUNT; i++) {
        wrong += sums[i] != size * (i + 0.25 * (size - 1));
    }
    if (rank == 0 || wrong) {
        printf("MPI_Allreduce of %d doubles on %d ranks: %s, %.2f us per call\n", COUNT, size,
               wrong ? "WRONG" : "correct", 1e6 * best);
    }
    MPI_Finalize();
    return wrong != 0;
}
