/* Fortran's MPIX_SUM_EXACT_OP is a variable, which must be set by the end of MPI_Init. With only
 * mpi.h, the library stands in front of the MPI's own function, under both of its names: some
 * Fortran bindings call MPI_Init, and some PMPI_Init. A profiler further on still gets the call. */
#include "ompi/mpiext/reduce/mpix_reduce_bindings.h"

#include <dlfcn.h>

static int set_handles_after(int status)
{
    if (status == MPI_SUCCESS) {
        mpix_set_fortran_handles();
    }
    return status;
}

#define WRAP(name, parameters, ...)                            \
    __attribute__((visibility("default"))) int name parameters \
    {                                                          \
        __typeof__(name) *next = dlsym(RTLD_NEXT, #name);      \
        return set_handles_after(next(__VA_ARGS__));           \
    }

WRAP(MPI_Init, (int *argc, char ***argv), argc, argv)
WRAP(PMPI_Init, (int *argc, char ***argv), argc, argv)
WRAP(MPI_Init_thread, (int *argc, char ***argv, int required, int *provided), argc, argv, required,
     provided)
WRAP(PMPI_Init_thread, (int *argc, char ***argv, int required, int *provided), argc, argv, required,
     provided)
