#include "ompi/avxplus/core/link.h"

#include <stdlib.h>

typedef struct {
    avxplus_place_t place;
    uint32_t mailboxes[AVXPLUS_LINK_CHANNELS];
    uint32_t has_mailboxes, knows_all;
} card_t;

static const size_t record_bytes[] = {sizeof(card_t), sizeof(avxplus_segment_name_t), sizeof(bool)};

static const avxplus_topology_t *topology_of(const avxplus_link_t *link)
{
    return link->channels[0]->topology;
}

/* The member so many places after this one, going round. */
static int member_after(const avxplus_link_t *link, int places)
{
    const avxplus_topology_t *t = topology_of(link);
    return (t->member + places) % t->members;
}

static int rank_after(const avxplus_link_t *link, int places)
{
    return topology_of(link)->member_ranks[member_after(link, places)];
}

/* Bruck's allgather: each round multiplies the records that a member has by the group size. */
static avxplus_status_t gather(avxplus_link_t *link)
{
    avxplus_port_t *port = link->channels[0]->port;
    int members = topology_of(link)->members;
    size_t size = record_bytes[link->phase];
    char *records = link->records[link->phase];
    for (;;) {
        avxplus_status_t status = AVXPLUS_DONE;
        for (int i = 0; !status && i < 2 * AVXPLUS_GROUP_SIZE; i++) {
            status = link->transfers[i] ? avxplus_test(&link->transfers[i]) : AVXPLUS_DONE;
        }
        if (status || link->known >= members) {
            return status;
        }
        for (int i = 1, gap; !status && i < AVXPLUS_GROUP_SIZE && (gap = i * link->known) < members;
             i++) {
            size_t bytes = size * avxplus_smaller((size_t) link->known, (size_t) (members - gap));
            status = avxplus_receive(port, rank_after(link, gap), link->tag,
                                     records + size * (size_t) gap, bytes, &link->transfers[i]);
            status = status
                         ? status
                         : avxplus_send(port, rank_after(link, members - gap), link->tag, records,
                                        bytes, &link->transfers[AVXPLUS_GROUP_SIZE + i]);
        }
        if (status) {
            return status;
        }
        link->known *= AVXPLUS_GROUP_SIZE;
    }
}

static void write_card(const avxplus_link_t *link, card_t *card)
{
    *card = (card_t){.place = link->place, .has_mailboxes = true, .knows_all = true};
    for (int i = 0; i < AVXPLUS_LINK_CHANNELS && link->channels[i]; i++) {
        const avxplus_channel_t *channel = link->channels[i];
        card->mailboxes[i] =
            channel->own ? (uint32_t) ((char *) channel->own - channel->heap->base) : 0;
        card->has_mailboxes = card->has_mailboxes && channel->own;
    }
    for (int i = 1; card->knows_all && i < topology_of(link)->members; i++) {
        card->knows_all = avxplus_segment_of(link->channels[0]->port, rank_after(link, i)) != NULL;
    }
}

static bool attach_all(const avxplus_link_t *link)
{
    const avxplus_segment_name_t *names = (void *) link->records[AVXPLUS_SWAP_NAMES];
    bool attached = true;
    for (int i = 1; attached && i < topology_of(link)->members; i++) {
        attached = avxplus_attach(link->channels[0]->port, rank_after(link, i), &names[i]);
    }
    return attached;
}

static bool begin_phase(avxplus_link_t *link)
{
    void *own = link->records[link->phase] =
        calloc((size_t) topology_of(link)->members, record_bytes[link->phase]);
    link->known = 1;
    if (own && link->phase == AVXPLUS_SWAP_CARDS) {
        write_card(link, own);
    } else if (own && link->phase == AVXPLUS_SWAP_NAMES) {
        avxplus_name_segment(link->channels[0]->port, own);
    } else if (own) {
        *(bool *) own = attach_all(link);
    }
    return own != NULL;
}

/* What the records of the phase that just ended say. */
static avxplus_link_state_t judge(const avxplus_link_t *link)
{
    const card_t *cards = (void *) link->records[AVXPLUS_SWAP_CARDS];
    const bool *verdicts = (void *) link->records[AVXPLUS_SWAP_VERDICTS];
    bool able = true, attached = true;
    for (int i = 0; i < topology_of(link)->members; i++) {
        able = able && cards[i].has_mailboxes && (!verdicts || verdicts[i]);
        attached = attached && (verdicts || cards[i].knows_all);
    }
    return !able ? AVXPLUS_UNSHARED : attached ? AVXPLUS_SHARED : AVXPLUS_LINKING;
}

static void read_cards(const avxplus_link_t *link, bool shared)
{
    const card_t *cards = (void *) link->records[AVXPLUS_SWAP_CARDS];
    avxplus_channel_t *first = link->channels[0];
    for (int i = 0; i < first->members; i++) {
        int member = member_after(link, i), rank = rank_after(link, i);
        if (link->unseated) {
            link->unseated->seats[member] = (avxplus_seat_t){cards[i].place, rank};
        }
        if (!shared) {
            continue;
        }
        if (i && link->phase == AVXPLUS_SWAP_VERDICTS) {
            avxplus_befriend(first->port, rank);
        }
        char *segment = i ? avxplus_segment_of(first->port, rank) : first->heap->base;
        for (int k = 0; k < AVXPLUS_LINK_CHANNELS && link->channels[k]; k++) {
            link->channels[k]->peers[member] =
                (avxplus_address_t){segment, (void *) (segment + cards[i].mailboxes[k])};
        }
    }
    if (link->unseated) {
        avxplus_sort_seats(link->unseated);
    }
}

avxplus_status_t avxplus_link(avxplus_link_t *link)
{
    avxplus_link_state_t state = AVXPLUS_LINKING;
    while (state == AVXPLUS_LINKING) {
        avxplus_status_t status =
            link->records[link->phase] || begin_phase(link) ? gather(link) : AVXPLUS_NO_MEMORY;
        if (status) {
            return status;
        }
        state = judge(link);
        link->phase += state == AVXPLUS_LINKING;
    }
    read_cards(link, state == AVXPLUS_SHARED);
    for (int phase = 0; phase <= AVXPLUS_SWAP_VERDICTS; phase++) {
        free(link->records[phase]);
    }
    for (int i = AVXPLUS_LINK_CHANNELS - 1; i >= 0; i--) {
        if (link->channels[i]) {
            atomic_store_explicit(&link->channels[i]->state, state, memory_order_release);
        }
    }
    return AVXPLUS_DONE;
}
