/* The flavors that configure found the compiler able to build; NULL for the others. */
#ifndef OP_AVX_BUILT_H
#define OP_AVX_BUILT_H

#include "ompi_config.h"

#include "ompi/mca/op/avx/op_avx_table.h"

static const op_avx_table_t *const op_avx_built[OP_AVX_FLAVOR_COUNT] = {
    [OP_AVX_FLAVOR_SCALAR] = &op_avx_table_scalar,
#if OP_AVX_HAVE_AVX
    [OP_AVX_FLAVOR_AVX] = &op_avx_table_avx,
#endif
#if OP_AVX_HAVE_AVX2
    [OP_AVX_FLAVOR_AVX2] = &op_avx_table_avx2,
#endif
#if OP_AVX_HAVE_AVX512
    [OP_AVX_FLAVOR_AVX512] = &op_avx_table_avx512,
#endif
#if OP_AVX_HAVE_NEON
    [OP_AVX_FLAVOR_NEON] = &op_avx_table_neon,
#endif
};

#endif
