/* The core's ports: messages, and segments that insist on the rules of shared memory. */
#include "world.h"

#include <stdlib.h>

enum { SEGMENT_SPACING = 4 << 20, HEAP_START = AVXPLUS_UNIT };

typedef struct transfer {
    int comm, source, tag;
    void *data;
    size_t bytes;
    bool is_copy; /* of an eager send, which has ended */
    _Atomic avxplus_status_t status;
    struct transfer *next;
} transfer_t;

bool avxplus_taking_lines_pays;
static char *segments, *arenas;

void open_ports(void)
{
    segments = zeroed((size_t) world.size * SEGMENT_SPACING);
    arenas = zeroed((size_t) world.size * world.arena_bytes);
    for (int i = 0; i < world.size; i++) {
        rank_t *rank = &world.ranks[i];
        rank->number = i;
        rank->segment = segments + (size_t) i * SEGMENT_SPACING;
        rank->arena = arenas + (size_t) i * world.arena_bytes;
        rank->friends = zeroed((size_t) world.size + SEGMENT_SPACING / AVXPLUS_PAGE);
        rank->reserved_pages = rank->friends + world.size;
        rank->reserved_pages[0] = true;
        pthread_mutex_init(&rank->heap_lock, NULL);
        pthread_mutex_init(&rank->inbox_lock, NULL);
        pthread_mutex_init(&rank->progress_lock, NULL);
        if (rank->memory) {
            avxplus_open_heap(&rank->heap, rank->segment, HEAP_START, (uint32_t) rank->memory);
        }
    }
}

static rank_t *rank_in(const avxplus_port_t *comm, int rank)
{
    return &world.ranks[comm->world_ranks[rank]];
}

static transfer_t *enqueue(rank_t *receiver, transfer_t **queue, const transfer_t *transfer)
{
    transfer_t *entry = memcpy(malloc(sizeof *entry), transfer, sizeof *entry);
    entry->status = AVXPLUS_AWAITS_MESSAGE;
    pthread_mutex_lock(&receiver->inbox_lock);
    while (*queue) {
        queue = &(*queue)->next;
    }
    *queue = entry;
    pthread_mutex_unlock(&receiver->inbox_lock);
    note_change();
    return entry;
}

avxplus_status_t avxplus_send(avxplus_port_t *port, int rank, int tag, const void *data,
                              size_t bytes, avxplus_transfer_t *transfer)
{
    rank_t *to = rank_in(port, rank);
    bool eager = bytes <= world.eager_bytes;
    if (to->node != port->self->node && !world.threaded) {
        port->self->messages_out++;
        port->self->bytes_out += (long) bytes;
    }
    void *held = eager ? memcpy(malloc(bytes), data, bytes) : (void *) data;
    transfer_t *entry =
        enqueue(to, &to->arrived,
                &(transfer_t){port->id, port->self->number, tag, held, bytes, .is_copy = eager});
    *transfer = eager ? NULL : entry;
    return AVXPLUS_DONE;
}

avxplus_status_t avxplus_receive(avxplus_port_t *port, int rank, int tag, void *data, size_t room,
                                 avxplus_transfer_t *transfer)
{
    *transfer = enqueue(port->self, &port->self->expected,
                        &(transfer_t){port->id, port->world_ranks[rank], tag, data, .bytes = room});
    return AVXPLUS_DONE;
}

static transfer_t *take_match(transfer_t **queue, const transfer_t *receive)
{
    for (transfer_t *send; (send = *queue); queue = &send->next) {
        if (send->comm == receive->comm && send->source == receive->source
            && send->tag == receive->tag) {
            *queue = send->next;
            return send;
        }
    }
    return NULL;
}

/* Data moves only here, so that a buffer which is read or reused too early shows. */
void deliver_messages(rank_t *rank)
{
    pthread_mutex_lock(&rank->inbox_lock);
    for (transfer_t **link = &rank->expected, *receive; rank->arrived && (receive = *link);) {
        transfer_t *send = take_match(&rank->arrived, receive);
        if (!send) {
            link = &receive->next;
            continue;
        }
        *link = receive->next;
        memcpy(receive->data, send->data, avxplus_smaller(send->bytes, receive->bytes));
        receive->status = send->bytes > receive->bytes ? AVXPLUS_MISMATCH : AVXPLUS_DONE;
        if (send->is_copy) {
            free(send->data);
            free(send);
        } else {
            send->status = AVXPLUS_DONE;
        }
        note_change();
    }
    pthread_mutex_unlock(&rank->inbox_lock);
}

avxplus_status_t avxplus_test(avxplus_transfer_t *transfer)
{
    avxplus_status_t status = *transfer ? ((transfer_t *) *transfer)->status : AVXPLUS_DONE;
    if (*transfer && !avxplus_waits(status)) {
        free(*transfer);
        *transfer = NULL;
        note_change();
    }
    return status;
}

void avxplus_name_segment(avxplus_port_t *port, avxplus_segment_name_t *name)
{
    memcpy(name->bytes, &port->self->number, sizeof(int));
}

bool avxplus_attach(avxplus_port_t *port, int rank, const avxplus_segment_name_t *name)
{
    const rank_t *peer = rank_in(port, rank);
    if (memcmp(name->bytes, &peer->number, sizeof(int)) != 0 || peer->node != port->self->node) {
        fail("it attaches the wrong segment for rank %d", peer->number);
    }
    return !port->self->cannot_attach;
}

void avxplus_befriend(avxplus_port_t *port, int rank)
{
    port->self->friends[port->world_ranks[rank]] = true;
}

char *avxplus_segment_of(avxplus_port_t *port, int rank)
{
    return port->self->friends[port->world_ranks[rank]] ? rank_in(port, rank)->segment : NULL;
}

/* New pages get rubbish, as memory that has been used before holds. */
bool avxplus_reserve(avxplus_heap_t *heap, size_t offset, size_t bytes)
{
    rank_t *rank = (rank_t *) heap;
    if (bytes > rank->reservable) {
        return false;
    }
    rank->reservable -= bytes;
    memset(rank->reserved_pages + offset / AVXPLUS_PAGE, true, bytes / AVXPLUS_PAGE);
    memset(rank->segment + offset, 0xa5, bytes);
    return true;
}

void avxplus_lock(avxplus_heap_t *heap) { pthread_mutex_lock(&((rank_t *) heap)->heap_lock); }
void avxplus_unlock(avxplus_heap_t *heap) { pthread_mutex_unlock(&((rank_t *) heap)->heap_lock); }

static rank_t *owner_among(const char *areas, size_t spacing, const void *address)
{
    uintptr_t offset = (uintptr_t) address - (uintptr_t) areas;
    return offset < (size_t) world.size * spacing ? &world.ranks[offset / spacing] : NULL;
}

static rank_t *owner_of(const void *address)
{
    rank_t *owner = owner_among(segments, SEGMENT_SPACING, address);
    return owner ? owner : owner_among(arenas, world.arena_bytes, address);
}

bool is_in_a_peer(const void *address)
{
    const rank_t *owner = owner_of(address);
    return owner && owner != current_rank();
}

bool avxplus_is_shared(avxplus_port_t *port, const void *buffer, size_t bytes)
{
    return owner_among(arenas, world.arena_bytes, buffer) == port->self;
}

const char *avxplus_reach(avxplus_port_t *port, int rank, uintptr_t address)
{
    const rank_t *peer = rank_in(port, rank);
    if (address - (uintptr_t) peer->arena >= world.arena_bytes) {
        fail("it reaches for private memory of rank %d", peer->number);
    }
    return peer->arena + (address - (uintptr_t) peer->arena);
}

void avxplus_touch(const void *address, size_t bytes, bool write)
{
    const rank_t *owner = owner_of(address), *self = current_rank();
    if (!owner || !self || !bytes) {
        return;
    }
    size_t offset = (uintptr_t) address - (uintptr_t) owner->segment;
    if (owner->node != self->node) {
        fail("it touches the memory of rank %d, on another node", owner->number);
    }
    maybe_preempt();
    if (offset < SEGMENT_SPACING && !world.threaded
        && !(owner->reserved_pages[offset / AVXPLUS_PAGE]
             && owner->reserved_pages[(offset + bytes - 1) / AVXPLUS_PAGE])) {
        fail("SIGBUS at %zu in the segment of rank %d", offset, owner->number);
    }
    if (offset < SEGMENT_SPACING && world.watcher) {
        world.watcher(owner, offset, bytes, write);
    }
    if (write) {
        note_change();
    }
}

void avxplus_idle(avxplus_status_t awaited, unsigned looks)
{
    if (!world.threaded) {
        make_progress(current_rank());
    }
    pause_rank();
}
