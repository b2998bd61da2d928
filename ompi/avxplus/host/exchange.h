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
typedef bool avxplus_meet_fn(int rank);

/* Collective on MPI_COMM_WORLD, among the ranks that are alike. False if some of them cannot reach
 * each other; the roster is then of no use. */
bool avxplus_exchange_records(avxplus_roster_t *roster, avxplus_meet_fn *meet);

#endif
