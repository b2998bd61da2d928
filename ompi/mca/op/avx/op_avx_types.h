/* From Open MPI's ops and types to the kernels'. */
#ifndef OP_AVX_TYPES_H
#define OP_AVX_TYPES_H

#include "ompi/avxplus/plugin/host.h"

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/datatype/ompi_datatype_internal.h"
#include "ompi/op/op.h"
#include "ompi/mca/op/avx/op_avx_table.h"

/* OP_AVX_OP_COUNT for an op that has no kernels. */
op_avx_op_t op_avx_op_of(const ompi_op_t *op);

/* The type's slot in the dispatch table, or -1. */
int op_avx_slot_of(const ompi_datatype_t *type);

/* The lane kind of the type that a slot is named after. */
op_avx_lane_t op_avx_lane_of_slot(int slot);

/* The lane kind of a predefined or MPIX type; LANE_NONE for any other. */
op_avx_lane_t op_avx_lane_of(const ompi_datatype_t *type);

/* The host sends these types to the slot of a type with another meaning. */
static inline bool op_avx_is_offset(const ompi_datatype_t *type)
{
    return type->id == OMPI_DATATYPE_MPI_OFFSET;
}
static inline bool op_avx_is_complex32(const ompi_datatype_t *type)
{
    return type->id == OMPI_DATATYPE_MPI_COMPLEX32;
}

static inline bool op_avx_is_fortran(const ompi_datatype_t *type)
{
    return (type->super.flags & OMPI_DATATYPE_FLAG_DATA_LANGUAGE)
           == OMPI_DATATYPE_FLAG_DATA_FORTRAN;
}

/* Writes count copies of the op's identity, leaving padding alone. Returns false, having written
 * nothing, if the op has no identity or is not defined on the type. */
bool op_avx_fill_identity(void *buffer, size_t count, const ompi_datatype_t *type,
                          const ompi_op_t *op);

#endif
