/* coll/fused: ranks that share a node reduce through shared memory. */
#include "ompi/avxplus/host/engine.h"

#include "ompi/avxplus/common/component.h"

OMPI_DECLSPEC extern mca_coll_base_component_t mca_coll_fused_component;

static int priority;

static int register_parameters(void)
{
    const mca_coll_base_component_t *self = &mca_coll_fused_component;
    int status = avxplus_component_register();
    if (status != OMPI_SUCCESS) {
        return status;
    }
    priority = AVXPLUS_FUSED_PRIORITY;
    avxplus_register(self, "priority", "Priority of reductions through shared memory",
                     MCA_BASE_VAR_TYPE_INT, &priority);
    avxplus_parameters_t *p = &avxplus_parameters;
    *p = (avxplus_parameters_t){
        .deterministic = p->deterministic, .max_ranks = INT_MAX, .memory = 4 << 20};
    avxplus_register(self, "max_ranks", "Largest communicator to serve", MCA_BASE_VAR_TYPE_INT,
                     &p->max_ranks);
    avxplus_register(self, "memory", "Most bytes of shared memory that a rank takes",
                     MCA_BASE_VAR_TYPE_SIZE_T, &p->memory);
    avxplus_register(self, "locality",
                     "Where this rank runs, such as SK0:NM1:L34, in place of its binding",
                     MCA_BASE_VAR_TYPE_STRING, &p->locality);
    avxplus_register(self, "short_bytes",
                     "Longest vector that is reduced whole; 0 for the built-in limits",
                     MCA_BASE_VAR_TYPE_SIZE_T, &p->short_bytes);
    avxplus_register(self, "host_calls",
                     "Calls to leave to Open MPI, such as allreduce:4096-65536,iscan:0-",
                     MCA_BASE_VAR_TYPE_STRING, &p->host_calls);
    avxplus_register(self, "tuned_ranks",
                     "Smallest communicator that short_bytes and host_calls apply to",
                     MCA_BASE_VAR_TYPE_INT, &p->tuned_ranks);
    return OMPI_SUCCESS;
}

static int init_query(bool progress_threads, bool mpi_threads)
{
    return avxplus_open_part(AVXPLUS_FUSED, avxplus_enabled && priority >= 0);
}

static mca_coll_base_module_t *comm_query(ompi_communicator_t *comm, int *module_priority)
{
    *module_priority = priority;
    return avxplus_offer_part(AVXPLUS_FUSED, *module_priority, comm);
}

static int close_component(void)
{
    avxplus_close_part(AVXPLUS_FUSED);
    return avxplus_component_close();
}

mca_coll_base_component_t mca_coll_fused_component =
    AVXPLUS_COLL_COMPONENT("fused", register_parameters, init_query, comm_query, close_component);
AVXPLUS_OFFER_STATIC(coll, fused)
