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
    AVXPLUS_SPILLS = 5,
    AVXPLUS_FIRST_POSITION = AVXPLUS_RING_SLOTS,
    AVXPLUS_SLOT_BYTES = 96,
    AVXPLUS_ROOM_UNIT = 16 << 10
};

/* For a header's `payload`, besides an offset in its writer's segment. */
enum { AVXPLUS_IN_SLOT, AVXPLUS_BY_MESSAGE };

/* Starts every post and every call's first messages, whatever the call's length, so that ranks
 * which disagree find out. */
typedef struct {
    uint64_t count;
    uint32_t signature; /* a hash of all else that ranks must agree on */
    uint32_t payload;   /* in a post, where its data is; in a message, how many bytes it has */
    int32_t asks;       /* the rank whose verdict the writer awaits, plus one; or 0 */
    uint8_t marks;
    /* These cover all the ranks that the writer has heard from. */
    bool runs_ahead; /* some rank has earlier calls under way */
    uint8_t error;
    uint8_t room; /* the least shared memory of any, in AVXPLUS_ROOM_UNIT */
} avxplus_header_t;

enum { AVXPLUS_LONG = 1, AVXPLUS_WANTS_RECEIPT = 2 };

typedef struct {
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
    _Alignas(AVXPLUS_UNIT) avxplus_flag_t spills[AVXPLUS_SPILLS];
    avxplus_slot_t ring[];
} avxplus_mailbox_t;

typedef struct {
    char *segment;
    avxplus_mailbox_t *mailbox;
} avxplus_address_t;

/* They end in the order in which they were made. */
typedef struct {
    struct avxplus_loan *first, *last;
} avxplus_loans_t;

typedef enum { AVXPLUS_LINKING, AVXPLUS_SHARED, AVXPLUS_UNSHARED } avxplus_link_state_t;

typedef struct avxplus_channel {
    _Atomic avxplus_link_state_t state;
    avxplus_mailbox_t *own; /* NULL if there was no room */
    uint64_t next;          /* the position of the next call */
    uint64_t claimed;       /* the positions below this one have their slots */
    _Atomic uint64_t done;  /* all members are done with the positions below this one */
    uint64_t last_loan;     /* the position that last borrowed memory */
    uint64_t spill_first, spill_end;
    avxplus_slot_t *spill;
    int member, members;
    unsigned ring_slots; /* a power of two */
    struct avxplus_task *oldest, *newest;

    struct avxplus_comm *comm; /* until the channel is closed */
    avxplus_heap_t *heap;
    bool blocking;

    /* whole.c's: what was sent since receipts were last asked for, and those that are due. */
    size_t unreceipted_bytes;
    avxplus_receipts_t *receipts;

    /* Under the heap's lock. */
    avxplus_loans_t payload_loans, spill_loans;
    avxplus_channel_list_t *list;
    struct avxplus_channel *previous_listed, *next_listed;

    avxplus_address_t peers[]; /* by member */
} avxplus_channel_t;

/* A channel starts out linking if the node has other members. The heap may be NULL. */
avxplus_channel_t *avxplus_open_channel(struct avxplus_comm *comm,
                                        const avxplus_topology_t *topology, avxplus_heap_t *heap,
                                        avxplus_form_t form);

/* No call may be under way. It does not wait for the peers. */
void avxplus_close_channel(avxplus_channel_t *channel);

/* At the end of the process. Peers may still be reading, so it leaves the segment as it is. */
void avxplus_close_heap(avxplus_heap_t *heap);

/* Returns an offset in the segment, or 0. The loan lasts until all members are done with the
 * position. */
uint32_t avxplus_lend(avxplus_channel_t *channel, size_t bytes, uint64_t position);

avxplus_slot_t *avxplus_claim_ahead(avxplus_channel_t *channel);
avxplus_slot_t *avxplus_find_spilt(const avxplus_address_t *peer, uint64_t position);

static inline avxplus_link_state_t avxplus_link_state(avxplus_channel_t *channel)
{
    return atomic_load_explicit(&channel->state, memory_order_acquire);
}

/* Where the others find this rank's mailbox; 0 if it has none. */
static inline uint32_t avxplus_mailbox_offset(const avxplus_channel_t *channel)
{
    return channel->own ? (uint32_t) ((char *) channel->own - channel->heap->base) : 0;
}

/* This rank's slot for the next position; NULL if it must wait for one. */
static inline avxplus_slot_t *avxplus_claim(avxplus_channel_t *channel)
{
    uint64_t done = atomic_load_explicit(&channel->done, memory_order_relaxed);
    if (channel->claimed >= done + channel->ring_slots || channel->claimed < channel->spill_end) {
        return avxplus_claim_ahead(channel);
    }
    return &channel->own->ring[channel->claimed++ & (channel->ring_slots - 1)];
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
    avxplus_slot_t *slot = &peer->mailbox->ring[position & (channel->ring_slots - 1)];
    return avxplus_read(&slot->position) == position ? slot : avxplus_find_spilt(peer, position);
}

AVXPLUS_INLINE bool avxplus_agrees(const avxplus_header_t *a, const avxplus_header_t *b)
{
    return a->count == b->count && a->signature == b->signature
           && !((a->marks ^ b->marks) & AVXPLUS_LONG);
}

AVXPLUS_INLINE void avxplus_note_error(avxplus_header_t *own, avxplus_status_t error)
{
    own->error = error > own->error ? (uint8_t) error : own->error;
}

/* Adds a peer's header to what this rank has heard. */
AVXPLUS_INLINE void avxplus_hear(avxplus_header_t *own, const avxplus_header_t *other)
{
    avxplus_note_error(own, avxplus_agrees(own, other) ? other->error : AVXPLUS_MISMATCH);
    own->room = other->room < own->room ? other->room : own->room;
    own->runs_ahead |= other->runs_ahead;
}

/* Who has heard from every rank at a position knows that they are done with those before it. */
AVXPLUS_INLINE void avxplus_note_done(avxplus_channel_t *channel, const avxplus_header_t *heard,
                                      uint64_t position)
{
    if (!heard->runs_ahead
        && position > atomic_load_explicit(&channel->done, memory_order_relaxed)) {
        atomic_store_explicit(&channel->done, position, memory_order_release);
    }
}

#endif
