/* Follows every cache line of one node's segments: who wrote it, and who has a copy. The counts are
 * facts about the code. The times that are made from them are a model. */
#ifndef SIM_CACHES_H
#define SIM_CACHES_H

#include "world.h"

enum { MOST_CORES = 128 };
typedef enum { IN_AN_L3, IN_A_SOCKET, ACROSS_SOCKETS, DISTANCES } distance_t;

typedef struct {
    long lines_read;    /* different lines of other ranks', whether or not they had changed */
    long bytes_crossed; /* into an L3, from the other socket */
    double nanoseconds;
} usage_t;

void follow_caches(const double latencies[DISTANCES]);

/* For the running rank, from the one call to the other. */
void start_measuring(void);
usage_t usage_so_far(void);

#endif
