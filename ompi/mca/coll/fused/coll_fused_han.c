/* Takes the node-level reductions of coll/han.
 *
 * han makes a communicator for each node and pins it to coll/tuned, which the host then enables on
 * top of us. The host offers no hook after that. But before han uses it, it always makes a second
 * one of the same ranks, and when we are enabled on that one, every rank takes over the first. */
#include "coll_fused.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static coll_fused_module_t *pinned; /* a list */

static bool prefers(ompi_communicator_t *comm, const char *preference)
{
    char value[MPI_MAX_INFO_VAL];
    return avxplus_info_get(comm->super.s_info, "ompi_comm_coll_preference", value, sizeof value)
           && strcmp(value, preference) == 0;
}

static void take_over(avxplus_layer_t *layer, ompi_communicator_t *comm)
{
    avxplus_layer_enable(layer, comm);
#define TAKE_FORM(name, ...)                              \
    OBJ_RETAIN(&layer->super);                            \
    OBJ_RELEASE(comm->c_coll->coll_##name##_module);      \
    comm->c_coll->coll_##name = layer->super.coll_##name; \
    comm->c_coll->coll_##name##_module = &layer->super;
    TAKE_FORM(allreduce)
    TAKE_FORM(reduce)
#undef TAKE_FORM
}

void coll_fused_follow_han(coll_fused_module_t *module, ompi_communicator_t *comm)
{
    bool first = prefers(comm, "tuned,^han");
    if (!first && !prefers(comm, "sm,^han")) {
        return;
    }
    pthread_mutex_lock(&lock);
    if (first) {
        module->pinned_comm = comm;
        module->next_pinned = pinned;
        pinned = module;
    }
    for (coll_fused_module_t **link = &pinned; !first && *link;) {
        coll_fused_module_t *earlier = *link;
        int likeness = MPI_UNEQUAL;
        ompi_group_compare(earlier->pinned_comm->c_local_group, comm->c_local_group, &likeness);
        if (likeness != MPI_IDENT) {
            link = &earlier->next_pinned;
            continue;
        }
        *link = earlier->next_pinned;
        /* Without coll/tuned, nothing was put on top of us. */
        if (avxplus_module_on(earlier->pinned_comm, "tuned")) {
            take_over(&earlier->super, earlier->pinned_comm);
        }
    }
    pthread_mutex_unlock(&lock);
}

void coll_fused_forget_han(const coll_fused_module_t *module)
{
    pthread_mutex_lock(&lock);
    for (coll_fused_module_t **link = &pinned; *link; link = &(*link)->next_pinned) {
        if (*link == module) {
            *link = module->next_pinned;
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}
