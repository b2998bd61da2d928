/* The choice of flavor. */
#include "exact.h"

#include <pthread.h>

#include "ompi/mca/op/avx/op_avx_cpu.h"
#include "ompi/mca/op/avx/op_avx_exact_built.h"

static const op_avx_exact_table_t *best;

static void find_best(void)
{
    op_avx_cpuid_t cpu = op_avx_read_cpuid();
    for (int flavor = 0; flavor < OP_AVX_FLAVOR_COUNT; flavor++) {
        if (op_avx_exact_built[flavor] && !op_avx_missing_feature(cpu, flavor)) {
            best = op_avx_exact_built[op_avx_exact_flavor(cpu, flavor)];
        }
    }
}

const op_avx_exact_table_t *mpix_exact_kernels(void)
{
    static pthread_once_t found = PTHREAD_ONCE_INIT;
    const avxplus_bridge_t *bridge = mpix_bridge();
    const op_avx_exact_table_t *components = bridge ? bridge->exact_kernels() : NULL;
    pthread_once(&found, find_best);
    return components ? components : best;
}

const char *MPIX_Exact_flavor(void) { return op_avx_flavor_name(mpix_exact_kernels()->flavor); }
