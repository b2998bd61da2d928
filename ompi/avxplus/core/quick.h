/* A blocking call in a flat group, whose vector fits in a slot. It posts and combines what its task
 * would, so a peer may take either way; but such a call costs little more than one cache miss, and
 * even looking at a plan would show. */
#ifndef AVXPLUS_CORE_QUICK_H
#define AVXPLUS_CORE_QUICK_H

#include "ompi/avxplus/core/channel.h"

/* The channel must be shared and flat, and the call no scatter. */
static inline bool avxplus_fits_slot(const avxplus_reducer_t *reducer, size_t count)
{
    return count * reducer->partial_size - 1 < AVXPLUS_SLOT_BYTES && !reducer->load;
}

static inline __attribute__((always_inline)) avxplus_status_t
avxplus_run_quickly(avxplus_channel_t *channel, const avxplus_reducer_t *reducer,
                    const avxplus_job_t *job)
{
    int rank = channel->member, ranks = channel->members;
    bool root = job->kind == AVXPLUS_REDUCE && job->root == rank;
    int taken = job->kind == AVXPLUS_SCAN                ? rank + 1
                : job->kind == AVXPLUS_EXSCAN            ? rank
                : job->kind == AVXPLUS_ALLREDUCE || root ? ranks
                                                         : 0;
    avxplus_header_t header = {.count = job->count,
                               .size = (uint32_t) reducer->size,
                               .heard = AVXPLUS_GOES_WHOLE,
                               .room = UINT8_MAX};
    uint64_t position = channel->next++;
    avxplus_slot_t *own;
    for (unsigned looks = 0; !(own = avxplus_claim(channel)); looks++) {
        avxplus_idle(AVXPLUS_AWAITS_MEMORY, looks);
    }
    if (!root) {
        avxplus_load(reducer, job->in, 0, job->count, own->data);
    }
    avxplus_post(own, &header, position);

    avxplus_operand_t operands[AVXPLUS_GROUP_SIZE];
    for (int member = 0; member < taken; member++) {
        const avxplus_slot_t *slot = NULL;
        for (unsigned looks = 0;
             member != rank && !(slot = avxplus_find_post(channel, member, position)); looks++) {
            avxplus_idle(AVXPLUS_AWAITS_MEMORY, looks);
        }
        if (slot) {
            avxplus_hear(&header, &slot->header);
        }
        operands[member] = (avxplus_operand_t){slot ? slot->data : job->in, AVXPLUS_RAW};
    }
    if (taken == 1 && !header.error && !reducer->average) {
        avxplus_store(reducer, operands[0].data, job->out, 0, job->count);
    } else if (taken && !header.error) {
        _Alignas(AVXPLUS_LINE) char scratch[AVXPLUS_SCRATCH_BLOCKS * AVXPLUS_UNIT];
        avxplus_combine(reducer, &(avxplus_sum_t){operands, taken, ranks, AVXPLUS_FINAL}, job->out,
                        job->count, scratch);
    }
    if (taken == ranks) {
        avxplus_note_done(channel, &header, position);
    }
    avxplus_announce(&channel->own->clock, avxplus_time(position + 1, 0));
    return header.error;
}

#endif
