#include "ompi/avxplus/core/shm/link.h"

#include "ompi/avxplus/core/memory.h"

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
    const avxplus_topology_t *topology = link->topology;
    return (topology->member + places) % topology->members;
}

static int rank_after(const avxplus_link_t *link, int places)
{
    return link->topology->member_ranks[member_after(link, places)];
}

static avxplus_status_t test_all(avxplus_transfer_t transfers[AVXPLUS_GROUP_SIZE])
{
    for (int i = 0; i < AVXPLUS_GROUP_SIZE; i++) {
        if (!transfers[i]) {
            continue;
        }
        avxplus_status_t status = avxplus_ports.test(&transfers[i], 0);
        if (status) {
            return status;
        }
    }
    return AVXPLUS_DONE;
}

static avxplus_status_t start_round(avxplus_link_t *link)
{
    int members = link->topology->members;
    size_t size = record_bytes[link->phase];
    char *records = link->records[link->phase];
    /* A phase has one message for each pair of members, so none can overtake another. */
    avxplus_label_t label = {AVXPLUS_FIRST_LINK_TAG + (int) link->phase, 0};
    for (int i = 1; i < AVXPLUS_GROUP_SIZE && i * link->known < members; i++) {
        int gap = i * link->known;
        size_t bytes = size * (size_t) avxplus_min(link->known, members - gap);
        avxplus_status_t status =
            avxplus_ports.receive(link->port, rank_after(link, gap), label,
                                  records + size * (size_t) gap, bytes, &link->receives[i]);
        if (status) {
            return status;
        }
        status = avxplus_ports.send(link->port, rank_after(link, members - gap), label, records,
                                    bytes, &link->sends[i]);
        if (status) {
            return status;
        }
    }
    link->known *= AVXPLUS_GROUP_SIZE;
    return AVXPLUS_DONE;
}

/* Bruck's allgather: each round multiplies the records that a member has by the group size. */
static avxplus_status_t gather(avxplus_link_t *link)
{
    for (;;) {
        avxplus_status_t status = test_all(link->receives);
        if (!status) {
            status = test_all(link->sends);
        }
        if (status || link->known >= link->topology->members) {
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
    for (int places = 1; places < link->topology->members; places++) {
        if (!avxplus_ports.segment_of(link->port, rank_after(link, places))) {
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
        greeting->mailboxes[form] = avxplus_mailbox_offset(link->channels[form]);
        if (!link->channels[form]->own) {
            greeting->has_mailboxes = false;
        }
    }
}

static bool attach_all(const avxplus_link_t *link)
{
    const avxplus_segment_name_t *names = (void *) link->records[AVXPLUS_SWAP_NAMES];
    for (int places = 1; places < link->topology->members; places++) {
        if (!avxplus_ports.attach(link->port, rank_after(link, places), &names[places])) {
            return false;
        }
    }
    return true;
}

static void begin_phase(avxplus_link_t *link)
{
    void *own = avxplus_calloc((size_t) link->topology->members, record_bytes[link->phase]);
    link->records[link->phase] = own;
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
    avxplus_link_state_t state = AVXPLUS_SHARED;
    for (int i = 0; i < link->topology->members; i++) {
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
    for (int i = 0; i < link->topology->members; i++) {
        link->topology->by_place[member_after(link, i)] =
            (avxplus_placed_t){greetings[i].place, rank_after(link, i)};
    }
    avxplus_sort_by_place(link->topology);
}

static char *segment_after(const avxplus_link_t *link, int places)
{
    if (places == 0) {
        return link->channels[AVXPLUS_BLOCKING]->heap->base;
    }
    if (link->phase == AVXPLUS_SWAP_OUTCOMES) {
        avxplus_ports.confirm_attached(link->port, rank_after(link, places));
    }
    return avxplus_ports.segment_of(link->port, rank_after(link, places));
}

static void learn_mailboxes(const avxplus_link_t *link)
{
    const greeting_t *greetings = (void *) link->records[AVXPLUS_SWAP_GREETINGS];
    for (int i = 0; i < link->topology->members; i++) {
        char *segment = segment_after(link, i);
        assert(segment);
        for (int form = 0; form < AVXPLUS_COMM_CHANNELS; form++) {
            avxplus_mailbox_t *mailbox = (void *) (segment + greetings[i].mailboxes[form]);
            link->channels[form]->peers[member_after(link, i)] =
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
    for (int i = AVXPLUS_COMM_CHANNELS - 1; i >= 0; i--) {
        atomic_store_explicit(&link->channels[i]->state, state, memory_order_release);
    }
    return AVXPLUS_DONE;
}
