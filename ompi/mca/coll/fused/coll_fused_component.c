/* coll/fused: the reductions of unchanged programs, through shared memory and between nodes. */
#include "ompi/avxplus/host/parts.h"

#include "ompi/avxplus/plugin/component.h"

static void register_settings(const mca_coll_base_component_t *self)
{
    avxplus_parameters_t *p = &avxplus_parameters;
    p->max_ranks = INT_MAX;
    p->memory = AVXPLUS_USUAL_MEMORY;
    p->short_bytes = 0;
    p->tuned_ranks = 0;
    p->locality = p->host_calls = p->algorithm = NULL;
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
    avxplus_register(self, "algorithm",
                     "Algorithm for long calls between nodes, where it suits them: doubling, tree, "
                     "direct, grid, hypercube or transpose",
                     MCA_BASE_VAR_TYPE_STRING, &p->algorithm);
}

AVXPLUS_COLL_COMPONENT(fused, AVXPLUS_FUSED,
                       "Priority of the reductions through shared memory and between nodes",
                       register_settings)
