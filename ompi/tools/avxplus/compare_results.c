/* Judges and prints what avxplus compare has measured. */
#include "compare.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "ompi/tools/verify/timing.h"

/* A smaller difference can come from as little as where the code lies in memory. */
static const double least_difference = 0.02;

typedef struct {
    double least, median, most;
} spread_t;

/* The time with avxplus over that without, and its 99% confidence interval. */
typedef struct {
    double low, estimate, high;
} ratio_t;

typedef enum { FASTER, SLOWER, NO_DIFFERENCE } verdict_t;

static spread_t spread_of(const comparison_t *c, side_t side)
{
    double sorted[MOST_RUNS];
    memcpy(sorted, c->seconds[side], sizeof sorted);
    double median = timing_quantile(sorted, c->runs, 0.5);
    return (spread_t){sorted[0], median, sorted[c->runs - 1]};
}

/* Student's t at 0.995. Past the table, the Cornish-Fisher series is within 1%. */
static double t_quantile(unsigned freedom)
{
    static const double table[] = {INFINITY, 63.657, 9.925, 5.841, 4.604};
    double x = 1.0 / freedom;
    return freedom < sizeof table / sizeof *table ? table[freedom]
                                                  : 2.576 + x * (4.917 + x * (8.835 + x * 12.144));
}

/* The trimmed mean of the pairs' log ratios, with Tukey and McLaughlin's interval. A fifth goes at
 * each end, so that a run which something else disturbed does not hide a real difference. */
static ratio_t ratio_of(const comparison_t *c)
{
    double logs[MOST_RUNS], trimmed = 0, sum = 0, squares = 0;
    int count = c->runs, cut = count / 5, kept = count - 2 * cut;
    for (int i = 0; i < count; i++) {
        logs[i] = log(c->seconds[WITH][i] / c->seconds[WITHOUT][i]);
    }
    timing_quantile(logs, count, 0.5);
    for (int i = 0; i < count; i++) {
        double clamped = fmin(fmax(logs[i], logs[cut]), logs[count - 1 - cut]);
        trimmed += i >= cut && i < count - cut ? logs[i] / kept : 0;
        sum += clamped;
        squares += clamped * clamped;
    }
    double error = sqrt(fmax(0, squares - sum * sum / count) / (kept * (kept - 1)));
    double margin = t_quantile((unsigned) kept - 1) * error;
    return (ratio_t){exp(trimmed - margin), exp(trimmed), exp(trimmed + margin)};
}

static verdict_t verdict_on(ratio_t ratio)
{
    return ratio.high < 1 && ratio.estimate < 1 - least_difference  ? FASTER
           : ratio.low > 1 && ratio.estimate > 1 + least_difference ? SLOWER
                                                                    : NO_DIFFERENCE;
}

static void print_sentence(ratio_t ratio)
{
    double low = 100 * (ratio.low - 1), estimate = 100 * (ratio.estimate - 1),
           high = 100 * (ratio.high - 1);
    if (verdict_on(ratio) == NO_DIFFERENCE) {
        printf("No measurable difference: with avxplus the time changes by between %+.1f%% and "
               "%+.1f%%, at 99%% confidence.",
               low, high);
    } else {
        bool faster = verdict_on(ratio) == FASTER;
        printf("With avxplus the job is %s: it takes %.1f%% %s time (%.1f%% to %.1f%%, at 99%% "
               "confidence).",
               faster ? "faster" : "slower", fabs(estimate), faster ? "less" : "more",
               faster ? -high : low, faster ? -low : high);
    }
}

static void print_call(const call_time_t *call)
{
    printf("  %-30s %12.4f %12.4f %16.4f\n", call->name, call->seconds[WITHOUT],
           call->seconds[WITH], call->waiting);
}

void print_comparison(const comparison_t *c)
{
    printf("\n%-32s %12s %12s %16s\n", "Wall time in seconds", "median", "fastest", "slowest");
    for (side_t side = WITHOUT; side < SIDE_COUNT; side++) {
        spread_t spread = spread_of(c, side);
        printf("  %-30s %12.3f %12.3f %16.3f\n", side == WITH ? "with avxplus" : "without avxplus",
               spread.median, spread.least, spread.most);
    }
    if (c->call_count == 0) {
        puts("\nThe job made no collective reduction.");
    } else {
        call_time_t total = {.name = "total"};
        puts("\nFrom one other run on each side, which counted the reductions");
        printf("%-32s %12s %12s %16s\n", "A rank's seconds in reductions", "without", "with",
               "of that, waiting");
        for (const call_time_t *call = c->calls; call < c->calls + c->call_count; call++) {
            print_call(call);
            total.seconds[WITHOUT] += call->seconds[WITHOUT];
            total.seconds[WITH] += call->seconds[WITH];
            total.waiting += call->waiting;
        }
        print_call(&total);
        printf("  %-30s %12.4f %12.4f\n", "that run's wall time", c->counted_seconds[WITHOUT],
               c->counted_seconds[WITH]);
    }
    putchar('\n');
    print_sentence(ratio_of(c));
    putchar('\n');
}

static void print_json_side(const comparison_t *c, side_t side)
{
    spread_t spread = spread_of(c, side);
    printf("  \"%s\": {\n    \"median\": %.6f, \"fastest\": %.6f, \"slowest\": %.6f,\n    "
           "\"seconds\": [",
           side == WITH ? "with" : "without", spread.median, spread.least, spread.most);
    for (int i = 0; i < c->runs; i++) {
        printf("%s%.6f", i ? ", " : "", c->seconds[side][i]);
    }
    printf("],\n    \"counted_run_seconds\": %.6f,\n", c->counted_seconds[side]);
    printf("    \"reductions\": {");
    for (const call_time_t *call = c->calls; call < c->calls + c->call_count; call++) {
        printf("%s\"%s\": {\"seconds\": %.6f", call == c->calls ? "" : ", ", call->name,
               call->seconds[side]);
        if (side == WITH) {
            printf(", \"waiting\": %.6f", call->waiting);
        }
        putchar('}');
    }
    puts("}\n  },");
}

void print_comparison_as_json(const comparison_t *c)
{
    static const char *const verdicts[] = {"faster", "slower", "no measurable difference"};
    ratio_t ratio = ratio_of(c);
    printf("{\n  \"runs\": %d,\n", c->runs);
    print_json_side(c, WITHOUT);
    print_json_side(c, WITH);
    printf("  \"time_ratio\": {\"estimate\": %.6g, \"low\": %.6g, \"high\": %.6g},\n  \"verdict\": "
           "\"%s\",\n  \"sentence\": \"",
           ratio.estimate, ratio.low, ratio.high, verdicts[verdict_on(ratio)]);
    print_sentence(ratio);
    puts("\"\n}");
}
