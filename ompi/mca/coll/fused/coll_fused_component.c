/* Parameters, and which communicators get the fast path. */
#include "coll_fused.h"

#include "ompi/avxplus/host/component.h"

OMPI_DECLSPEC extern mca_coll_base_component_t mca_coll_fused_component;

/* A large slot must hold an element for each rank. */
enum { DEFAULT_MAX_RANKS = 16, RANK_LIMIT = 1024 };

static int priority;
static int max_ranks;

static void construct_module(coll_fused_module_t *module)
{
    module->small = (coll_fused_ring_t){.slots = 32, .capacity = 256};
    module->large = (coll_fused_ring_t){.slots = 8, .capacity = 64 << 10};
}

static void destruct_module(coll_fused_module_t *module)
{
    coll_fused_forget_han(module);
    coll_fused_close_ring(&module->small);
    coll_fused_close_ring(&module->large);
}

static OBJ_CLASS_INSTANCE(coll_fused_module_t, mca_coll_base_module_t, construct_module,
                          destruct_module);

static int module_enable(mca_coll_base_module_t *module, ompi_communicator_t *comm)
{
    if (!comm->c_coll->coll_allreduce) {
        return OMPI_ERR_NOT_AVAILABLE;
    }
    avxplus_layer_enable((avxplus_layer_t *) module, comm);
    coll_fused_install((avxplus_layer_t *) module);
    coll_fused_follow_han((coll_fused_module_t *) module, comm);
    return OMPI_SUCCESS;
}

/* Ranks of different jobs may disagree on whether they share a node, or on loading us. */
static bool is_one_job(ompi_group_t *group)
{
    for (int rank = 1; rank < ompi_group_size(group); rank++) {
        if (ompi_group_get_proc_name(group, rank).jobid
            != ompi_group_get_proc_name(group, 0).jobid) {
            return false;
        }
    }
    return true;
}

static mca_coll_base_module_t *comm_query(ompi_communicator_t *comm, int *module_priority)
{
    int ranks = ompi_comm_size(comm);
    if (OMPI_COMM_IS_INTER(comm) || ranks < 2 || ranks > max_ranks || ranks > RANK_LIMIT
        || ompi_group_have_remote_peers(comm->c_local_group) || !is_one_job(comm->c_local_group)) {
        return NULL;
    }
    *module_priority = priority;
    return avxplus_offer(OBJ_NEW(coll_fused_module_t), module_enable);
}

/* A wait on shared memory would never learn that a peer has failed. */
static int init_query(bool progress_threads, bool mpi_threads)
{
    return avxplus_layer_init(avxplus_enabled && priority >= 0 && !avxplus_fault_tolerance_is_on());
}

static int register_parameters(void)
{
    const mca_base_component_t *self = &mca_coll_fused_component.collm_version;
    int status = avxplus_component_register();
    if (status == OMPI_SUCCESS) {
        priority = AVXPLUS_FUSED_PRIORITY;
        avxplus_register_int(self, "priority", "Priority of reductions through shared memory",
                             &priority);
        max_ranks = DEFAULT_MAX_RANKS;
        avxplus_register_int(self, "max_ranks", "Largest communicator to serve, up to 1024 ranks",
                             &max_ranks);
    }
    return status;
}

mca_coll_base_component_t mca_coll_fused_component = AVXPLUS_COLL_COMPONENT(
    "fused", register_parameters, init_query, comm_query, avxplus_component_close);
