/* What the engine's library exports. Each coll component is a name and some parameters that switch
 * some of its services on. */
#ifndef AVXPLUS_COMPONENTS_H
#define AVXPLUS_COMPONENTS_H

#define AVXPLUS_COLL
#include "ompi/avxplus/plugin/host.h"

#include "ompi/mca/coll/coll.h"

typedef enum { AVXPLUS_ORDERED, AVXPLUS_FUSED, AVXPLUS_MPIX, AVXPLUS_COLL_COUNT } avxplus_coll_t;

/* Above every algorithm of the host's own, and below coll/cuda (78), which brings GPU buffers to
 * the CPU for the layers under it. A communicator's module sits at the highest of the three. */
enum { AVXPLUS_ORDERED_PRIORITY = 75, AVXPLUS_FUSED_PRIORITY, AVXPLUS_MPIX_PRIORITY };

enum { AVXPLUS_USUAL_MEMORY = 4 << 20 };

/* Read whenever a communicator is made. */
typedef struct {
    int priorities[AVXPLUS_COLL_COUNT];
    bool enabled[AVXPLUS_COLL_COUNT]; /* its component is loaded, and avxplus is on */
    int max_ranks, tuned_ranks;
    size_t memory, short_bytes, latency;
    char *host_calls, *locality, *algorithm;
} avxplus_parameters_t;

#pragma GCC visibility push(default)
extern avxplus_parameters_t avxplus_parameters;

/* A component's answers to the host: when it opens, to its init query, to its query about a
 * communicator, and when it closes. */
int avxplus_load_engine(void);
int avxplus_open_coll(avxplus_coll_t coll);
mca_coll_base_module_t *avxplus_offer(avxplus_coll_t coll, struct ompi_communicator_t *comm,
                                      int *priority);
void avxplus_close_coll(avxplus_coll_t coll);
#pragma GCC visibility pop

static inline void avxplus_register(const mca_coll_base_component_t *component, const char *name,
                                    const char *help, mca_base_var_type_t type, void *storage)
{
    mca_base_component_var_register(&component->collm_version, name, help, type, NULL, 0, 0,
                                    OPAL_INFO_LVL_1, MCA_BASE_VAR_SCOPE_READONLY, storage);
}

/* Defines `object`, after plugin/component.h. `register_own` takes the component. */
#define AVXPLUS_COLL_COMPONENT(object, name, COLL, PRIORITY, help, register_own)                   \
    OMPI_DECLSPEC extern mca_coll_base_component_t object;                                         \
    static int register_parameters(void)                                                           \
    {                                                                                              \
        int status = avxplus_component_register();                                                 \
        if (status == OMPI_SUCCESS) {                                                              \
            avxplus_parameters.enabled[COLL] = avxplus_enabled;                                    \
            avxplus_parameters.priorities[COLL] = PRIORITY;                                        \
            avxplus_register(&object, "priority", help, MCA_BASE_VAR_TYPE_INT,                     \
                             &avxplus_parameters.priorities[COLL]);                                \
            register_own(&object);                                                                 \
        }                                                                                          \
        return status;                                                                             \
    }                                                                                              \
    static int init_query(bool progress_threads, bool mpi_threads)                                 \
    {                                                                                              \
        return avxplus_open_coll(COLL);                                                            \
    }                                                                                              \
    static mca_coll_base_module_t *comm_query(ompi_communicator_t *comm, int *priority)            \
    {                                                                                              \
        return avxplus_offer(COLL, comm, priority);                                                \
    }                                                                                              \
    static int close_component(void)                                                               \
    {                                                                                              \
        avxplus_close_coll(COLL);                                                                  \
        return avxplus_component_close();                                                          \
    }                                                                                              \
    mca_coll_base_component_t object = {                                                           \
        .collm_version = {AVXPLUS_COLL_VERSION, .mca_component_name = #name,                       \
                          MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, \
                                                OMPI_RELEASE_VERSION),                             \
                          .mca_register_component_params = register_parameters,                    \
                          .mca_open_component = avxplus_load_engine,                               \
                          .mca_close_component = close_component},                                 \
        .collm_data = {.param_field = MCA_BASE_METADATA_PARAM_CHECKPOINT},                         \
        .collm_init_query = init_query,                                                            \
        .collm_comm_query = comm_query};                                                           \
    AVXPLUS_OFFER_STATIC(coll, name)

#endif
