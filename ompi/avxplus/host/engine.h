/* What the engine's library exports. Each coll component is a name and some parameters that switch
 * one part of it on. */
#ifndef AVXPLUS_ENGINE_H
#define AVXPLUS_ENGINE_H

#define AVXPLUS_COLL
#include "ompi/avxplus/common/host.h"

#include "ompi/mca/coll/coll.h"

typedef enum { AVXPLUS_ORDERED = 1, AVXPLUS_FUSED = 2, AVXPLUS_MPIX = 4 } avxplus_part_t;

/* Above every algorithm of the host's own, and below coll/cuda (78), which brings GPU buffers to
 * the CPU for the layers under it. A communicator's module sits at the highest of its parts'. */
enum { AVXPLUS_ORDERED_PRIORITY = 75, AVXPLUS_FUSED_PRIORITY, AVXPLUS_MPIX_PRIORITY };

/* Read whenever a communicator is made. */
typedef struct {
    bool deterministic;
    int max_ranks, tuned_ranks;
    size_t memory, short_bytes;
    char *host_calls, *locality;
} avxplus_parameters_t;

#pragma GCC visibility push(default)
extern avxplus_parameters_t avxplus_parameters;

/* A component's answers to the host: when it opens, to its init query, to its query about a
 * communicator, and when it closes. */
int avxplus_load_part(void);
int avxplus_open_part(avxplus_part_t part, bool wanted);
mca_coll_base_module_t *avxplus_offer_part(avxplus_part_t part, int priority,
                                           struct ompi_communicator_t *comm);
void avxplus_close_part(avxplus_part_t part);
#pragma GCC visibility pop

static inline void avxplus_register(const mca_coll_base_component_t *component, const char *name,
                                    const char *help, mca_base_var_type_t type, void *storage)
{
    mca_base_component_var_register(&component->collm_version, name, help, type, NULL, 0, 0,
                                    OPAL_INFO_LVL_1, MCA_BASE_VAR_SCOPE_READONLY, storage);
}

#define AVXPLUS_COLL_COMPONENT(name, register_parameters, init_query, comm_query, close)           \
    {                                                                                              \
        .collm_version = {AVXPLUS_COLL_VERSION,                                                    \
                          .mca_component_name = (name),                                            \
                          MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, \
                                                OMPI_RELEASE_VERSION),                             \
                          .mca_register_component_params = (register_parameters),                  \
                          .mca_open_component = avxplus_load_part,                                 \
                          .mca_close_component = (close)},                                         \
        .collm_data = {.param_field = MCA_BASE_METADATA_PARAM_CHECKPOINT},                         \
        .collm_init_query = (init_query), .collm_comm_query = (comm_query),                        \
    }

#endif
