/* Picks, for each call, an algorithm that follows the tree. */
#include "coll_ordered.h"

#include "ompi/avxplus/tree.h"
#include "ompi/mca/coll/base/coll_base_functions.h"

static inline bool wants(const coll_ordered_module_t *module, avxplus_kind_t kind,
                         const ompi_op_t *op)
{
    return module->deterministic != AVXPLUS_OFF
           || (module->super.service && module->super.service->observer);
}

/* Integers give the same bits in any order. Open MPI reduces ints for itself, so those must work
 * whatever else is wrong. */
static bool needs_order(const coll_ordered_module_t *module, const avxplus_call_t *call,
                        bool our_kernel)
{
    if (module->deterministic == AVXPLUS_OFF
        || (call->type == MPI_INT && ompi_op_is_intrinsic(call->op))) {
        return false;
    }
    return !our_kernel || module->super.service->lane_of(call->type) > LANE_MASK64;
}

/* The algorithms that split the vector swap operands, which only a predefined op can bear, and
 * change to another order when there are fewer elements than leaves. */
static bool may_split(const avxplus_call_t *call)
{
    return ompi_op_is_intrinsic(call->op)
           && call->count >= avxplus_tree(ompi_comm_size(call->comm)).leaves
           && coll_ordered_worth_splitting((size_t) call->count * call->type->super.size);
}

static int reduce_in_order(mca_coll_base_module_t *module, const avxplus_call_t *c)
{
    if (c->mode == AVXPLUS_BLOCKING && OMPI_COMM_IS_INTRA(c->comm)) {
        if (c->kind == AVXPLUS_ALLREDUCE) {
            return (may_split(c) ? ompi_coll_base_allreduce_intra_redscat_allgather
                                 : ompi_coll_base_allreduce_intra_recursivedoubling)(
                c->sbuf, c->rbuf, c->count, c->type, c->op, c->comm, module);
        }
        if (c->kind == AVXPLUS_REDUCE && may_split(c) && ompi_comm_size(c->comm) > 3) {
            return ompi_coll_base_reduce_intra_redscat_gather(c->sbuf, c->rbuf, c->count, c->type,
                                                              c->op, c->root, c->comm, module);
        }
        if (c->kind == AVXPLUS_REDUCE_SCATTER && avxplus_total_count(c) <= INT_MAX) {
            return ompi_coll_base_reduce_scatter_intra_butterfly(c->sbuf, c->rbuf, c->counts,
                                                                 c->type, c->op, c->comm, module);
        }
        if (c->kind == AVXPLUS_REDUCE_SCATTER_BLOCK && c->count > 0
            && avxplus_total_count(c) <= INT_MAX) {
            return ompi_coll_base_reduce_scatter_block_intra_butterfly(
                c->sbuf, c->rbuf, c->count, c->type, c->op, c->comm, module);
        }
    }
    coll_ordered_plan_t *plan = coll_ordered_plan(c);
    return plan ? coll_ordered_run(c, plan) : OMPI_ERR_OUT_OF_RESOURCE;
}

static int serve(coll_ordered_module_t *module, const avxplus_call_t *call)
{
    avxplus_service_t *service = module->super.service;
    bool alone = OMPI_COMM_IS_INTRA(call->comm) && ompi_comm_size(call->comm) == 1;
    bool our_kernel = service && service->installed(call->op, call->type);
    if (alone || !needs_order(module, call, our_kernel)) {
        avxplus_observe(service, AVXPLUS_PATH_HOST, call->op, call->type,
                        avxplus_total_count(call));
        return avxplus_make_call(&module->super.below, call);
    }
    if (module->deterministic == AVXPLUS_FAILING) {
        return MPI_ERR_INFO_VALUE;
    }
    if (ompi_op_is_intrinsic(call->op) && !our_kernel) {
        avxplus_tell(COLL_ORDERED_HELP, "no kernel", call->op->o_name, call->type->name);
        return MPI_ERR_OP;
    }
    if (avxplus_uses_device(call)) {
        avxplus_tell(COLL_ORDERED_HELP, "device buffer");
        return MPI_ERR_BUFFER;
    }
    avxplus_observe(service, AVXPLUS_PATH_ORDERED, call->op, call->type, avxplus_total_count(call));
    return reduce_in_order(&module->super.super, call);
}

AVXPLUS_ALL_FORMS(AVXPLUS_DEFINE_ENTRY)

void coll_ordered_install(avxplus_layer_t *layer) { AVXPLUS_ALL_FORMS(AVXPLUS_INSTALL_ENTRY) }
