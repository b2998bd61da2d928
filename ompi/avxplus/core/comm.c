#include "ompi/avxplus/core/comm.h"

avxplus_ports_t avxplus_ports;

enum {
    /* A communicator that makes no more one-way calls than this is not worth a link. */
    CALLS_BEFORE_LINK = 16,
    /* By then a rank would also wait in shared memory, where it gets 132 calls ahead at most. */
    MOST_EARLY_CALLS = CALLS_BEFORE_LINK + 144
};

void avxplus_open_comm(avxplus_comm_t *comm, const uint64_t *node_ids,
                       avxplus_heap_t *(*get_heap)(void), avxplus_place_t place)
{
    assert(!comm->plans);
    avxplus_topology_t *topology = &comm->topology;
    avxplus_open_topology(topology, node_ids, &comm->process->topologies);
    bool needs_link = topology->members > 1;
    avxplus_heap_t *heap = NULL;
    if (needs_link) {
        heap = get_heap();
    }
    comm->plans = avxplus_calloc(AVXPLUS_COMM_CHANNELS, sizeof *comm->plans);
    for (avxplus_form_t form = 0; form < AVXPLUS_PERSISTENT; form++) {
        comm->channels[form] = avxplus_open_channel(comm, topology, heap, form);
    }
    comm->link_is_started = !needs_link;
    if (needs_link) {
        comm->link = avxplus_malloc(sizeof *comm->link);
        *comm->link = (avxplus_link_t){.comm = comm, .place = place};
    }
}

static void set_early_calls(avxplus_comm_t *comm, avxplus_form_t form, unsigned count)
{
    atomic_store_explicit(&comm->early_calls[form], count, memory_order_relaxed);
}

void avxplus_want_link(avxplus_comm_t *comm)
{
    if (!comm->link_is_started && !atomic_exchange(&comm->link_is_started, true)) {
        avxplus_ports.start_link(comm->port);
    }
}

static bool admit_one_way_call(avxplus_comm_t *comm, avxplus_form_t form)
{
    unsigned earlier = comm->early_calls[form];
    if (earlier >= CALLS_BEFORE_LINK) {
        avxplus_want_link(comm);
    }
    if (earlier == MOST_EARLY_CALLS) {
        return false;
    }
    set_early_calls(comm, form, earlier + 1);
    return true;
}

bool avxplus_admit_call(avxplus_comm_t *comm, avxplus_kind_t kind, avxplus_form_t form)
{
    bool is_one_way = !avxplus_hears_all(kind);
    if (comm->topology.members == 1) {
        return false;
    }
    if (is_one_way && form != AVXPLUS_PERSISTENT) {
        return admit_one_way_call(comm, form);
    }
    avxplus_want_link(comm);
    /* Only a blocking call is sure to be over before the later ones start. */
    if (form == AVXPLUS_BLOCKING) {
        set_early_calls(comm, AVXPLUS_BLOCKING, MOST_EARLY_CALLS);
        set_early_calls(comm, AVXPLUS_NONBLOCKING, MOST_EARLY_CALLS);
    }
    /* A persistent call's own channel is linked only once all members have made their requests. */
    return is_one_way;
}

avxplus_status_t avxplus_link_comm(avxplus_comm_t *comm)
{
    avxplus_link_t *link = comm->link;
    comm->link = NULL; /* once it is made, another thread may close the communicator */
    avxplus_status_t status = avxplus_link(link);
    if (status) {
        comm->link = link;
    } else {
        avxplus_free(link);
    }
    return status;
}

void avxplus_close_comm(avxplus_comm_t *comm)
{
    bool is_open = comm->plans != NULL;
    if (!is_open) {
        return;
    }
    for (int form = 0; form < AVXPLUS_COMM_CHANNELS; form++) {
        avxplus_prepare_to_close(comm->channels[form]);
    }
    for (int form = 0; form < AVXPLUS_COMM_CHANNELS; form++) {
        avxplus_close_channel(comm->channels[form]);
        comm->channels[form] = NULL;
        avxplus_forget_plans(&comm->plans[form]);
    }
    avxplus_free(comm->plans);
    comm->plans = NULL;
    avxplus_free(comm->link);
    comm->link = NULL;
    avxplus_close_topology(&comm->topology, &comm->process->topologies);
}
