/* Which kernels the exact sums use. */
#ifndef MPIX_REDUCE_EXACT_FLAVOR_H
#define MPIX_REDUCE_EXACT_FLAVOR_H

#include "ompi/mpiext/reduce/exact/kernels/table.h"

/* Of the components' flavor while they run, and else the best that this CPU can run. */
const exact_table_t *mpix_exact_kernels(void);

/* NULL if this build or CPU lacks the flavor. */
const exact_table_t *mpix_usable_exact_kernels(op_avx_flavor_t flavor);

/* For a benchmark that compares flavors in one process. NULL ends it. */
void mpix_force_exact_kernels(const exact_table_t *kernels);

#endif
