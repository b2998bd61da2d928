/* Components that the host has put on top of ours, and that take reductions without our seeing
 * them.
 *
 * The host offers no hook after it has selected. But no rank can get another's data without the
 * progress engine, so that is where we look, until a call reaches us. */
#include "ompi/avxplus/host/module.h"

#include <pthread.h>

#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/runtime/mpiruntime.h"
#include "opal/runtime/opal_progress.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(avxplus_module_t *) watched;
static avxplus_module_t *next_in_turn;
static bool registered;

static bool hands_reductions_down(const char *component)
{
    static const char *const names[] = {"accelerator", "cuda", "monitoring", "sync"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strcmp(component, names[i]) == 0) {
            return true;
        }
    }
    return false;
}

static bool takes_reductions(const mca_coll_base_module_t *module, const ompi_communicator_t *comm)
{
#define TRY_CALL(function, its_module, ...)                       \
    if (module->function || comm->c_coll->its_module == module) { \
        return true;                                              \
    }
    AVXPLUS_ALL_CALLS(TRY_CALL)
#undef TRY_CALL
    return false;
}

/* Another thread may still be selecting. It links an entry in before it counts it. */
static const char *rival_above(const avxplus_module_t *module)
{
    const ompi_communicator_t *comm = module->comm;
    opal_list_t *modules = comm->c_coll->module_list;
    size_t count = opal_list_get_size(modules);
    opal_atomic_rmb();
    opal_list_item_t *item = opal_list_get_first(modules);
    const char *rival = NULL;
    bool above = false;
    for (size_t i = 0; i < count; i++) {
        const mca_coll_base_avail_coll_t *entry = (mca_coll_base_avail_coll_t *) item;
        if (above && !hands_reductions_down(entry->ac_component_name)
            && takes_reductions(entry->ac_module, comm)) {
            rival = entry->ac_component_name;
        }
        if (entry->ac_module == &module->super) {
            above = true;
        }
        item = opal_list_get_next(item);
    }
    return rival;
}

/* Whether the layer below has a higher priority than coll/fused. Our module is then on top only
 * because of coll/mpix or coll/ordered. */
bool avxplus_outranks_fused(const ompi_communicator_t *comm)
{
    mca_coll_base_avail_coll_t *entry;
    OPAL_LIST_FOREACH (entry, comm->c_coll->module_list, mca_coll_base_avail_coll_t) {
        if (entry->ac_priority > avxplus_parameters.priorities[AVXPLUS_FUSED]
            && entry->ac_module == comm->c_coll->coll_allreduce_module) {
            return true;
        }
    }
    return false;
}

const char *avxplus_rival_of(ompi_communicator_t *comm)
{
    const avxplus_module_t *module = avxplus_module_on(comm);
    if (!module) {
        return NULL;
    }
    const char *rival = rival_above(module);
    if (!rival || strcmp(rival, "self") == 0) {
        return NULL;
    }
    return rival;
}

void avxplus_stop_if_overruled(const avxplus_module_t *module)
{
    const char *rival = rival_above(module);
    if (rival) {
        avxplus_tell(AVXPLUS_HELP, "overruled", rival);
        ompi_mpi_abort(module->comm, MPI_ERR_OTHER);
    }
}

/* Keeps a watched module's communicator, and so its other modules, from being destroyed. NULL if
 * another thread has begun that; it then waits for the lock, to unwatch the module. */
static avxplus_module_t *hold(avxplus_module_t *module)
{
    if (!module) {
        return NULL;
    }
    atomic_int *holders = (atomic_int *) &((opal_object_t *) module->comm)->obj_reference_count;
    int count = *holders;
    while (count > 0) {
        if (atomic_compare_exchange_weak(holders, &count, count + 1)) {
            return module;
        }
    }
    return NULL;
}

static void look_at(avxplus_module_t *held)
{
    if (held) {
        ompi_communicator_t *comm = held->comm;
        avxplus_stop_if_overruled(held);
        OBJ_RELEASE(comm);
    }
}

/* Looks at the newest module, and at one other, so that idle communicators slow nothing. */
static int look(void)
{
    if (!atomic_load_explicit(&watched, memory_order_relaxed)) {
        return 0;
    }
    if (pthread_mutex_trylock(&lock) != 0) {
        return 0;
    }
    avxplus_module_t *newest = hold(watched);
    avxplus_module_t *other = hold(next_in_turn);
    if (next_in_turn) {
        next_in_turn = next_in_turn->next_watched;
    } else if (watched) {
        next_in_turn = watched->next_watched;
    }
    pthread_mutex_unlock(&lock);
    look_at(newest);
    look_at(other);
    return 0;
}

void avxplus_watch(avxplus_module_t *module)
{
    if (module->engine.topology.ranks + module->engine.topology.remote_ranks == 1) {
        return;
    }
    avxplus_stop_if_overruled(module);
    pthread_mutex_lock(&lock);
    if (!module->watched) {
        module->watched = true;
        module->next_watched = watched;
        watched = module;
    }
    if (!registered) {
        registered = opal_progress_register(look) == OPAL_SUCCESS;
    }
    pthread_mutex_unlock(&lock);
}

void avxplus_unwatch(avxplus_module_t *module)
{
    if (!module->watched) {
        return;
    }
    pthread_mutex_lock(&lock);
    if (watched == module) {
        watched = module->next_watched;
    }
    for (avxplus_module_t *other = watched; other; other = other->next_watched) {
        if (other->next_watched == module) {
            other->next_watched = module->next_watched;
            break;
        }
    }
    if (next_in_turn == module) {
        next_in_turn = module->next_watched;
    }
    module->watched = false;
    pthread_mutex_unlock(&lock);
}

void avxplus_stop_watching(void)
{
    if (registered) {
        opal_progress_unregister(look);
    }
    registered = false;
    watched = NULL;
    next_in_turn = NULL;
}
