/* A communicator's one module, and what the files of the engine's library share. */
#ifndef AVXPLUS_MODULE_H
#define AVXPLUS_MODULE_H

#include "ompi/avxplus/host/call.h"

#include "ompi/avxplus/core/link.h"
#include "ompi/avxplus/core/task.h"
#include "ompi/avxplus/host/engine.h"
#include "ompi/avxplus/common/message.h"
#include "ompi/avxplus/common/service.h"

#define AVXPLUS_HELP "help-coll-avxplus.txt"

/* What an info key's value says. A misspelt value makes the calls that it concerns fail. */
typedef enum { AVXPLUS_OFF, AVXPLUS_ON, AVXPLUS_FAILING } avxplus_property_t;

typedef struct {
    avxplus_reducer_t core;
    ompi_op_t *op;
    ompi_datatype_t *type;
    bool is_mpix;
    /* For a user's function on a type with gaps: room for two operands in the user's layout. */
    char *layouts;
    ptrdiff_t first_layout, second_layout;
} avxplus_mpi_reducer_t;

/* To the core, the module is the communicator's port. */
typedef struct avxplus_port {
    mca_coll_base_module_t super;
    ompi_communicator_t *comm;
    avxplus_service_t *service; /* NULL when the op component is off */
    unsigned parts;
    avxplus_property_t deterministic, identity;
    /* By kind: a blocking call of up to so many bytes is sure to go flat, with nothing to check. */
    uint32_t flat_bytes[AVXPLUS_KIND_COUNT];
    /* That of the last such call with an op that is not predefined. The op is retained. */
    avxplus_mpi_reducer_t last_reducer;
    atomic_bool hands_down; /* every call that asks for nothing of ours */

    /* Set by the first call that may be ours. */
    atomic_bool prepared;
    avxplus_topology_t topology;
    avxplus_channel_t *channels[AVXPLUS_LINK_CHANNELS]; /* by mode */
    avxplus_settings_t settings;
    int link_tag;

    /* While the host selects. */
    struct avxplus_port *next_offered;
    int offers, priorities[3], fused_priority, fused_turn;
    mca_coll_base_module_t *under_fused; /* who had the reductions at coll/fused's turn */

    /* rivals.c's */
    struct avxplus_port *next_watched;
    atomic_bool watched;

    /* Not retained: the communicator keeps all its modules until it is destroyed. */
    mca_coll_base_comm_coll_t below;
} avxplus_module_t;

/* module.c */
avxplus_module_t *avxplus_module_on(const ompi_communicator_t *comm);
mca_coll_base_module_t *avxplus_find_module(const ompi_communicator_t *comm, const char *component);
int avxplus_prepare(avxplus_module_t *module);
bool avxplus_part_is_open(avxplus_part_t part);

/* entry.c: after `below` is set. */
void avxplus_install_entries(avxplus_module_t *module);

/* properties.c */
int avxplus_subscribe_keys(avxplus_module_t *module);

/* rivals.c. A watched module stops the job as soon as it is seen to have a rival. */
const char *avxplus_rival_of(ompi_communicator_t *comm);
void avxplus_watch(avxplus_module_t *module);
void avxplus_unwatch(avxplus_module_t *module);
void avxplus_stop_if_overruled(const avxplus_module_t *module);
void avxplus_stop_watching(void);

/* settings.c */
void avxplus_read_settings(avxplus_settings_t *settings, int ranks);

/* nodes.c */
avxplus_reason_t avxplus_locate_ranks(const ompi_communicator_t *comm,
                                      avxplus_topology_t *topology);
avxplus_place_t avxplus_own_place(void);
void avxplus_forget_nodes(void);

/* segment.c. The heap is NULL if this process has no shared memory. */
void avxplus_choose_segment_path(void);
avxplus_heap_t *avxplus_own_heap(void);
bool avxplus_is_crowded(void);
void avxplus_close_segments(void);

/* shares.c: as in avxplus_engine_t. */
avxplus_share_fn avxplus_share;

static inline opal_process_name_t avxplus_name_of(const ompi_communicator_t *comm, int rank)
{
    return ompi_group_get_proc_name(comm->c_local_group, rank);
}

#endif
