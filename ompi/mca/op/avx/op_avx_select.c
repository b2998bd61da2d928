/* The choice of flavor. */
#include "op_avx.h"

#include <stdio.h>
#include <strings.h>

#include "op_avx_built.h"
#include "op_avx_cpu.h"
#include "opal/util/output.h"

typedef char obstacle_t[64];

/* Leaves the text empty if the flavor may run. */
static void find_obstacle(op_avx_flavor_t flavor, op_avx_cpuid_t cpu, op_avx_flavor_t cap,
                          obstacle_t text)
{
    const char *name = op_avx_flavor_name(flavor);
    const char *missing = op_avx_missing_feature(cpu, flavor);
    op_avx_service.usable[flavor] = missing ? NULL : op_avx_built[flavor];
    op_avx_service.usable_exact[flavor] =
        op_avx_service.usable[flavor] ? op_avx_exact_built[op_avx_exact_flavor(cpu, flavor)] : NULL;
    if (!op_avx_built[flavor]) {
        snprintf(text, sizeof(obstacle_t), "%s is not in this build", name);
    } else if (missing) {
        snprintf(text, sizeof(obstacle_t), "%s needs %s, which this machine lacks", name, missing);
    } else if (flavor > cap && flavor != OP_AVX_FLAVOR_NEON) { /* the cap names x86 levels */
        snprintf(text, sizeof(obstacle_t), "op_avx_support rules out %s", name);
    }
}

/* The obstacle to the next flavor of this architecture. */
static const char *why_no_better(op_avx_flavor_t best, op_avx_cpuid_t cpu, obstacle_t *obstacles)
{
    if (best == OP_AVX_FLAVOR_AVX512 || best == OP_AVX_FLAVOR_NEON) {
        return "the best there is";
    }
    if (cpu.hwcap) {
        return obstacles[OP_AVX_FLAVOR_NEON];
    }
    return cpu.max_leaf ? obstacles[best + 1] : "the only one for this architecture";
}

void op_avx_select_flavor(const char *request)
{
    op_avx_cpuid_t cpu = op_avx_read_cpuid();
    op_avx_flavor_t cap = op_avx_support_cap();
    obstacle_t obstacles[OP_AVX_FLAVOR_COUNT] = {""};
    char choices[64] = "auto";
    int best = OP_AVX_FLAVOR_SCALAR, asked = -1;
    bool automatic = !request || !*request || strcasecmp(request, "auto") == 0;

    for (int flavor = 0; flavor < OP_AVX_FLAVOR_COUNT; flavor++) {
        const char *name = op_avx_flavor_name(flavor);
        find_obstacle(flavor, cpu, cap, obstacles[flavor]);
        if (!*obstacles[flavor]) {
            size_t used = strlen(choices);
            snprintf(choices + used, sizeof choices - used, ", %s", name);
            best = flavor;
        }
        if (!automatic && strcasecmp(request, name) == 0) {
            asked = flavor;
        }
    }

    const char *reason = why_no_better(best, cpu, obstacles);
    if (asked >= 0 && !*obstacles[asked]) {
        best = asked;
        reason = "set by op_avx_flavor";
    } else if (!automatic
               && (avxplus_speaks_for_job()
                   || (asked >= 0 && op_avx_missing_feature(cpu, asked)))) {
        avxplus_tell(OP_AVX_HELP, "flavor unavailable", opal_process_info.nodename, request,
                     asked < 0 ? "there is no flavor of that name" : obstacles[asked], choices,
                     op_avx_flavor_name(best));
    }
    op_avx_service.kernels = op_avx_built[best];
    op_avx_service.exact = op_avx_service.usable_exact[best];
    snprintf(op_avx_service.reason, sizeof op_avx_service.reason, "%s", reason);
    opal_output_verbose(1, ompi_op_base_framework.framework_output, "op:avxplus: flavor %s (%s)",
                        op_avx_flavor_name(best), reason);
}
