#include "ompi/avxplus/core/shm/link.h"

#include "ompi/avxplus/core/receives.h"

typedef struct {
    avxplus_place_t place;
    uint32_t mailboxes[AVXPLUS_COMM_CHANNELS];
    uint32_t has_mailboxes, knows_all;
} greeting_t;

static const size_t record_bytes[] = {[AVXPLUS_SWAP_GREETINGS] = sizeof(greeting_t),
                                      [AVXPLUS_SWAP_NAMES] = sizeof(avxplus_segment_name_t),
                                      [AVXPLUS_SWAP_OUTCOMES] = sizeof(bool)};

/* The member so many places after this one, going round. */
static int member_after(const avxplus_link_t *link, int places)
{
    const avxplus_topology_t *topology = &link->comm->topology;
    return (topology->member + places) % topology->members;
}

static int rank_after(const avxplus_link_t *link, int places)
{
    return link->comm->topology.member_ranks[member_after(link, places)];
}

/* A phase has one message for each pair of members, so none can overtake another. */
static avxplus_label_t label_of(const avxplus_link_t *link)
{
    return (avxplus_label_t){AVXPLUS_FIRST_LINK_TAG + (int) link->phase, 0};
}

/* The bytes that this round swaps with a member so many places away. */
static size_t bytes_for(const avxplus_link_t *link, int places)
{
    int records = avxplus_min(link->gap, link->comm->topology.members - places);
    return record_bytes[link->phase] * (size_t) records;
}

static avxplus_status_t start_round(avxplus_link_t *link)
{
    int members = link->comm->topology.members;
    link->gap = link->known;
    link->known *= AVXPLUS_GROUP_SIZE;
    link->peers = avxplus_min(AVXPLUS_GROUP_SIZE - 1, (members - 1) / link->gap);
    link->expected = 0;
    for (int peer = 0; peer < link->peers; peer++) {
        int places = (peer + 1) * link->gap;
        avxplus_status_t status = avxplus_ports.send(
            link->comm->port, rank_after(link, members - places), label_of(link),
            link->records[link->phase], bytes_for(link, places), &link->sends[peer]);
        if (status) {
            return status;
        }
    }
    return AVXPLUS_DONE;
}

/* As many as the process has room for. */
static avxplus_status_t start_receives(avxplus_link_t *link)
{
    while (link->expected < link->peers) {
        int places = (link->expected + 1) * link->gap;
        int rank = rank_after(link, places);
        if (!avxplus_reserve_receive(link->comm, rank, label_of(link), link->has_had_turn)) {
            return AVXPLUS_AWAITS_MESSAGE;
        }
        char *records = link->records[link->phase] + record_bytes[link->phase] * (size_t) places;
        avxplus_status_t status =
            avxplus_post_receive(link->comm, rank, label_of(link), records, bytes_for(link, places),
                                 &link->receives[link->expected]);
        if (status) {
            return status;
        }
        link->expected++;
    }
    return AVXPLUS_DONE;
}

/* An error outweighs a wait. */
static avxplus_status_t worse_of(avxplus_status_t a, avxplus_status_t b) { return a > b ? a : b; }

static avxplus_status_t finish_round(avxplus_link_t *link)
{
    avxplus_status_t status = start_receives(link);
    for (int peer = 0; peer < link->peers; peer++) {
        status = worse_of(status, avxplus_test_receive(link->comm, &link->receives[peer], 0));
        if (link->sends[peer]) {
            status = worse_of(status, avxplus_ports.test(&link->sends[peer], 0));
        }
    }
    return status;
}

/* Bruck's allgather: each round multiplies the records that a member has by the group size. */
static avxplus_status_t gather(avxplus_link_t *link)
{
    for (;;) {
        avxplus_status_t status = finish_round(link);
        if (status || link->known >= link->comm->topology.members) {
            return status;
        }
        status = start_round(link);
        if (status) {
            return status;
        }
    }
}

static bool knows_all_segments(const avxplus_link_t *link)
{
    for (int places = 1; places < link->comm->topology.members; places++) {
        if (!avxplus_ports.segment_of(link->comm->port, rank_after(link, places))) {
            return false;
        }
    }
    return true;
}

static void write_greeting(const avxplus_link_t *link, greeting_t *greeting)
{
    *greeting = (greeting_t){
        .place = link->place, .has_mailboxes = true, .knows_all = knows_all_segments(link)};
    for (int form = 0; form < AVXPLUS_COMM_CHANNELS; form++) {
        greeting->mailboxes[form] = avxplus_mailbox_offset(link->comm->channels[form]);
        if (!link->comm->channels[form]->own) {
            greeting->has_mailboxes = false;
        }
    }
}

static bool attach_all(const avxplus_link_t *link)
{
    const avxplus_segment_name_t *names = (void *) link->records[AVXPLUS_SWAP_NAMES];
    for (int places = 1; places < link->comm->topology.members; places++) {
        if (!avxplus_ports.attach(link->comm->port, rank_after(link, places), &names[places])) {
            return false;
        }
    }
    return true;
}

static void begin_phase(avxplus_link_t *link)
{
    void *own = avxplus_calloc((size_t) link->comm->topology.members, record_bytes[link->phase]);
    link->records[link->phase] = own;
    link->known = 1;
    if (link->phase == AVXPLUS_SWAP_GREETINGS) {
        write_greeting(link, own);
    } else if (link->phase == AVXPLUS_SWAP_NAMES) {
        avxplus_ports.name_segment(link->comm->port, own);
    } else {
        *(bool *) own = attach_all(link);
    }
}

/* What the records of the phase that just ended say. */
static avxplus_link_state_t judge(const avxplus_link_t *link)
{
    const greeting_t *greetings = (void *) link->records[AVXPLUS_SWAP_GREETINGS];
    const bool *outcomes = (void *) link->records[AVXPLUS_SWAP_OUTCOMES];
    avxplus_link_state_t state = AVXPLUS_SHARED;
    for (int i = 0; i < link->comm->topology.members; i++) {
        if (!greetings[i].has_mailboxes || (outcomes && !outcomes[i])) {
            return AVXPLUS_UNSHARED;
        }
        if (!outcomes && !greetings[i].knows_all) {
            state = AVXPLUS_LINKING;
        }
    }
    return state;
}

static void learn_places(const avxplus_link_t *link)
{
    const greeting_t *greetings = (void *) link->records[AVXPLUS_SWAP_GREETINGS];
    for (int i = 0; i < link->comm->topology.members; i++) {
        link->comm->topology.by_place[member_after(link, i)] =
            (avxplus_placed_t){greetings[i].place, rank_after(link, i)};
    }
    avxplus_sort_by_place(&link->comm->topology);
}

static char *segment_after(const avxplus_link_t *link, int places)
{
    if (places == 0) {
        return link->comm->channels[AVXPLUS_BLOCKING]->heap->base;
    }
    if (link->phase == AVXPLUS_SWAP_OUTCOMES) {
        avxplus_ports.confirm_attached(link->comm->port, rank_after(link, places));
    }
    return avxplus_ports.segment_of(link->comm->port, rank_after(link, places));
}

static void learn_mailboxes(const avxplus_link_t *link)
{
    const greeting_t *greetings = (void *) link->records[AVXPLUS_SWAP_GREETINGS];
    for (int i = 0; i < link->comm->topology.members; i++) {
        char *segment = segment_after(link, i);
        assert(segment);
        for (int form = 0; form < AVXPLUS_COMM_CHANNELS; form++) {
            avxplus_mailbox_t *mailbox = (void *) (segment + greetings[i].mailboxes[form]);
            link->comm->channels[form]->peers[member_after(link, i)] =
                (avxplus_address_t){segment, mailbox};
        }
    }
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
            link->has_had_turn = true;
            return status;
        }
        state = judge(link);
        if (state == AVXPLUS_LINKING) {
            link->phase++;
        }
    }
    learn_places(link);
    if (state == AVXPLUS_SHARED) {
        learn_mailboxes(link);
    }
    for (int phase = 0; phase <= AVXPLUS_SWAP_OUTCOMES; phase++) {
        avxplus_free(link->records[phase]);
    }
    /* Once the blocking channel is linked, another thread may close the communicator. */
    for (int i = AVXPLUS_COMM_CHANNELS - 1; i >= 0; i--) {
        atomic_store_explicit(&link->comm->channels[i]->state, state, memory_order_release);
    }
    return AVXPLUS_DONE;
}
