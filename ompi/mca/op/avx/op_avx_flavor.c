/* The choice of flavor. */
#include "op_avx.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "op_avx_built.h"
#include "op_avx_cpu.h"

typedef char obstacle_t[64];

/* Leaves the text empty if the flavor may run. */
static void find_obstacle(op_avx_flavor_t flavor, op_avx_cpuid_t cpu, op_avx_flavor_t cap,
                          obstacle_t text)
{
    const char *name = op_avx_flavor_name(flavor);
    const char *missing = op_avx_missing_feature(cpu, flavor);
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

/* Without blanks, or the carriage return that the host leaves at the end of a file's line. */
static void keep_request(op_avx_choice_t *choice, const char *request)
{
    static const char blanks[] = " \t\r\n";
    if (!request) {
        return;
    }
    snprintf(choice->request, sizeof choice->request, "%s", request + strspn(request, blanks));
    size_t length = strlen(choice->request);
    while (length > 0 && strchr(blanks, choice->request[length - 1])) {
        length--;
        choice->request[length] = '\0';
    }
}

static void take(op_avx_choice_t *choice, op_avx_flavor_t flavor, const char *reason)
{
    choice->kernels = op_avx_built[flavor];
    snprintf(choice->reason, sizeof choice->reason, "%s", reason);
}

static void meet_request(op_avx_choice_t *choice, op_avx_cpuid_t cpu, obstacle_t *obstacles)
{
    for (int flavor = 0; flavor < OP_AVX_FLAVOR_COUNT; flavor++) {
        if (strcasecmp(choice->request, op_avx_flavor_name(flavor)) != 0) {
            continue;
        }
        if (*obstacles[flavor]) {
            memcpy(choice->refusal, obstacles[flavor], sizeof(obstacle_t));
            choice->is_cpu_at_fault = op_avx_missing_feature(cpu, flavor) != NULL;
        } else {
            take(choice, flavor, "set by op_avx_flavor");
        }
        return;
    }
    snprintf(choice->refusal, sizeof choice->refusal, "there is no flavor of that name");
}

void op_avx_choose_flavor(op_avx_choice_t *choice, const char *request, const char *support)
{
    op_avx_cpuid_t cpu = op_avx_read_cpuid();
    obstacle_t obstacles[OP_AVX_FLAVOR_COUNT] = {""};
    op_avx_flavor_t cap, best = OP_AVX_FLAVOR_SCALAR;
    *choice = (op_avx_choice_t){.choices = "auto"};
    choice->support_is_unreadable = !op_avx_read_support(support, &cap);

    for (int flavor = 0; flavor < OP_AVX_FLAVOR_COUNT; flavor++) {
        choice->usable[flavor] = op_avx_missing_feature(cpu, flavor) ? NULL : op_avx_built[flavor];
        find_obstacle(flavor, cpu, cap, obstacles[flavor]);
        if (!*obstacles[flavor]) {
            size_t used = strlen(choice->choices);
            snprintf(choice->choices + used, sizeof choice->choices - used, ", %s",
                     op_avx_flavor_name(flavor));
            best = flavor;
        }
    }
    take(choice, best, why_no_better(best, cpu, obstacles));

    keep_request(choice, request);
    if (*choice->request && strcasecmp(choice->request, "auto") != 0) {
        meet_request(choice, cpu, obstacles);
    }
}
