/* Preloaded into avxplus tune, to decide who wins. It numbers the communicators from 0 as they
 * first scan, and slows MPI_Scan on those whose digits are in SLOW_SCANS. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int MPI_Scan(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    static char digits[] = "0123456789";
    static int key = MPI_KEYVAL_INVALID, numbered;
    const char *slow = getenv("SLOW_SCANS");
    char *digit;
    int found;
    if (key == MPI_KEYVAL_INVALID) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    }
    MPI_Comm_get_attr(comm, key, &digit, &found);
    if (!found) {
        digit = &digits[numbered++ % 10];
        MPI_Comm_set_attr(comm, key, digit);
    }
    if (slow && strchr(slow, *digit)) {
        usleep(20000);
    }
    return PMPI_Scan(in, out, count, type, op, comm);
}
