/* mpicc average.c $(pkg-config --cflags --libs mpix_reduce) -o average
 * mpirun -n 4 avxplus run ./average */
#include <mpix_reduce.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    float value = (float) rank, average;
    MPI_Allreduce(&value, &average, 1, MPI_FLOAT, MPIX_AVG, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("average %g over %d ranks\n", average, size);
    }

    MPI_Finalize();
    return 0;
}
