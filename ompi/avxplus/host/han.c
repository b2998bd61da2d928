/* coll/han, when it is the layer below us. It expects to be on top: where it cannot serve a call,
 * it takes itself out of the communicator's table. From under us it cannot, and sets itself up
 * again with each call. That takes collectives, which han no longer makes on an
 * incompatible rank. */
#include "ompi/avxplus/host/module.h"

#include "ompi/avxplus/host/roster.h"
#include "ompi/mca/coll/base/coll_base_util.h"

static mca_coll_base_module_t *find_han(const avxplus_module_t *module)
{
    return avxplus_find_module(module->comm, "han");
}

/* Where han has the Allreduce or the Reduce, these give it to the highest layer under han. */
static void skip_hans_allreduce(avxplus_module_t *module, const mca_coll_base_module_t *han)
{
    mca_coll_base_avail_coll_t *entry;
    if (module->below.coll_allreduce_module != han) {
        return;
    }
    OPAL_LIST_FOREACH (entry, module->comm->c_coll->module_list, mca_coll_base_avail_coll_t) {
        if (entry->ac_module == han) {
            return;
        }
        if (entry->ac_module->coll_allreduce) {
            module->below.coll_allreduce = entry->ac_module->coll_allreduce;
            module->below.coll_allreduce_module = entry->ac_module;
        }
    }
}

static void skip_hans_reduce(avxplus_module_t *module, const mca_coll_base_module_t *han)
{
    mca_coll_base_avail_coll_t *entry;
    if (module->below.coll_reduce_module != han) {
        return;
    }
    OPAL_LIST_FOREACH (entry, module->comm->c_coll->module_list, mca_coll_base_avail_coll_t) {
        if (entry->ac_module == han) {
            return;
        }
        if (entry->ac_module->coll_reduce) {
            module->below.coll_reduce = entry->ac_module->coll_reduce;
            module->below.coll_reduce_module = entry->ac_module;
        }
    }
}

/* A han that calls the top layer as it gives up would call us for ever. It may do that in a
 * broadcast, which we do not see, so this cannot wait for the first reduction. */
void avxplus_settle_with_old_han(avxplus_module_t *module)
{
    if (!AVXPLUS_HAN_CALLS_THE_TOP) {
        return;
    }
    mca_coll_base_module_t *han = find_han(module);
    mca_coll_base_comm_coll_t *below = &module->below;
    if (!han) {
        return;
    }
    module->leaves_calls_to_han = avxplus_has_incompatible_ranks(module->comm);
    if (!module->leaves_calls_to_han) {
        skip_hans_allreduce(module, han);
        skip_hans_reduce(module, han);
        return;
    }
    /* A call that nothing below offers gets no entry of ours. */
    if (below->coll_allreduce_module == han) {
        below->coll_allreduce = NULL;
    }
    if (below->coll_reduce_module == han) {
        below->coll_reduce = NULL;
    }
}

void avxplus_settle_with_han(avxplus_module_t *module)
{
    if (!AVXPLUS_HAN_CALLS_THE_TOP && find_han(module)) {
        module->leaves_calls_to_han = avxplus_has_incompatible_ranks(module->comm);
    }
}

void avxplus_spare_han_uneven_nodes(avxplus_module_t *module)
{
    const avxplus_topology_t *topology = &module->engine.topology;
    mca_coll_base_module_t *han = find_han(module);
    if (han && topology->most_members * topology->nodes != topology->ranks) {
        skip_hans_reduce(module, han);
    }
}

static void hand_over(mca_coll_base_module_t **holder, mca_coll_base_module_t *han)
{
    mca_coll_base_module_t *ours = *holder;
    *holder = han;
    /* Such a host's table holds a reference for each call. */
    if (AVXPLUS_HOST_INSTALLS_MODULES) {
        OBJ_RETAIN(han);
        OBJ_RELEASE(ours);
    }
}

void avxplus_leave_calls_to_han(avxplus_module_t *module)
{
    mca_coll_base_module_t *han = find_han(module);
    mca_coll_base_comm_coll_t *table = module->comm->c_coll;
    if (module->deterministic != AVXPLUS_OFF) {
        avxplus_stop_if_incompatible_ranks(module->comm);
    }
#define LEAVE(function, its_module, ...)                                          \
    if (table->its_module == &module->super && module->below.its_module == han) { \
        table->function = module->below.function;                                 \
        hand_over(&table->its_module, han);                                       \
    }
    AVXPLUS_ALL_CALLS(LEAVE)
#undef LEAVE
}
