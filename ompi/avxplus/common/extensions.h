/* libmpix_reduce makes the MPIX ops and types with ordinary MPI calls and gives them these names,
 * by which the components know them. */
#ifndef AVXPLUS_EXTENSIONS_H
#define AVXPLUS_EXTENSIONS_H

#include "ompi/avxplus/plugin/host.h"

#include <string.h>

#include "ompi/avxplus/common/extension_names.h"
#include "ompi/op/op.h"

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
