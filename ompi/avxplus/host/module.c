/* The life of a communicator's module.
 *
 * Each of our components that is on offers the same module, with a reference of its own. The host
 * enables them from the lowest priority up. All but the last decline, so that the module joins the
 * communicator once, on top of what is below the highest. */
#include "ompi/avxplus/host/module.h"

#include <pthread.h>

#include "ompi/avxplus/host/account.h"
#include "ompi/avxplus/host/progress.h"
#include "ompi/mca/coll/base/coll_base_util.h"

/* libnbc sends within an intercommunicator's local group under the intercommunicator's tags, and so
 * do we. The local communicator's own tags are moved this far out of the way. */
enum { LOCAL_TAG_GAP = 1 << 22 };

avxplus_parameters_t avxplus_parameters;

static unsigned open_parts;
static pthread_mutex_t preparing = PTHREAD_MUTEX_INITIALIZER;
/* Another component's enable function may make a communicator of its own. */
static _Thread_local avxplus_module_t *offered;

static void construct(avxplus_module_t *module)
{
    memset(&module->comm, 0, offsetof(avxplus_module_t, below) - offsetof(avxplus_module_t, comm));
}

static void withdraw(const avxplus_module_t *module)
{
    for (avxplus_module_t **link = &offered; *link; link = &(*link)->next_offered) {
        if (*link == module) {
            *link = module->next_offered;
            break;
        }
    }
}

static void close_channels(avxplus_module_t *module)
{
    for (int i = 0; i < AVXPLUS_LINK_CHANNELS; i++) {
        if (module->channels[i]) {
            avxplus_close_channel(module->channels[i]);
            module->channels[i] = NULL;
        }
    }
    avxplus_free_topology(&module->topology);
}

static void destruct(avxplus_module_t *module)
{
    withdraw(module);
    avxplus_unwatch(module);
    close_channels(module);
    free(module->settings.rules);
    if (module->last_reducer.op) {
        OBJ_RELEASE(module->last_reducer.op);
    }
}

static OBJ_CLASS_INSTANCE(avxplus_module_t, mca_coll_base_module_t, construct, destruct);

mca_coll_base_module_t *avxplus_find_module(const ompi_communicator_t *comm, const char *component)
{
    mca_coll_base_avail_coll_t *entry;
    OPAL_LIST_FOREACH (entry, comm->c_coll->module_list, mca_coll_base_avail_coll_t) {
        if (component ? strcmp(entry->ac_component_name, component) == 0
                      : entry->ac_module->super.obj_class == &avxplus_module_t_class) {
            return entry->ac_module;
        }
    }
    return NULL;
}

static avxplus_module_t *offered_to(const ompi_communicator_t *comm)
{
    avxplus_module_t *module = offered;
    while (module && module->comm != comm) {
        module = module->next_offered;
    }
    return module;
}

avxplus_module_t *avxplus_module_on(const ompi_communicator_t *comm)
{
    avxplus_module_t *module = offered_to(comm);
    return module ? module : (avxplus_module_t *) avxplus_find_module(comm, NULL);
}

/* A han that calls the top layer would, from under us, call us for ever. */
static void step_over_han(avxplus_module_t *module)
{
    mca_coll_base_module_t *han = avxplus_find_module(module->comm, "han");
    mca_coll_base_comm_coll_t *below = &module->below;
    bool allreduce = han && below->coll_allreduce_module == han;
    bool reduce = han && below->coll_reduce_module == han;
    mca_coll_base_avail_coll_t *entry;
    OPAL_LIST_FOREACH (entry, module->comm->c_coll->module_list, mca_coll_base_avail_coll_t) {
        mca_coll_base_module_t *other = entry->ac_module;
        if (allreduce && other != han && other->coll_allreduce) {
            below->coll_allreduce = other->coll_allreduce;
            below->coll_allreduce_module = other;
        }
        if (reduce && other != han && other->coll_reduce) {
            below->coll_reduce = other->coll_reduce;
            below->coll_reduce_module = other;
        }
    }
}

/* What can be known without looking at each rank. */
static avxplus_reason_t first_obstacle(const avxplus_module_t *module)
{
    const ompi_communicator_t *comm = module->comm;
    const avxplus_service_t *service = module->service;
    if (!(module->parts & AVXPLUS_FUSED)) {
        return AVXPLUS_FUSED_IS_OFF;
    }
    if (module->under_fused != comm->c_coll->coll_allreduce_module) {
        return AVXPLUS_FUSED_IS_OUTRANKED;
    }
    if (OMPI_COMM_IS_INTER(comm)) {
        return AVXPLUS_INTERCOMMUNICATOR;
    }
    if (module->topology.ranks == 1) {
        return AVXPLUS_ONE_RANK;
    }
    if (module->topology.ranks > avxplus_parameters.max_ranks) {
        return AVXPLUS_TOO_MANY_RANKS;
    }
    /* A wait on shared memory would never learn that a peer has failed. */
    if (avxplus_fault_tolerance_is_on()) {
        return AVXPLUS_FAULT_TOLERANCE;
    }
    return service && service->installed(MPI_SUM, MPI_DOUBLE) ? AVXPLUS_OURS : AVXPLUS_NO_KERNELS;
}

static int join(avxplus_module_t *module, ompi_communicator_t *comm)
{
    module->service = avxplus_find_service();
    module->below = *comm->c_coll;
    if (AVXPLUS_HAN_CALLS_THE_TOP) {
        step_over_han(module);
    }
    module->topology = (avxplus_topology_t){.rank = ompi_comm_rank(comm),
                                            .ranks = ompi_comm_size(comm),
                                            .remote_ranks = ompi_comm_remote_size(comm)};
    avxplus_read_settings(&module->settings, module->topology.ranks);
    module->settings.obstacle = first_obstacle(module);
    module->hands_down = module->settings.obstacle != AVXPLUS_OURS;
    module->link_tag = ompi_coll_base_nbc_reserve_tags(comm, 1);
    if (OMPI_COMM_IS_INTER(comm)) {
        ompi_coll_base_nbc_reserve_tags(comm->c_local_comm, LOCAL_TAG_GAP);
    }
    int status = avxplus_subscribe_keys(module);
    if (status == OMPI_SUCCESS) {
        avxplus_install_entries(module);
    }
    withdraw(module);
    return status;
}

/* The host does not say which offer it is enabling, but it goes by priority. */
static int enable(mca_coll_base_module_t *self, ompi_communicator_t *comm)
{
    avxplus_module_t *module = (avxplus_module_t *) self;
    if (module->offers-- == module->fused_turn) {
        module->under_fused = comm->c_coll->coll_allreduce_module;
    }
    return module->offers ? OMPI_ERR_NOT_AVAILABLE : join(module, comm);
}

mca_coll_base_module_t *avxplus_offer_part(avxplus_part_t part, int priority,
                                           ompi_communicator_t *comm)
{
    avxplus_module_t *module = offered_to(comm);
    if (module) {
        OBJ_RETAIN(module);
    } else if ((module = OBJ_NEW(avxplus_module_t))) {
        module->super.coll_module_enable = enable;
        module->comm = comm;
        module->next_offered = offered;
        offered = module;
    } else {
        return NULL;
    }
    module->parts |= part;
    module->priorities[module->offers++] = priority;
    module->fused_priority = part == AVXPLUS_FUSED ? priority : module->fused_priority;
    module->fused_turn = 1;
    for (int i = 0; i < module->offers; i++) {
        module->fused_turn += module->priorities[i] > module->fused_priority;
    }
    return &module->super;
}

static int open_channels(avxplus_module_t *module)
{
    avxplus_topology_t *topology = &module->topology;
    if (module->settings.obstacle == AVXPLUS_OURS) {
        module->settings.obstacle = avxplus_locate_ranks(module->comm, topology);
        module->hands_down = module->settings.obstacle != AVXPLUS_OURS;
    }
    bool able = topology->nodes || module->settings.obstacle != AVXPLUS_OURS;
    avxplus_heap_t *heap = topology->nodes ? avxplus_own_heap() : NULL;
    for (int mode = 0; able && mode < AVXPLUS_LINK_CHANNELS; mode++) {
        module->channels[mode] =
            avxplus_open_channel(module, topology, heap, mode == AVXPLUS_BLOCKING);
        able = module->channels[mode] != NULL;
    }
    if (able && topology->nodes) {
        avxplus_link_t link = {{module->channels[0], module->channels[1]},
                               .tag = module->link_tag,
                               .unseated = topology,
                               .place = avxplus_own_place()};
        able = avxplus_link_later(&link, NULL, (opal_object_t *) module->comm);
    }
    if (!able) {
        close_channels(module);
    }
    return able ? OMPI_SUCCESS : OMPI_ERR_OUT_OF_RESOURCE;
}

/* MPI_Comm_idup makes calls from the progress engine, so two threads can get here at once. */
int avxplus_prepare(avxplus_module_t *module)
{
    pthread_mutex_lock(&preparing);
    int status = module->prepared ? OMPI_SUCCESS : open_channels(module);
    module->prepared = status == OMPI_SUCCESS;
    pthread_mutex_unlock(&preparing);
    avxplus_work_on_arrivals();
    return status;
}

int avxplus_load_part(void)
{
    avxplus_open_accounts();
    return OMPI_SUCCESS;
}

int avxplus_open_part(avxplus_part_t part, bool wanted)
{
    static const avxplus_engine_t engine = {avxplus_rival_of, avxplus_share, avxplus_gather};
    avxplus_service_t *service = avxplus_find_service();
    if (wanted && service) {
        service->engine = &engine;
    }
    if (wanted && part == AVXPLUS_FUSED) {
        avxplus_choose_segment_path();
        avxplus_own_place(); /* the first time takes more stack than a small thread has */
    }
    open_parts |= wanted ? part : 0;
    return wanted ? OMPI_SUCCESS : OMPI_ERR_NOT_AVAILABLE;
}

void avxplus_close_part(avxplus_part_t part)
{
    if (open_parts == part) {
        avxplus_close_accounts();
        avxplus_stop_progress();
        avxplus_stop_watching();
        avxplus_close_segments();
        avxplus_forget_nodes();
    }
    open_parts &= ~(unsigned) part;
}

bool avxplus_part_is_open(avxplus_part_t part) { return open_parts & part; }
