/* The members of a node tell each other where their mailboxes are, over point-to-point. All of them
 * get shared memory for the channels, or none does. */
#ifndef AVXPLUS_CORE_LINK_H
#define AVXPLUS_CORE_LINK_H

#include "ompi/avxplus/core/shm/channel.h"

typedef struct avxplus_link {
    avxplus_comm_t *comm; /* its topology learns the members' places */
    avxplus_place_t place;

    /* The rest starts as zeros. */
    enum { AVXPLUS_SWAP_GREETINGS, AVXPLUS_SWAP_NAMES, AVXPLUS_SWAP_OUTCOMES } phase;
    char *records[3];    /* by phase: a record for each member, starting with this one */
    int known;           /* how many of them this phase has, once the transfers end */
    int gap;             /* in this round, between the members that swap records */
    int peers, expected; /* of this round, and those of them that have a receive */
    bool has_had_turn;   /* the first may be inside a call that starts a request */
    avxplus_transfer_t receives[AVXPLUS_GROUP_SIZE], sends[AVXPLUS_GROUP_SIZE];
} avxplus_link_t;

/* Never blocks. Once it stops waiting, the channels are shared or unshared. Among up to 16 members
 * that have met before, it sends all that it has to in its first call. */
avxplus_status_t avxplus_link(avxplus_link_t *link);

#endif
