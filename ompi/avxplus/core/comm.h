/* What the engine keeps for one rank of a communicator. */
#ifndef AVXPLUS_CORE_COMM_H
#define AVXPLUS_CORE_COMM_H

#include "ompi/avxplus/core/choose.h"
#include "ompi/avxplus/core/shm/link.h"

/* What one call leaves for the next. */
typedef struct {
    avxplus_plan_cache_t plans;
    size_t *memory; /* starts with its size */
} avxplus_kept_t;

/* Scratch that is aligned as a line; NULL if out of memory. */
void *avxplus_get_memory(avxplus_kept_t *kept, size_t bytes);
void avxplus_put_memory(avxplus_kept_t *kept, void *memory);

/* One thread at a time makes the blocking calls, and one at a time works on all the others. */
typedef struct avxplus_comm {
    avxplus_channel_t *channels[AVXPLUS_LINK_CHANNELS]; /* by form; a persistent call has its own */
    avxplus_topology_t topology;
    avxplus_port_t *port;
    avxplus_settings_t settings;
    avxplus_kept_t kept[2]; /* for blocking calls, and for the others */
    avxplus_link_t *link;   /* until it is made */
} avxplus_comm_t;

/* The caller has set the port, the settings and the topology's ranks, and zeroed the rest. Without
 * `node_ids`, ranks share nothing. The heap is asked for only if it is needed, and may be NULL.
 * False if out of memory. */
bool avxplus_open_comm(avxplus_comm_t *comm, const uint64_t *node_ids,
                       avxplus_heap_t *(*heap)(void), avxplus_place_t place);

static inline bool avxplus_is_linking(avxplus_comm_t *comm)
{
    return avxplus_link_state(comm->channels[AVXPLUS_BLOCKING]) == AVXPLUS_LINKING;
}

/* Call it while the communicator is linking. It never blocks. */
avxplus_status_t avxplus_link_comm(avxplus_comm_t *comm);

/* No call may be under way. It does not wait for the peers. */
void avxplus_close_comm(avxplus_comm_t *comm);

#endif
