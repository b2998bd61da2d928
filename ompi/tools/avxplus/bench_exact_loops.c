/* The only file that is compiled with -ffast-math. */
#include "bench_exact.h"

#define DEFINE_LOOP(name, type, term, attributes)                                    \
    static attributes double name(const void *left, const void *right, size_t count) \
    {                                                                                \
        const type *x = left, *y = right;                                            \
        type sum = 0;                                                                \
        (void) y;                                                                    \
        for (size_t i = 0; i < count; i++) {                                         \
            sum += term;                                                             \
        }                                                                            \
        return sum;                                                                  \
    }

#define DEFINE_LOOPS(name, attributes)                                      \
    DEFINE_LOOP(name##_sum_f32, float, x[i], attributes)                    \
    DEFINE_LOOP(name##_sum_f64, double, x[i], attributes)                   \
    DEFINE_LOOP(name##_dot_f32, float, x[i] * y[i], attributes)             \
    DEFINE_LOOP(name##_dot_f64, double, x[i] * y[i], attributes)            \
    static plain_loop_fn *const name[] = {[EXACT_SUM_F32] = name##_sum_f32, \
                                          [EXACT_SUM_F64] = name##_sum_f64, \
                                          [EXACT_DOT_F32] = name##_dot_f32, \
                                          [EXACT_DOT_F64] = name##_dot_f64};

DEFINE_LOOPS(baseline, )
#if OP_AVX_HAVE_AVX
DEFINE_LOOPS(avx, __attribute__((target("avx"))))
#endif
#if OP_AVX_HAVE_AVX2
DEFINE_LOOPS(avx2, __attribute__((target("avx2"))))
DEFINE_LOOPS(avx2_fused, __attribute__((target("avx2,fma"))))
#endif
#if OP_AVX_HAVE_AVX512
DEFINE_LOOPS(avx512, __attribute__((target("avx512f,avx512vl,avx512dq,fma"))))
#endif

plain_loop_fn *fast_math_loop(op_avx_flavor_t flavor, op_avx_exact_terms_t terms, bool fused)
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
