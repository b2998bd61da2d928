/* What the Fortran and Python modules both bind to. */
#ifndef MPIX_REDUCE_BINDINGS_H
#define MPIX_REDUCE_BINDINGS_H

#include "mpix_reduce_library.h"

/* Whether the MPI that the library was built for is between MPI_Init and MPI_Finalize. */
bool mpix_own_mpi_runs(void);

/* Sets the variables that hold the MPIX handles as integers. MPI must be running. */
void mpix_set_fortran_handles(void);

/* For Fortran's optional ierror. */
static inline void mpix_give_status(int status, MPI_Fint *error)
{
    if (error) {
        *error = status;
    }
}

#endif
