/* Turns an MPI op and type into the core's reducer. */
#ifndef AVXPLUS_REDUCERS_H
#define AVXPLUS_REDUCERS_H

#include "ompi/avxplus/host/module.h"

/* For a predefined op, on a predefined type without padding. */
AVXPLUS_INLINE avxplus_reducer_t avxplus_kernel_reducer(const ompi_op_t *op, ompi_datatype_t *type)
{
    int slot = ompi_op_ddt_map[type->id];
    return (avxplus_reducer_t){.size = type->super.size,
                               .partial_size = type->super.size,
                               .kernel = op->o_3buff_intrinsic.fns[slot],
                               .type = type,
                               .module = op->o_3buff_intrinsic.modules[slot]};
}

/* `values` is the number that go into this rank's total. Fails alike on all ranks. */
int avxplus_find_reducer(const avxplus_module_t *module, const avxplus_call_t *call, int values,
                         avxplus_mpi_reducer_t *reducer);

/* Makes the reducer copy from and to a GPU, if the host can. */
bool avxplus_reach_device(avxplus_mpi_reducer_t *reducer);

/* These return the error, and explain it. */
int avxplus_refuse(const char *topic, const avxplus_call_t *call);
int avxplus_fail(const char *topic, int error);

#endif
