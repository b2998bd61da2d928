/* Decides what each call needs, and refuses what cannot be done. */
#include "coll_mpix.h"

#include "ompi/avxplus/host/extensions.h"
#include "ompi/errhandler/errhandler.h"
#include "ompi/mca/coll/base/coll_base_functions.h"

static bool is_extension(const ompi_op_t *op)
{
    return avxplus_is_average(op) || avxplus_is_wide_sum(op);
}

static inline bool wants(const coll_mpix_module_t *module, avxplus_kind_t kind, ompi_op_t *op)
{
    return OPAL_UNLIKELY(!ompi_op_is_intrinsic(op)
                         || (kind == AVXPLUS_EXSCAN && module->identity != AVXPLUS_OFF));
}

/* A program that handles its errors may be probing, so only a fatal refusal is explained. */
static int refuse(const char *topic, const ompi_op_t *op, const ompi_datatype_t *type,
                  const ompi_communicator_t *comm)
{
    if (comm->error_handler == MPI_ERRORS_ARE_FATAL) {
        avxplus_tell(COLL_MPIX_HELP, topic, op->o_name,
                     *type->name ? type->name : "a derived type");
    }
    return MPI_ERR_OP;
}

static int fail(const char *topic, int error)
{
    avxplus_tell(COLL_MPIX_HELP, topic);
    return error;
}

/* Characters, logicals and bytes share their lane kinds with integers. */
static bool is_number(const ompi_datatype_t *type)
{
    return !ompi_datatype_is_predefined(type)
           || (type != MPI_BYTE && (type->super.flags & OMPI_DATATYPE_FLAG_DATA_TYPE));
}

/* `values` is the number that go into the result. */
static int make_recipe(const avxplus_service_t *service, const avxplus_call_t *call, int values,
                       coll_mpix_recipe_t *recipe)
{
    if (!service) {
        return fail("no kernels", MPI_ERR_OP);
    }
    op_avx_lane_t lane = service->lane_of(call->type);
    const op_avx_average_t *steps = &service->kernels->average[lane];
    bool average = avxplus_is_average(call->op);
    if (average ? !steps->finish || !is_number(call->type)
                : lane != LANE_F16 && lane != LANE_BF16) {
        return refuse("wrong type", call->op, call->type, call->comm);
    }
    if ((lane == LANE_F128 || lane == LANE_COMPLEX_F128)
        && !service->installed(MPI_SUM, call->type)) {
        return fail("no kernels", MPI_ERR_OP);
    }
    if (lane <= LANE_U64
        && ompi_comm_size(call->comm) + ompi_comm_remote_size(call->comm)
               > OP_AVX_MAX_INTEGER_DIVISOR) {
        return fail("too many ranks", MPI_ERR_OP);
    }
    ompi_datatype_t *wide_type = !steps->widen                  ? call->type
                                 : steps->wide_lane == LANE_U32 ? MPI_UINT32_T
                                 : steps->wide_lane == LANE_U64 ? MPI_UINT64_T
                                                                : MPI_FLOAT;
    *recipe = (coll_mpix_recipe_t){steps, wide_type, call->type->super.size,
                                   wide_type->super.size * (size_t) steps->wide_per_element,
                                   average ? values : 1};
    return OMPI_SUCCESS;
}

static int values_in_result(const avxplus_call_t *call)
{
    if (call->kind == AVXPLUS_SCAN || call->kind == AVXPLUS_EXSCAN) {
        return ompi_comm_rank(call->comm) + (call->kind == AVXPLUS_SCAN);
    }
    return OMPI_COMM_IS_INTER(call->comm) ? ompi_comm_remote_size(call->comm)
                                          : ompi_comm_size(call->comm);
}

/* Every rank checks, so that all of them fail and none is left waiting. */
static int check_identity(const coll_mpix_module_t *module, const avxplus_call_t *call)
{
    if (module->identity == AVXPLUS_FAILING) {
        return MPI_ERR_INFO_VALUE;
    }
    if (!module->super.service) {
        return fail("no kernels", MPI_ERR_OP);
    }
    return module->super.service->fill_identity(NULL, 0, call->type, call->op)
               ? OMPI_SUCCESS
               : refuse("no identity", call->op, call->type, call->comm);
}

static int serve(coll_mpix_module_t *module, const avxplus_call_t *call)
{
    const avxplus_layer_t *layer = &module->super;
    bool extension = is_extension(call->op);
    bool identity = call->kind == AVXPLUS_EXSCAN && module->identity != AVXPLUS_OFF;
    coll_mpix_recipe_t recipe;
    int status = identity ? check_identity(module, call) : OMPI_SUCCESS;
    if (extension && status == OMPI_SUCCESS) {
        status = make_recipe(layer->service, call, values_in_result(call), &recipe);
    }
    if (status != OMPI_SUCCESS) {
        return status;
    }
    identity = identity && ompi_comm_rank(call->comm) == 0;
    if (!extension && !identity) {
        return avxplus_make_call(&layer->below, call);
    }
    if (avxplus_uses_device(call) || (identity && avxplus_is_on_device(call->rbuf))) {
        return fail("device buffer", MPI_ERR_BUFFER);
    }
    if (extension) {
        avxplus_observe(layer->service, AVXPLUS_PATH_MPIX, call->op, call->type,
                        avxplus_total_count(call));
    }
    if (call->mode != AVXPLUS_BLOCKING) {
        return coll_mpix_post(layer, call, extension ? &recipe : NULL, identity);
    }
    status =
        extension ? coll_mpix_run(layer, call, &recipe) : avxplus_make_call(&layer->below, call);
    if (identity && status == OMPI_SUCCESS) {
        layer->service->fill_identity(call->rbuf, (size_t) call->count, call->type, call->op);
    }
    return status;
}

AVXPLUS_ALL_FORMS(AVXPLUS_DEFINE_ENTRY)

static __attribute__((noinline)) int serve_reduce_local(const void *in, void *inout, int count,
                                                        ompi_datatype_t *type, ompi_op_t *op,
                                                        mca_coll_base_module_t *module)
{
    const avxplus_layer_t *layer = (avxplus_layer_t *) module;
    if (!is_extension(op)) {
        return layer->below.coll_reduce_local(in, inout, count, type, op,
                                              layer->below.coll_reduce_local_module);
    }
    avxplus_call_t call = {
        .sbuf = in, .rbuf = inout, .count = count, .type = type, .op = op, .comm = MPI_COMM_SELF};
    coll_mpix_recipe_t recipe;
    int status = make_recipe(layer->service, &call, 2, &recipe);
    if (status != OMPI_SUCCESS) {
        return status;
    }
    if (avxplus_uses_device(&call)) {
        return fail("device buffer", MPI_ERR_BUFFER);
    }
    avxplus_observe(layer->service, AVXPLUS_PATH_MPIX, op, type, (size_t) count);
    return coll_mpix_run_local(in, inout, (size_t) count, &recipe);
}

/* The host's own function only calls the kernel. Doing that here keeps this layer from adding a
 * jump to a call that takes a few nanoseconds. */
static int enter_reduce_local(const void *in, void *inout, int count, ompi_datatype_t *type,
                              ompi_op_t *op, mca_coll_base_module_t *module)
{
    if (OPAL_UNLIKELY(!ompi_op_is_intrinsic(op) || !ompi_datatype_is_predefined(type))) {
        return serve_reduce_local(in, inout, count, type, op, module);
    }
    int slot = ompi_op_ddt_map[type->id];
    op->o_func.intrinsic.fns[slot](in, inout, &count, &type, op->o_func.intrinsic.modules[slot]);
    return OMPI_SUCCESS;
}

void coll_mpix_install(avxplus_layer_t *layer)
{
    AVXPLUS_ALL_FORMS(AVXPLUS_INSTALL_ENTRY)
    if (layer->below.coll_reduce_local) {
        layer->super.coll_reduce_local =
            layer->below.coll_reduce_local == mca_coll_base_reduce_local ? enter_reduce_local
                                                                         : serve_reduce_local;
    }
}
