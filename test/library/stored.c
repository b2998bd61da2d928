/* Usage: stored write|read FILE
 * One release writes an accumulator's bytes, and a later one goes on with its sum. */
#include <mpix_reduce.h>
#include <stdio.h>
#include <string.h>

static int write_sum(FILE *file)
{
    const double terms[] = {1e300, 1, 0x1p-1074, -3};
    MPIX_Exact sum = {0};
    MPIX_Exact_add(&sum, terms, 4, MPI_DOUBLE);
    return fwrite(&sum, sizeof sum, 1, file) != 1;
}

static int read_sum(FILE *file)
{
    const double terms[] = {-1e300, 2};
    double total = 0;
    MPIX_Exact sum;
    if (fread(&sum, sizeof sum, 1, file) != 1 || getc(file) != EOF) {
        return 1;
    }
    MPIX_Exact_add(&sum, terms, 2, MPI_DOUBLE);
    MPIX_Exact_round(&sum, &total, MPI_DOUBLE);
    printf("total %a\n", total);
    return total != 0x1p-1074;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int writes = argc == 3 && strcmp(argv[1], "write") == 0;
    FILE *file = argc == 3 ? fopen(argv[2], writes ? "wb" : "rb") : NULL;
    int status = 2;
    if (file) {
        status = writes ? write_sum(file) : read_sum(file);
        status |= fclose(file) != 0;
    }
    MPI_Finalize();
    return status;
}
