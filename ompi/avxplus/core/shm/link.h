/* The members of a node tell each other where their mailboxes are, over point-to-point. All of them
 * get shared memory for the channels, or none does. */
#ifndef AVXPLUS_CORE_LINK_H
#define AVXPLUS_CORE_LINK_H

#include "ompi/avxplus/core/shm/channel.h"

typedef struct avxplus_link {
    avxplus_port_t *port;
    avxplus_topology_t *topology; /* it learns the members' places */
    avxplus_channel_t *channels[AVXPLUS_COMM_CHANNELS];
    avxplus_place_t place;

    /* The rest starts as zeros. */
    enum { AVXPLUS_SWAP_GREETINGS, AVXPLUS_SWAP_NAMES, AVXPLUS_SWAP_OUTCOMES } phase;
    char *records[3]; /* by phase: a record for each member, starting with this one */
    int known;        /* how many of them this phase has, once the transfers end */
    avxplus_transfer_t receives[AVXPLUS_GROUP_SIZE], sends[AVXPLUS_GROUP_SIZE];
} avxplus_link_t;

/* Never blocks. Once it stops waiting, the channels are shared or unshared. Among up to 16 members
 * that have met before, it sends all that it has to in its first call. */
avxplus_status_t avxplus_link(avxplus_link_t *link);

#endif
