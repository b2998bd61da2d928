/* A whole vector in a flat group with shared memory: every rank posts its input, and each receiver
 * combines all that it needs. That is what whole.c would do with the flat plan, so a rank can
 * change over to it at any point. But such a call costs little more than a cache miss, and even
 * looking at a plan would show. A call with a long vector swaps its headers here, with a count of
 * 0. */
#ifndef AVXPLUS_CORE_FLAT_H
#define AVXPLUS_CORE_FLAT_H

#include "ompi/avxplus/core/channel.h"

enum { AVXPLUS_LEAST_TAKEN_BYTES = 1 << 10 };

typedef struct {
    avxplus_channel_t *channel;
    const avxplus_reducer_t *reducer;
    const avxplus_job_t *job;
    avxplus_header_t *header;
    uint64_t position;
    size_t count;
} avxplus_flat_t;

/* How many ranks' values, from the first on, make this rank's result. */
AVXPLUS_INLINE int avxplus_flat_taken(const avxplus_flat_t *f)
{
    int rank = f->channel->member;
    avxplus_kind_t kind = f->job->kind;
    return avxplus_scans(kind)                              ? rank + (kind == AVXPLUS_SCAN)
           : kind != AVXPLUS_REDUCE || f->job->root == rank ? f->channel->members
                                                            : 0;
}

/* The part of the vector that this rank combines. */
AVXPLUS_INLINE avxplus_range_t avxplus_flat_window(const avxplus_flat_t *f)
{
    int rank = f->channel->member;
    return avxplus_window(f->job, f->channel->members, rank, rank);
}

/* False, with nothing posted, if there is no shared memory for the vector. A rank that nobody reads
 * posts its header all the same, for peers that turn out to have a long vector. */
AVXPLUS_INLINE bool avxplus_flat_post(const avxplus_flat_t *f, avxplus_slot_t *slot)
{
    avxplus_channel_t *channel = f->channel;
    const avxplus_job_t *job = f->job;
    bool unread = job->kind == AVXPLUS_REDUCE
                      ? job->root == channel->member
                      : avxplus_scans(job->kind) && channel->member == channel->members - 1;
    size_t count = unread ? 0 : f->count, bytes = count * f->reducer->size;
    uint32_t payload = AVXPLUS_IN_SLOT;
    if (bytes > AVXPLUS_SLOT_BYTES && !(payload = avxplus_lend(channel, bytes, f->position))) {
        return false;
    }
    char *to = payload ? channel->heap->base + payload : slot->data;
    avxplus_range_t kept = {count, count};
    if (payload && avxplus_scatters(job->kind) && f->reducer->kernel) {
        kept = avxplus_flat_window(f);
    }
    if (kept.first) {
        avxplus_load(f->reducer, job->in, 0, kept.first, to);
    }
    if (kept.end < count) {
        avxplus_load(f->reducer, job->in, kept.end, count - kept.end,
                     to + kept.end * f->reducer->size);
    }
    avxplus_post(slot, f->header, payload, f->position);
    return true;
}

/* What avxplus_flat_collect leaves to whole.c. */
AVXPLUS_INLINE bool avxplus_needs_plan(const avxplus_reducer_t *reducer, const avxplus_job_t *job)
{
    return reducer->load
           || (avxplus_scatters(job->kind)
               && (!reducer->kernel || (job->starts && job->in == job->out)));
}

AVXPLUS_INLINE avxplus_status_t avxplus_flat_combine(const avxplus_flat_t *f,
                                                     const avxplus_operand_t *operands, int taken,
                                                     size_t count)
{
    const avxplus_reducer_t *reducer = f->reducer;
    avxplus_sum_t sum = {operands, taken, f->channel->members, AVXPLUS_FINAL};
    if (taken == 1 && !reducer->average) {
        avxplus_store(reducer, operands[0].data, f->job->out, 0, count);
        return AVXPLUS_DONE;
    }
    if (avxplus_combine_pair(reducer, &sum, f->job->out, count)) {
        return AVXPLUS_DONE;
    }
    /* A copy lets the compiler keep a kernel's reducer in registers. A function's has more to it.
     */
    avxplus_reducer_t copy = *reducer;
    return avxplus_combine_unprepared(reducer->kernel ? &copy : reducer, &sum, f->job->out, count);
}

/* Hears the first `heard` ranks, and combines unless one has an error. Answers that it awaits a
 * message if whole.c must take over. */
AVXPLUS_INLINE avxplus_status_t avxplus_flat_collect(const avxplus_flat_t *f, int heard,
                                                     bool blocks)
{
    const avxplus_channel_t *channel = f->channel;
    avxplus_range_t window = avxplus_flat_window(f);
    size_t skipped = window.first * f->reducer->size;
    avxplus_operand_t operands[AVXPLUS_GROUP_SIZE];
    bool by_message = false;
    for (int member = 0; member < heard; member++) {
        const char *data = f->job->in;
        const avxplus_slot_t *slot = NULL;
        for (unsigned looks = 0;
             member != channel->member && !(slot = avxplus_find_post(channel, member, f->position));
             looks++) {
            if (!blocks) {
                return AVXPLUS_AWAITS_MEMORY;
            }
            avxplus_idle(AVXPLUS_AWAITS_MEMORY, looks);
        }
        if (slot) {
            uint32_t payload = slot->header.payload;
            data = payload ? channel->peers[member].segment + payload : slot->data;
            by_message = by_message || payload == AVXPLUS_BY_MESSAGE;
            avxplus_hear(f->header, &slot->header);
        }
        operands[member] = (avxplus_operand_t){f->count ? data + skipped : NULL, AVXPLUS_RAW};
    }
    if (heard == channel->members) {
        avxplus_note_done(f->channel, f->header, f->position);
    }
    if (by_message && f->header->error < AVXPLUS_MISMATCH) {
        return AVXPLUS_AWAITS_MESSAGE;
    }
    if (!heard || !f->count || !avxplus_length(window) || f->header->error) {
        return AVXPLUS_DONE;
    }
    avxplus_status_t status = avxplus_flat_combine(f, operands, heard, avxplus_length(window));
    size_t bytes = avxplus_length(window) * f->reducer->size;
    if (bytes >= AVXPLUS_LEAST_TAKEN_BYTES
        && (channel->members == 2 || f->job->kind == AVXPLUS_REDUCE
            || avxplus_scatters(f->job->kind))) {
        for (int member = 0; member < heard; member++) {
            avxplus_take_lines(operands[member].data, member == channel->member ? 0 : bytes);
        }
    }
    return status;
}

/* A blocking call from start to end, for a caller that knows the vector to go whole and to need no
 * plan. If it answers that it waits, the call must be run as a task, which `posted` is for. */
AVXPLUS_INLINE avxplus_status_t avxplus_run_flat(avxplus_channel_t *channel,
                                                 const avxplus_reducer_t *reducer,
                                                 const avxplus_job_t *job, bool *posted)
{
    avxplus_header_t header = {
        .count = job->count, .size = (uint32_t) reducer->size, .room = UINT8_MAX};
    avxplus_flat_t flat = {channel, reducer, job, &header, channel->next, job->count};
    avxplus_slot_t *slot;
    for (unsigned looks = 0; !(slot = avxplus_claim(channel)); looks++) {
        avxplus_idle(AVXPLUS_AWAITS_MEMORY, looks);
    }
    *posted = avxplus_flat_post(&flat, slot);
    avxplus_status_t status = *posted ? avxplus_flat_collect(&flat, avxplus_flat_taken(&flat), true)
                                      : AVXPLUS_AWAITS_MESSAGE;
    if (status == AVXPLUS_AWAITS_MESSAGE) {
        channel->claimed--;
        return status;
    }
    avxplus_announce(&channel->own->clock, avxplus_time(++channel->next, 0));
    return status ? status : header.error;
}

#endif
