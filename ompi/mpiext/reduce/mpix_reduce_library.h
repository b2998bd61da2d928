/* What the library's own files share. Needs only mpi.h. */
#ifndef MPIX_REDUCE_LIBRARY_H
#define MPIX_REDUCE_LIBRARY_H

#ifdef HAVE_CONFIG_H
#include "avxplus_config.h"
#endif

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ompi/avxplus/common/bridge.h"

#pragma GCC visibility push(default)
#include "mpix_reduce.h"
#pragma GCC visibility pop

typedef struct {
    int code;
    const char *cause;
} mpix_fault_t;

#define MPIX_NO_FAULT ((mpix_fault_t){MPI_SUCCESS, NULL})

static inline mpix_fault_t mpix_first_fault(mpix_fault_t a, mpix_fault_t b)
{
    return a.code ? a : b;
}

/* Hands a fault to the communicator's error handler, and returns its code. */
int mpix_raise(const char *function, mpix_fault_t fault, MPI_Comm comm);

/* That of the last fault that this thread raised, once; then NULL. */
const char *mpix_take_cause(void);

/* A build has these from mpix_reduce_internals.c or from mpix_reduce_alone.c. */

/* NULL on a host whose internals the library cannot reach. */
const avxplus_bridge_t *mpix_bridge(void);
/* NULL if the identities of the predefined ops are not to be had. */
avxplus_identity_fn *mpix_identities(void);
/* Ends the sentence "... need the coll/mpix component,". */
const char *mpix_why_unserved(void);

/* False where the library cannot tell. */
static inline bool mpix_is_on_device(const void *buffer)
{
    const avxplus_bridge_t *bridge = mpix_bridge();
    return bridge && bridge->is_on_device(buffer);
}

#endif
