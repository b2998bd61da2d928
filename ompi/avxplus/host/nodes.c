/* Where ranks run, from what the launcher has told every process. */
#include "ompi/avxplus/host/module.h"

#include "opal/class/opal_hash_table.h"

/* By rank in this job: a node's id plus one, or 0 until it has been looked up. module.c calls us
 * under its lock. */
static uint32_t *known_ids;
static size_t known_count;
static opal_hash_table_t *ids_by_name;

/* As in known_ids. */
static uint32_t look_up(opal_process_name_t process)
{
    char *name = avxplus_node_name(process);
    void *id = NULL;
    if (!ids_by_name && (ids_by_name = OBJ_NEW(opal_hash_table_t))) {
        opal_hash_table_init(ids_by_name, 64);
    }
    if (name && ids_by_name
        && opal_hash_table_get_value_ptr(ids_by_name, name, strlen(name), &id) != OPAL_SUCCESS) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the table holds only pointers */
        id = (void *) (opal_hash_table_get_size(ids_by_name) + 1);
        opal_hash_table_set_value_ptr(ids_by_name, name, strlen(name), id);
    }
    free(name);
    return (uint32_t) (uintptr_t) id;
}

/* -1 if it is not known. */
static int node_of(opal_process_name_t process)
{
    if (process.vpid >= known_count) {
        size_t count = 2 * (size_t) process.vpid + 1;
        uint32_t *grown = realloc(known_ids, count * sizeof *grown);
        if (grown) {
            memset(grown + known_count, 0, (count - known_count) * sizeof *grown);
            known_ids = grown;
            known_count = count;
        }
    }
    uint32_t unkept = 0, *known = process.vpid < known_count ? &known_ids[process.vpid] : &unkept;
    *known = *known ? *known : look_up(process);
    return (int) *known - 1;
}

/* Out of memory, it finds no obstacle and no nodes. */
avxplus_reason_t avxplus_locate_ranks(const ompi_communicator_t *comm, avxplus_topology_t *topology)
{
    /* Ranks of different jobs may disagree on whether they share a node, or on loading us. */
    for (int rank = 0; rank < topology->ranks; rank++) {
        if (avxplus_name_of(comm, rank).jobid != OPAL_PROC_MY_NAME.jobid) {
            return AVXPLUS_SEVERAL_JOBS;
        }
    }
    int *ids = calloc((size_t) topology->ranks, sizeof *ids);
    bool spread = ompi_group_have_remote_peers(comm->c_local_group);
    for (int rank = 0; ids && spread && rank < topology->ranks; rank++) {
        ids[rank] = node_of(avxplus_name_of(comm, rank));
        if (ids[rank] < 0) {
            free(ids);
            return AVXPLUS_UNKNOWN_NODES;
        }
    }
    bool found = ids && avxplus_find_nodes(topology, ids);
    bool apart = found && topology->nodes == topology->ranks;
    if (!found || apart) {
        avxplus_free_topology(topology);
    }
    return apart ? AVXPLUS_ONE_RANK_A_NODE : AVXPLUS_OURS;
}

/* A locality is a list such as SK0:NM1:L34-5:L2... Ranks that are bound to the same several caches,
 * or to none, get the same label, and so group by their numbers. */
static uint32_t label_in(const char *locality, const char *level)
{
    const char *item = locality ? strstr(locality, level) : NULL;
    uint32_t label = 0;
    for (; item && *item && *item != ':'; item++) {
        label = label * 31 + (unsigned char) *item;
    }
    return label;
}

static avxplus_place_t place_in(const char *locality)
{
    return (avxplus_place_t){
        {label_in(locality, "SK"), label_in(locality, "NM"), label_in(locality, "L3")}};
}

avxplus_place_t avxplus_own_place(void)
{
    static avxplus_place_t bound;
    static bool known;
    if (avxplus_parameters.locality && *avxplus_parameters.locality) {
        return place_in(avxplus_parameters.locality);
    }
    if (!known) {
        char *locality = avxplus_own_locality();
        bound = place_in(locality);
        known = true;
        free(locality);
    }
    return bound;
}

void avxplus_forget_nodes(void)
{
    if (ids_by_name) {
        OBJ_RELEASE(ids_by_name);
    }
    ids_by_name = NULL;
    free(known_ids);
    known_ids = NULL;
    known_count = 0;
}
