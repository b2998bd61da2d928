/* In a large job on several nodes, each rank reads only a few records, and the ranks tell each
 * other the rest. */
#ifndef AVXPLUS_EXCHANGE_H
#define AVXPLUS_EXCHANGE_H

#include "ompi/avxplus/host/module.h"

enum { AVXPLUS_ALL_COMPATIBLE = INT_MAX };

typedef struct {
    uint64_t *nodes;       /* by rank in this job; of no use if there is an incompatible rank */
    int incompatible_rank; /* a rank whose record differs from this one's */
} avxplus_roster_t;

/* Reads a rank's record into the roster, and says whether it is like this rank's. */
typedef bool avxplus_meet_fn(avxplus_roster_t *roster, int rank);

static inline avxplus_roster_t avxplus_empty_roster(void)
{
    uint64_t *nodes = avxplus_calloc(ompi_proc_world_size(), sizeof *nodes);
    return (avxplus_roster_t){nodes, AVXPLUS_ALL_COMPATIBLE};
}

/* Collective among the ranks that are alike, on a communicator of the whole job in its order. The
 * roster has no nodes if some ranks cannot reach each other, or the others have not come within so
 * many seconds. The records must then be read one by one, which gives the same. */
avxplus_roster_t avxplus_exchange_records(ompi_communicator_t *comm, avxplus_meet_fn *meet,
                                          double seconds);

#endif
