/* Runs every kernel of a flavor through the sweep. Needs no MPI, so that it can boot in an
 * emulator. Without --flavor, it lists the flavors that this build has and this machine can run. */
#include <fenv.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "console.h"
#include "ompi/mca/op/avx/op_avx_built.h"
#include "ompi/mca/op/avx/op_avx_cpu.h"
#include "sweep.h"
#include "ompi/tools/verify/reference.h"

static void run_kernel(const subject_t *subject, bool two_buffers, const void *a, const void *b,
                       void *out, int count)
{
    const op_avx_table_t *table = subject->context;
    const op_avx_kernel_t *kernel = &table->reduce[subject->op][lane_of_format(subject->format)];
    if (two_buffers) {
        kernel->two(a, out, &count, NULL, NULL);
    } else {
        kernel->three(a, b, out, &count, NULL, NULL);
    }
}

/* What coll/mpix does, with this function in the role of the ranks. The sums end at guard pages. */
static void average_some(const subject_t *subject, const void *a, const void *b, void *out,
                         size_t count)
{
    static char *arenas[2];
    const op_avx_table_t *table = subject->context;
    const op_avx_average_t *steps = &table->average[lane_of_format(subject->format)];
    const format_t *wide = &formats[steps->wide_lane];
    int wide_count = (int) count * steps->wide_per_element;
    size_t bytes = (size_t) wide_count * wide->extent;
    const void *inputs[] = {a, b};
    char *sums[2];
    for (int i = 0; i < 2; i++) {
        arenas[i] = arenas[i] ? arenas[i] : guarded_arena();
        sums[i] = arenas[i] + ARENA_BYTES - bytes;
        if (steps->widen) {
            steps->widen(inputs[i], sums[i], count);
        } else {
            memcpy(sums[i], inputs[i], bytes);
        }
    }
    for (size_t at = 0; is_integer(wide) && at < bytes; at += wide->extent) {
        put_integer(wide, sums[0] + at, get_integer(wide, sums[0] + at) * (subject->divisor - 1));
    }
    table->reduce[OP_AVX_SUM][steps->wide_lane].two(sums[0], sums[1], &wide_count, NULL, NULL);
    steps->finish(sums[1], out, count, subject->divisor);
}

static void run_average(const subject_t *subject, bool two_buffers, const void *a, const void *b,
                        void *out, int count)
{
    size_t extent = subject->format->extent, most = ARENA_BYTES / 4 / extent, left = (size_t) count;
    for (size_t at = 0; at == 0 || left > 0; at += most * extent) {
        size_t some = left < most ? left : most;
        average_some(subject, (const char *) a + at, (const char *) b + at, (char *) out + at,
                     some);
        left -= some;
    }
}

static bool check_pair(const op_avx_table_t *table, int op, const format_t *format,
                       sweep_options_t *options)
{
    /* 49 x (1/49) is not 1, and the last two are the hardest for the long division. */
    static const int divisors[] = {
        49, 1, 2, 3, OP_AVX_MAX_INTEGER_DIVISOR - 1, OP_AVX_MAX_INTEGER_DIVISOR};
    subject_t subject = {op, format, 0, op == OP_AVG ? run_average : run_kernel, table, ""};
    snprintf(subject.selector, sizeof subject.selector, "--flavor %s --op %s --type %s",
             options->flavor, op_names[op], format->name);
    bool passed = true, quick = options->quick;
    for (int i = 0; passed && i < (op == OP_AVG ? COUNT_OF(divisors) : 1); i++) {
        subject.divisor = divisors[i];
        options->quick = quick || (i > 0 && format->extent > 1);
        passed = sweep(&subject, options);
    }
    options->quick = quick;
    return passed;
}

/* Widens each of the 65,536 values. Narrows it too, with the tie above it and that tie's
 * neighbours. */
static bool check_conversions(const op_avx_table_t *table, const format_t *half)
{
    enum { VALUES = 1 << 16, PROBES = 4 };
    static uint16_t halves[VALUES], narrowed[PROBES * VALUES], wanted[PROBES * VALUES];
    static float floats[VALUES], widened[VALUES];
    static uint32_t probes[PROBES * VALUES];
    const op_avx_average_t *steps = &table->average[lane_of_format(half)];
    for (int i = 0; i < VALUES; i++) {
        halves[i] = (uint16_t) i;
        reference_widen(half, &halves[i], &floats[i]);
    }
    for (size_t i = 0; i < VALUES; i++) {
        size_t next = (i + 1) % VALUES;
        double gap = __builtin_isinf(floats[next]) ? floats[i] - floats[i - 1]
                                                   : (double) floats[next] - floats[i];
        float tie = (float) (floats[i] + gap / 2);
        uint32_t *probe = &probes[PROBES * i];
        memcpy(&probe[0], &floats[i], sizeof(float));
        memcpy(&probe[1], &tie, sizeof tie);
        probe[2] = probe[1] - 1;
        probe[3] = probe[1] + 1;
    }
    for (size_t i = 0; i < (size_t) PROBES * VALUES; i++) {
        reference_divide(half, &probes[i], 1, &wanted[i]);
    }
    steps->widen(halves, widened, VALUES);
    long wrong_wide = first_difference(&formats[LANE_F32], widened, floats, VALUES), wrong = -1;
    static const int roundings[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    for (int i = 0; i < COUNT_OF(roundings); i++) {
        fesetround(roundings[i]);
        steps->finish(probes, narrowed, (size_t) PROBES * VALUES, 1);
        wrong =
            wrong < 0 ? first_difference(half, narrowed, wanted, (size_t) PROBES * VALUES) : wrong;
    }
    if (wrong_wide >= 0 || wrong >= 0) {
        printf("FAILED: %s converts wrongly at or just above 0x%04lx\n", half->name,
               wrong_wide >= 0 ? wrong_wide : wrong / PROBES);
    }
    return wrong_wide < 0 && wrong < 0;
}

static bool selected(const char *filter, const char *name)
{
    return !filter || strcasecmp(filter, name) == 0;
}

static int check_format(const op_avx_table_t *table, const format_t *format,
                        sweep_options_t *options)
{
    op_avx_lane_t lane = lane_of_format(format);
    int failures = 0;
    if (options->faulty_f16c && (lane == LANE_F16 || lane == LANE_COMPLEX_F16)) {
        printf("skipped %s: this emulator's vcvtps2ph rounds ties wrongly\n", format->name);
        return 0;
    }
    if (!is_ieee(format)) {
        printf("skipped %s: it is a pair of doubles here\n", format->name);
        return 0;
    }
    for (int op = 0; op <= OP_AVG; op++) {
        bool present = op == OP_AVG ? table->average[lane].finish != NULL
                                    : table->reduce[op][lane].two != NULL;
        if (present != op_is_defined(op, format)) {
            printf("FAILED: the table %s %s on %s\n", present ? "should not have" : "lacks",
                   op_names[op], format->name);
            failures++;
        } else if (present && selected(options->op, op_names[op])) {
            failures += !check_pair(table, op, format, options);
        }
    }
    if ((lane == LANE_F16 || lane == LANE_BF16) && !options->op) {
        failures += !check_conversions(table, format);
    }
    return failures;
}

static const op_avx_table_t *runnable_table(op_avx_flavor_t flavor)
{
    return op_avx_missing_feature(op_avx_read_cpuid(), flavor) ? NULL : op_avx_built[flavor];
}

int main(int argc, char **argv)
{
    sweep_options_t options = sweep_parse_options(argc, argv);
    const op_avx_table_t *table = NULL;
    for (int flavor = 0; flavor < OP_AVX_FLAVOR_COUNT; flavor++) {
        if (!options.flavor && runnable_table(flavor)) {
            puts(op_avx_flavor_name(flavor));
        } else if (options.flavor && strcmp(options.flavor, op_avx_flavor_name(flavor)) == 0) {
            table = runnable_table(flavor);
        }
    }
    if (!options.flavor) {
        return 0;
    }
    if (!table || strcmp(op_avx_flavor_name(table->flavor), options.flavor) != 0) {
        printf("FAILED: no %s kernels can run here\n", options.flavor);
        return 1;
    }
    int failures = 0;
    for (int lane = LANE_NONE + 1; lane < LANE_COUNT; lane++) {
        failures += selected(options.type, formats[lane].name)
                        ? check_format(table, &formats[lane], &options)
                        : 0;
    }
    if (options.digests) {
        printf("digest %016llx\n", (unsigned long long) options.digest);
    }
    printf("kernels %s: %ld cases, %d failures, seed %llu\n", options.flavor, options.cases_run,
           failures, (unsigned long long) options.seed);
    flush_output();
    return failures || !options.cases_run;
}
