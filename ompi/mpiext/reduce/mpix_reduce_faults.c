#include "mpix_reduce_library.h"

static _Thread_local const char *last_cause;

/* A program that handles its errors may be probing, so only a fatal one is explained. */
int mpix_raise(const char *function, mpix_fault_t fault, MPI_Comm comm)
{
    MPI_Errhandler handler;
    if (fault.code == MPI_SUCCESS) {
        return MPI_SUCCESS;
    }
    last_cause = fault.cause;
    if (PMPI_Comm_get_errhandler(comm, &handler) == MPI_SUCCESS) {
        if (handler == MPI_ERRORS_ARE_FATAL) {
            fprintf(stderr, "avxplus: %s: %s.\n", function, fault.cause);
        }
        PMPI_Errhandler_free(&handler);
    }
    PMPI_Comm_call_errhandler(comm, fault.code);
    return fault.code;
}

const char *mpix_take_cause(void)
{
    const char *cause = last_cause;
    last_cause = NULL;
    return cause;
}
