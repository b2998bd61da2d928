/* From Open MPI's ops and types to the kernels'. configure.m4 finds which slots the host has. */
#ifndef OP_AVX_TYPES_H
#define OP_AVX_TYPES_H

#include "ompi_config.h"

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/datatype/ompi_datatype_internal.h"
#include "ompi/mca/op/avx/op_avx_table.h"
#include "ompi/op/op.h"

#define BY_SIZE(bytes, first)     \
    ((bytes) == 1   ? (first)     \
     : (bytes) == 2 ? (first) + 1 \
     : (bytes) == 4 ? (first) + 2 \
     : (bytes) == 8 ? (first) + 3 \
                    : LANE_NONE)
#define SIGNED(bytes) BY_SIZE(bytes, LANE_I8)
#define UNSIGNED(bytes) BY_SIZE(bytes, LANE_U8)
#define LOGICAL(bytes) BY_SIZE(bytes, OMPI_FORTRAN_VALUE_TRUE == 1 ? LANE_I8 : LANE_MASK8)
#define REAL(bytes) ((bytes) == 4 ? LANE_F32 : (bytes) == 8 ? LANE_F64 : LANE_NONE)
#define REAL_PAIR(bytes) ((bytes) == 4 ? LANE_F32_F32 : (bytes) == 8 ? LANE_F64_F64 : LANE_NONE)
#define SLOT(name) [OMPI_OP_BASE_TYPE_##name]

/* A slot that is missing here keeps the host's code. */
static const op_avx_lane_t op_avx_slot_lanes[OMPI_OP_BASE_TYPE_MAX] = {
    SLOT(INT8_T) = LANE_I8,
    SLOT(INT16_T) = LANE_I16,
    SLOT(INT32_T) = LANE_I32,
    SLOT(INT64_T) = LANE_I64,
    SLOT(UINT8_T) = LANE_U8,
    SLOT(UINT16_T) = LANE_U16,
    SLOT(UINT32_T) = LANE_U32,
    SLOT(UINT64_T) = LANE_U64,
#if OP_AVX_HAS_SLOT_LONG /* or the host sends a long to the slot of its size */
    SLOT(LONG) = SIGNED(sizeof(long)),
    SLOT(UNSIGNED_LONG) = UNSIGNED(sizeof(long)),
#endif
    SLOT(BYTE) = LANE_U8,
    SLOT(BOOL) = UNSIGNED(sizeof(bool)),
    SLOT(FLOAT) = LANE_F32,
    SLOT(DOUBLE) = LANE_F64,
    SLOT(LONG_DOUBLE) = LANE_LONG_DOUBLE,
    SLOT(C_FLOAT_COMPLEX) = LANE_COMPLEX_F32,
    SLOT(C_DOUBLE_COMPLEX) = LANE_COMPLEX_F64,
    SLOT(C_LONG_DOUBLE_COMPLEX) = LANE_COMPLEX_LONG_DOUBLE,
#if OP_AVX_HAS_SLOT_SHORT_FLOAT
    SLOT(SHORT_FLOAT) = LANE_F16,
    SLOT(C_SHORT_FLOAT_COMPLEX) = LANE_COMPLEX_F16,
#endif
#if OP_AVX_HAS_SLOT_C_FLOAT128_COMPLEX
    SLOT(C_FLOAT128_COMPLEX) = LANE_COMPLEX_F128,
#endif
    SLOT(SHORT_INT) = LANE_I16_I32,
    SLOT(2INT) = LANE_I32_I32,
    SLOT(LONG_INT) = sizeof(long) == 8 ? LANE_I64_I32 : LANE_I32_I32,
    SLOT(FLOAT_INT) = LANE_F32_I32,
    SLOT(DOUBLE_INT) = LANE_F64_I32,
    SLOT(LONG_DOUBLE_INT) = LANE_LONG_DOUBLE_I32,
    SLOT(INTEGER) = SIGNED(OMPI_SIZEOF_FORTRAN_INTEGER),
    SLOT(INTEGER1) = LANE_I8,
    SLOT(INTEGER2) = LANE_I16,
    SLOT(INTEGER4) = LANE_I32,
    SLOT(INTEGER8) = LANE_I64,
    SLOT(LOGICAL) = LOGICAL(OMPI_SIZEOF_FORTRAN_LOGICAL),
    SLOT(REAL) = REAL(OMPI_SIZEOF_FORTRAN_REAL),
    SLOT(DOUBLE_PRECISION) = REAL(OMPI_SIZEOF_FORTRAN_DOUBLE_PRECISION),
    SLOT(REAL4) = LANE_F32,
    SLOT(REAL8) = LANE_F64,
    SLOT(REAL16) = LANE_F128,
    SLOT(2INTEGER) = OMPI_SIZEOF_FORTRAN_INTEGER == 4 ? LANE_I32_I32 : LANE_NONE,
    SLOT(2REAL) = REAL_PAIR(OMPI_SIZEOF_FORTRAN_REAL),
    SLOT(2DOUBLE_PRECISION) = REAL_PAIR(OMPI_SIZEOF_FORTRAN_DOUBLE_PRECISION),
};

/* OP_AVX_OP_COUNT for an op that has no kernels. */
static inline op_avx_op_t op_avx_op_of(const ompi_op_t *op)
{
    static const int host_index[OP_AVX_OP_COUNT] = {
#define OP(name) [OP_AVX_##name] = OMPI_OP_BASE_FORTRAN_##name
        OP(SUM),  OP(PROD), OP(MAX), OP(MIN),  OP(LAND),   OP(LOR),
        OP(LXOR), OP(BAND), OP(BOR), OP(BXOR), OP(MAXLOC), OP(MINLOC),
#undef OP
    };
    op_avx_op_t found = OP_AVX_SUM;
    while (found < OP_AVX_OP_COUNT && host_index[found] != op->o_f_to_c_index) {
        found++;
    }
    return found;
}

/* The type's slot in the dispatch table, or -1. */
static inline int op_avx_slot_of(const ompi_datatype_t *type)
{
    return ompi_datatype_is_predefined(type) ? ompi_op_ddt_map[type->id] : -1;
}

/* The lane kind of the type that a slot is named after. */
static inline op_avx_lane_t op_avx_lane_of_slot(int slot)
{
    return slot < 0 ? LANE_NONE : op_avx_slot_lanes[slot];
}

/* An accumulate passes a kernel the derived type whose elements it is to combine. */
static inline ompi_datatype_t *op_avx_element_of(ompi_datatype_t *type)
{
    return ompi_datatype_is_predefined(type)
               ? type
               : ompi_datatype_get_single_predefined_type_from_args(type);
}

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

/* Only their flags tell LOGICAL*1 and its kin from the integers whose slots they share. */
static inline bool op_avx_is_fortran_logical(const ompi_datatype_t *type)
{
    return op_avx_is_fortran(type) && !(type->super.flags & OMPI_DATATYPE_FLAG_DATA_TYPE)
           && type->id != OMPI_DATATYPE_MPI_CHARACTER;
}

/* LANE_NONE for a type that is not predefined, or has no kernels. */
static inline op_avx_lane_t op_avx_lane_of(const ompi_datatype_t *type)
{
    op_avx_lane_t lane = op_avx_lane_of_slot(op_avx_slot_of(type));
    if (lane == LANE_NONE) {
        return LANE_NONE;
    }
    if (op_avx_is_offset(type)) {
        return SIGNED(type->super.size);
    }
    if (op_avx_is_complex32(type)) {
        return LANE_COMPLEX_F128;
    }
    if (lane == LANE_LONG_DOUBLE && op_avx_is_fortran(type)) {
        return LANE_F128;
    }
    return op_avx_is_fortran_logical(type) ? LOGICAL(type->super.size) : lane;
}

#undef BY_SIZE
#undef SIGNED
#undef UNSIGNED
#undef LOGICAL
#undef REAL
#undef REAL_PAIR
#undef SLOT

#endif
