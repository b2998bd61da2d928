/* The core's ports: messages, and segments that insist on the rules of shared memory. */
#include "world.h"

#include <stdlib.h>

enum { SEGMENT_SPACING = 4 << 20, HEAP_START = AVXPLUS_UNIT, HEAD_BYTES = 4096 };
enum { MOST_RECEIVES = 256, HEADER_BYTES = 32, FULL_MESSAGE_BYTES = 32 << 10 };

typedef struct transfer {
    int comm, source;
    avxplus_label_t label;
    void *data;
    size_t bytes;
    bool is_receive;
    bool is_copy; /* of an eager send, which has ended */
    int hops;
    avxplus_acks_t *acks; /* of a send that nobody tests */
    _Atomic avxplus_status_t status;
    struct transfer *next;
} transfer_t;

static char *segments, *arenas;

static rank_t *rank_in(const avxplus_port_t *comm, int rank)
{
    return &world.ranks[comm->world_ranks[rank]];
}

static transfer_t *enqueue(rank_t *receiver, transfer_t **queue, const transfer_t *transfer)
{
    transfer_t *entry = memcpy(malloc(sizeof *entry), transfer, sizeof *entry);
    entry->status = AVXPLUS_AWAITS_MESSAGE;
    pthread_mutex_lock(&receiver->inbox_lock);
    bool may_overtake = world.overtakes && queue == &receiver->arrived;
    while (*queue && !(may_overtake && by_chance(4))) {
        queue = &(*queue)->next;
    }
    entry->next = *queue;
    *queue = entry;
    pthread_mutex_unlock(&receiver->inbox_lock);
    note_change();
    return entry;
}

static void *move(void *to, const void *from, size_t bytes)
{
    bytes = world.moves_no_data ? avxplus_smaller(bytes, HEAD_BYTES) : bytes;
    return bytes ? memcpy(to, from, bytes) : to;
}

static avxplus_status_t start_send(avxplus_port_t *port, int rank, avxplus_label_t label,
                                   const void *data, size_t bytes, avxplus_transfer_t *transfer)
{
    rank_t *to = rank_in(port, rank);
    bool eager = bytes <= world.eager_bytes, crosses = to->node != port->self->node;
    if (crosses && !world.threaded) {
        port->self->far_peers += !port->self->addressees[to->number];
        port->self->addressees[to->number] = true;
        port->self->messages_out++;
        port->self->short_messages += bytes > HEADER_BYTES && bytes < FULL_MESSAGE_BYTES;
        port->self->bytes_out += (long) bytes;
    }
    if (eager && !world.threaded) {
        to->most_backlog = avxplus_larger(to->most_backlog, to->backlog += bytes);
    }
    void *held = eager ? move(malloc(bytes + 1), data, bytes) : (void *) data;
    transfer_t *entry =
        enqueue(to, &to->arrived,
                &(transfer_t){port->id, port->self->number, label, held, bytes, .is_copy = eager,
                              .hops = port->self->hops + crosses});
    *transfer = eager ? NULL : entry;
    return AVXPLUS_DONE;
}

static void request_ack(avxplus_port_t *port, int rank, int tag, avxplus_acks_t *acks)
{
    rank_t *to = rank_in(port, rank);
    enqueue(to, &to->arrived, &(transfer_t){port->id, port->self->number, {tag, 0}, .acks = acks});
}

/* While it waits for room, only the transport advances. */
static avxplus_status_t start_receive(avxplus_port_t *port, int rank, avxplus_label_t label,
                                      void *data, size_t room, avxplus_transfer_t *transfer)
{
    rank_t *self = port->self;
    while (world.receive_queue && self->queued >= world.receive_queue) {
        deliver_messages(self);
        pause_rank();
    }
    self->queued++;
    int receives = ++self->receives;
    if (receives > MOST_RECEIVES) {
        fail("it has %d receives under way", receives);
    }
    if (!world.threaded) {
        self->most_receives = avxplus_max(self->most_receives, receives);
    }
    *transfer = enqueue(self, &self->expected,
                        &(transfer_t){port->id, port->world_ranks[rank], label, data, .bytes = room,
                                      .is_receive = true});
    return AVXPLUS_DONE;
}

static bool matches(const transfer_t *send, const transfer_t *receive)
{
    return send->comm == receive->comm && send->source == receive->source
           && send->label.tag == receive->label.tag && send->label.serial == receive->label.serial;
}

static int count_matches(const transfer_t *queue, const transfer_t *wanted)
{
    int count = 0;
    for (; queue; queue = queue->next) {
        count += matches(queue, wanted);
    }
    return count;
}

/* Receives that are posted already have the first claim. */
static bool probe(avxplus_port_t *port, int rank, avxplus_label_t label)
{
    rank_t *self = port->self;
    transfer_t wanted = {.comm = port->id, .source = port->world_ranks[rank], .label = label};
    pthread_mutex_lock(&self->inbox_lock);
    bool is_found = count_matches(self->arrived, &wanted) > count_matches(self->expected, &wanted);
    pthread_mutex_unlock(&self->inbox_lock);
    return is_found;
}

static transfer_t *take_match(transfer_t **queue, const transfer_t *receive)
{
    for (transfer_t *send; (send = *queue); queue = &send->next) {
        if (matches(send, receive)) {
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
        rank->queued--;
        /* Open MPI would write past its end. */
        if (send->bytes > receive->bytes) {
            fail("a message of %zu bytes meets a receive of %zu", send->bytes, receive->bytes);
        }
        move(receive->data, send->data, send->bytes);
        receive->bytes = send->bytes;
        receive->hops = send->hops;
        receive->status = AVXPLUS_DONE;
        rank->backlog -= send->is_copy && !world.threaded ? send->bytes : 0;
        if (send->is_copy || send->acks) {
            avxplus_drop_acks(send->acks);
            free(send->data);
            free(send);
        } else {
            send->status = AVXPLUS_DONE;
        }
        note_change();
    }
    pthread_mutex_unlock(&rank->inbox_lock);
}

static avxplus_status_t test(avxplus_transfer_t *handle, size_t least)
{
    transfer_t *transfer = *handle;
    avxplus_status_t status = transfer->status;
    if (!avxplus_waits(status)) {
        rank_t *self = current_rank();
        if (!world.threaded && transfer->source != self->number && transfer->hops > self->hops) {
            self->hops = transfer->hops;
        }
        status = transfer->bytes < least ? AVXPLUS_ABANDONED : status;
        if (transfer->is_receive) {
            self->receives--;
        }
        free(transfer);
        *handle = NULL;
        note_change();
    }
    return status;
}

static void stop_for_memory(void) { fail("it is out of memory"); }

static void name_segment(avxplus_port_t *port, avxplus_segment_name_t *name)
{
    memcpy(name->bytes, &port->self->number, sizeof(int));
}

static bool attach(avxplus_port_t *port, int rank, const avxplus_segment_name_t *name)
{
    const rank_t *peer = rank_in(port, rank);
    if (memcmp(name->bytes, &peer->number, sizeof(int)) != 0 || peer->node != port->self->node) {
        fail("it attaches the wrong segment for rank %d", peer->number);
    }
    return !port->self->cannot_attach;
}

static void confirm_attached(avxplus_port_t *port, int rank)
{
    port->self->confirmed_peers[port->world_ranks[rank]] = true;
}

static char *segment_of(avxplus_port_t *port, int rank)
{
    return port->self->confirmed_peers[port->world_ranks[rank]] ? rank_in(port, rank)->segment
                                                                : NULL;
}

/* New pages get rubbish, as memory that has been used before holds. */
static bool reserve(avxplus_heap_t *heap, size_t offset, size_t bytes)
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

static void lock(avxplus_heap_t *heap) { pthread_mutex_lock(&((rank_t *) heap)->heap_lock); }
static void unlock(avxplus_heap_t *heap) { pthread_mutex_unlock(&((rank_t *) heap)->heap_lock); }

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

bool is_in_own_arena(const void *buffer)
{
    return owner_among(arenas, world.arena_bytes, buffer) == current_rank();
}

static bool is_shared(avxplus_port_t *port, const void *buffer, size_t bytes)
{
    return is_in_own_arena(buffer);
}

static const char *reach(avxplus_port_t *port, int rank, uintptr_t address)
{
    const rank_t *peer = rank_in(port, rank);
    if (address - (uintptr_t) peer->arena >= world.arena_bytes) {
        fail("it reaches for private memory of rank %d", peer->number);
    }
    return peer->arena + (address - (uintptr_t) peer->arena);
}

static void touch(const void *address, size_t bytes, bool write)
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

/* The simulated programs have no sends of their own. */

static void idle(avxplus_status_t awaited, unsigned looks)
{
    if (!world.threaded) {
        make_progress(current_rank());
    }
    pause_rank();
}

void open_ports(void)
{
    avxplus_ports = (avxplus_ports_t){.send = start_send,
                                      .receive = start_receive,
                                      .probe = probe,
                                      .test = test,
                                      .request_ack = request_ack,
                                      .start_link = start_link,
                                      .name_segment = name_segment,
                                      .attach = attach,
                                      .confirm_attached = confirm_attached,
                                      .segment_of = segment_of,
                                      .reserve = reserve,
                                      .lock = lock,
                                      .unlock = unlock,
                                      .is_shared = is_shared,
                                      .reach = reach,
                                      .idle = idle,
                                      .stop_for_memory = stop_for_memory,
                                      .dirtying_lines_pays = avxplus_ports.dirtying_lines_pays,
                                      .touch = touch,
                                      .check_plan = check_plan};
    segments = zeroed((size_t) world.size * SEGMENT_SPACING);
    arenas = zeroed((size_t) world.size * world.arena_bytes);
    for (int i = 0; i < world.size; i++) {
        rank_t *rank = &world.ranks[i];
        rank->number = i;
        rank->process = (avxplus_process_t) AVXPLUS_NEW_PROCESS;
        rank->segment = segments + (size_t) i * SEGMENT_SPACING;
        rank->arena = arenas + (size_t) i * world.arena_bytes;
        rank->confirmed_peers = zeroed((size_t) world.size + SEGMENT_SPACING / AVXPLUS_PAGE);
        rank->reserved_pages = rank->confirmed_peers + world.size;
        rank->addressees = zeroed((size_t) world.size);
        rank->reserved_pages[0] = true;
        pthread_mutex_init(&rank->heap_lock, NULL);
        pthread_mutex_init(&rank->inbox_lock, NULL);
        pthread_mutex_init(&rank->progress_lock, NULL);
        if (rank->memory) {
            avxplus_init_heap(&rank->heap, rank->segment, HEAP_START, (uint32_t) rank->memory);
        }
    }
}
