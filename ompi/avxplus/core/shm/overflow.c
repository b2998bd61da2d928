/* Slots for a rank that is more than a ring ahead of its readers. */
#include "ompi/avxplus/core/shm/channel.h"

enum {
    SMALLEST_OVERFLOW_LOG = 4,
    RESTING_CYCLES = 2000,
    /* An idle channel keeps its overflows. So blocking calls get long ones, or ones that they could
     * do without, only while the heap has this much for each channel that has loans. */
    AMPLE_BYTES = 128 << 10
};

/* A run of slots in the heap. It is announced in one word, so that no reader can see half of it. */
typedef struct {
    uint32_t first; /* the low half of its first position */
    uint32_t offset;
    uint32_t slots_log; /* less than a unit, and so fits below the offset */
} overflow_t;

static uint64_t pack_overflow(overflow_t overflow)
{
    assert(overflow.offset % AVXPLUS_UNIT == 0 && overflow.slots_log < AVXPLUS_UNIT);
    return (uint64_t) overflow.first << 32 | overflow.offset | overflow.slots_log;
}

static overflow_t unpack_overflow(uint64_t word)
{
    uint32_t slots_log = word % AVXPLUS_UNIT;
    return (overflow_t){.first = (uint32_t) (word >> 32),
                        .offset = (uint32_t) word - slots_log,
                        .slots_log = slots_log};
}

avxplus_slot_t *avxplus_find_overflow_post(const avxplus_address_t *peer, uint64_t position)
{
    for (int i = 0; i < AVXPLUS_OVERFLOWS; i++) {
        uint64_t word = avxplus_read(&peer->mailbox->overflows[i]);
        if (!word) {
            continue;
        }
        overflow_t overflow = unpack_overflow(word);
        uint32_t index = (uint32_t) position - overflow.first;
        if (index >= 1U << overflow.slots_log) {
            continue;
        }
        avxplus_slot_t *slot = (avxplus_slot_t *) (peer->segment + overflow.offset) + index;
        if (avxplus_read(&slot->position) != position) {
            return NULL;
        }
        /* Its writer is well ahead. */
        __builtin_prefetch(slot + 1);
        __builtin_prefetch(slot + 3);
        return slot;
    }
    return NULL;
}

static uint64_t refresh_done(avxplus_channel_t *channel)
{
    uint64_t done = avxplus_read_clocks(channel);
    atomic_store_explicit(&channel->done, done, memory_order_release);
    return done;
}

/* Under the heap's lock. `word` is a vacant one of this rank's mailbox. */
static bool open_overflow(avxplus_channel_t *channel, avxplus_flag_t *word, uint32_t slots_log)
{
    size_t slots = (size_t) 1 << slots_log;
    uint32_t offset = avxplus_lend_overflow(channel, slots * sizeof(avxplus_slot_t),
                                            channel->claimed + slots - 1, word);
    if (!offset) {
        return false;
    }
    channel->overflow = (avxplus_slot_t *) (channel->heap->base + offset);
    channel->overflow_first = channel->claimed;
    channel->overflow_end = channel->claimed + slots;
    for (size_t i = 0; i < slots; i++) {
        avxplus_announce(&channel->overflow[i].position, 0);
    }
    avxplus_announce(word,
                     pack_overflow((overflow_t){(uint32_t) channel->claimed, offset, slots_log}));
    return true;
}

/* Blocking calls can wait, so they run only a little ahead. The others must post at once, so each
 * of their overflows is four times as long as the last. */
static bool try_overflow(avxplus_channel_t *channel, uint64_t done, bool is_needed)
{
    avxplus_flag_t *vacant = NULL;
    uint32_t live = 0;
    avxplus_ports.lock(channel->heap);
    avxplus_end_loans(channel, done);
    for (int i = 0; i < AVXPLUS_OVERFLOWS; i++) {
        if (avxplus_read(&channel->own->overflows[i])) {
            live++;
        } else {
            vacant = &channel->own->overflows[i];
        }
    }
    bool is_ample = channel->heap->lenders.count < channel->heap->bytes / AMPLE_BYTES;
    uint32_t slots_log = SMALLEST_OVERFLOW_LOG;
    if (!channel->blocking) {
        slots_log += 2 * live;
    } else if (is_ample) {
        slots_log += 2;
    }
    bool is_far_ahead = channel->blocking && live > 1;
    bool is_open = false;
    if (vacant && (is_needed || is_ample) && !is_far_ahead) {
        is_open = open_overflow(channel, vacant, slots_log);
    }
    avxplus_ports.unlock(channel->heap);
    return is_open;
}

static avxplus_slot_t *claim_in_overflow(avxplus_channel_t *channel)
{
    avxplus_slot_t *slot = &channel->overflow[channel->claimed - channel->overflow_first];
    channel->claimed++;
    return slot;
}

/* Each look at the readers' clocks slows the readers. */
static void rest(void)
{
    for (int i = 0; i < RESTING_CYCLES; i++) {
        __asm__ volatile("");
    }
}

/* A blocking call gets here only in a run of calls that hear from nobody. In the ring, it would
 * have to read its readers' clocks every few calls, and each look slows both sides. Calls that
 * borrow memory need the clocks anyway, to get it back. */
avxplus_slot_t *avxplus_claim_ahead(avxplus_channel_t *channel)
{
    if (channel->claimed < channel->overflow_end) {
        return claim_in_overflow(channel);
    }
    uint64_t done = refresh_done(channel);
    bool fits_ring = channel->claimed < done + channel->ring_slots;
    bool streams = channel->blocking && channel->last_loan + 1 < channel->claimed;
    if ((!fits_ring || streams) && try_overflow(channel, done, !fits_ring)) {
        return claim_in_overflow(channel);
    }
    if (fits_ring) {
        return avxplus_claim(channel);
    }
    if (channel->blocking) {
        rest();
    }
    return NULL;
}
