#include "exact_cases.h"

#include <math.h>
#include <string.h>

#define PICK(rng, ...) \
    ((const int[]){__VA_ARGS__}[random_below(rng, sizeof((int[]){__VA_ARGS__}) / sizeof(int))])

typedef struct {
    int precision, least, greatest; /* the exponents of the least subnormal and of the top binade */
} limits_t;

/* How a stretch of numbers is drawn. */
typedef struct {
    int top, binades;
    int sign;      /* 0 for both */
    int zeros;     /* in 16 */
    int mantissas; /* random, all ones, a power of two, or any of those */
} style_t;

static bool is_float(exact_terms_t kind) { return exact_bytes(kind) == sizeof(float); }

static limits_t limits_of(exact_terms_t kind)
{
    return is_float(kind) ? (limits_t){24, -149, 127} : (limits_t){53, -1074, 1023};
}

static int between(rng_t *rng, int low, int high)
{
    return low + (int) random_below(rng, (size_t) (high - low) + 1);
}

/* The widths lie around what each number of levels can take, and the tops near both ends. */
static style_t random_style(limits_t l, rng_t *rng)
{
    int edge = 51 * between(rng, 1, 4) - l.precision + between(rng, -4, 2);
    return (style_t){
        .top = PICK(rng, 0, 20, between(rng, l.least, l.greatest), l.greatest - between(rng, 0, 30),
                    l.least + between(rng, 0, 260), l.least / 2 + between(rng, 0, 150),
                    l.greatest / 2 + between(rng, -3, 3)),
        .binades = PICK(rng, 0, 0, 1, 20, edge, edge, edge / 2, between(rng, 0, 300), 2100),
        .sign = PICK(rng, 0, 0, 1, -1),
        .zeros = PICK(rng, 0, 0, 0, 0, 0, 8, 15, 16),
        .mantissas = PICK(rng, 0, 0, 1, 2, 3)};
}

static double in_type(double value, exact_terms_t kind)
{
    return is_float(kind) ? (float) value : value;
}

static double draw(style_t style, exact_terms_t kind, rng_t *rng)
{
    limits_t l = limits_of(kind);
    uint64_t leading = UINT64_C(1) << (l.precision - 1);
    const uint64_t fractions[] = {next_random(rng) % leading, leading - 1, 0};
    uint64_t mantissa =
        leading | fractions[style.mantissas < 3 ? style.mantissas : between(rng, 0, 2)];
    int top = style.top > l.greatest ? l.greatest : style.top;
    int bottom = top - (style.binades < 0 ? 0 : style.binades);
    int exponent = between(rng, bottom < l.least ? l.least : bottom, top);
    double magnitude = between(rng, 0, 15) < style.zeros
                           ? 0
                           : ldexp((double) mantissa, exponent + 1 - l.precision);
    return in_type(copysign(magnitude, style.sign ? style.sign : PICK(rng, 1, -1)), kind);
}

static void append(exact_case_t *c, double x, double y)
{
    c->x[c->count] = x;
    c->y[c->count++] = y;
}

static void append_stretch(exact_case_t *c, size_t count, rng_t *rng)
{
    style_t of_x = random_style(limits_of(c->kind), rng),
            of_y = random_style(limits_of(c->kind), rng);
    of_y.binades = PICK(rng, 0, of_y.binades);
    for (size_t i = 0; i < count; i++) {
        double x = draw(of_x, c->kind, rng);
        append(c, x, exact_is_dot(c->kind) ? draw(of_y, c->kind, rng) : 1);
    }
}

/* A number and half its last place, alone or nudged either way by far less. */
static void append_tie(exact_case_t *c, rng_t *rng)
{
    limits_t l = limits_of(c->kind);
    style_t style = {
        PICK(rng, l.greatest, between(rng, l.least, l.greatest), l.least + between(rng, 0, 55)),
        .mantissas = 3};
    double base = draw(style, c->kind, rng);
    int unit = style.top + 1 - l.precision < l.least ? l.least : style.top + 1 - l.precision;
    bool dot = exact_is_dot(c->kind);
    append(c, PICK(rng, 1, 1, 1, 0) ? base : 0, 1);
    append(c, in_type(ldexp(PICK(rng, 1, -1), dot ? unit : unit - 1), c->kind), dot ? 0.5 : 1);
    /* One draw a statement, since x86 and Arm evaluate a call's arguments in opposite orders. */
    int sign = PICK(rng, 1, -1, 0);
    double nudge = ldexp(sign, between(rng, l.least, unit));
    append(c, nudge, dot ? ldexp(1, between(rng, l.least, 0)) : 1);
}

static void plant_special(exact_case_t *c, rng_t *rng)
{
    const double specials[] = {INFINITY, -INFINITY, INFINITY, NAN, -NAN, __builtin_nans("5"), 0};
    double *numbers = exact_is_dot(c->kind) && PICK(rng, 0, 1) ? c->y : c->x;
    size_t at = random_below(rng, c->count);
    numbers[at] = specials[between(rng, 0, 6)];
}

void shuffle_case(exact_case_t *c, rng_t *rng)
{
    for (size_t i = c->count; i > 1; i--) {
        size_t j = random_below(rng, i);
        double x = c->x[j], y = c->y[j];
        c->x[j] = c->x[i - 1];
        c->y[j] = c->y[i - 1];
        c->x[i - 1] = x;
        c->y[i - 1] = y;
    }
}

void make_case(exact_case_t *c, exact_terms_t kind, size_t most_terms, rng_t *rng)
{
    bool cancels = PICK(rng, 0, 1);
    size_t count = random_below(rng, most_terms - 3) / (cancels ? 2 : 1);
    c->kind = kind;
    c->count = 0;
    while (c->count < count) {
        size_t left = count - c->count;
        append_stretch(
            c, PICK(rng, 0, 1) ? left : 1 + random_below(rng, PICK(rng, 0, 1) ? left : 1), rng);
    }
    if (cancels) {
        for (size_t i = 0; i < count; i++) {
            append(c, -c->x[i], c->y[i]);
        }
        if (PICK(rng, 1, 1, 1, 0)) {
            append_tie(c, rng);
        }
    }
    for (int i = PICK(rng, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2); i > 0 && c->count > 0; i--) {
        plant_special(c, rng);
    }
    if (PICK(rng, 0, 0, 1)) {
        shuffle_case(c, rng);
    }
}

void store_numbers(void *to, const double *numbers, size_t count, exact_terms_t kind)
{
    const float signalling = __builtin_nansf("5");
    for (size_t i = 0; i < count; i++) {
        float single = isnan(numbers[i]) && i % 2 ? signalling : (float) numbers[i];
        memcpy((char *) to + i * exact_bytes(kind),
               is_float(kind) ? (const void *) &single : &numbers[i], exact_bytes(kind));
    }
}
