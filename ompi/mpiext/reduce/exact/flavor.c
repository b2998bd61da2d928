/* The choice of flavor. */
#include "exact.h"

#include <pthread.h>

#include "kernels/built.h"

static pthread_once_t found = PTHREAD_ONCE_INIT;
static const exact_table_t *usable[OP_AVX_FLAVOR_COUNT], *best, *forced;

static void find_usable(void)
{
    op_avx_cpuid_t cpu = op_avx_read_cpuid();
    for (int flavor = 0; flavor < OP_AVX_FLAVOR_COUNT; flavor++) {
        usable[flavor] = exact_table_for(cpu, flavor);
        if (usable[flavor]) {
            best = usable[flavor];
        }
    }
}

const exact_table_t *mpix_usable_exact_kernels(op_avx_flavor_t flavor)
{
    pthread_once(&found, find_usable);
    return flavor < OP_AVX_FLAVOR_COUNT ? usable[flavor] : NULL;
}

void mpix_force_exact_kernels(const exact_table_t *kernels) { forced = kernels; }

const exact_table_t *mpix_exact_kernels(void)
{
    if (forced) {
        return forced;
    }
    const avxplus_bridge_t *bridge = mpix_bridge();
    const exact_table_t *alike =
        mpix_usable_exact_kernels(bridge ? bridge->flavor() : OP_AVX_FLAVOR_COUNT);
    return alike ? alike : best;
}

const char *MPIX_Exact_flavor(void) { return op_avx_flavor_name(mpix_exact_kernels()->flavor); }
