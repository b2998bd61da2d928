/* A channel's shared memory: who still needs it, and when it goes back to the heap. */
#include "ompi/avxplus/core/shm/channel.h"

#include <stdlib.h>

#include "ompi/avxplus/core/memory.h"

enum {
    SMALLEST_SPILL_LOG = 4,
    RESTING_CYCLES = 2000,
    /* An idle channel keeps its spills. So blocking calls get long ones, or ones that they could do
     * without, only while the heap has this much for each channel that has loans. */
    AMPLE_BYTES = 128 << 10,
    /* A search for memory to take back looks at so many channels, and at one more for each so many
     * bytes that it wants. */
    LEAST_VISITS = 4,
    BYTES_FOR_A_VISIT = 2 << 10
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
            if (avxplus_read(&slot->position) != position) {
                return NULL;
            }
            /* Its writer is well ahead. */
            __builtin_prefetch(slot + 1);
            __builtin_prefetch(slot + 3);
            return slot;
        }
    }
    return NULL;
}

static void unlist(avxplus_channel_t *channel)
{
    avxplus_channel_list_t *list = channel->list;
    avxplus_channel_t *previous = channel->previous_listed, *next = channel->next_listed;
    if (list) {
        *(previous ? &previous->next_listed : &list->first) = next;
        *(next ? &next->previous_listed : &list->last) = previous;
        list->count--;
    }
    channel->list = NULL;
}

static void list_last(avxplus_channel_t *channel, avxplus_channel_list_t *list)
{
    unlist(channel);
    channel->list = list;
    channel->previous_listed = list->last;
    channel->next_listed = NULL;
    *(list->last ? &list->last->next_listed : &list->first) = channel;
    list->last = channel;
    list->count++;
}

/* The oldest position that some member is not done with. */
static uint64_t read_clocks(avxplus_channel_t *channel)
{
    uint64_t done = atomic_load_explicit(&channel->done, memory_order_acquire);
    uint64_t least = avxplus_link_state(channel) == AVXPLUS_SHARED ? UINT64_MAX : done;
    for (int i = 0; least > done && i < channel->members; i++) {
        uint64_t clock = avxplus_read(&channel->peers[i].mailbox->clock);
        least = clock < least ? clock : least;
    }
    return least > done ? least : done;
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

static size_t mailbox_bytes(const avxplus_channel_t *channel)
{
    return sizeof *channel->own + channel->ring_slots * sizeof *channel->own->ring;
}

static void destroy(avxplus_channel_t *channel)
{
    unlist(channel);
    if (channel->own) {
        end_loans(channel, UINT64_MAX);
        avxplus_release(channel->heap, avxplus_mailbox_offset(channel), mailbox_bytes(channel));
    }
    avxplus_free(channel);
}

/* A list is visited in turn, so that all of it is seen in the end. */
static void bury_closed(avxplus_heap_t *heap, size_t visits)
{
    for (visits = avxplus_smaller(visits, heap->closed.count); visits > 0; visits--) {
        avxplus_channel_t *channel = heap->closed.first;
        /* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow the list's count */
        if (atomic_load(&channel->own->closes) == (uint32_t) channel->members) {
            destroy(channel);
        } else {
            list_last(channel, &heap->closed);
        }
    }
}

static void visit_lenders(avxplus_heap_t *heap, size_t visits)
{
    for (visits = avxplus_smaller(visits, heap->lenders.count); visits > 0; visits--) {
        avxplus_channel_t *channel = heap->lenders.first;
        end_loans(channel, read_clocks(channel));
        if (channel->payload_loans.first || channel->spill_loans.first) {
            list_last(channel, &heap->lenders);
        } else {
            unlist(channel);
        }
    }
}

static uint32_t obtain(avxplus_heap_t *heap, size_t bytes, bool lasting)
{
    uint32_t offset = avxplus_allocate(heap, bytes, lasting);
    if (!offset) {
        bury_closed(heap, LEAST_VISITS + bytes / BYTES_FOR_A_VISIT);
        visit_lenders(heap, LEAST_VISITS + bytes / BYTES_FOR_A_VISIT);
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
    if (!channel->list) {
        list_last(channel, &channel->heap->lenders);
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
    channel->last_loan = position;
    avxplus_ports.lock(channel->heap);
    uint32_t offset = lend(channel, bytes, position, NULL);
    avxplus_ports.unlock(channel->heap);
    return offset;
}

/* Blocking calls can wait, so they run only a little ahead. The others must post at once. */
static bool spill(avxplus_channel_t *channel, uint64_t done, bool is_needed)
{
    avxplus_flag_t *vacant = NULL;
    int live = 0;
    avxplus_ports.lock(channel->heap);
    end_loans(channel, done);
    for (int i = 0; i < AVXPLUS_SPILLS; i++) {
        bool used = avxplus_read(&channel->own->spills[i]);
        vacant = used ? vacant : &channel->own->spills[i];
        live += used;
    }
    bool is_ample = channel->heap->lenders.count < channel->heap->bytes / AMPLE_BYTES;
    int slots_log = SMALLEST_SPILL_LOG + 2 * (channel->blocking ? is_ample : live);
    size_t slots = (size_t) 1 << slots_log;
    uint32_t offset =
        vacant && (is_needed || is_ample) && !(channel->blocking && live > 1)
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
    avxplus_ports.unlock(channel->heap);
    return offset != 0;
}

/* A blocking call gets here only in a run of calls that hear from nobody. In the ring, it would
 * have to read its readers' clocks every few calls, and each look slows both sides. Calls that
 * borrow memory need the clocks anyway, to get it back. */
avxplus_slot_t *avxplus_claim_ahead(avxplus_channel_t *channel)
{
    if (channel->claimed >= channel->spill_end) {
        uint64_t done = refresh_done(channel);
        bool fits_ring = channel->claimed < done + channel->ring_slots;
        bool streams = channel->blocking && channel->last_loan + 1 < channel->claimed;
        if ((fits_ring && !streams) || !spill(channel, done, !fits_ring)) {
            for (int i = 0; !fits_ring && channel->blocking && i < RESTING_CYCLES; i++) {
                __asm__ volatile("");
            }
            return fits_ring ? avxplus_claim(channel) : NULL;
        }
    }
    return &channel->spill[channel->claimed++ - channel->spill_first];
}

avxplus_channel_t *avxplus_open_channel(struct avxplus_comm *comm,
                                        const avxplus_topology_t *topology, avxplus_heap_t *heap,
                                        avxplus_form_t form)
{
    avxplus_channel_t *channel =
        avxplus_calloc(1, sizeof *channel + (size_t) topology->members * sizeof *channel->peers);
    channel->state = topology->members > 1 ? AVXPLUS_LINKING : AVXPLUS_UNSHARED;
    channel->done = channel->next = channel->claimed = AVXPLUS_FIRST_POSITION;
    channel->member = topology->member;
    channel->members = topology->members;
    channel->comm = comm;
    channel->heap = heap;
    channel->blocking = form == AVXPLUS_BLOCKING;
    /* Programs keep thousands of persistent calls, and in a flat group each run takes one slot. */
    bool is_small = form == AVXPLUS_PERSISTENT && avxplus_is_flat(topology);
    channel->ring_slots = is_small ? AVXPLUS_RING_SLOTS / 2 : AVXPLUS_RING_SLOTS;
    if (heap && topology->members > 1) {
        avxplus_ports.lock(heap);
        bury_closed(heap, 2);
        uint32_t offset = obtain(heap, mailbox_bytes(channel), true);
        avxplus_ports.unlock(heap);
        channel->own = offset ? memset(heap->base + offset, 0, mailbox_bytes(channel)) : NULL;
    }
    if (channel->own) {
        avxplus_announce(&channel->own->clock, channel->next);
    }
    return channel;
}

void avxplus_drop_receipts(avxplus_receipts_t *receipts)
{
    if (receipts && --receipts->holders == 0) {
        avxplus_free(receipts);
    }
}

void avxplus_close_channel(avxplus_channel_t *channel)
{
    avxplus_heap_t *heap = channel->heap;
    avxplus_drop_receipts(channel->receipts);
    if (!channel->own) {
        avxplus_free(channel);
        return;
    }
    avxplus_ports.lock(heap);
    if (avxplus_link_state(channel) != AVXPLUS_SHARED) {
        destroy(channel);
    } else {
        list_last(channel, &heap->closed);
        for (int i = 0; i < channel->members; i++) {
            atomic_fetch_add(&channel->peers[i].mailbox->closes, 1);
        }
    }
    avxplus_ports.unlock(heap);
}

static void forget_loans(avxplus_loans_t *loans)
{
    for (loan_t *loan; (loan = loans->first); free(loan)) {
        loans->first = loan->next;
    }
}

void avxplus_close_heap(avxplus_heap_t *heap)
{
    for (avxplus_channel_t *channel = heap->closed.first, *next; channel; channel = next) {
        next = channel->next_listed;
        forget_loans(&channel->payload_loans);
        forget_loans(&channel->spill_loans);
        avxplus_free(channel);
    }
    free(heap->extents);
    *heap = (avxplus_heap_t){0};
}
