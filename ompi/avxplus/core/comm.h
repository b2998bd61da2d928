/* What the engine keeps for one rank of a communicator. */
#ifndef AVXPLUS_CORE_COMM_H
#define AVXPLUS_CORE_COMM_H

#include "ompi/avxplus/core/choose.h"
#include "ompi/avxplus/core/shm/link.h"

/* What one call leaves for the next. */
typedef struct {
    avxplus_plan_cache_t plans;
    avxplus_spare_t spare;
} avxplus_kept_t;

/* One thread at a time makes the blocking calls, and one at a time works on all the others. */
typedef struct avxplus_comm {
    avxplus_channel_t *channels[AVXPLUS_LINK_CHANNELS]; /* by form; a persistent call has its own */
    avxplus_topology_t topology;
    avxplus_port_t *port;
    avxplus_settings_t settings;
    avxplus_kept_t kept[2]; /* for blocking calls, and for the others */
    avxplus_link_t *link;   /* until it is made */
    atomic_bool link_is_started;
    /* By form: the one-way calls so far, until none is early any more. All ranks count alike. */
    atomic_uint early_calls[AVXPLUS_LINK_CHANNELS];
} avxplus_comm_t;

/* The caller has set the port, the settings and the topology's ranks, and zeroed the rest. Without
 * `node_ids`, ranks share nothing. The heap is asked for only if it is needed, and may be NULL.
 */
void avxplus_open_comm(avxplus_comm_t *comm, const uint64_t *node_ids,
                       avxplus_heap_t *(*heap)(void), avxplus_place_t place);

/* A link needs every member, but a Reduce or a scan must not wait for a rank whose data it does not
 * need. So such a call is early, and opens with messages, until all ranks know that all have come.
 * Ask once for each call, in their order. For a persistent one, the answer is for its first run. */
bool avxplus_admit_call(avxplus_comm_t *comm, avxplus_kind_t kind, avxplus_form_t form);

/* Starts the link, unless that has been done. All members must get here in the end. */
void avxplus_want_link(avxplus_comm_t *comm);

/* Call it until it stops waiting. It never blocks. */
avxplus_status_t avxplus_link_comm(avxplus_comm_t *comm);

/* No call or link may be under way. It does not wait for the peers. */
void avxplus_close_comm(avxplus_comm_t *comm);

#endif
