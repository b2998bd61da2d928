/* libmpix_reduce makes the MPIX ops and types with ordinary MPI calls and gives them these names,
 * by which the components know them. */
#ifndef AVXPLUS_EXTENSIONS_H
#define AVXPLUS_EXTENSIONS_H

#include "ompi/avxplus/plugin/host.h"

#include <string.h>

#include "ompi/avxplus/common/extension_names.h"
#include "ompi/mca/op/avx/op_avx_types.h"

static inline bool avxplus_is_average(const ompi_op_t *op)
{
    return strcmp(op->o_name, AVXPLUS_AVG_NAME) == 0;
}
static inline bool avxplus_is_wide_sum(const ompi_op_t *op)
{
    return strcmp(op->o_name, AVXPLUS_SUM_WIDE_NAME) == 0;
}
static inline bool avxplus_is_max(const ompi_op_t *op)
{
    return strcmp(op->o_name, AVXPLUS_MAX_NAME) == 0;
}
static inline bool avxplus_is_min(const ompi_op_t *op)
{
    return strcmp(op->o_name, AVXPLUS_MIN_NAME) == 0;
}
static inline bool avxplus_is_exact_sum(const ompi_op_t *op)
{
    return strcmp(op->o_name, AVXPLUS_SUM_EXACT_NAME) == 0;
}
static inline bool avxplus_is_exact_type(const ompi_datatype_t *type)
{
    return strcmp(type->name, AVXPLUS_EXACT_NAME) == 0;
}

/* The lane kind of a predefined or MPIX type; LANE_NONE for any other. */
static inline op_avx_lane_t avxplus_lane_of(const ompi_datatype_t *type)
{
    if (ompi_datatype_is_predefined(type)) {
        return op_avx_lane_of(type);
    }
    if (type->super.size != 2 || type->super.lb != 0 || type->super.ub != 2) {
        return LANE_NONE;
    }
    if (strcmp(type->name, AVXPLUS_FLOAT16_NAME) == 0) {
        return LANE_F16;
    }
    return strcmp(type->name, AVXPLUS_BFLOAT16_NAME) == 0 ? LANE_BF16 : LANE_NONE;
}

#endif
