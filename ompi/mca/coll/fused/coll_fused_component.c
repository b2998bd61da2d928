/* coll/fused: the reductions of unchanged programs, through shared memory and between nodes. */
#include "ompi/avxplus/host/components.h"

#include "ompi/avxplus/plugin/component.h"

static void register_settings(const mca_coll_base_component_t *self)
{
    avxplus_parameters_t *parameters = &avxplus_parameters;
    parameters->max_ranks = INT_MAX;
    parameters->memory = AVXPLUS_USUAL_MEMORY;
    parameters->short_bytes = 0;
    parameters->latency = 0;
    parameters->tuned_ranks = 0;
    parameters->locality = parameters->host_calls = parameters->algorithm = NULL;
    avxplus_register(self, "max_ranks", "Largest communicator to serve", MCA_BASE_VAR_TYPE_INT,
                     &parameters->max_ranks);
    avxplus_register(self, "memory", "Most bytes of shared memory that a rank takes",
                     MCA_BASE_VAR_TYPE_SIZE_T, &parameters->memory);
    avxplus_register(self, "locality",
                     "Where this rank runs, such as SK0:NM1:L34, in place of its binding",
                     MCA_BASE_VAR_TYPE_STRING, &parameters->locality);
    avxplus_register(self, "short_bytes",
                     "Longest vector that is reduced whole; 0 for the built-in limits",
                     MCA_BASE_VAR_TYPE_SIZE_T, &parameters->short_bytes);
    avxplus_register(self, "host_calls",
                     "Calls to leave to Open MPI, such as allreduce:4096-65536,iscan:0-",
                     MCA_BASE_VAR_TYPE_STRING, &parameters->host_calls);
    avxplus_register(self, "tuned_ranks",
                     "Smallest communicator that short_bytes and host_calls apply to",
                     MCA_BASE_VAR_TYPE_INT, &parameters->tuned_ranks);
    avxplus_register(
        self, "latency",
        "The network's latency, as the bytes that a port sends in that time; 0 for 25000",
        MCA_BASE_VAR_TYPE_SIZE_T, &parameters->latency);
    avxplus_register(self, "algorithm",
                     "Algorithm for long calls between nodes, where it suits them: doubling, tree, "
                     "direct, grid, hypercube, transpose or inorder",
                     MCA_BASE_VAR_TYPE_STRING, &parameters->algorithm);
}

AVXPLUS_COLL_COMPONENT(mca_coll_fused_component, fused, AVXPLUS_FUSED, AVXPLUS_FUSED_PRIORITY,
                       "Priority of the reductions through shared memory and between nodes",
                       register_settings)
