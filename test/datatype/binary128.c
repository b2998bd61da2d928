/* Our binary128 arithmetic against the compiler's, bits and exceptions, on operands made to hit
 * ties, long carries, cancellation and the edges of the quick cases, which random ones all but
 * miss. Usage: binary128 FLAVOR SEED [CASES] */
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "ompi/mca/op/avx/op_avx_built.h"
#include "ompi/mca/op/avx/op_avx_cpu.h"
#include "ompi/tools/verify/reference.h"
#include "ompi/tools/verify/values.h"

typedef unsigned __int128 bits_t;

enum { FRACTION_BITS = 112, BIAS = 16383, TOP_EXPONENT = 2 * BIAS + 1 };
enum { MOST_NUMBERS = 16 }; /* the fewest that every flavor takes in blocks of its own */

static int below(rng_t *rng, int limit) { return (int) (next_random(rng) % (uint64_t) limit); }

/* Flips the bits under a few random places, or makes them random. */
static bits_t disturbed(rng_t *rng, bits_t fraction)
{
    for (int flips = below(rng, 4); flips > 0; flips--) {
        bits_t low_bits = ((bits_t) 1 << below(rng, FRACTION_BITS + 1)) - 1;
        bits_t noise = (bits_t) next_random(rng) << 64;
        noise |= next_random(rng);
        fraction ^= below(rng, 4) ? low_bits : low_bits & noise;
    }
    return fraction;
}

static int any_exponent(rng_t *rng)
{
    static const int centres[] = {
        BIAS, BIAS, BIAS, 0, BIAS / 2, BIAS - 4096, BIAS + 4096, BIAS + BIAS / 2, TOP_EXPONENT};
    int centre = centres[below(rng, COUNT_OF(centres))];
    return centre + below(rng, 5) - 2;
}

static bits_t number(rng_t *rng, int exponent, bits_t fraction)
{
    exponent = exponent < 0 ? 0 : exponent > TOP_EXPONENT ? TOP_EXPONENT : exponent;
    bits_t sign = (bits_t) below(rng, 2) << 127;
    return below(rng, 32) ? sign | (bits_t) exponent << FRACTION_BITS | fraction : sign;
}

static void put_related(rng_t *rng, bits_t *a, bits_t *b)
{
    int exponent = any_exponent(rng), style = below(rng, 4), reach = style == 1 ? 2 : 120;
    bits_t fraction = disturbed(rng, below(rng, 2) ? 0 : ((bits_t) 1 << FRACTION_BITS) - 1);
    int other = style == 0 ? any_exponent(rng) : exponent + below(rng, 2 * reach + 1) - reach;
    bits_t other_fraction = disturbed(rng, below(rng, 2) ? 0 : fraction);
    *a = number(rng, exponent, fraction);
    *b = number(rng, other, other_fraction);
}

/* The operands go at one place in a buffer of ones, which raise no exception of their own. */
typedef struct {
    bits_t a[2], b[2];
    int numbers, place; /* in real numbers; 0 numbers stands for one element */
} case_t;

static bool agrees(const op_avx_table_t *table, int op, op_avx_lane_t lane, const case_t *c)
{
    const format_t *format = &formats[lane];
    int parts = (int) (format->extent / sizeof(bits_t));
    int count = c->numbers ? c->numbers / parts : 1, at = c->place / parts * parts;
    bits_t a[MOST_NUMBERS], got[MOST_NUMBERS], wanted[MOST_NUMBERS] = {0};
    for (int i = 0; i < MOST_NUMBERS; i++) {
        a[i] = got[i] = i % parts ? 0 : (bits_t) BIAS << FRACTION_BITS;
    }
    memcpy(&a[at], c->a, format->extent);
    memcpy(&got[at], c->b, format->extent);

    feclearexcept(FE_ALL_EXCEPT);
    for (int i = 0; i < count * parts; i += parts) {
        reference_reduce(op, format, &a[i], &got[i], &wanted[i]);
    }
    int wanted_flags = fetestexcept(FE_ALL_EXCEPT);
    feclearexcept(FE_ALL_EXCEPT);
    table->reduce[op][lane].two(a, got, &count, NULL, NULL);
    int flags = fetestexcept(FE_ALL_EXCEPT);
    bool arithmetic = op == OP_AVX_SUM || op == OP_AVX_PROD;
    if (first_difference(format, got, wanted, count) < 0
        && (flags == wanted_flags || !arithmetic)) {
        return true;
    }
    printf("FAILED: %s of %s and %s, element %d of %d, in rounding mode %#x gave %s with "
           "exceptions %#x, not %s with %#x\n",
           op_names[op], element_text(format, c->a), element_text(format, c->b), at / parts, count,
           (unsigned) fegetround(), element_text(format, &got[at]), (unsigned) flags,
           element_text(format, &wanted[at]), (unsigned) wanted_flags);
    return false;
}

static bool every_op_agrees(const op_avx_table_t *table, const case_t *c)
{
    return agrees(table, OP_AVX_SUM, LANE_F128, c) && agrees(table, OP_AVX_PROD, LANE_F128, c)
           && agrees(table, OP_AVX_MAX, LANE_F128, c) && agrees(table, OP_AVX_MIN, LANE_F128, c)
           && agrees(table, OP_AVX_SUM, LANE_COMPLEX_F128, c)
           && agrees(table, OP_AVX_PROD, LANE_COMPLEX_F128, c);
}

int main(int argc, char **argv)
{
    static const int roundings[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    const op_avx_table_t *table = NULL;
    atexit(flush_output);
    for (int flavor = 0; argc > 2 && flavor < OP_AVX_FLAVOR_COUNT; flavor++) {
        table = strcmp(argv[1], op_avx_flavor_name(flavor)) == 0 ? op_avx_built[flavor] : table;
    }
    if (!table) {
        puts("FAILED: give a flavor that was built, and a seed");
        return 1;
    }
    rng_t rng = {strtoull(argv[2], NULL, 0)};
    long cases = argc > 3 ? strtol(argv[3], NULL, 0) : 500000;
    for (long i = 0; i < cases; i++) {
        case_t c = {0};
        /* By turns the operands are related, and the parts of each, whose products then cancel. */
        put_related(&rng, &c.a[0], i % 3 ? &c.b[0] : &c.a[1]);
        put_related(&rng, i % 3 ? &c.a[1] : &c.b[0], &c.b[1]);
        fesetround(roundings[i % COUNT_OF(roundings)]);
        if (!every_op_agrees(table, &c)) {
            return 1;
        }
        c.numbers = MOST_NUMBERS;
        c.place = below(&rng, MOST_NUMBERS);
        if (!every_op_agrees(table, &c)) {
            return 1;
        }
    }
    printf("binary128 %s: %ld cases\n", op_avx_flavor_name(table->flavor), cases);
    return cases <= 0;
}
