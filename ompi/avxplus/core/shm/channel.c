/* A channel's shared memory: who still needs it, and when it goes back to the heap. */
#include "ompi/avxplus/core/shm/channel.h"

#include <stdlib.h>

#include "ompi/avxplus/core/memory.h"

enum {
    /* A search for memory to take back looks at so many channels, and at one more for each so many
     * bytes that it wants. */
    LEAST_CHANNELS_CHECKED = 4,
    BYTES_FOR_A_CHECK = 2 << 10
};

typedef struct avxplus_loan {
    struct avxplus_loan *next;
    uint64_t position;
    uint32_t offset, bytes;
    avxplus_flag_t *overflow; /* the word that announces it, if it is an overflow */
} loan_t;

static void unlist(avxplus_channel_t *channel)
{
    avxplus_channel_list_t *list = channel->list;
    if (!list) {
        return;
    }
    avxplus_channel_t *previous = channel->previous_listed;
    avxplus_channel_t *next = channel->next_listed;
    if (previous) {
        previous->next_listed = next;
    } else {
        list->first = next;
    }
    if (next) {
        next->previous_listed = previous;
    } else {
        list->last = previous;
    }
    list->count--;
    channel->list = NULL;
}

static void list_last(avxplus_channel_t *channel, avxplus_channel_list_t *list)
{
    unlist(channel);
    channel->list = list;
    channel->previous_listed = list->last;
    channel->next_listed = NULL;
    if (list->last) {
        list->last->next_listed = channel;
    } else {
        list->first = channel;
    }
    list->last = channel;
    list->count++;
}

uint64_t avxplus_read_clocks(avxplus_channel_t *channel)
{
    uint64_t done = atomic_load_explicit(&channel->done, memory_order_acquire);
    if (avxplus_link_state(channel) != AVXPLUS_SHARED) {
        return done;
    }
    uint64_t least = UINT64_MAX;
    for (int member = 0; member < channel->members; member++) {
        uint64_t clock = avxplus_read(&channel->peers[member].mailbox->clock);
        if (clock <= done) {
            return done;
        }
        if (clock < least) {
            least = clock;
        }
    }
    return least;
}

static void end_listed(avxplus_heap_t *heap, avxplus_loans_t *loans, uint64_t done)
{
    while (loans->first && loans->first->position < done) {
        loan_t *loan = loans->first;
        if (loan->overflow) {
            avxplus_announce(loan->overflow, 0);
        }
        avxplus_release(heap, loan->offset, loan->bytes);
        loans->first = loan->next;
        loans->bytes -= loan->bytes;
        free(loan);
    }
}

void avxplus_end_loans(avxplus_channel_t *channel, uint64_t done)
{
    end_listed(channel->heap, &channel->payload_loans, done);
    end_listed(channel->heap, &channel->overflow_loans, done);
}

static size_t mailbox_bytes(const avxplus_channel_t *channel)
{
    return sizeof *channel->own + channel->ring_slots * sizeof *channel->own->ring;
}

static void destroy(avxplus_channel_t *channel)
{
    unlist(channel);
    if (channel->own) {
        avxplus_end_loans(channel, UINT64_MAX);
        avxplus_release(channel->heap, avxplus_mailbox_offset(channel), mailbox_bytes(channel));
    }
    avxplus_free(channel);
}

/* A channel that is checked in vain goes to the end of its list, so that all get their turn. */
static void reclaim_closed(avxplus_heap_t *heap, size_t most_checks)
{
    size_t checks = avxplus_smaller(most_checks, heap->closed.count);
    for (size_t i = 0; i < checks; i++) {
        avxplus_channel_t *channel = heap->closed.first;
        /* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow the list's count */
        if (atomic_load(&channel->own->closes) == (uint32_t) channel->members) {
            destroy(channel);
        } else {
            list_last(channel, &heap->closed);
        }
    }
}

static void reclaim_loans(avxplus_heap_t *heap, size_t most_checks)
{
    size_t checks = avxplus_smaller(most_checks, heap->lenders.count);
    for (size_t i = 0; i < checks; i++) {
        avxplus_channel_t *channel = heap->lenders.first;
        avxplus_end_loans(channel, avxplus_read_clocks(channel));
        if (channel->payload_loans.first || channel->overflow_loans.first) {
            list_last(channel, &heap->lenders);
        } else {
            unlist(channel);
        }
    }
}

static uint32_t obtain(avxplus_heap_t *heap, size_t bytes, bool lasting)
{
    uint32_t offset = avxplus_allocate(heap, bytes, lasting);
    if (offset) {
        return offset;
    }
    size_t checks = LEAST_CHANNELS_CHECKED + bytes / BYTES_FOR_A_CHECK;
    reclaim_closed(heap, checks);
    reclaim_loans(heap, checks);
    return avxplus_allocate(heap, bytes, lasting);
}

/* NULL if there is no room. */
static loan_t *make_loan(avxplus_channel_t *channel, size_t bytes)
{
    avxplus_end_loans(channel, atomic_load_explicit(&channel->done, memory_order_relaxed));
    loan_t *loan = malloc(sizeof *loan);
    if (!loan) {
        return NULL;
    }
    *loan = (loan_t){.offset = obtain(channel->heap, bytes, false), .bytes = (uint32_t) bytes};
    if (!loan->offset) {
        free(loan);
        return NULL;
    }
    return loan;
}

/* A program that repeats a call gets the same memory again. */
static loan_t *renew_or_make_loan(avxplus_channel_t *channel, size_t bytes)
{
    uint64_t done = atomic_load_explicit(&channel->done, memory_order_relaxed);
    loan_t *oldest = channel->payload_loans.first;
    if (oldest && oldest->position < done && oldest->bytes == bytes) {
        channel->payload_loans.first = oldest->next;
        channel->payload_loans.bytes -= bytes;
        return oldest;
    }
    return make_loan(channel, bytes);
}

static inline void record_loan(avxplus_channel_t *channel, avxplus_loans_t *loans, loan_t *loan,
                               uint64_t position)
{
    loan->position = position;
    loan->next = NULL;
    if (loans->first) {
        loans->last->next = loan;
    } else {
        loans->first = loan;
    }
    loans->last = loan;
    loans->bytes += loan->bytes;
    if (!channel->list) {
        list_last(channel, &channel->heap->lenders);
    }
}

uint32_t avxplus_lend(avxplus_channel_t *channel, size_t bytes, uint64_t position)
{
    channel->last_loan = position;
    avxplus_ports.lock(channel->heap);
    uint32_t offset = 0;
    loan_t *loan = renew_or_make_loan(channel, bytes);
    if (loan) {
        record_loan(channel, &channel->payload_loans, loan, position);
        offset = loan->offset;
    }
    avxplus_ports.unlock(channel->heap);
    return offset;
}

size_t avxplus_lent_before(avxplus_channel_t *channel, uint64_t position)
{
    size_t bytes = 0;
    avxplus_ports.lock(channel->heap);
    const loan_t *oldest = channel->payload_loans.first;
    if (oldest && oldest->position < position) {
        bytes = channel->payload_loans.bytes;
    }
    avxplus_ports.unlock(channel->heap);
    return bytes;
}

uint32_t avxplus_lend_overflow(avxplus_channel_t *channel, size_t bytes, uint64_t position,
                               avxplus_flag_t *word)
{
    loan_t *loan = make_loan(channel, bytes);
    if (!loan) {
        return 0;
    }
    loan->overflow = word;
    record_loan(channel, &channel->overflow_loans, loan, position);
    return loan->offset;
}

static void open_mailbox(avxplus_channel_t *channel)
{
    avxplus_heap_t *heap = channel->heap;
    avxplus_ports.lock(heap);
    reclaim_closed(heap, 2);
    uint32_t offset = obtain(heap, mailbox_bytes(channel), true);
    avxplus_ports.unlock(heap);
    if (offset) {
        channel->own = (avxplus_mailbox_t *) (heap->base + offset);
        memset(channel->own, 0, mailbox_bytes(channel));
        avxplus_announce(&channel->own->clock, channel->next);
    }
}

avxplus_channel_t *avxplus_open_channel(struct avxplus_comm *comm,
                                        const avxplus_topology_t *topology, avxplus_heap_t *heap,
                                        avxplus_form_t form)
{
    avxplus_channel_t *channel =
        avxplus_calloc(1, sizeof *channel + (size_t) topology->members * sizeof *channel->peers);
    channel->state = topology->members > 1 ? AVXPLUS_LINKING : AVXPLUS_UNSHARED;
    channel->done = AVXPLUS_FIRST_POSITION;
    channel->next = AVXPLUS_FIRST_POSITION;
    channel->claimed = AVXPLUS_FIRST_POSITION;
    channel->member = topology->member;
    channel->members = topology->members;
    channel->comm = comm;
    channel->heap = heap;
    channel->blocking = form == AVXPLUS_BLOCKING;
    /* Programs keep thousands of persistent calls, and in a flat group each run takes one slot. */
    bool is_small = form == AVXPLUS_PERSISTENT && avxplus_is_flat(topology);
    channel->ring_slots = is_small ? AVXPLUS_RING_SLOTS / 2 : AVXPLUS_RING_SLOTS;
    if (heap && topology->members > 1) {
        open_mailbox(channel);
    }
    return channel;
}

bool avxplus_is_linking(avxplus_channel_t *channel)
{
    return avxplus_link_state(channel) == AVXPLUS_LINKING;
}

bool avxplus_may_share(avxplus_channel_t *channel)
{
    return channel->own && avxplus_link_state(channel) != AVXPLUS_UNSHARED;
}

void avxplus_drop_acks(avxplus_acks_t *acks)
{
    if (!acks) {
        return;
    }
    bool was_last = atomic_fetch_sub(&acks->holders, 1) == 1;
    if (was_last) {
        avxplus_free(acks);
    }
}

void avxplus_prepare_to_close(avxplus_channel_t *channel)
{
    if (channel->own && avxplus_link_state(channel) == AVXPLUS_SHARED) {
        for (int i = 0; i < channel->members; i++) {
            avxplus_prepare_to_write(&channel->peers[i].mailbox->closes);
        }
    }
}

void avxplus_close_channel(avxplus_channel_t *channel)
{
    avxplus_heap_t *heap = channel->heap;
    avxplus_drop_acks(channel->acks);
    avxplus_free(channel->scratch);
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
    while (loans->first) {
        loan_t *loan = loans->first;
        loans->first = loan->next;
        free(loan);
    }
}

void avxplus_close_heap(avxplus_heap_t *heap)
{
    while (heap->closed.first) {
        avxplus_channel_t *channel = heap->closed.first;
        heap->closed.first = channel->next_listed;
        forget_loans(&channel->payload_loans);
        forget_loans(&channel->overflow_loans);
        avxplus_free(channel);
    }
    free(heap->extents);
    avxplus_free(heap);
}
