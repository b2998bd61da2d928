/* What the library's own files share. */
#ifndef MPIX_REDUCE_LIBRARY_H
#define MPIX_REDUCE_LIBRARY_H

#include "ompi/avxplus/common/host_check.h"
#include "ompi/avxplus/common/service.h"

#pragma GCC visibility push(default)
#include "mpix_reduce.h"
#pragma GCC visibility pop

/* NULL if the op component is absent, off, or built for another host. */
avxplus_service_t *mpix_service(void);

/* False on a host that this library was not built for, where it cannot tell. */
bool mpix_is_on_device(const void *buffer);

typedef struct {
    int code;
    const char *cause;
} mpix_fault_t;

#define MPIX_NO_FAULT ((mpix_fault_t){MPI_SUCCESS, NULL})

/* Hands a fault to the communicator's error handler, and returns its code. */
int mpix_raise(const char *function, mpix_fault_t fault, MPI_Comm comm);

/* For Fortran's optional ierror. */
static inline void mpix_give_status(int status, MPI_Fint *error)
{
    if (error) {
        *error = status;
    }
}

#endif
