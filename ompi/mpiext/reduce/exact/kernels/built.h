/* The exact sums of the flavors that were built; NULL for the others. Needs no Open MPI header, but
 * OP_AVX_HAVE_* from configure or the command line. */
#ifndef MPIX_EXACT_KERNELS_BUILT_H
#define MPIX_EXACT_KERNELS_BUILT_H

#include "ompi/mca/op/avx/op_avx_cpu.h"
#include "ompi/mpiext/reduce/exact/kernels/table.h"

static const exact_table_t *const exact_built[OP_AVX_FLAVOR_COUNT] = {
    [OP_AVX_FLAVOR_SCALAR] = &exact_table_scalar,
#if OP_AVX_HAVE_AVX
    [OP_AVX_FLAVOR_AVX] = &exact_table_avx,
#endif
#if OP_AVX_HAVE_AVX2
    [OP_AVX_FLAVOR_AVX2] = &exact_table_avx2,
#endif
#if OP_AVX_HAVE_AVX512
    [OP_AVX_FLAVOR_AVX512] = &exact_table_avx512,
#endif
#if OP_AVX_HAVE_NEON
    [OP_AVX_FLAVOR_NEON] = &exact_table_neon,
#endif
};

/* The exact sums that run under a flavor of the components; NULL if this build or CPU lacks it.
 * Those of AVX2 need FMA too. */
static inline const exact_table_t *exact_table_for(op_avx_cpuid_t cpu, op_avx_flavor_t flavor)
{
    if (!exact_built[flavor] || op_avx_missing_feature(cpu, flavor)) {
        return NULL;
    }
    bool lacks_fma = flavor == OP_AVX_FLAVOR_AVX2 && !op_avx_has_fma(cpu);
    return exact_built[lacks_fma ? OP_AVX_FLAVOR_AVX : flavor];
}

#endif
