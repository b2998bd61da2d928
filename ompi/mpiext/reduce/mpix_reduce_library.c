/* The library's ways into the host. */
#include "mpix_reduce_library.h"

#include <stdatomic.h>

static bool is_own_host(void)
{
    static atomic_int verdict = -1;
    int matches = atomic_load_explicit(&verdict, memory_order_relaxed);
    if (matches < 0) {
        matches = avxplus_host_matches();
        atomic_store_explicit(&verdict, matches, memory_order_relaxed);
    }
    return matches;
}

avxplus_service_t *mpix_service(void)
{
    return is_own_host() && ompi_op_base_framework.framework_flags & MCA_BASE_FRAMEWORK_FLAG_OPEN
               ? avxplus_find_service()
               : NULL;
}

bool mpix_is_on_device(const void *buffer) { return is_own_host() && avxplus_is_on_device(buffer); }

/* A program that handles its errors may be probing, so only a fatal one is explained. */
int mpix_raise(const char *function, mpix_fault_t fault, MPI_Comm comm)
{
    MPI_Errhandler handler;
    if (fault.code == MPI_SUCCESS) {
        return MPI_SUCCESS;
    }
    if (PMPI_Comm_get_errhandler(comm, &handler) == MPI_SUCCESS) {
        if (handler == MPI_ERRORS_ARE_FATAL) {
            fprintf(stderr, "avxplus: %s: %s.\n", function, fault.cause);
        }
        PMPI_Errhandler_free(&handler);
    }
    PMPI_Comm_call_errhandler(comm, fault.code);
    return fault.code;
}
