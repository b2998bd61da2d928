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
    *core = avxplus_kernel_reducer(reducer->op, reducer->type);
    if (core->size != avxplus_extent(reducer->type)) {
        core->size = core->partial_size = avxplus_extent(reducer->type);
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

/* Only through the dispatch table does the report see a kernel. */
static avxplus_reducer_t our_kernel(const avxplus_service_t *service, op_avx_op_t op,
                                    op_avx_lane_t lane, ompi_datatype_t *type)
{
    const ompi_op_t *handle = op == OP_AVX_SUM ? MPI_SUM : op == OP_AVX_MAX ? MPI_MAX : MPI_MIN;
    if (service->observer && service->installed(handle, type)) {
        return avxplus_kernel_reducer(handle, type);
    }
    return (avxplus_reducer_t){.size = type->super.size,
                               .partial_size = type->super.size,
                               .kernel = service->kernels->reduce[op][lane].three,
                               .type = type};
}

static void use_average(const avxplus_service_t *service, avxplus_mpi_reducer_t *reducer,
                        const op_avx_average_t *steps, int divisor)
{
    ompi_datatype_t *wide_type = !steps->widen                  ? reducer->type
                                 : steps->wide_lane == LANE_U32 ? MPI_UINT32_T
                                 : steps->wide_lane == LANE_U64 ? MPI_UINT64_T
                                                                : MPI_FLOAT;
    avxplus_reducer_t *core = &reducer->core;
    *core = our_kernel(service, OP_AVX_SUM, steps->wide_lane, wide_type);
    core->size = reducer->type->super.size;
    core->partial_size *= (size_t) steps->wide_per_element;
    core->average = steps;
    core->divisor = divisor;
}

typedef enum { AVERAGE, WIDE_SUM, MAXIMUM, MINIMUM, EXACT_SUM, NOT_MPIX } extension_t;

static extension_t extension_of(const ompi_op_t *op)
{
#define IS_NAMED(name) (memcmp(op->o_name, name, sizeof(name)) == 0)
    return IS_NAMED(AVXPLUS_AVG_NAME)         ? AVERAGE
           : IS_NAMED(AVXPLUS_SUM_WIDE_NAME)  ? WIDE_SUM
           : IS_NAMED(AVXPLUS_MAX_NAME)       ? MAXIMUM
           : IS_NAMED(AVXPLUS_MIN_NAME)       ? MINIMUM
           : IS_NAMED(AVXPLUS_SUM_EXACT_NAME) ? EXACT_SUM
                                              : NOT_MPIX;
#undef IS_NAMED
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
    if (extension == AVERAGE ? !steps->finish || !is_number(call->type)
                             : lane < LANE_BF16 || lane > LANE_F128) {
        return avxplus_refuse("wrong type", call);
    }
    if (lane <= LANE_U64
        && module->engine.topology.ranks + module->engine.topology.remote_ranks
               > OP_AVX_MAX_INTEGER_DIVISOR) {
        return avxplus_fail("too many ranks", MPI_ERR_OP);
    }
    if (extension == AVERAGE || (extension == WIDE_SUM && steps->widen)) {
        use_average(service, reducer, steps, extension == AVERAGE ? values : 1);
    } else {
        reducer->core = our_kernel(service,
                                   extension == WIDE_SUM  ? OP_AVX_SUM
                                   : extension == MAXIMUM ? OP_AVX_MAX
                                                          : OP_AVX_MIN,
                                   lane, call->type);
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
    if (extension < EXACT_SUM && avxplus_part_is_on(AVXPLUS_MPIX)) {
        return use_extension(module, call, extension, values, reducer);
    }
    avxplus_use_function(reducer);
    return OMPI_SUCCESS;
}

bool avxplus_reach_device(avxplus_mpi_reducer_t *reducer)
{
    if (AVXPLUS_HOST_REACHES_DEVICES && reducer->core.load) {
        avxplus_pack_by_host(reducer);
    } else if (AVXPLUS_HOST_REACHES_DEVICES) {
        reducer->core.load = load_by_host;
        reducer->core.store = store_by_host;
    }
    return AVXPLUS_HOST_REACHES_DEVICES;
}
