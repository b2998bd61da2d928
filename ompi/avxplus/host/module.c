/* The life of a communicator's module. */
#include "ompi/avxplus/host/module.h"

#include <pthread.h>

#include "ompi/avxplus/host/progress.h"
#include "ompi/avxplus/host/roster.h"
#include "ompi/avxplus/host/work.h"
#include "ompi/mca/coll/base/coll_base_util.h"

/* libnbc sends within an intercommunicator's local group under the intercommunicator's tags, and so
 * do we. The local communicator's own tags are moved this far out of the way. */
enum { LOCAL_TAG_GAP = 1 << 22 };

static avxplus_process_t process = AVXPLUS_NEW_PROCESS;
static pthread_mutex_t preparing = PTHREAD_MUTEX_INITIALIZER;
/* Not yet in its communicator's list. */
static _Thread_local avxplus_module_t *joining;

static void construct(avxplus_module_t *module)
{
    memset(&module->comm, 0, offsetof(avxplus_module_t, below) - offsetof(avxplus_module_t, comm));
    module->serials = NULL;
}

static void destruct(avxplus_module_t *module)
{
    avxplus_unwatch(module);
    if (module->is_at_work) {
        avxplus_discard(&module->work.task);
        avxplus_drop_work(&module->work);
    }
    avxplus_close_comm(&module->engine);
    avxplus_free(module->engine.settings.rules);
    avxplus_free(module->serials);
    avxplus_forget_answers(module);
}

static OBJ_CLASS_INSTANCE(avxplus_module_t, mca_coll_base_module_t, construct, destruct);

mca_coll_base_module_t *avxplus_find_module(const ompi_communicator_t *comm, const char *component)
{
    mca_coll_base_avail_coll_t *entry;
    OPAL_LIST_FOREACH (entry, comm->c_coll->module_list, mca_coll_base_avail_coll_t) {
        if (strcmp(entry->ac_component_name, component) == 0) {
            return entry->ac_module;
        }
    }
    return NULL;
}

avxplus_module_t *avxplus_module_on(const ompi_communicator_t *comm)
{
    if (joining) {
        return joining;
    }
    mca_coll_base_avail_coll_t *entry;
    OPAL_LIST_FOREACH (entry, comm->c_coll->module_list, mca_coll_base_avail_coll_t) {
        if (entry->ac_module->super.obj_class == &avxplus_module_t_class) {
            return (avxplus_module_t *) entry->ac_module;
        }
    }
    return NULL;
}

/* What can be known without looking at each rank. */
static avxplus_reason_t first_obstacle(const avxplus_module_t *module)
{
    const ompi_communicator_t *comm = module->comm;
    const avxplus_service_t *service = module->service;
    if (!avxplus_coll_is_on(AVXPLUS_FUSED)) {
        return AVXPLUS_FUSED_IS_OFF;
    }
    if (OMPI_COMM_IS_INTER(comm)) {
        return AVXPLUS_INTERCOMMUNICATOR;
    }
    if (module->engine.topology.ranks == 1) {
        return AVXPLUS_ONE_RANK;
    }
    /* Only now: coll/self outranks us on one rank, and no priority would change that. */
    if (avxplus_outranks_fused(comm)) {
        return AVXPLUS_FUSED_IS_OUTRANKED;
    }
    if (module->engine.topology.ranks > avxplus_parameters.max_ranks) {
        return AVXPLUS_TOO_MANY_RANKS;
    }
    /* A wait on shared memory would never learn that a peer has failed. */
    if (avxplus_fault_tolerance_is_on()) {
        return AVXPLUS_FAULT_TOLERANCE;
    }
    if (!service || !service->installed(MPI_SUM, MPI_DOUBLE)) {
        return AVXPLUS_NO_KERNELS;
    }
    return AVXPLUS_OURS;
}

static int enable(mca_coll_base_module_t *self, ompi_communicator_t *comm)
{
    avxplus_module_t *module = (avxplus_module_t *) self;
    module->comm = comm;
    module->service = avxplus_find_service();
    module->below = *comm->c_coll;
    avxplus_settle_with_old_han(module);
    module->engine.process = &process;
    module->engine.port = module;
    module->engine.topology = (avxplus_topology_t){.rank = ompi_comm_rank(comm),
                                                   .ranks = ompi_comm_size(comm),
                                                   .remote_ranks = ompi_comm_remote_size(comm)};
    avxplus_read_settings(&module->engine.settings, comm);
    module->engine.settings.obstacle = first_obstacle(module);
    /* The local tags can move only if every rank of the group moves them. */
    if (OMPI_COMM_IS_INTER(comm) && avxplus_consult_roster(comm->c_local_comm) == AVXPLUS_OURS) {
        ompi_coll_base_nbc_reserve_tags(comm->c_local_comm, LOCAL_TAG_GAP);
    }
    joining = module;
    int status = avxplus_subscribe_keys(module);
    joining = NULL;
    if (status == OMPI_SUCCESS) {
        avxplus_install_entries(module);
    }
    return status;
}

mca_coll_base_module_t *avxplus_make_module(void)
{
    avxplus_module_t *module = OBJ_NEW(avxplus_module_t);
    /* The other ranks would serve the calls in our way, and this one in the host's. */
    if (!module) {
        avxplus_ports.stop_for_memory();
        return NULL;
    }
    module->super.coll_module_enable = enable;
    return (mca_coll_base_module_t *) module;
}

/* A link that never ended still counts its receives, and a later session must have those back. */
void avxplus_close_modules(void)
{
    avxplus_free_spares(&process.spares);
    process.receives = 0;
}

static void consult(avxplus_module_t *module)
{
    avxplus_settings_t *settings = &module->engine.settings;
    avxplus_reason_t from_roster = AVXPLUS_OURS;
    if (settings->obstacle != AVXPLUS_ONE_RANK) {
        from_roster = avxplus_consult_roster(module->comm);
    }
    if (from_roster == AVXPLUS_RANKS_DISAGREE || settings->obstacle == AVXPLUS_OURS) {
        settings->obstacle = from_roster;
    }
    if (from_roster != AVXPLUS_OURS) {
        avxplus_settle_with_han(module);
    }
    if (!module->leaves_calls_to_han) {
        module->handed_down = avxplus_declined_calls(&module->engine.topology, settings);
    }
    module->consulted = true;
}

/* Where the host has the ordinary calls, ours share no memory. */
static void open_engine(avxplus_module_t *module)
{
    avxplus_stop_if_incompatible_ranks(module->comm);
    uint64_t *nodes = NULL;
    if (!avxplus_declines_all(&module->engine.settings)) {
        nodes = avxplus_nodes_of(module->comm);
    }
    avxplus_open_comm(&module->engine, nodes, avxplus_own_heap, avxplus_own_place());
    avxplus_free(nodes);
    avxplus_spare_han_uneven_nodes(module);
    avxplus_start_progress();
    module->opened = true;
}

/* MPI_Comm_idup makes calls from the progress engine, so two threads can get here at once. */
void avxplus_prepare(avxplus_module_t *module, bool needs_us)
{
    pthread_mutex_lock(&preparing);
    if (!module->consulted) {
        consult(module);
    }
    if (!module->opened && (needs_us || !avxplus_declines_all(&module->engine.settings))) {
        open_engine(module);
    }
    pthread_mutex_unlock(&preparing);
}
