/* Puts the chosen flavor's kernels into the host's dispatch table. */
#include "op_avx.h"

#include "ompi/mca/op/base/functions.h"
#include "op_avx_types.h"

typedef struct {
    ompi_op_base_module_t super;
    ompi_op_t *op;
    const op_avx_kernel_t *kernels; /* by lane kind */
    /* By slot: what the table held before ours went in. */
    ompi_op_base_handler_fn_t replaced_two[OMPI_OP_BASE_TYPE_MAX];
    ompi_op_base_3buff_handler_fn_t replaced_three[OMPI_OP_BASE_TYPE_MAX];
} module_t;

/* Hosts differ in how many references they drop for each slot, and some drop too many. Static
 * modules that start with plenty are neither freed early nor leaked. */
static module_t modules[OP_AVX_OP_COUNT];
enum { SPARE_REFERENCES = 4 * OMPI_OP_BASE_TYPE_MAX };

/* An entry that looks at the datatype before it jumps to a kernel. */
#define DEFINE_ROUTER(name, lane)                                                         \
    static void name##_2(const void *in, void *inout, int *count, ompi_datatype_t **type, \
                         ompi_op_base_module_t *module)                                   \
    {                                                                                     \
        ((module_t *) module)->kernels[lane].two(in, inout, count, type, module);         \
    }                                                                                     \
    static void name##_3(const void *a, const void *b, void *out, int *count,             \
                         ompi_datatype_t **type, ompi_op_base_module_t *module)           \
    {                                                                                     \
        ((module_t *) module)->kernels[lane].three(a, b, out, count, type, module);       \
    }                                                                                     \
    static const op_avx_kernel_t name = {name##_2, name##_3};

static op_avx_lane_t observe_lane(const module_t *module, ompi_datatype_t *type, int count)
{
    avxplus_observe(&op_avx_service, AVXPLUS_PATH_KERNEL, module->op, type, (size_t) count);
    if (!ompi_datatype_is_predefined(type)) {
        type = ompi_datatype_get_single_predefined_type_from_args(type);
    }
    op_avx_lane_t lane = op_avx_lane_of(type);
    return module->kernels[lane].two ? lane : op_avx_lane_of_slot(op_avx_slot_of(type));
}

DEFINE_ROUTER(offset_router, op_avx_is_offset(*type) ? LANE_I64 : LANE_U64)
DEFINE_ROUTER(real16_router, op_avx_is_fortran(*type) ? LANE_F128 : LANE_LONG_DOUBLE)
DEFINE_ROUTER(complex32_router,
              op_avx_is_complex32(*type) ? LANE_COMPLEX_F128 : LANE_COMPLEX_LONG_DOUBLE)
DEFINE_ROUTER(general_router, observe_lane((module_t *) module, *type, *count))

static const op_avx_kernel_t *entry_for(op_avx_op_t op, int slot)
{
    op_avx_lane_t lane = op_avx_lane_of_slot(slot);
    const op_avx_kernel_t *kernel = &op_avx_service.kernels->reduce[op][lane];
    bool logical = op == OP_AVX_LAND || op == OP_AVX_LOR || op == OP_AVX_LXOR;
    if (!kernel->two) {
        return kernel;
    }
    if (op_avx_service.observer || (logical && OMPI_FORTRAN_VALUE_TRUE != 1)) {
        return &general_router;
    }
    if (slot == OMPI_OP_BASE_TYPE_UINT64_T && (op == OP_AVX_MAX || op == OP_AVX_MIN)) {
        return &offset_router;
    }
    if (lane == LANE_LONG_DOUBLE) {
        return &real16_router;
    }
    return lane == LANE_COMPLEX_LONG_DOUBLE ? &complex32_router : kernel;
}

/* The host has installed all lower priorities by now. */
static int remember_replaced(ompi_op_base_module_t *self, ompi_op_t *op)
{
    module_t *module = (module_t *) self;
    memcpy(module->replaced_two, op->o_func.intrinsic.fns, sizeof module->replaced_two);
    memcpy(module->replaced_three, op->o_3buff_intrinsic.fns, sizeof module->replaced_three);
    return OMPI_SUCCESS;
}

/* The slots keep our modules, which the host's kernels ignore. So another thread may be reducing.
 */
void op_avx_withdraw(void)
{
    for (module_t *module = modules; module < modules + OP_AVX_OP_COUNT; module++) {
        ompi_op_t *op = module->op;
        for (int slot = 0; op && slot < OMPI_OP_BASE_TYPE_MAX; slot++) {
            ompi_op_base_handler_fn_t ours = module->super.opm_fns[slot];
            if (ours && op->o_func.intrinsic.fns[slot] == ours) {
                op->o_func.intrinsic.fns[slot] = module->replaced_two[slot];
                op->o_3buff_intrinsic.fns[slot] = module->replaced_three[slot];
            }
        }
    }
}

ompi_op_base_module_t *op_avx_module_for(ompi_op_t *op)
{
    op_avx_op_t which = op_avx_op_of(op);
    if (which == OP_AVX_OP_COUNT) {
        return NULL;
    }
    module_t *module = &modules[which];
    OBJ_CONSTRUCT(&module->super, ompi_op_base_module_t);
    module->super.super.obj_reference_count += SPARE_REFERENCES;
    module->super.opm_enable = remember_replaced;
    module->op = op;
    module->kernels = op_avx_service.kernels->reduce[which];

    /* The host fails MPI_Init if a slot that it leaves empty is filled. */
    for (int slot = 0; slot < OMPI_OP_BASE_TYPE_MAX; slot++) {
        if (ompi_op_base_functions[op->o_f_to_c_index][slot]) {
            const op_avx_kernel_t *entry = entry_for(which, slot);
            module->super.opm_fns[slot] = entry->two;
            module->super.opm_3buff_fns[slot] = entry->three;
        }
    }
    return &module->super;
}

const op_avx_kernel_t *op_avx_installed(const ompi_op_t *op, const ompi_datatype_t *type)
{
    op_avx_op_t which = op_avx_op_of(op);
    int slot = op_avx_slot_of(type);
    if (which == OP_AVX_OP_COUNT || slot < 0) {
        return NULL;
    }
    const module_t *module = &modules[which];
    bool ours = module->super.opm_fns[slot]
                && op->o_func.intrinsic.fns[slot] == module->super.opm_fns[slot]
                && op->o_3buff_intrinsic.fns[slot] == module->super.opm_3buff_fns[slot];
    return ours ? &module->kernels[op_avx_lane_of(type)] : NULL;
}
