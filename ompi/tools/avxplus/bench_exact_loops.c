/* The only file that is compiled with -ffast-math. */
#include "bench_exact.h"

DEFINE_ROW_LOOPS(baseline, )
#if OP_AVX_HAVE_AVX
DEFINE_ROW_LOOPS(avx, __attribute__((target("avx"))))
#endif
#if OP_AVX_HAVE_AVX2
DEFINE_ROW_LOOPS(avx2, __attribute__((target("avx2"))))
DEFINE_ROW_LOOPS(avx2_fused, __attribute__((target("avx2,fma"))))
#endif
#if OP_AVX_HAVE_AVX512
DEFINE_ROW_LOOPS(avx512, __attribute__((target("avx512f,avx512vl,avx512dq,fma"))))
#endif

row_loop_fn *fast_math_loop(op_avx_flavor_t flavor, exact_terms_t terms, bool fused)
{
    switch (flavor) {
#if OP_AVX_HAVE_AVX512
    case OP_AVX_FLAVOR_AVX512:
        return avx512[terms];
#endif
#if OP_AVX_HAVE_AVX2
    case OP_AVX_FLAVOR_AVX2:
        return (fused ? avx2_fused : avx2)[terms];
#endif
#if OP_AVX_HAVE_AVX
    case OP_AVX_FLAVOR_AVX:
        return avx[terms];
#endif
    default:
        return baseline[terms];
    }
}
