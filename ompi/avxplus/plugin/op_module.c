/* Puts the kernels into the host's dispatch table, tells an observer of their calls, and takes them
 * out again. */
#include "ompi/avxplus/plugin/op.h"

#include "ompi/mca/op/avx/op_avx_types.h"
#include "ompi/mca/op/base/functions.h"

typedef struct {
    op_avx_module_t super;
    ompi_op_t *op;
    /* By slot. */
    op_avx_kernel_t unobserved[OMPI_OP_BASE_TYPE_MAX];
    op_avx_kernel_t replaced[OMPI_OP_BASE_TYPE_MAX];
} module_t;

static module_t modules[OP_AVX_OP_COUNT];

static const op_avx_kernel_t *observe(ompi_op_base_module_t *self, ompi_datatype_t *type, int count)
{
    const module_t *module = (module_t *) self;
    avxplus_observe(&avxplus_service, AVXPLUS_PATH_KERNEL, module->op, type, (size_t) count);
    return &module->unobserved[op_avx_slot_of(op_avx_element_of(type))];
}

static void observed_2(const void *in, void *inout, int *count, ompi_datatype_t **type,
                       ompi_op_base_module_t *module)
{
    observe(module, *type, *count)->two(in, inout, count, type, module);
}

static void observed_3(const void *a, const void *b, void *out, int *count, ompi_datatype_t **type,
                       ompi_op_base_module_t *module)
{
    observe(module, *type, *count)->three(a, b, out, count, type, module);
}

static op_avx_kernel_t base_kernel(const ompi_op_t *op, int slot)
{
    return (op_avx_kernel_t){ompi_op_base_functions[op->o_f_to_c_index][slot],
                             ompi_op_base_3buff_functions[op->o_f_to_c_index][slot]};
}

/* The host has installed all lower priorities by now, its own copy of our op/avx among them. */
static int remember_replaced(ompi_op_base_module_t *self, ompi_op_t *op)
{
    module_t *module = (module_t *) self;
    for (int slot = 0; slot < OMPI_OP_BASE_TYPE_MAX; slot++) {
        op_avx_kernel_t present = {op->o_func.intrinsic.fns[slot], op->o_3buff_intrinsic.fns[slot]};
        bool is_ours = present.two == module->unobserved[slot].two;
        module->replaced[slot] = is_ours ? base_kernel(op, slot) : present;
    }
    return OMPI_SUCCESS;
}

/* The slots keep our modules, which the host's kernels ignore, so another thread may be reducing.
 */
void avxplus_withdraw_kernels(void)
{
    for (module_t *module = modules; module < modules + OP_AVX_OP_COUNT; module++) {
        ompi_op_t *op = module->op;
        for (int slot = 0; op && slot < OMPI_OP_BASE_TYPE_MAX; slot++) {
            ompi_op_base_handler_fn_t ours = module->super.super.opm_fns[slot];
            if (ours && op->o_func.intrinsic.fns[slot] == ours) {
                op->o_func.intrinsic.fns[slot] = module->replaced[slot].two;
                op->o_3buff_intrinsic.fns[slot] = module->replaced[slot].three;
            }
        }
    }
}

static op_avx_kernel_t entry_for(const module_t *module, int slot)
{
    if (!avxplus_service.kernels) {
        return base_kernel(module->op, slot);
    }
    if (avxplus_service.observer) {
        return (op_avx_kernel_t){observed_2, observed_3};
    }
    return module->unobserved[slot];
}

ompi_op_base_module_t *avxplus_op_module_for(const avxplus_kernels_t *kernels, ompi_op_t *op)
{
    op_avx_op_t which = op_avx_op_of(op);
    if (which == OP_AVX_OP_COUNT) {
        return NULL;
    }
    module_t *module = &modules[which];
    ompi_op_base_module_t *slots = &module->super.super;
    kernels->fill_module(&module->super, kernels->choice->kernels, op);
    slots->opm_enable = remember_replaced;
    module->op = op;
    for (int slot = 0; slot < OMPI_OP_BASE_TYPE_MAX; slot++) {
        module->unobserved[slot] =
            (op_avx_kernel_t){slots->opm_fns[slot], slots->opm_3buff_fns[slot]};
        if (slots->opm_fns[slot]) {
            op_avx_kernel_t entry = entry_for(module, slot);
            slots->opm_fns[slot] = entry.two;
            slots->opm_3buff_fns[slot] = entry.three;
        }
    }
    return slots;
}

const op_avx_kernel_t *avxplus_installed_kernel(const ompi_op_t *op, const ompi_datatype_t *type)
{
    op_avx_op_t which = op_avx_op_of(op);
    int slot = op_avx_slot_of(type);
    if (!avxplus_service.kernels || which == OP_AVX_OP_COUNT || slot < 0) {
        return NULL;
    }
    const op_avx_module_t *module = &modules[which].super;
    bool is_ours = module->super.opm_fns[slot]
                   && op->o_func.intrinsic.fns[slot] == module->super.opm_fns[slot]
                   && op->o_3buff_intrinsic.fns[slot] == module->super.opm_3buff_fns[slot];
    return is_ours ? &module->kernels[op_avx_lane_of(type)] : NULL;
}
