/* libmpix_reduce makes the MPIX ops and types with ordinary MPI calls and gives them these names,
 * by which the components know them. */
#ifndef AVXPLUS_EXTENSIONS_H
#define AVXPLUS_EXTENSIONS_H

#include "ompi/avxplus/common/host.h"

#include <string.h>

#include "ompi/op/op.h"

#define AVXPLUS_AVG_NAME "MPIX_AVG"
#define AVXPLUS_SUM_WIDE_NAME "MPIX_SUM_WIDE"
#define AVXPLUS_MAX_NAME "MPIX_MAX"
#define AVXPLUS_MIN_NAME "MPIX_MIN"
#define AVXPLUS_SUM_EXACT_NAME "MPIX_SUM_EXACT"
#define AVXPLUS_EXACT_NAME "MPIX_EXACT"
#define AVXPLUS_FLOAT16_NAME "MPIX_FLOAT16"
#define AVXPLUS_BFLOAT16_NAME "MPIX_BFLOAT16"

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

#endif
