/* Fills the slots of the host's dispatch table with one flavor's kernels. */
#include "op_avx.h"

#include "ompi/mca/op/base/functions.h"
#include "op_avx_types.h"

/* Hosts differ in how many references they drop for each slot, and some drop too many. Static
 * modules that start with plenty are neither freed early nor leaked. */
enum { SPARE_REFERENCES = 4 * OMPI_OP_BASE_TYPE_MAX };

/* An entry that looks at the datatype before it jumps to a kernel. */
#define DEFINE_ROUTER(name, lane)                                                          \
    static void name##_2(const void *in, void *inout, int *count, ompi_datatype_t **type,  \
                         ompi_op_base_module_t *module)                                    \
    {                                                                                      \
        ((op_avx_module_t *) module)->kernels[lane].two(in, inout, count, type, module);   \
    }                                                                                      \
    static void name##_3(const void *a, const void *b, void *out, int *count,              \
                         ompi_datatype_t **type, ompi_op_base_module_t *module)            \
    {                                                                                      \
        ((op_avx_module_t *) module)->kernels[lane].three(a, b, out, count, type, module); \
    }                                                                                      \
    static const op_avx_kernel_t name = {name##_2, name##_3};

DEFINE_ROUTER(offset_router, op_avx_is_offset(*type) ? LANE_I64 : LANE_U64)
DEFINE_ROUTER(real16_router, op_avx_is_fortran(*type) ? LANE_F128 : LANE_LONG_DOUBLE)
DEFINE_ROUTER(complex32_router,
              op_avx_is_complex32(*type) ? LANE_COMPLEX_F128 : LANE_COMPLEX_LONG_DOUBLE)
DEFINE_ROUTER(logical_router, op_avx_lane_of(op_avx_element_of(*type)))

static const op_avx_kernel_t *entry_for(const op_avx_module_t *module, op_avx_op_t op, int slot)
{
    op_avx_lane_t lane = op_avx_lane_of_slot(slot);
    const op_avx_kernel_t *kernel = &module->kernels[lane];
    bool is_logical = op == OP_AVX_LAND || op == OP_AVX_LOR || op == OP_AVX_LXOR;
    if (!kernel->two) {
        return kernel;
    }
    /* Fortran's logicals share slots with integers, whose true is 1. */
    if (is_logical && OMPI_FORTRAN_VALUE_TRUE != 1) {
        return &logical_router;
    }
    if (slot == OMPI_OP_BASE_TYPE_UINT64_T && (op == OP_AVX_MAX || op == OP_AVX_MIN)) {
        return &offset_router;
    }
    if (lane == LANE_LONG_DOUBLE) {
        return &real16_router;
    }
    return lane == LANE_COMPLEX_LONG_DOUBLE ? &complex32_router : kernel;
}

void op_avx_fill_module(op_avx_module_t *module, const op_avx_table_t *kernels, const ompi_op_t *op)
{
    op_avx_op_t which = op_avx_op_of(op);
    OBJ_CONSTRUCT(&module->super, ompi_op_base_module_t);
    module->super.super.obj_reference_count += SPARE_REFERENCES;
    module->kernels = kernels->reduce[which];

    /* The host fails MPI_Init if a slot that it leaves empty is filled. */
    for (int slot = 0; slot < OMPI_OP_BASE_TYPE_MAX; slot++) {
        if (ompi_op_base_functions[op->o_f_to_c_index][slot]) {
            const op_avx_kernel_t *entry = entry_for(module, which, slot);
            module->super.opm_fns[slot] = entry->two;
            module->super.opm_3buff_fns[slot] = entry->three;
        }
    }
}
