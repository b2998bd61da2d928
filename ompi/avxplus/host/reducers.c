#include "ompi/avxplus/host/reducers.h"

#include "ompi/avxplus/common/extensions.h"
#include "ompi/avxplus/host/functions.h"
#include "ompi/errhandler/errhandler.h"

/* A program that handles its errors may be probing, so only a fatal refusal is explained. */
int avxplus_refuse(const char *topic, const avxplus_call_t *call)
{
    if (call->comm->error_handler == MPI_ERRORS_ARE_FATAL) {
        avxplus_tell(AVXPLUS_HELP, topic, call->op->o_name,
                     *call->type->name ? call->type->name : "a derived type");
    }
    return MPI_ERR_OP;
}

int avxplus_fail(const char *topic, int error)
{
    avxplus_tell(AVXPLUS_HELP, topic);
    return error;
}

/* The host's datatype engine leaves padding alone, and knows how to reach a GPU. */
static void load_by_host(const avxplus_reducer_t *core, const char *buffer, size_t first,
                         size_t count, char *to)
{
    ompi_datatype_t *type = avxplus_from_core(core)->type;
    ompi_datatype_copy_content_same_ddt(type, count, to,
                                        (char *) buffer + avxplus_offset_of(type, first));
}

static void store_by_host(const avxplus_reducer_t *core, const char *from, char *buffer,
                          size_t first, size_t count)
{
    ompi_datatype_t *type = avxplus_from_core(core)->type;
    ompi_datatype_copy_content_same_ddt(type, count, buffer + avxplus_offset_of(type, first),
                                        (char *) from);
}

static void use_kernel(avxplus_mpi_reducer_t *reducer)
{
    avxplus_reducer_t *core = &reducer->core;
    /* Field by field, since a copy of the whole would wait for the stores that made it. */
    avxplus_reducer_t plain = avxplus_kernel_reducer(reducer->op, reducer->type);
    *core = (avxplus_reducer_t){.size = plain.size,
                                .partial_size = plain.size,
                                .kernel = plain.kernel,
                                .type = plain.type,
                                .module = plain.module};
    if (core->size != avxplus_extent(reducer->type)) {
        core->size = avxplus_extent(reducer->type);
        core->partial_size = core->size;
        core->padding = core->size - (size_t) reducer->type->super.true_ub;
        core->store = store_by_host;
    }
}

/* Characters, logicals and bytes share their lane kinds with integers. */
static bool is_number(const ompi_datatype_t *type)
{
    return !ompi_datatype_is_predefined(type)
           || (type != MPI_BYTE && (type->super.flags & OMPI_DATATYPE_FLAG_DATA_TYPE));
}

static const ompi_op_t *handle_of(op_avx_op_t op)
{
    if (op == OP_AVX_SUM) {
        return MPI_SUM;
    }
    if (op == OP_AVX_MAX) {
        return MPI_MAX;
    }
    assert(op == OP_AVX_MIN);
    return MPI_MIN;
}

/* A kernel is called through the host's dispatch table wherever that leads to it, since the report
 * sees it only there. */
static avxplus_reducer_t our_kernel(const avxplus_service_t *service, op_avx_op_t op,
                                    op_avx_lane_t lane, ompi_datatype_t *type)
{
    if (service->installed(handle_of(op), type)) {
        return avxplus_kernel_reducer(handle_of(op), type);
    }
    return (avxplus_reducer_t){.size = type->super.size,
                               .partial_size = type->super.size,
                               .kernel = service->kernels->reduce[op][lane].three,
                               .type = type};
}

static ompi_datatype_t *type_of_partial_sums(const op_avx_average_t *steps, ompi_datatype_t *type)
{
    if (!steps->widen) {
        return type;
    }
    if (steps->wide_lane == LANE_U32) {
        return MPI_UINT32_T;
    }
    if (steps->wide_lane == LANE_U64) {
        return MPI_UINT64_T;
    }
    return MPI_FLOAT;
}

static void use_average(const avxplus_service_t *service, avxplus_mpi_reducer_t *reducer,
                        const op_avx_average_t *steps, int divisor)
{
    ompi_datatype_t *wide_type = type_of_partial_sums(steps, reducer->type);
    avxplus_reducer_t *core = &reducer->core;
    *core = our_kernel(service, OP_AVX_SUM, steps->wide_lane, wide_type);
    core->size = reducer->type->super.size;
    core->partial_size *= (size_t) steps->wide_per_element;
    core->average = steps;
    core->divisor = divisor;
}

typedef enum { AVERAGE, WIDE_SUM, MAXIMUM, MINIMUM, EXACT_SUM, NOT_MPIX } extension_t;

AVXPLUS_INLINE bool is_named(const ompi_op_t *op, const char *name)
{
    return memcmp(op->o_name, name, strlen(name) + 1) == 0;
}

static extension_t extension_of(const ompi_op_t *op)
{
    if (is_named(op, AVXPLUS_AVG_NAME)) {
        return AVERAGE;
    }
    if (is_named(op, AVXPLUS_SUM_WIDE_NAME)) {
        return WIDE_SUM;
    }
    if (is_named(op, AVXPLUS_MAX_NAME)) {
        return MAXIMUM;
    }
    if (is_named(op, AVXPLUS_MIN_NAME)) {
        return MINIMUM;
    }
    if (is_named(op, AVXPLUS_SUM_EXACT_NAME)) {
        return EXACT_SUM;
    }
    return NOT_MPIX;
}

static int use_extension(const avxplus_module_t *module, const avxplus_call_t *call,
                         extension_t extension, int values, avxplus_mpi_reducer_t *reducer)
{
    const avxplus_service_t *service = module->service;
    if (!service) {
        return avxplus_fail("no kernels", MPI_ERR_OP);
    }
    op_avx_lane_t lane = service->lane_of(call->type);
    const op_avx_average_t *steps = &service->kernels->average[lane];
    bool suits_type;
    if (extension == AVERAGE) {
        suits_type = steps->finish && is_number(call->type);
    } else {
        suits_type = lane >= LANE_BF16 && lane <= LANE_F128;
    }
    if (!suits_type) {
        return avxplus_refuse("wrong type", call);
    }
    int ranks = module->engine.topology.ranks + module->engine.topology.remote_ranks;
    if (lane <= LANE_U64 && ranks > OP_AVX_MAX_INTEGER_DIVISOR) {
        return avxplus_fail("too many ranks", MPI_ERR_OP);
    }
    if (extension == AVERAGE) {
        use_average(service, reducer, steps, values);
    } else if (extension == WIDE_SUM && steps->widen) {
        use_average(service, reducer, steps, 1);
    } else if (extension == WIDE_SUM) {
        reducer->core = our_kernel(service, OP_AVX_SUM, lane, call->type);
    } else if (extension == MAXIMUM) {
        reducer->core = our_kernel(service, OP_AVX_MAX, lane, call->type);
    } else {
        reducer->core = our_kernel(service, OP_AVX_MIN, lane, call->type);
    }
    reducer->core.format = lane + 1;
    reducer->is_mpix = true;
    return OMPI_SUCCESS;
}

int avxplus_find_reducer(const avxplus_module_t *module, const avxplus_call_t *call, int values,
                         avxplus_mpi_reducer_t *reducer)
{
    reducer->op = call->op;
    reducer->type = call->type;
    reducer->is_mpix = false;
    reducer->layout = NULL;
    if (ompi_op_is_intrinsic(call->op)) {
        use_kernel(reducer);
        return OMPI_SUCCESS;
    }
    extension_t extension = extension_of(call->op);
    if (extension == EXACT_SUM && !avxplus_is_exact_type(call->type)) {
        return avxplus_refuse("wrong type", call);
    }
    if (extension < EXACT_SUM && avxplus_coll_is_on(AVXPLUS_MPIX)) {
        return use_extension(module, call, extension, values, reducer);
    }
    avxplus_use_function(reducer);
    return OMPI_SUCCESS;
}

bool avxplus_reach_device(avxplus_mpi_reducer_t *reducer)
{
    if (!AVXPLUS_HOST_REACHES_DEVICES) {
        return false;
    }
    if (reducer->core.load) {
        avxplus_pack_by_host(reducer);
    } else {
        reducer->core.load = load_by_host;
        reducer->core.store = store_by_host;
    }
    return true;
}
