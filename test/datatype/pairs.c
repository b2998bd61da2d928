/* Compares the one-pass steps of an average, sum_pair and finish_pair, with widen, SUM and finish.
 * Usage: pairs FLAVOR SEED [--quick], which takes a sample for slow emulators */
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "ompi/tools/verify/values.h"
#include "ompi/mca/op/avx/op_avx_built.h"
#include "ompi/mca/op/avx/op_avx_cpu.h"
#include "sweep.h"

enum { SHORT_COUNTS = 70, LONG_COUNT = 1061, HALF_VALUES = 1 << 16, MARGIN = 64, CANARY = 0xa5 };
enum { A, B, WIDE_A, SUMS, WANTED, GOT, ARENA_COUNT };

typedef struct {
    const op_avx_table_t *table;
    const format_t *format;
    size_t count;
    int divisor;
} trial_t;

static char *arenas[ARENA_COUNT];
static long cases;
static bool quick;

/* A buffer ends at a guard page. */
static char *buffer(int arena, size_t bytes) { return arenas[arena] + ARENA_BYTES - bytes; }

static char *blank_buffer(int arena, size_t bytes)
{
    return (char *) memset(buffer(arena, bytes + MARGIN), CANARY, bytes + MARGIN) + MARGIN;
}

static bool agrees(const trial_t *t, const char *step, const format_t *format, const char *got,
                   const char *wanted, size_t count)
{
    long wrong = first_difference(format, got, wanted, count);
    bool margin_kept = memcmp(got - MARGIN, wanted - MARGIN, MARGIN) == 0;
    cases++;
    if (wrong >= 0 || !margin_kept) {
        printf("FAILED: %s of %zu %s, divisor %d, rounding mode %d: ", step, t->count,
               t->format->name, t->divisor, fegetround());
    }
    if (wrong >= 0) {
        size_t at = (size_t) wrong * format->extent;
        printf("element %ld is %s, not %s\n", wrong, element_text(format, got + at),
               element_text(format, wanted + at));
    } else if (!margin_kept) {
        puts("it wrote before its output");
    }
    return wrong < 0 && margin_kept;
}

static bool check_inputs(const trial_t *t, const char *a, const char *b)
{
    const op_avx_average_t *steps = &t->table->average[lane_of_format(t->format)];
    const format_t *wide = &formats[steps->wide_lane];
    int wide_count = (int) t->count * steps->wide_per_element;
    size_t bytes = t->count * t->format->extent, wide_bytes = (size_t) wide_count * wide->extent;
    char *sums = blank_buffer(SUMS, wide_bytes), *wanted = blank_buffer(WANTED, bytes);
    char *wide_a = buffer(WIDE_A, wide_bytes);
    if (steps->widen) {
        steps->widen(a, wide_a, t->count);
        steps->widen(b, sums, t->count);
    }
    t->table->reduce[OP_AVX_SUM][steps->wide_lane].three(
        steps->widen ? wide_a : a, steps->widen ? sums : b, sums, &wide_count, NULL, NULL);
    steps->finish(sums, wanted, t->count, t->divisor);

    bool passed = true;
    if (steps->widen) {
        char *got = blank_buffer(GOT, wide_bytes);
        steps->sum_pair(a, b, got, t->count);
        passed = agrees(t, "sum_pair", wide, got, sums, (size_t) wide_count);
    }
    static const char *const forms[] = {"finish_pair over a", "finish_pair over b", "finish_pair"};
    for (int over = 0; passed && over < COUNT_OF(forms); over++) {
        char *got = blank_buffer(GOT, bytes);
        for (size_t at = 0; over <= B && at < bytes; at += t->format->extent) {
            copy_element(t->format, got + at, (over == A ? a : b) + at);
        }
        steps->finish_pair(over == A ? got : a, over == B ? got : b, got, t->count, t->divisor);
        passed = agrees(t, forms[over], t->format, got, wanted, t->count);
    }
    return passed;
}

static bool check_count(trial_t t, rng_t *rng)
{
    static const int divisors[] = {1, 2, 3, 4, 49, OP_AVX_MAX_INTEGER_DIVISOR};
    static const int roundings[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    size_t extent = t.format->extent;
    char *a = blank_buffer(A, t.count * extent), *b = blank_buffer(B, t.count * extent);
    for (size_t i = 0; i < t.count; i++) {
        put_wild(t.format, rng, a + i * extent);
        put_wild(t.format, rng, b + i * extent);
        if (t.count == HALF_VALUES) {
            memcpy(a + i * extent, &(uint16_t){(uint16_t) i}, sizeof(uint16_t));
        }
    }
    bool passed = true;
    for (int i = 0; passed && i < COUNT_OF(divisors) * COUNT_OF(roundings); i++) {
        t.divisor = divisors[i / COUNT_OF(roundings)];
        fesetround(roundings[i % COUNT_OF(roundings)]);
        /* The sum of two integers, divided by one, need not fit their type. */
        passed = (t.divisor == 1 && is_integer(t.format)) || check_inputs(&t, a, b);
    }
    fesetround(FE_TONEAREST);
    return passed;
}

static bool check_format(const op_avx_table_t *table, const format_t *format, rng_t *rng)
{
    const op_avx_average_t *steps = &table->average[lane_of_format(format)];
    if (!steps->sum_pair != !steps->widen || !steps->finish_pair != !steps->finish) {
        printf("FAILED: the steps for pairs of %s do not match its other steps\n", format->name);
        return false;
    }
    if (!steps->finish) {
        return true;
    }
    bool passed = check_count((trial_t){table, format, LONG_COUNT, 0}, rng);
    for (size_t count = 0; passed && count <= SHORT_COUNTS; count += quick ? 11 : 1) {
        passed = check_count((trial_t){table, format, count, 0}, rng);
    }
    return passed
           && (quick || format->extent != sizeof(uint16_t)
               || check_count((trial_t){table, format, HALF_VALUES, 0}, rng));
}

int main(int argc, char **argv)
{
    const op_avx_table_t *table = NULL;
    quick = argc == 4 && strcmp(argv[3], "--quick") == 0;
    for (int flavor = 0; argc == 3 + quick && flavor < OP_AVX_FLAVOR_COUNT; flavor++) {
        table = strcmp(argv[1], op_avx_flavor_name(flavor)) == 0 ? op_avx_built[flavor] : table;
    }
    if (!table) {
        fputs("Usage: pairs FLAVOR SEED [--quick], with a flavor of this build\n", stderr);
        return 2;
    }
    for (int i = 0; i < ARENA_COUNT; i++) {
        arenas[i] = guarded_arena();
    }
    rng_t rng = {strtoull(argv[2], NULL, 0)};
    int failures = 0;
    for (int lane = LANE_NONE + 1; lane < LANE_COUNT; lane++) {
        failures += !check_format(table, &formats[lane], &rng);
    }
    printf("pairs %s: %ld cases, %d failures, seed %s\n", argv[1], cases, failures, argv[2]);
    flush_output();
    return failures || !cases;
}
