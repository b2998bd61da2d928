/* All that libmpix_reduce asks of Open MPI's internals and of the components. Needs only mpi.h. */
#ifndef AVXPLUS_BRIDGE_H
#define AVXPLUS_BRIDGE_H

#include <mpi.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "ompi/mca/op/avx/op_avx_table.h"

/* One rank's part of the memory that MPIX_Alloc_shared makes. It stays mapped after MPI_Finalize,
 * when the engine is gone, so the library frees it: it drops the pages, then adds one to `freed`.
 */
typedef struct {
    char *memory;
    size_t bytes; /* whole pages */
    atomic_int *freed;
} avxplus_share_t;

/* Collective, on ranks of one node. Returns NULL if every rank has its share, with all its pages;
 * else the reason why no rank has. */
typedef const char *avxplus_share_fn(MPI_Comm node, size_t bytes, avxplus_share_t *share);

typedef bool avxplus_identity_fn(void *buffer, size_t count, MPI_Datatype type, MPI_Op op);

/* The engine exports one under this name, for a library that was built without the internals. */
#define AVXPLUS_BRIDGE_SYMBOL "avxplus_bridge"
/* Change the number with anything in this file. */
#define AVXPLUS_BRIDGE_TAG "avxplus bridge 2"

typedef struct {
    char tag[32];
    /* The components know the MPIX ops by their names. */
    void (*name_op)(MPI_Op op, const char *name);
    bool (*is_on_device)(const void *buffer);
    /* Tells the report of so many terms, if it is on. Only then does it ask for the op, which may
     * have to be made. */
    void (*observe_exact)(MPI_Op (*op)(void), MPI_Datatype type, size_t count);
    /* That of the components; OP_AVX_FLAVOR_COUNT while they are not running. */
    op_avx_flavor_t (*flavor)(void);
    /* These give NULL while the component that they need is not running. */
    avxplus_identity_fn *(*identity)(void);
    avxplus_share_fn *(*sharer)(void);
} avxplus_bridge_t;

#endif
