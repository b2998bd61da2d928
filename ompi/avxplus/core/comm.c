#include "ompi/avxplus/core/comm.h"

#include <stdlib.h>

avxplus_ports_t avxplus_ports;

bool avxplus_open_comm(avxplus_comm_t *comm, const uint64_t *node_ids,
                       avxplus_heap_t *(*heap)(void), avxplus_place_t place)
{
    avxplus_topology_t *topology = &comm->topology;
    bool able = avxplus_find_nodes(topology, node_ids), links = able && topology->members > 1;
    able = able && (!links || (comm->link = malloc(sizeof *comm->link)));
    for (int form = 0; able && form < AVXPLUS_LINK_CHANNELS; form++) {
        comm->channels[form] =
            avxplus_open_channel(comm, topology, links ? heap() : NULL, form == AVXPLUS_BLOCKING);
        able = comm->channels[form] != NULL;
    }
    if (able && links) {
        *comm->link = (avxplus_link_t){
            comm->port, topology, {comm->channels[0], comm->channels[1]}, .place = place};
    }
    if (!able) {
        avxplus_close_comm(comm);
    }
    return able;
}

avxplus_status_t avxplus_link_comm(avxplus_comm_t *comm)
{
    avxplus_link_t *link = comm->link;
    comm->link = NULL; /* once it is made, another thread may close the communicator */
    avxplus_status_t status = avxplus_link(link);
    if (status) {
        comm->link = link;
    } else {
        free(link);
    }
    return status;
}

void avxplus_close_comm(avxplus_comm_t *comm)
{
    for (int form = 0; form < AVXPLUS_LINK_CHANNELS; form++) {
        if (comm->channels[form]) {
            avxplus_close_channel(comm->channels[form]);
        }
        avxplus_forget_plans(&comm->kept[form].plans);
        free(comm->kept[form].memory);
        comm->channels[form] = NULL;
        comm->kept[form] = (avxplus_kept_t){0};
    }
    free(comm->link);
    comm->link = NULL;
    avxplus_free_topology(&comm->topology);
}
