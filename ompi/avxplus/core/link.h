/* The members of a node tell each other where their mailboxes are, over point-to-point. All of them
 * get shared memory for the channels, or none does. */
#ifndef AVXPLUS_CORE_LINK_H
#define AVXPLUS_CORE_LINK_H

#include "ompi/avxplus/core/channel.h"

enum { AVXPLUS_LINK_CHANNELS = 2 };

typedef struct {
    avxplus_channel_t *channels[AVXPLUS_LINK_CHANNELS]; /* the second may be NULL */
    int tag;
    /* For a communicator's first link, which also learns the members' places. */
    avxplus_topology_t *unseated;
    avxplus_place_t place;

    /* The rest starts as zeros. */
    enum { AVXPLUS_SWAP_CARDS, AVXPLUS_SWAP_NAMES, AVXPLUS_SWAP_VERDICTS } phase;
    char *records[3]; /* by phase: a record for each member, starting with this one */
    int known;        /* how many of them this phase has, once the transfers end */
    avxplus_transfer_t transfers[2 * AVXPLUS_GROUP_SIZE];
} avxplus_link_t;

/* Never blocks. Once it stops waiting, the channels are shared or unshared. Among up to 16 members
 * that have met before, it sends all that it has to in its first call. */
avxplus_status_t avxplus_link(avxplus_link_t *link);

#endif
