#include "ompi/avxplus/host/reducers.h"

#include "ompi/avxplus/common/extensions.h"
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

static const avxplus_mpi_reducer_t *from_core(const avxplus_reducer_t *core)
{
    return (const avxplus_mpi_reducer_t *) core;
}

static ptrdiff_t offset_of(const ompi_datatype_t *type, size_t element)
{
    return (ptrdiff_t) element * (type->super.ub - type->super.lb);
}

/* The host's datatype engine leaves padding alone, and knows how to reach a GPU. */
static void load_by_host(const avxplus_reducer_t *core, const char *buffer, size_t first,
                         size_t count, char *to)
{
    ompi_datatype_t *type = from_core(core)->type;
    ompi_datatype_copy_content_same_ddt(type, count, to, (char *) buffer + offset_of(type, first));
}

static void store_by_host(const avxplus_reducer_t *core, const char *from, char *buffer,
                          size_t first, size_t count)
{
    ompi_datatype_t *type = from_core(core)->type;
    ompi_datatype_copy_content_same_ddt(type, count, buffer + offset_of(type, first),
                                        (char *) from);
}

static void pack(const avxplus_reducer_t *core, const char *buffer, size_t first, size_t count,
                 char *to)
{
    const ompi_datatype_t *type = from_core(core)->type;
    ompi_datatype_sndrcv(buffer + offset_of(type, first), (int) count, type, to,
                         (int) (count * core->size), MPI_PACKED);
}

static void unpack(const avxplus_reducer_t *core, const char *from, char *buffer, size_t first,
                   size_t count)
{
    const ompi_datatype_t *type = from_core(core)->type;
    ompi_datatype_sndrcv(from, (int) (count * core->size), MPI_PACKED,
                         buffer + offset_of(type, first), (int) count, type);
}

static void apply(const avxplus_reducer_t *core, void *left, void *right, size_t count)
{
    ompi_op_reduce(from_core(core)->op, left, right, count, from_core(core)->type);
}

static void apply_unpacked(const avxplus_reducer_t *core, void *left, void *right, size_t count)
{
    const avxplus_mpi_reducer_t *reducer = from_core(core);
    char *first = reducer->layouts + reducer->first_layout;
    char *second = reducer->layouts + reducer->second_layout;
    unpack(core, left, first, 0, count);
    unpack(core, right, second, 0, count);
    apply(core, first, second, count);
    pack(core, second, 0, count, right);
}

/* Data travels packed, since ranks may lay the same elements out differently. */
static void use_function(avxplus_mpi_reducer_t *reducer)
{
    const opal_datatype_t *type = &reducer->type->super;
    bool plain = opal_datatype_is_contiguous_memory_layout(type, 2) && type->true_lb == 0
                 && type->ub - type->lb == (ptrdiff_t) type->size;
    reducer->core = (avxplus_reducer_t){.size = type->size,
                                        .partial_size = type->size,
                                        .apply = plain ? apply : apply_unpacked,
                                        .load = plain ? NULL : pack,
                                        .store = plain ? NULL : unpack};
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
        && module->topology.ranks + module->topology.remote_ranks > OP_AVX_MAX_INTEGER_DIVISOR) {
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
    reducer->is_mpix = true;
    return OMPI_SUCCESS;
}

int avxplus_find_reducer(const avxplus_module_t *module, const avxplus_call_t *call, int values,
                         avxplus_mpi_reducer_t *reducer)
{
    reducer->op = call->op;
    reducer->type = call->type;
    reducer->is_mpix = false;
    reducer->layouts = NULL;
    if (ompi_op_is_intrinsic(call->op)) {
        use_kernel(reducer);
        return OMPI_SUCCESS;
    }
    extension_t extension = extension_of(call->op);
    if (extension == EXACT_SUM && !avxplus_is_exact_type(call->type)) {
        return avxplus_refuse("wrong type", call);
    }
    if (extension < EXACT_SUM && module->parts & AVXPLUS_MPIX) {
        return use_extension(module, call, extension, values, reducer);
    }
    use_function(reducer);
    return OMPI_SUCCESS;
}

bool avxplus_reach_device(avxplus_mpi_reducer_t *reducer)
{
    if (AVXPLUS_HOST_REACHES_DEVICES && !reducer->core.load) {
        reducer->core.load = load_by_host;
        reducer->core.store = store_by_host;
    }
    return AVXPLUS_HOST_REACHES_DEVICES;
}

/* Each layout's origin is aligned as a line, wherever its data starts. */
bool avxplus_equip_reducer(avxplus_mpi_reducer_t *reducer, size_t count)
{
    if (reducer->core.apply != apply_unpacked || !count) {
        return true;
    }
    ptrdiff_t gap;
    size_t span = (size_t) opal_datatype_span(
        &reducer->type->super, (int64_t) avxplus_block_count(&reducer->core, count), &gap);
    size_t skew = (size_t) gap % AVXPLUS_LINE, bytes = avxplus_round_up(span + skew, AVXPLUS_LINE);
    reducer->layouts = aligned_alloc(AVXPLUS_LINE, 2 * bytes + AVXPLUS_LINE);
    reducer->first_layout = (ptrdiff_t) skew - gap;
    reducer->second_layout = reducer->first_layout + (ptrdiff_t) bytes;
    return reducer->layouts != NULL;
}
