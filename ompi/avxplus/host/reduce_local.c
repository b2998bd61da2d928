/* MPI_Reduce_local, for the MPIX ops. */
#include "ompi/avxplus/host/reducers.h"

#include "ompi/mca/coll/base/coll_base_functions.h"

static void combine(const avxplus_reducer_t *reducer, const char *in, char *inout, size_t count)
{
    enum { PIECE_COUNT = 1 << 30 }; /* a kernel counts in an int */
    for (size_t first = 0; first < count; first += PIECE_COUNT) {
        size_t offset = first * reducer->size;
        const avxplus_operand_t operands[] = {{in + offset, AVXPLUS_RAW, 1},
                                              {inout + offset, AVXPLUS_RAW, 1}};
        avxplus_sum_t sum = {operands, 2, 2, AVXPLUS_FINAL};
        void *scratch = NULL;
        avxplus_combine_unprepared(reducer, &sum, inout + offset,
                                   avxplus_smaller(PIECE_COUNT, count - first), &scratch);
    }
}

static __attribute__((noinline)) int serve_reduce_local(const void *in, void *inout,
                                                        avxplus_count_t count,
                                                        ompi_datatype_t *type, ompi_op_t *op,
                                                        mca_coll_base_module_t *self)
{
    const avxplus_module_t *module = (avxplus_module_t *) self;
    avxplus_call_t call = {
        .sbuf = in, .rbuf = inout, .count = count, .type = type, .op = op, .comm = module->comm};
    avxplus_mpi_reducer_t reducer = {.is_mpix = false};
    if (!ompi_op_is_intrinsic(op)) {
        int error = avxplus_find_reducer(module, &call, 2, &reducer);
        if (error) {
            return error;
        }
    }
    if (!reducer.is_mpix) {
        return module->below.coll_reduce_local(in, inout, count, type, op,
                                               module->below.coll_reduce_local_module);
    }
    if (avxplus_uses_device(&call)) {
        return avxplus_fail("device buffer", MPI_ERR_BUFFER);
    }
    avxplus_observe(module->service, AVXPLUS_PATH_MPIX, op, type, (size_t) count);
    combine(&reducer.core, in, inout, (size_t) count);
    return OMPI_SUCCESS;
}

/* The host's own function only calls the kernel. Doing that here keeps this layer from adding a
 * jump to a call that takes a few nanoseconds. */
static int enter_reduce_local(const void *in, void *inout, avxplus_count_t count,
                              ompi_datatype_t *type, ompi_op_t *op, mca_coll_base_module_t *module)
{
    int elements = (int) count;
    bool fits_int = (avxplus_count_t) elements == count && elements >= 0;
    if (OPAL_UNLIKELY(!ompi_op_is_intrinsic(op) || !ompi_datatype_is_predefined(type)
                      || !fits_int)) {
        return serve_reduce_local(in, inout, count, type, op, module);
    }
    int slot = ompi_op_ddt_map[type->id];
    op->o_func.intrinsic.fns[slot](in, inout, &elements, &type, op->o_func.intrinsic.modules[slot]);
    return OMPI_SUCCESS;
}

void avxplus_install_reduce_local(avxplus_module_t *module)
{
    if (module->below.coll_reduce_local == mca_coll_base_reduce_local) {
        module->super.coll_reduce_local = enter_reduce_local;
    } else {
        module->super.coll_reduce_local = serve_reduce_local;
    }
}
