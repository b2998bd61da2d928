/* Room for a call's messages. A rank without it could not take part, and the others would wait. */
#include "terms.h"

#include <stdatomic.h>

/* Takes no page until malloc fails. */
static int64_t emergency[MPIX_MOST_SCRATCH_BYTES / sizeof(int64_t)];
static atomic_flag emergency_is_taken = ATOMIC_FLAG_INIT;

int64_t *mpix_get_scratch(size_t bytes, MPI_Comm comm)
{
    int64_t *scratch = malloc(bytes);
    if (scratch) {
        return scratch;
    }
    if (bytes > sizeof emergency || atomic_flag_test_and_set(&emergency_is_taken)) {
        fputs("avxplus: an exact sum is out of memory, with too little left to tell the other "
              "ranks. The job stops.\n",
              stderr);
        PMPI_Abort(comm, MPI_ERR_NO_MEM);
    }
    return emergency;
}

void mpix_put_scratch(int64_t *scratch)
{
    if (scratch == emergency) {
        atomic_flag_clear(&emergency_is_taken);
    } else {
        free(scratch);
    }
}
