/* A stream of calls that all ranks make in the same order. A communicator has one for its blocking
 * calls and one for its non-blocking ones, and each persistent request has its own.
 *
 * Calls take consecutive positions. For each position a rank may post one slot, in its own mailbox;
 * only it writes there. Its clock tells the others which positions it is done with, and so which of
 * their slots they may use again. */
#ifndef AVXPLUS_CORE_CHANNEL_H
#define AVXPLUS_CORE_CHANNEL_H

#include "ompi/avxplus/core/shm/heap.h"
#include "ompi/avxplus/core/topology.h"

enum {
    AVXPLUS_RING_SLOTS = 4,
    AVXPLUS_OVERFLOWS = 5,
    AVXPLUS_FIRST_POSITION = AVXPLUS_RING_SLOTS,
    AVXPLUS_SLOT_BYTES = 96
};

typedef struct avxplus_slot {
    _Alignas(AVXPLUS_UNIT) avxplus_flag_t position;
    avxplus_header_t header;
    union {
        char data[AVXPLUS_SLOT_BYTES];
        avxplus_flag_t staging; /* of a sliced call: 0 until it is known, then as a payload */
    };
} avxplus_slot_t;

typedef struct {
    _Alignas(AVXPLUS_UNIT) avxplus_flag_t clock; /* the oldest unfinished position */
    _Atomic uint32_t closes;                     /* members that will never look here again */
    /* Runs of slots in the heap, for a rank that is more than a ring ahead. */
    _Alignas(AVXPLUS_UNIT) avxplus_flag_t overflows[AVXPLUS_OVERFLOWS];
    avxplus_slot_t ring[];
} avxplus_mailbox_t;

typedef struct {
    char *segment;
    avxplus_mailbox_t *mailbox;
} avxplus_address_t;

/* They end in the order in which they were made. */
typedef struct {
    struct avxplus_loan *first, *last;
    size_t bytes;
} avxplus_loans_t;

typedef enum { AVXPLUS_LINKING, AVXPLUS_SHARED, AVXPLUS_UNSHARED } avxplus_link_state_t;

struct avxplus_channel {
    _Atomic avxplus_link_state_t state;
    avxplus_mailbox_t *own;    /* NULL if there was no room */
    uint64_t next;             /* the position of the next call */
    uint64_t claimed;          /* the positions below this one have their slots */
    _Atomic uint64_t done;     /* all members are done with the positions below this one */
    uint64_t last_loan;        /* the position that last borrowed memory */
    uint32_t last_payloads[2]; /* at even and odd positions; only a hint */
    uint64_t overflow_first, overflow_end;
    avxplus_slot_t *overflow;
    int member, members;
    unsigned ring_slots; /* a power of two */
    struct avxplus_task *oldest, *newest;

    struct avxplus_comm *comm; /* until the channel is closed */
    avxplus_heap_t *heap;
    bool blocking;
    void *scratch; /* flat.h's, which a user's function that does not return leaves behind */

    /* pace.c's: what was sent since acks were last asked for, and those that are due. */
    size_t unacked_bytes;
    avxplus_acks_t *acks;
    uint64_t
        starved; /* also pace.c's: the position of the oldest call that waits for a loan, or 0 */

    /* Under the heap's lock. */
    avxplus_loans_t payload_loans, overflow_loans;
    avxplus_channel_list_t *list;
    struct avxplus_channel *previous_listed, *next_listed;

    avxplus_address_t peers[]; /* by member */
};

/* A channel starts out linking if the node has other members. The heap may be NULL. */
avxplus_channel_t *avxplus_open_channel(struct avxplus_comm *comm,
                                        const avxplus_topology_t *topology, avxplus_heap_t *heap,
                                        avxplus_form_t form);

/* Closing counts in every member's mailbox. This fetches those lines side by side. */
void avxplus_prepare_to_close(avxplus_channel_t *channel);

/* Returns an offset in the segment, or 0. The loan lasts until all members are done with the
 * position. */
uint32_t avxplus_lend(avxplus_channel_t *channel, size_t bytes, uint64_t position);

/* The bytes that are lent, if some come back once all members are done with the positions before
 * this one; otherwise 0. */
size_t avxplus_lent_before(avxplus_channel_t *channel, uint64_t position);

/* For overflow.c. The first two need the heap's lock. When an overflow's loan ends, `word` is
 * cleared. */
uint32_t avxplus_lend_overflow(avxplus_channel_t *channel, size_t bytes, uint64_t position,
                               avxplus_flag_t *word);
void avxplus_end_loans(avxplus_channel_t *channel, uint64_t done);
/* The oldest position that some member is not done with. */
uint64_t avxplus_read_clocks(avxplus_channel_t *channel);

/* overflow.c: the slow halves of avxplus_claim and avxplus_find_post. */
avxplus_slot_t *avxplus_claim_ahead(avxplus_channel_t *channel);
avxplus_slot_t *avxplus_find_overflow_post(const avxplus_address_t *peer, uint64_t position);

static inline avxplus_link_state_t avxplus_link_state(avxplus_channel_t *channel)
{
    return atomic_load_explicit(&channel->state, memory_order_acquire);
}

/* Where the others find this rank's mailbox; 0 if it has none. */
static inline uint32_t avxplus_mailbox_offset(const avxplus_channel_t *channel)
{
    if (!channel->own) {
        return 0;
    }
    return (uint32_t) ((char *) channel->own - channel->heap->base);
}

AVXPLUS_INLINE avxplus_slot_t *avxplus_ring_slot(const avxplus_channel_t *channel,
                                                 avxplus_mailbox_t *mailbox, uint64_t position)
{
    return &mailbox->ring[position & (channel->ring_slots - 1)];
}

/* This rank's slot for the next position; NULL if it must wait for one. */
static inline avxplus_slot_t *avxplus_claim(avxplus_channel_t *channel)
{
    uint64_t done = atomic_load_explicit(&channel->done, memory_order_relaxed);
    if (channel->claimed >= done + channel->ring_slots
        || channel->claimed < channel->overflow_end) {
        return avxplus_claim_ahead(channel);
    }
    uint64_t position = channel->claimed;
    channel->claimed++;
    return avxplus_ring_slot(channel, channel->own, position);
}

AVXPLUS_INLINE void avxplus_post(avxplus_slot_t *slot, const avxplus_header_t *header,
                                 uint32_t payload, uint64_t position)
{
    avxplus_touch(slot, sizeof slot->position, true);
    /* Copied whole, it would be read back from the stack, and wait for the stores before it. */
    slot->header =
        (avxplus_header_t){header->count, header->signature,  payload,       header->asks,
                           header->marks, header->runs_ahead, header->error, header->room};
    avxplus_announce(&slot->position, position);
}

/* A member's post; NULL if it is not there yet. */
AVXPLUS_INLINE const avxplus_slot_t *avxplus_find_post(const avxplus_channel_t *channel, int member,
                                                       uint64_t position)
{
    const avxplus_address_t *peer = &channel->peers[member];
    avxplus_slot_t *slot = avxplus_ring_slot(channel, peer->mailbox, position);
    if (avxplus_read(&slot->position) == position) {
        return slot;
    }
    return avxplus_find_overflow_post(peer, position);
}

/* Where the data of a member's post is, unless it comes by message. */
AVXPLUS_INLINE const char *avxplus_data_of_post(const avxplus_channel_t *channel, int member,
                                                const avxplus_slot_t *slot)
{
    if (slot->header.payload == AVXPLUS_IN_SLOT) {
        return slot->data;
    }
    return channel->peers[member].segment + slot->header.payload;
}

/* A rank that has heard from every rank at a position knows that they are done with those before
 * it. */
AVXPLUS_INLINE void avxplus_note_done(avxplus_channel_t *channel, const avxplus_header_t *heard,
                                      uint64_t position)
{
    if (!heard->runs_ahead
        && position > atomic_load_explicit(&channel->done, memory_order_relaxed)) {
        atomic_store_explicit(&channel->done, position, memory_order_release);
    }
}

#endif
