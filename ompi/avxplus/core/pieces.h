/* The state of a sliced call, which sliced.c runs and pieces.c lays out. */
#ifndef AVXPLUS_CORE_PIECES_H
#define AVXPLUS_CORE_PIECES_H

#include "ompi/avxplus/core/task.h"

enum { RING_PIECES = 3, MOST_PIECES = 1 << 24 };

/* Where the pieces of a step or of an inbound value are. */
typedef struct {
    char *base;
    bool is_ring; /* or else a whole vector */
    bool by_message;
    bool takes_lines;
    avxplus_transfer_t transfers[RING_PIECES];
} store_t;

typedef struct {
    size_t lane_count, piece_count; /* elements */
    long pieces, round, last_round;
    int ring_pieces, next_entry;
    avxplus_range_t window; /* what this rank delivers */
    size_t out_first;       /* the element of the vector that starts the output */
    bool out_is_shared;
    uint32_t staging;
    size_t staging_bytes;
    store_t *steps, *inbounds, *readers;
    uint64_t *clocks; /* by member: the latest seen */
    char *memory, *scratch, *loaded_input;
} run_t;

void avxplus_cut_vector(const avxplus_task_t *task);

/* Finds memory for this rank's steps, and tells its node where that is. */
avxplus_status_t avxplus_place_pieces(avxplus_task_t *task);

/* Learns how a peer will hand over its pieces. */
avxplus_status_t avxplus_open_inbound(avxplus_task_t *task, const avxplus_inbound_t *inbound,
                                      store_t *store);

static inline bool has_reached(const avxplus_task_t *task, int member, uint64_t time)
{
    uint64_t *seen = &((run_t *) task->run)->clocks[member];
    if ((int64_t) (*seen - time) < 0) {
        *seen = avxplus_read(&task->channel->peers[member].mailbox->clock);
    }
    return (int64_t) (*seen - time) >= 0;
}

static inline size_t piece_bytes(const avxplus_task_t *task, avxplus_form_t form)
{
    const run_t *run = task->run;
    return avxplus_round_up(run->piece_count * avxplus_size_of(task->reducer, form), AVXPLUS_UNIT);
}

#endif
