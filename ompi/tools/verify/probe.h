/* Looks inside the running process, to prove who serves a call. */
#ifndef HARNESS_PROBE_H
#define HARNESS_PROBE_H

#include "ompi/avxplus/common/service.h"

#include "catalog.h"

/* NULL if our op component is not running, or if this program was built for another host. */
avxplus_service_t *probe_service(void);

/* The flavor whose kernel the dispatch table leads to; NULL if it leads to the host's. */
const char *probe_flavor(int op, const mpi_type_t *type);

bool probe_host_accepts(int op, const mpi_type_t *type);
bool probe_has_coll(const char *component);

/* After probe_watch, probe_take_paths returns a bit for each avxplus_path_t that this thread's
 * calls have taken since it was last called. */
void probe_watch(void);
unsigned probe_take_paths(void);

/* The reductions of one communicator, whichever thread completed them. */
typedef struct {
    long calls[AVXPLUS_PATH_COUNT];
    long direct; /* of the fused calls */
    long early;  /* calls that did not wait for shared memory; no path counts them */
    /* Of the last call that the engine served. */
    int nodes;
    const char *algorithm;
} sighting_t;

typedef struct follower {
    MPI_Comm comm;
    sighting_t seen;
    struct follower *next;
} follower_t;

/* After probe_watch. A follower of MPI_COMM_NULL sees every communicator. It must stay where it is
 * until probe_unfollow. probe_take returns what it has seen since the last time of asking. */
void probe_follow(follower_t *follower, MPI_Comm comm);
void probe_unfollow(follower_t *follower);
sighting_t probe_take(follower_t *follower);

#endif
