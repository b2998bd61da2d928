/* A whole vector in a flat group with shared memory: every rank posts its input, and each receiver
 * combines all that it needs. That is what whole.c would do with the flat plan, so a rank can
 * change over to it at any point. But such a call costs little more than a cache miss, and even
 * looking at a plan would show. A call with a long vector swaps its headers here, with a count of
 * 0. */
#ifndef AVXPLUS_CORE_FLAT_H
#define AVXPLUS_CORE_FLAT_H

#include "ompi/avxplus/core/comm.h"

#define AVXPLUS_FLAT_NAME "flat"

enum { AVXPLUS_LEAST_TAKEN_BYTES = 1 << 10 };

typedef struct {
    avxplus_channel_t *channel;
    const avxplus_reducer_t *reducer;
    const avxplus_job_t *job;
    avxplus_header_t *header;
    uint64_t position;
    size_t count;
} avxplus_flat_t;

AVXPLUS_INLINE uint32_t avxplus_signature(const avxplus_reducer_t *reducer)
{
    return (uint32_t) reducer->size + (reducer->format << 24);
}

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
    return avxplus_window(f->job, f->channel->members, f->channel->member);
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

/* What this file leaves to whole.c. */
AVXPLUS_INLINE bool avxplus_needs_plan(const avxplus_reducer_t *reducer, const avxplus_job_t *job)
{
    return reducer->load
           || (avxplus_scatters(job->kind)
               && (!reducer->kernel || (job->starts && job->in == job->out)));
}

/* Finds the posts of the first `heard` ranks. Answers that it awaits a message if whole.c must take
 * over. */
AVXPLUS_INLINE avxplus_status_t avxplus_flat_hear(const avxplus_flat_t *f, int heard, bool blocks,
                                                  avxplus_operand_t *operands)
{
    const avxplus_channel_t *channel = f->channel;
    size_t skipped = avxplus_flat_window(f).first * f->reducer->size;
    bool by_message = false;
    for (int member = 0; member < heard; member++) {
        const char *data = f->job->in;
        const avxplus_slot_t *slot = NULL;
        for (unsigned looks = 0;
             member != channel->member && !(slot = avxplus_find_post(channel, member, f->position));
             looks++) {
            if (!blocks) {
                return AVXPLUS_AWAITS_RANK;
            }
            avxplus_ports.idle(AVXPLUS_AWAITS_RANK, looks);
        }
        if (slot) {
            uint32_t payload = slot->header.payload;
            data = payload ? channel->peers[member].segment + payload : slot->data;
            by_message = by_message || payload == AVXPLUS_BY_MESSAGE;
            avxplus_hear(f->header, &slot->header);
        }
        operands[member] = (avxplus_operand_t){f->count ? data + skipped : NULL, AVXPLUS_RAW, 1};
    }
    if (heard == channel->members) {
        avxplus_note_done(f->channel, f->header, f->position);
    }
    return by_message && f->header->error < AVXPLUS_MISMATCH ? AVXPLUS_AWAITS_MESSAGE
                                                             : AVXPLUS_DONE;
}

/* Unless a rank has an error. */
AVXPLUS_INLINE void avxplus_flat_combine(const avxplus_flat_t *f, int heard,
                                         const avxplus_operand_t *operands)
{
    const avxplus_reducer_t *reducer = f->reducer;
    const avxplus_channel_t *channel = f->channel;
    avxplus_sum_t sum = {operands, heard, channel->members, AVXPLUS_FINAL};
    size_t count = avxplus_length(avxplus_flat_window(f)), bytes = count * reducer->size;
    if (!heard || !f->count || !count || f->header->error) {
        return;
    }
    if (heard == 1 && !reducer->average) {
        avxplus_store(reducer, operands[0].data, f->job->out, 0, count);
    } else if (!avxplus_combine_pair(reducer, &sum, f->job->out, count)) {
        /* A copy lets the compiler keep a kernel's reducer in registers. A function's has more to
         * it. */
        avxplus_reducer_t copy = *reducer;
        avxplus_combine_unprepared(reducer->kernel ? &copy : reducer, &sum, f->job->out, count);
    }
    if (bytes >= AVXPLUS_LEAST_TAKEN_BYTES
        && (channel->members == 2 || f->job->kind == AVXPLUS_REDUCE
            || avxplus_scatters(f->job->kind))) {
        for (int member = 0; member < heard; member++) {
            avxplus_take_lines(operands[member].data, member == channel->member ? 0 : bytes);
        }
    }
}

/* Whether calls like one that has just run can be left to avxplus_run_flat. */
static inline bool avxplus_may_run_flat(avxplus_comm_t *comm, const avxplus_reducer_t *reducer,
                                        const avxplus_job_t *job)
{
    avxplus_channel_t *channel = comm->channels[AVXPLUS_BLOCKING];
    bool is_past_early_calls = channel->claimed == channel->next;
    return avxplus_link_state(channel) == AVXPLUS_SHARED && is_past_early_calls && !job->starts
           && !avxplus_needs_plan(reducer, job);
}

/* A blocking call from start to end, within a choice's flat_bytes. If it answers that it waits, the
 * call must be run as a task, which `posted` is for. */
AVXPLUS_INLINE avxplus_status_t avxplus_run_flat(avxplus_comm_t *comm,
                                                 const avxplus_reducer_t *reducer,
                                                 const avxplus_job_t *job, bool *posted)
{
    avxplus_channel_t *channel = comm->channels[AVXPLUS_BLOCKING];
    avxplus_header_t header = {.count = job->count,
                               .signature = avxplus_signature(reducer) + comm->topology.digest};
    avxplus_flat_t flat = {channel, reducer, job, &header, channel->next, job->count};
    avxplus_operand_t operands[AVXPLUS_GROUP_SIZE];
    avxplus_slot_t *slot;
    for (unsigned looks = 0; !(slot = avxplus_claim(channel)); looks++) {
        avxplus_ports.idle(AVXPLUS_AWAITS_RANK, looks);
    }
    int heard = avxplus_flat_taken(&flat);
    if (!(*posted = avxplus_flat_post(&flat, slot))
        || avxplus_flat_hear(&flat, heard, true, operands)) {
        channel->claimed--;
        return AVXPLUS_AWAITS_MESSAGE;
    }
    channel->next++; /* before a user's function, which may never return */
    if (heard == channel->members) {
        avxplus_prepare_to_write(&channel->own->ring[channel->next & (channel->ring_slots - 1)]);
    }
    avxplus_flat_combine(&flat, heard, operands);
    avxplus_announce(&channel->own->clock, channel->next);
    return header.error;
}

#endif
