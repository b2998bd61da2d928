#include "ompi/avxplus/core/comm.h"

#include <stdlib.h>

avxplus_ports_t avxplus_ports;

enum { MOST_KEPT_BYTES = 1 << 20 };

void *avxplus_get_memory(avxplus_kept_t *kept, size_t bytes)
{
    size_t *memory = kept->memory;
    if (memory && *memory >= bytes) {
        kept->memory = NULL;
    } else if ((memory = malloc(bytes + 2 * (size_t) AVXPLUS_LINE))) {
        *memory = bytes;
    } else {
        return NULL;
    }
    size_t **start = avxplus_align_line(memory + 2);
    start[-1] = memory;
    return start;
}

void avxplus_put_memory(avxplus_kept_t *kept, void *start)
{
    size_t *memory = ((size_t **) start)[-1];
    if (*memory <= MOST_KEPT_BYTES && (!kept->memory || *memory > *kept->memory)) {
        size_t *smaller = kept->memory;
        kept->memory = memory;
        memory = smaller;
    }
    if (memory) {
        free(memory);
    }
}

bool avxplus_open_comm(avxplus_comm_t *comm, const uint64_t *node_ids,
                       avxplus_heap_t *(*heap)(void), avxplus_place_t place)
{
    avxplus_topology_t *topology = &comm->topology;
    bool able = avxplus_find_nodes(topology, node_ids), links = able && topology->members > 1;
    able = able && (!links || (comm->link = malloc(sizeof *comm->link)));
    for (avxplus_form_t form = 0; able && form < AVXPLUS_PERSISTENT; form++) {
        comm->channels[form] = avxplus_open_channel(comm, topology, links ? heap() : NULL, form);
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
