#include "ompi/avxplus/core/shm/link.h"

#include "ompi/avxplus/core/memory.h"

typedef struct {
    avxplus_place_t place;
    uint32_t mailboxes[AVXPLUS_LINK_CHANNELS];
    uint32_t has_mailboxes, knows_all;
} greeting_t;

static const size_t record_bytes[] = {sizeof(greeting_t), sizeof(avxplus_segment_name_t),
                                      sizeof(bool)};

/* The member so many places after this one, going round. */
static int member_after(const avxplus_link_t *link, int places)
{
    const avxplus_topology_t *t = link->topology;
    return (t->member + places) % t->members;
}

static int rank_after(const avxplus_link_t *link, int places)
{
    return link->topology->member_ranks[member_after(link, places)];
}

/* Bruck's allgather: each round multiplies the records that a member has by the group size. */
static avxplus_status_t gather(avxplus_link_t *link)
{
    int members = link->topology->members;
    size_t size = record_bytes[link->phase];
    char *records = link->records[link->phase];
    /* A phase has one message for each pair of members, so none can overtake another. */
    avxplus_label_t label = {AVXPLUS_FIRST_LINK_TAG + (int) link->phase, 0};
    for (;;) {
        avxplus_status_t status = AVXPLUS_DONE;
        for (int i = 0; !status && i < 2 * AVXPLUS_GROUP_SIZE; i++) {
            status = link->transfers[i] ? avxplus_ports.test(&link->transfers[i], 0) : AVXPLUS_DONE;
        }
        if (status || link->known >= members) {
            return status;
        }
        for (int i = 1, gap; !status && i < AVXPLUS_GROUP_SIZE && (gap = i * link->known) < members;
             i++) {
            size_t bytes = size * avxplus_smaller((size_t) link->known, (size_t) (members - gap));
            status =
                avxplus_ports.receive(link->port, rank_after(link, gap), label,
                                      records + size * (size_t) gap, bytes, &link->transfers[i]);
            status = status ? status
                            : avxplus_ports.send(link->port, rank_after(link, members - gap), label,
                                                 records, bytes,
                                                 &link->transfers[AVXPLUS_GROUP_SIZE + i]);
        }
        if (status) {
            return status;
        }
        link->known *= AVXPLUS_GROUP_SIZE;
    }
}

static void write_greeting(const avxplus_link_t *link, greeting_t *greeting)
{
    *greeting = (greeting_t){.place = link->place, .has_mailboxes = true, .knows_all = true};
    for (int i = 0; i < AVXPLUS_LINK_CHANNELS; i++) {
        const avxplus_channel_t *channel = link->channels[i];
        greeting->mailboxes[i] = avxplus_mailbox_offset(channel);
        greeting->has_mailboxes = greeting->has_mailboxes && channel->own;
    }
    for (int i = 1; greeting->knows_all && i < link->topology->members; i++) {
        greeting->knows_all = avxplus_ports.segment_of(link->port, rank_after(link, i)) != NULL;
    }
}

static bool attach_all(const avxplus_link_t *link)
{
    const avxplus_segment_name_t *names = (void *) link->records[AVXPLUS_SWAP_NAMES];
    bool attached = true;
    for (int i = 1; attached && i < link->topology->members; i++) {
        attached = avxplus_ports.attach(link->port, rank_after(link, i), &names[i]);
    }
    return attached;
}

static void begin_phase(avxplus_link_t *link)
{
    void *own = link->records[link->phase] =
        avxplus_calloc((size_t) link->topology->members, record_bytes[link->phase]);
    link->known = 1;
    if (link->phase == AVXPLUS_SWAP_GREETINGS) {
        write_greeting(link, own);
    } else if (link->phase == AVXPLUS_SWAP_NAMES) {
        avxplus_ports.name_segment(link->port, own);
    } else {
        *(bool *) own = attach_all(link);
    }
}

/* What the records of the phase that just ended say. */
static avxplus_link_state_t judge(const avxplus_link_t *link)
{
    const greeting_t *greetings = (void *) link->records[AVXPLUS_SWAP_GREETINGS];
    const bool *outcomes = (void *) link->records[AVXPLUS_SWAP_OUTCOMES];
    bool able = true, attached = true;
    for (int i = 0; i < link->topology->members; i++) {
        able = able && greetings[i].has_mailboxes && (!outcomes || outcomes[i]);
        attached = attached && (outcomes || greetings[i].knows_all);
    }
    return !able ? AVXPLUS_UNSHARED : attached ? AVXPLUS_SHARED : AVXPLUS_LINKING;
}

static void read_greetings(const avxplus_link_t *link, bool shared)
{
    const greeting_t *greetings = (void *) link->records[AVXPLUS_SWAP_GREETINGS];
    avxplus_channel_t *first = link->channels[0];
    for (int i = 0; i < first->members; i++) {
        int member = member_after(link, i), rank = rank_after(link, i);
        link->topology->by_place[member] = (avxplus_placed_t){greetings[i].place, rank};
        if (!shared) {
            continue;
        }
        if (i && link->phase == AVXPLUS_SWAP_OUTCOMES) {
            avxplus_ports.befriend(link->port, rank);
        }
        char *segment = i ? avxplus_ports.segment_of(link->port, rank) : first->heap->base;
        for (int k = 0; k < AVXPLUS_LINK_CHANNELS; k++) {
            link->channels[k]->peers[member] =
                (avxplus_address_t){segment, (void *) (segment + greetings[i].mailboxes[k])};
        }
    }
    avxplus_sort_by_place(link->topology);
}

avxplus_status_t avxplus_link(avxplus_link_t *link)
{
    avxplus_link_state_t state = AVXPLUS_LINKING;
    while (state == AVXPLUS_LINKING) {
        if (!link->records[link->phase]) {
            begin_phase(link);
        }
        avxplus_status_t status = gather(link);
        if (status) {
            return status;
        }
        state = judge(link);
        link->phase += state == AVXPLUS_LINKING;
    }
    read_greetings(link, state == AVXPLUS_SHARED);
    for (int phase = 0; phase <= AVXPLUS_SWAP_OUTCOMES; phase++) {
        avxplus_free(link->records[phase]);
    }
    for (int i = AVXPLUS_LINK_CHANNELS - 1; i >= 0; i--) {
        atomic_store_explicit(&link->channels[i]->state, state, memory_order_release);
    }
    return AVXPLUS_DONE;
}
