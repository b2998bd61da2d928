/* coll/ordered: deterministic communicators. */
#include "ompi/avxplus/host/engine.h"

#include "ompi/avxplus/common/component.h"

OMPI_DECLSPEC extern mca_coll_base_component_t mca_coll_ordered_component;

static int priority;

static int register_parameters(void)
{
    const mca_coll_base_component_t *self = &mca_coll_ordered_component;
    int status = avxplus_component_register();
    if (status != OMPI_SUCCESS) {
        return status;
    }
    priority = AVXPLUS_ORDERED_PRIORITY;
    avxplus_register(self, "priority", "Priority of the deterministic reductions",
                     MCA_BASE_VAR_TYPE_INT, &priority);
    avxplus_parameters.deterministic = false;
    avxplus_register(self, "enable", "Make every communicator deterministic",
                     MCA_BASE_VAR_TYPE_BOOL, &avxplus_parameters.deterministic);
    return OMPI_SUCCESS;
}

static int init_query(bool progress_threads, bool mpi_threads)
{
    return avxplus_open_part(AVXPLUS_ORDERED, avxplus_enabled && priority >= 0);
}

static mca_coll_base_module_t *comm_query(ompi_communicator_t *comm, int *module_priority)
{
    *module_priority = priority;
    return avxplus_offer_part(AVXPLUS_ORDERED, *module_priority, comm);
}

static int close_component(void)
{
    avxplus_close_part(AVXPLUS_ORDERED);
    return avxplus_component_close();
}

mca_coll_base_component_t mca_coll_ordered_component =
    AVXPLUS_COLL_COMPONENT("ordered", register_parameters, init_query, comm_query, close_component);
AVXPLUS_OFFER_STATIC(coll, ordered)
