/* A channel's shared memory: who still needs it, and when it goes back to the heap. */
#include "ompi/avxplus/core/channel.h"

#include <stdlib.h>

enum {
    SMALLEST_SPILL_LOG = 4,
    /* With less than this in one piece, it is time to collect what idle channels still hold. */
    AMPLE_BYTES = 1 << 20
};

typedef struct avxplus_loan {
    struct avxplus_loan *next;
    uint64_t position;
    uint32_t offset, bytes;
    avxplus_flag_t *spill; /* the word that announces it, if it is a spill */
} loan_t;

/* One word, so that no reader can see half of it: the first position, the offset and the size. */
static uint64_t spill_word(uint64_t first, uint32_t offset, int slots_log)
{
    return first << 32 | offset | (uint64_t) slots_log;
}

avxplus_slot_t *avxplus_find_spilt(const avxplus_address_t *peer, uint64_t position)
{
    for (int i = 0; i < AVXPLUS_SPILLS; i++) {
        uint64_t word = avxplus_read(&peer->mailbox->spills[i]);
        uint32_t index = (uint32_t) position - (uint32_t) (word >> 32);
        if (word && index >> word % AVXPLUS_UNIT == 0) {
            uint32_t offset = (uint32_t) word / AVXPLUS_UNIT * AVXPLUS_UNIT;
            avxplus_slot_t *slot = (avxplus_slot_t *) (peer->segment + offset) + index;
            return avxplus_read(&slot->position) == position ? slot : NULL;
        }
    }
    return NULL;
}

static void unlist(avxplus_channel_t *channel)
{
    if (channel->listed_at) {
        *channel->listed_at = channel->next_listed;
        if (channel->next_listed) {
            channel->next_listed->listed_at = channel->listed_at;
        }
        channel->listed_at = NULL;
    }
}

static void list(avxplus_channel_t *channel, avxplus_channel_t **head)
{
    channel->next_listed = *head;
    if (*head) {
        (*head)->listed_at = &channel->next_listed;
    }
    channel->listed_at = head;
    *head = channel;
}

/* The oldest position that some member is not done with. */
static uint64_t read_clocks(avxplus_channel_t *channel)
{
    uint64_t done = atomic_load_explicit(&channel->done, memory_order_acquire);
    int32_t least = avxplus_link_state(channel) == AVXPLUS_SHARED ? INT32_MAX : 0;
    for (int i = 0; least > 0 && i < channel->members; i++) {
        uint64_t clock = avxplus_read(&channel->peers[i].mailbox->clock);
        int32_t ahead = (int32_t) ((uint32_t) (clock >> 32) - (uint32_t) done);
        least = ahead < least ? ahead : least;
    }
    return done + (uint64_t) (least > 0 ? least : 0);
}

static void end_listed(avxplus_heap_t *heap, avxplus_loans_t *loans, uint64_t done)
{
    for (loan_t *loan; (loan = loans->first) && loan->position < done; free(loan)) {
        if (loan->spill) {
            avxplus_announce(loan->spill, 0);
        }
        avxplus_release(heap, loan->offset, loan->bytes);
        loans->first = loan->next;
    }
}

static void end_loans(avxplus_channel_t *channel, uint64_t done)
{
    end_listed(channel->heap, &channel->payload_loans, done);
    end_listed(channel->heap, &channel->spill_loans, done);
}

static void destroy(avxplus_channel_t *channel)
{
    unlist(channel);
    if (channel->own) {
        end_loans(channel, UINT64_MAX);
        avxplus_release(channel->heap, (uint32_t) ((char *) channel->own - channel->heap->base),
                        sizeof *channel->own);
    }
    free(channel);
}

static void bury_closed(avxplus_heap_t *heap)
{
    for (avxplus_channel_t *channel = heap->closed, *next; channel; channel = next) {
        next = channel->next_listed;
        if (atomic_load(&channel->own->closes) == (uint32_t) channel->members) {
            destroy(channel);
        }
    }
}

static void collect(avxplus_heap_t *heap)
{
    bury_closed(heap);
    for (avxplus_channel_t *channel = heap->lenders, *next; channel; channel = next) {
        next = channel->next_listed;
        end_loans(channel, read_clocks(channel));
        if (!channel->payload_loans.first && !channel->spill_loans.first) {
            unlist(channel);
        }
    }
}

static uint32_t obtain(avxplus_heap_t *heap, size_t bytes, bool lasting)
{
    uint32_t offset = avxplus_allocate(heap, bytes, lasting);
    if (!offset) {
        collect(heap);
        offset = avxplus_allocate(heap, bytes, lasting);
    }
    return offset;
}

static uint32_t lend(avxplus_channel_t *channel, size_t bytes, uint64_t position,
                     avxplus_flag_t *spill)
{
    avxplus_loans_t *loans = spill ? &channel->spill_loans : &channel->payload_loans;
    uint64_t done = atomic_load_explicit(&channel->done, memory_order_relaxed);
    loan_t *loan = loans->first;
    uint32_t offset = 0;
    /* A program that repeats a call gets the same memory again. */
    if (!spill && loan && loan->position < done && loan->bytes == bytes) {
        loans->first = loan->next;
        offset = loan->offset;
    } else {
        end_loans(channel, done);
        loan = malloc(sizeof *loan);
        offset = loan ? obtain(channel->heap, bytes, false) : 0;
    }
    if (!offset) {
        free(loan);
        return 0;
    }
    *loan = (loan_t){NULL, position, offset, (uint32_t) bytes, spill};
    *(loans->first ? &loans->last->next : &loans->first) = loan;
    loans->last = loan;
    if (!channel->listed_at) {
        list(channel, &channel->heap->lenders);
    }
    return offset;
}

static uint64_t refresh_done(avxplus_channel_t *channel)
{
    uint64_t done = read_clocks(channel);
    atomic_store_explicit(&channel->done, done, memory_order_release);
    return done;
}

uint32_t avxplus_lend(avxplus_channel_t *channel, size_t bytes, uint64_t position)
{
    avxplus_lock(channel->heap);
    uint32_t offset = lend(channel, bytes, position, NULL);
    avxplus_unlock(channel->heap);
    return offset;
}

/* Blocking calls can wait, so they run only a little ahead. The others must post at once. */
static bool spill(avxplus_channel_t *channel, uint64_t done)
{
    avxplus_flag_t *vacant = NULL;
    int live = 0;
    avxplus_lock(channel->heap);
    end_loans(channel, done);
    for (int i = 0; i < AVXPLUS_SPILLS; i++) {
        bool used = avxplus_read(&channel->own->spills[i]);
        vacant = used ? vacant : &channel->own->spills[i];
        live += used;
    }
    int slots_log = SMALLEST_SPILL_LOG + (channel->blocking ? 0 : 2 * live);
    size_t slots = (size_t) 1 << slots_log;
    uint32_t offset =
        vacant && !(channel->blocking && live > 1)
            ? lend(channel, slots * sizeof(avxplus_slot_t), channel->claimed + slots - 1, vacant)
            : 0;
    if (offset) {
        channel->spill = (avxplus_slot_t *) (channel->heap->base + offset);
        channel->spill_first = channel->claimed;
        channel->spill_end = channel->claimed + slots;
        for (size_t i = 0; i < slots; i++) {
            avxplus_announce(&channel->spill[i].position, 0);
        }
        avxplus_announce(vacant, spill_word(channel->claimed, offset, slots_log));
    }
    avxplus_unlock(channel->heap);
    return offset != 0;
}

avxplus_slot_t *avxplus_claim_ahead(avxplus_channel_t *channel)
{
    if (channel->claimed >= channel->spill_end) {
        uint64_t done = refresh_done(channel);
        if (channel->claimed < done + AVXPLUS_RING_SLOTS) {
            return avxplus_claim(channel);
        }
        if (!spill(channel, done)) {
            return NULL;
        }
    }
    return &channel->spill[channel->claimed++ - channel->spill_first];
}

uint32_t avxplus_borrow_staging(avxplus_channel_t *channel, size_t bytes)
{
    avxplus_lock(channel->heap);
    uint32_t offset = obtain(channel->heap, bytes, false);
    avxplus_unlock(channel->heap);
    return offset;
}

void avxplus_return_staging(avxplus_channel_t *channel, uint32_t offset, size_t bytes)
{
    avxplus_lock(channel->heap);
    avxplus_release(channel->heap, offset, bytes);
    avxplus_unlock(channel->heap);
}

uint8_t avxplus_room(avxplus_channel_t *channel)
{
    avxplus_lock(channel->heap);
    if (avxplus_largest_free(channel->heap) < AMPLE_BYTES) {
        collect(channel->heap);
    }
    size_t bytes = avxplus_largest_free(channel->heap) / 4 * 3;
    avxplus_unlock(channel->heap);
    return (uint8_t) avxplus_smaller(UINT8_MAX, bytes / AVXPLUS_ROOM_UNIT);
}

avxplus_channel_t *avxplus_open_channel(avxplus_port_t *port, const avxplus_topology_t *topology,
                                        avxplus_heap_t *heap, bool blocking)
{
    avxplus_channel_t *channel =
        calloc(1, sizeof *channel + (size_t) topology->members * sizeof *channel->peers);
    if (!channel) {
        return NULL;
    }
    channel->state = topology->nodes ? AVXPLUS_LINKING : AVXPLUS_UNSHARED;
    channel->done = channel->next = channel->claimed = AVXPLUS_FIRST_POSITION;
    channel->member = topology->member;
    channel->members = topology->members;
    channel->port = port;
    channel->topology = topology;
    channel->heap = heap;
    channel->blocking = blocking;
    if (heap && topology->nodes) {
        avxplus_lock(heap);
        bury_closed(heap);
        uint32_t offset = obtain(heap, sizeof *channel->own, true);
        avxplus_unlock(heap);
        channel->own = offset ? memset(heap->base + offset, 0, sizeof *channel->own) : NULL;
    }
    if (channel->own) {
        avxplus_announce(&channel->own->clock, avxplus_time(channel->next, 0));
    }
    return channel;
}

void avxplus_close_channel(avxplus_channel_t *channel)
{
    avxplus_heap_t *heap = channel->heap;
    avxplus_forget_plans(&channel->plans);
    if (!channel->own) {
        free(channel);
        return;
    }
    avxplus_lock(heap);
    if (avxplus_link_state(channel) == AVXPLUS_UNSHARED) {
        destroy(channel);
    } else {
        unlist(channel);
        list(channel, &heap->closed);
        for (int i = 0; avxplus_link_state(channel) == AVXPLUS_SHARED && i < channel->members;
             i++) {
            atomic_fetch_add(&channel->peers[i].mailbox->closes, 1);
        }
    }
    avxplus_unlock(heap);
}

void avxplus_close_heap(avxplus_heap_t *heap)
{
    for (avxplus_channel_t *channel = heap->closed, *next; channel; channel = next) {
        next = channel->next_listed;
        destroy(channel);
    }
    free(heap->extents);
    *heap = (avxplus_heap_t){0};
}
