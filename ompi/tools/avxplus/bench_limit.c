/* The limit of the memory system: a kernel's two loads and one store, with nothing in between. */
#include "bench.h"

/* Makes the compiler load a value, and forget where it came from. With volatile accesses instead,
 * gcc spends an instruction on each address. */
#ifdef __x86_64__
#define KEEP(v) __asm__ volatile("" : "+v"(v))
#else
#define KEEP(v) __asm__ volatile("" : "+g"(v))
#endif

#define SWEEP_TO(end, bytes, unroll)                                                          \
    for (; at + (size_t) (bytes) * (unroll) <= (end); at += (size_t) (bytes) * (unroll)) {    \
        typedef long long chunk_t __attribute__((vector_size(bytes), aligned(1), may_alias)); \
        const chunk_t *from = (const chunk_t *) ((const char *) in + at);                     \
        chunk_t *to = (chunk_t *) ((char *) inout + at);                                      \
        _Pragma("GCC unroll 4") for (int i = 0; i < (unroll); i++)                            \
        {                                                                                     \
            chunk_t loaded = from[i], kept = to[i];                                           \
            KEEP(loaded);                                                                     \
            KEEP(kept);                                                                       \
            to[i] = kept;                                                                     \
        }                                                                                     \
    }

/* Narrow steps at both ends keep the wide stores aligned. */
#define DEFINE_LIMIT(name, bytes, attributes)                                                 \
    static attributes void name(const void *in, void *inout, int *count,                      \
                                struct ompi_datatype_t **type, ompi_op_base_module_t *module) \
    {                                                                                         \
        size_t length = (size_t) *count * (size_t) ((*type)->super.ub - (*type)->super.lb),   \
               at = 0;                                                                        \
        SWEEP_TO(length < (bytes) ? 0 : -(uintptr_t) inout % (bytes), 16, 1)                  \
        SWEEP_TO(length, bytes, 4)                                                            \
        SWEEP_TO(length, 16, 1)                                                               \
    }

DEFINE_LIMIT(limit_16, 16, )
#if OP_AVX_HAVE_AVX
DEFINE_LIMIT(limit_32, 32, __attribute__((target("avx"))))
#endif
#if OP_AVX_HAVE_AVX512
DEFINE_LIMIT(limit_64, 64, __attribute__((target("avx512f"))))
#endif

op_avx_reduce2_fn *limit_loop(op_avx_flavor_t flavor)
{
#if OP_AVX_HAVE_AVX512
    if (flavor == OP_AVX_FLAVOR_AVX512) {
        return limit_64;
    }
#endif
#if OP_AVX_HAVE_AVX
    if (flavor != OP_AVX_FLAVOR_SCALAR) {
        return limit_32;
    }
#endif
    return limit_16;
}
