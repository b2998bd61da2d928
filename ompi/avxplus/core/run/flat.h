/* A whole vector in a flat group with shared memory: every rank posts its input, and each receiver
 * combines all that it needs. That is what whole.c would do with the flat plan, so a rank can
 * change over to it at any point. But such a call costs little more than a cache miss, and even
 * looking at a plan would show. A call with a long vector swaps its headers here, with a count of
 * 0. */
#ifndef AVXPLUS_CORE_FLAT_H
#define AVXPLUS_CORE_FLAT_H

#include "ompi/avxplus/core/comm.h"

enum {
    AVXPLUS_LEAST_DIRTIED_BYTES = 1 << 10,
    /* A copy of more takes its lines back in a stream, and as quickly as a prefetch would. */
    AVXPLUS_MOST_PREPARED_BYTES = 1536
};

typedef struct {
    avxplus_channel_t *channel;
    const avxplus_reducer_t *reducer;
    const avxplus_args_t *args;
    avxplus_header_t *header;
    uint64_t position;
    size_t count;
} avxplus_flat_t;

AVXPLUS_INLINE uint32_t avxplus_signature(const avxplus_reducer_t *reducer)
{
    return (uint32_t) reducer->size + (reducer->format << 24);
}

/* How many ranks' values, from the first on, make this rank's result. */
AVXPLUS_INLINE int avxplus_flat_operand_count(const avxplus_flat_t *flat)
{
    int rank = flat->channel->member;
    switch (flat->args->kind) {
    case AVXPLUS_SCAN:
        return rank + 1;
    case AVXPLUS_EXSCAN:
        return rank;
    case AVXPLUS_REDUCE:
        if (flat->args->root != rank) {
            return 0;
        }
        return flat->channel->members;
    default:
        return flat->channel->members;
    }
}

/* Whether any other rank needs this rank's input. */
AVXPLUS_INLINE bool avxplus_flat_has_readers(const avxplus_flat_t *flat)
{
    if (flat->args->kind == AVXPLUS_REDUCE) {
        return flat->args->root != flat->channel->member;
    }
    if (avxplus_scans(flat->args->kind)) {
        return flat->channel->member != flat->channel->members - 1;
    }
    return true;
}

/* The range of the vector that this rank combines. */
AVXPLUS_INLINE avxplus_range_t avxplus_flat_window(const avxplus_flat_t *flat)
{
    return avxplus_window(flat->args, flat->channel->members, flat->channel->member);
}

/* False, with nothing posted, if there is no shared memory for the vector. A rank that nobody reads
 * posts its header all the same, for peers that turn out to have a long vector. */
AVXPLUS_INLINE bool avxplus_flat_post(const avxplus_flat_t *flat, avxplus_slot_t *slot)
{
    const avxplus_reducer_t *reducer = flat->reducer;
    const avxplus_args_t *args = flat->args;
    size_t count = 0;
    if (avxplus_flat_has_readers(flat)) {
        count = flat->count;
    }
    size_t bytes = count * reducer->size;
    uint32_t payload = AVXPLUS_IN_SLOT;
    char *to = slot->data;
    avxplus_range_t unposted = {count, count};
    if (bytes > AVXPLUS_SLOT_BYTES) {
        /* The gap keeps a reader's prefetching out of the next call's lines. */
        size_t gap = flat->channel->blocking ? AVXPLUS_UNIT : 0;
        payload = avxplus_lend(flat->channel, bytes + gap, flat->position);
        if (!payload) {
            return false;
        }
        flat->channel->last_payloads[flat->position % 2] = payload;
        to = flat->channel->heap->base + payload;
        /* No peer reads this rank's own block. */
        if (avxplus_scatters(args->kind) && reducer->kernel) {
            unposted = avxplus_flat_window(flat);
        }
    }
    if (unposted.first > 0) {
        avxplus_load(reducer, args->in, 0, unposted.first, to);
    }
    if (unposted.end < count) {
        avxplus_load(reducer, args->in, unposted.end, count - unposted.end,
                     to + unposted.end * reducer->size);
    }
    avxplus_post(slot, flat->header, payload, flat->position);
    return true;
}

/* What this file leaves to whole.c. */
AVXPLUS_INLINE bool avxplus_needs_plan(const avxplus_reducer_t *reducer, const avxplus_args_t *args)
{
    if (reducer->load && reducer->kernel) {
        return true;
    }
    if (!avxplus_scatters(args->kind)) {
        return false;
    }
    bool has_uneven_blocks_in_place = args->starts && args->in == args->out;
    return !reducer->kernel || has_uneven_blocks_in_place;
}

/* NULL only if the post is not there, and the caller does not block. */
AVXPLUS_INLINE const avxplus_slot_t *avxplus_flat_await_post(const avxplus_flat_t *flat, int member,
                                                             bool blocks)
{
    const avxplus_slot_t *slot = avxplus_find_post(flat->channel, member, flat->position);
    for (unsigned looks = 0; !slot && blocks; looks++) {
        avxplus_ports.idle(AVXPLUS_AWAITS_RANK, looks);
        slot = avxplus_find_post(flat->channel, member, flat->position);
    }
    return slot;
}

/* Finds the posts of the first `heard` ranks. Answers that it awaits a message if whole.c must take
 * over. */
AVXPLUS_INLINE avxplus_status_t avxplus_flat_hear(const avxplus_flat_t *flat, int heard,
                                                  bool blocks, avxplus_operand_t *operands)
{
    const avxplus_channel_t *channel = flat->channel;
    size_t skipped = avxplus_flat_window(flat).first * flat->reducer->size;
    bool by_message = false;
    for (int member = 0; member < heard; member++) {
        const char *data = flat->args->in;
        if (member != channel->member) {
            const avxplus_slot_t *slot = avxplus_flat_await_post(flat, member, blocks);
            if (!slot) {
                return AVXPLUS_AWAITS_RANK;
            }
            data = avxplus_data_of_post(channel, member, slot);
            if (slot->header.payload == AVXPLUS_BY_MESSAGE) {
                by_message = true;
            }
            avxplus_hear(flat->header, &slot->header);
        }
        const char *window = flat->count ? data + skipped : NULL;
        operands[member] = (avxplus_operand_t){window, AVXPLUS_RAW, 1};
    }
    if (heard == channel->members) {
        avxplus_note_done(flat->channel, flat->header, flat->position);
    }
    if (by_message && flat->header->error < AVXPLUS_MISMATCH) {
        return AVXPLUS_AWAITS_MESSAGE;
    }
    return AVXPLUS_DONE;
}

/* Makes this rank's result, unless a rank has an error. */
AVXPLUS_INLINE void avxplus_flat_combine(const avxplus_flat_t *flat, int heard,
                                         const avxplus_operand_t *operands)
{
    const avxplus_reducer_t *reducer = flat->reducer;
    const avxplus_channel_t *channel = flat->channel;
    avxplus_sum_t sum = {operands, heard, channel->members, AVXPLUS_FINAL};
    size_t count = avxplus_length(avxplus_flat_window(flat));
    size_t bytes = count * reducer->size;
    if (!heard || !flat->count || !count || flat->header->error) {
        return;
    }
    if (reducer->load) {
        avxplus_combine_packing(reducer, &sum, channel->member, flat->args->out, count,
                                &flat->channel->scratch);
    } else if (heard == 1 && !reducer->average) {
        avxplus_store(reducer, operands[0].data, flat->args->out, 0, count);
    } else if (!avxplus_combine_pair(reducer, &sum, flat->args->out, count)) {
        /* A copy lets the compiler keep a kernel's reducer in registers. The reducer of a user's
         * function is the head of a larger structure, and cannot be copied. */
        avxplus_reducer_t copy = *reducer;
        avxplus_combine_unprepared(reducer->apply ? reducer : &copy, &sum, flat->args->out, count,
                                   &flat->channel->scratch);
    }
    bool is_only_reader = channel->members == 2 || flat->args->kind == AVXPLUS_REDUCE
                          || avxplus_scatters(flat->args->kind);
    if (bytes >= AVXPLUS_LEAST_DIRTIED_BYTES && is_only_reader) {
        for (int member = 0; member < heard; member++) {
            if (member != channel->member) {
                avxplus_dirty_lines(operands[member].data, bytes);
            }
        }
    }
}

AVXPLUS_INLINE avxplus_slot_t *avxplus_await_slot(avxplus_channel_t *channel)
{
    avxplus_slot_t *slot = avxplus_claim(channel);
    for (unsigned looks = 0; !slot; looks++) {
        avxplus_ports.idle(AVXPLUS_AWAITS_RANK, looks);
        slot = avxplus_claim(channel);
    }
    return slot;
}

/* Once all have posted. A run of like calls takes turns with two loans, so the next gets that of
 * the last. Its post would wait for those lines to come back from their readers. */
AVXPLUS_INLINE void avxplus_prepare_next_loan(const avxplus_channel_t *channel, size_t bytes)
{
    if (bytes <= AVXPLUS_SLOT_BYTES || bytes > AVXPLUS_MOST_PREPARED_BYTES) {
        return;
    }
    uint32_t payload = channel->last_payloads[channel->next % 2];
    for (size_t at = 0; payload && at < bytes; at += AVXPLUS_LINE) {
        avxplus_prepare_to_write(channel->heap->base + payload + at);
    }
}

/* A blocking call from start to end, within a choice's flat_bytes. If it answers that it waits, the
 * call must be run as a task, which `posted` is for. */
AVXPLUS_INLINE avxplus_status_t avxplus_run_flat(avxplus_comm_t *comm,
                                                 const avxplus_reducer_t *reducer,
                                                 const avxplus_args_t *args, bool *posted)
{
    avxplus_channel_t *channel = comm->channels[AVXPLUS_BLOCKING];
    avxplus_header_t header = {.count = args->count,
                               .signature = avxplus_signature(reducer) + comm->topology.digest};
    avxplus_flat_t flat = {channel, reducer, args, &header, channel->next, args->count};
    avxplus_operand_t operands[AVXPLUS_GROUP_SIZE];
    avxplus_slot_t *slot = avxplus_await_slot(channel);
    int heard = avxplus_flat_operand_count(&flat);
    *posted = avxplus_flat_post(&flat, slot);
    if (!*posted || avxplus_flat_hear(&flat, heard, true, operands) != AVXPLUS_DONE) {
        channel->claimed--;
        return AVXPLUS_AWAITS_MESSAGE;
    }
    channel->next++; /* before a user's function, which may never return */
    if (heard == channel->members) {
        avxplus_prepare_to_write(avxplus_ring_slot(channel, channel->own, channel->next));
    }
    avxplus_flat_combine(&flat, heard, operands);
    avxplus_announce(&channel->own->clock, channel->next);
    if (avxplus_hears_all(args->kind)) {
        avxplus_prepare_next_loan(channel, args->count * reducer->size);
    }
    return header.error;
}

#endif
