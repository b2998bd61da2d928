#include "probe.h"

#include <pthread.h>

#include "ompi/avxplus/plugin/host_check.h"
#include "ompi/mca/op/avx/op_avx.h"
#include "ompi/mca/op/avx/op_avx_types.h"

/* Declared here, because its header needs more than some hosts install. */
extern mca_base_framework_t ompi_coll_base_framework;

static _Thread_local unsigned paths;
static avxplus_observer_fn *next_observer;
static follower_t *followers;
static pthread_mutex_t followers_lock = PTHREAD_MUTEX_INITIALIZER;

avxplus_service_t *probe_service(void)
{
    static _Thread_local int host_matches = -1;
    host_matches = host_matches < 0 ? avxplus_host_matches() : host_matches;
    return host_matches ? avxplus_find_service() : NULL;
}

/* On a host that has our op/avx, and nothing else of ours. */
static const char *flavor_of_bare_kernel(int op, const mpi_type_t *type)
{
    const op_avx_component_t *component = avxplus_find_op_component(OP_AVX_TAG);
    int slot = op_avx_slot_of(type->handle);
    if (!component || op >= OP_AVX_OP_COUNT || slot < 0) {
        return NULL;
    }
    op_avx_module_t module;
    const ompi_op_t *handle = mpi_op(op);
    component->fill_module(&module, component->choice.kernels, handle);
    bool is_installed = module.super.opm_fns[slot]
                        && handle->o_func.intrinsic.fns[slot] == module.super.opm_fns[slot]
                        && handle->o_3buff_intrinsic.fns[slot] == module.super.opm_3buff_fns[slot];
    return is_installed ? op_avx_flavor_name(component->choice.kernels->flavor) : NULL;
}

const char *probe_flavor(int op, const mpi_type_t *type)
{
    avxplus_service_t *service = probe_service();
    if (!service) {
        return avxplus_host_matches() ? flavor_of_bare_kernel(op, type) : NULL;
    }
    const op_avx_kernel_t *kernel = service->installed(mpi_op(op), type->handle);
    for (int flavor = 0; kernel && flavor < OP_AVX_FLAVOR_COUNT; flavor++) {
        const op_avx_table_t *table = service->usable[flavor];
        if (table && kernel->two == table->reduce[op][service->lane_of(type->handle)].two) {
            return op_avx_flavor_name(table->flavor);
        }
    }
    return NULL;
}

bool probe_host_accepts(int op, const mpi_type_t *type)
{
    int slot = op_avx_slot_of(type->handle);
    return op < OP_AVG && slot >= 0 && mpi_op(op)->o_func.intrinsic.fns[slot];
}

bool probe_has_coll(const char *component)
{
    mca_base_component_list_item_t *item;
    OPAL_LIST_FOREACH (item, &ompi_coll_base_framework.framework_components,
                       mca_base_component_list_item_t) {
        if (strcmp(item->cli_component->mca_component_name, component) == 0) {
            return true;
        }
    }
    return false;
}

static void tell_followers(const avxplus_event_t *event)
{
    pthread_mutex_lock(&followers_lock);
    for (follower_t *follower = followers; follower; follower = follower->next) {
        if (follower->comm != event->comm && follower->comm != MPI_COMM_NULL) {
            continue;
        }
        sighting_t *seen = &follower->seen;
        if (event->reason == AVXPLUS_EARLY_CALL) {
            seen->early++;
            continue;
        }
        seen->calls[event->path]++;
        if (event->path == AVXPLUS_PATH_FUSED || event->path == AVXPLUS_PATH_ORDERED) {
            seen->direct += event->direct;
            seen->nodes = event->nodes;
            seen->algorithm = event->algorithm;
        }
    }
    pthread_mutex_unlock(&followers_lock);
}

static void note_path(const avxplus_event_t *event)
{
    paths |= 1U << event->path;
    if (event->path != AVXPLUS_PATH_KERNEL) {
        tell_followers(event);
    }
    if (next_observer) {
        next_observer(event);
    }
}

void probe_watch(void)
{
    avxplus_service_t *service = probe_service();
    if (service && service->observer != note_path) {
        next_observer = service->observer;
        service->observer = note_path;
    }
}

unsigned probe_take_paths(void)
{
    unsigned taken = paths;
    paths = 0;
    return taken;
}

void probe_follow(follower_t *follower, MPI_Comm comm)
{
    pthread_mutex_lock(&followers_lock);
    *follower = (follower_t){.comm = comm, .next = followers};
    followers = follower;
    pthread_mutex_unlock(&followers_lock);
}

void probe_unfollow(follower_t *follower)
{
    pthread_mutex_lock(&followers_lock);
    follower_t **link = &followers;
    while (*link != follower) {
        link = &(*link)->next;
    }
    *link = follower->next;
    pthread_mutex_unlock(&followers_lock);
}

sighting_t probe_take(follower_t *follower)
{
    pthread_mutex_lock(&followers_lock);
    sighting_t seen = follower->seen;
    follower->seen = (sighting_t){0};
    pthread_mutex_unlock(&followers_lock);
    return seen;
}
