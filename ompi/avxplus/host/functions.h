/* A user's function, on any type. Data travels packed, since ranks may lay the same elements out
 * differently. The function sees them as its own rank lays them out. */
#ifndef AVXPLUS_FUNCTIONS_H
#define AVXPLUS_FUNCTIONS_H

#include "ompi/avxplus/host/module.h"

/* The function may assign whole elements, gaps and all. But a type of absolute addresses can have
 * its bounds at any distance from its data. */
enum { AVXPLUS_WIDEST_MARGIN = 1 << 20 };

static inline const avxplus_mpi_reducer_t *avxplus_from_core(const avxplus_reducer_t *core)
{
    return (const avxplus_mpi_reducer_t *) core;
}

static inline ptrdiff_t avxplus_offset_of(const ompi_datatype_t *type, size_t element)
{
    return (ptrdiff_t) element * (type->super.ub - type->super.lb);
}

/* A static op for the host to call. Open MPI 6 declares the function's first parameter const. */
#define AVXPLUS_OP_CALLING(function, flags)                                            \
    {                                                                                  \
        .super = OPAL_OBJ_STATIC_INIT(opal_object_t), .op_type = OMPI_OP_NUM_OF_TYPES, \
        .o_flags = OMPI_OP_FLAGS_ASSOC | (flags),                                      \
        .o_func.c_fn = (ompi_op_c_handler_fn_t *) (function)                           \
    }

/* While the other ranks are in the host's call, no error of ours can reach them. */
static inline void avxplus_insist(int status)
{
    if (status != OPAL_SUCCESS) {
        avxplus_ports.stop_for_memory();
    }
}

/* After the reducer's op and type are set. */
void avxplus_use_function(avxplus_mpi_reducer_t *reducer);

/* Gives a type with gaps its layout, which must be freed. False if out of memory. */
bool avxplus_equip_reducer(avxplus_mpi_reducer_t *reducer, size_t count);

/* For a type with gaps, in a buffer that only the host's datatype engine can reach. */
void avxplus_pack_by_host(avxplus_mpi_reducer_t *reducer);

#endif
