#include "reference.h"

#include <math.h>
#include <string.h>

#if LDBL_MANT_DIG == 64
typedef _Complex float __attribute__((mode(TC))) complex_binary128_t;
#else
typedef long double _Complex complex_binary128_t;
#endif

__int128 get_integer(const format_t *format, const void *element)
{
    uint64_t bits = 0;
    memcpy(&bits, element, format->size);
    bool negative = format->family == SIGNED && sign_bit(format, element);
    return negative ? bits - ((__int128) 1 << 8 * format->size) : bits;
}

void put_integer(const format_t *format, void *element, __int128 value)
{
    memcpy(element, &value, format->size);
}

static int half_fraction_bits(const format_t *half) { return 15 - half->exponent_bits; }
static int half_bias(const format_t *half) { return (1 << (half->exponent_bits - 1)) - 1; }

static float get_half(const format_t *half, const void *element)
{
    int bits = (int) get_integer(&formats[LANE_U16], element) & 0x7fff,
        places = half_fraction_bits(half);
    int exponent = bits >> places, fraction = bits & ((1 << places) - 1);
    double value = exponent > 2 * half_bias(half) ? (fraction ? NAN : INFINITY)
                   : exponent ? ldexp(fraction + (1 << places), exponent - half_bias(half) - places)
                              : ldexp(fraction, 1 - half_bias(half) - places);
    return (float) (sign_bit(half, element) ? -value : value);
}

/* Counts units in the last place; every step is exact. */
static void put_half(const format_t *half, void *element, float value)
{
    int places = half_fraction_bits(half), infinity = (2 * half_bias(half) + 1) << places;
    int bits = isnan(value) ? infinity | 1 << (places - 1) : infinity;
    if (isfinite(value)) {
        int lowest = 1 - half_bias(half),
            exponent = value != 0 && ilogbf(value) > lowest ? ilogbf(value) : lowest;
        double units = ldexp(fabs((double) value), places - exponent);
        int whole = (int) units;
        whole += units - whole > 0.5 || (units - whole == 0.5 && whole % 2);
        bits = ((exponent - lowest) << places) + whole;
        bits = bits < infinity ? bits : infinity;
    }
    put_integer(&formats[LANE_U16], element, bits | (signbit(value) ? 0x8000 : 0));
}

/* Runs the statement with `real` as the C type of a lane kind that has one. */
#define WITH_REAL_TYPE(format, ...)   \
    switch (lane_of_format(format)) { \
    case LANE_F32: {                  \
        typedef float real;           \
        __VA_ARGS__;                  \
    } break;                          \
    case LANE_F64: {                  \
        typedef double real;          \
        __VA_ARGS__;                  \
    } break;                          \
    case LANE_LONG_DOUBLE: {          \
        typedef long double real;     \
        __VA_ARGS__;                  \
    } break;                          \
    default: {                        \
        typedef binary128_t real;     \
        __VA_ARGS__;                  \
    }                                 \
    }

#define GET(type, element) (*(type *) memcpy(&(type){0}, element, sizeof(type)))

static bool is_half(const format_t *format) { return format->family == REAL && format->size == 2; }

binary128_t get_number(const format_t *format, const void *element)
{
    if (is_integer(format)) {
        return (binary128_t) get_integer(format, element);
    }
    if (is_half(format)) {
        return get_half(format, element);
    }
    WITH_REAL_TYPE(format, return GET(real, element))
}

void put_number(const format_t *format, void *element, binary128_t value)
{
    if (is_integer(format)) {
        put_integer(format, element, (__int128) value);
    } else if (is_half(format)) {
        put_half(format, element, (float) value);
    } else {
        WITH_REAL_TYPE(format, memcpy(element, &(real){(real) value}, format->size))
    }
}

const format_t *sum_format_of(const format_t *format)
{
    return is_half(format)                        ? &formats[LANE_F32]
           : format == &formats[LANE_COMPLEX_F16] ? &formats[LANE_COMPLEX_F32]
                                                  : format;
}

void reference_widen(const format_t *format, const void *element, void *sum)
{
    if (format->family == COMPLEX) {
        reference_widen(format->first, element, sum);
        reference_widen(format->second, (const char *) element + format->second_at,
                        (char *) sum + sum_format_of(format)->second_at);
    } else if (is_half(format)) {
        memcpy(sum, &(float){get_half(format, element)}, sizeof(float));
    } else {
        memcpy(sum, element, format->size);
    }
}

void reference_divide(const format_t *format, const void *sum, int divisor, void *out)
{
    if (format->family == COMPLEX) {
        reference_divide(format->first, sum, divisor, out);
        reference_divide(format->second, (const char *) sum + sum_format_of(format)->second_at,
                         divisor, (char *) out + format->second_at);
    } else if (is_half(format)) {
        put_half(format, out, GET(float, sum) / (float) divisor);
    } else {
        WITH_REAL_TYPE(format, memcpy(out, &(real){GET(real, sum) / (real) divisor}, format->size))
    }
}

static void add_complex(const format_t *format, char *x, const char *y)
{
    const format_t *part = format->first;
    for (size_t at = 0; at < format->size; at += part->size) {
        WITH_REAL_TYPE(part,
                       memcpy(x + at, &(real){GET(real, x + at) + GET(real, y + at)}, part->size))
    }
}

/* C's own product of complex floats or doubles fuses on some machines, in the library routine that
 * takes over once a part is a NaN. This follows Annex G, with one rounding for each operation. */
static void multiply_parts(const format_t *part, binary128_t factors[2][2], binary128_t terms[4])
{
    for (int i = 0; i < 4; i++) {
        WITH_REAL_TYPE(part, terms[i] = (real) factors[0][i / 2] * (real) factors[1][i % 2])
    }
}

static void add_terms(const format_t *part, const binary128_t terms[4], binary128_t product[2])
{
    WITH_REAL_TYPE(part, product[0] = (real) terms[0] - (real) terms[3];
                   product[1] = (real) terms[1] + (real) terms[2])
}

static bool any_infinite(const binary128_t *numbers, int count)
{
    return count > 0 && (__builtin_isinf(*numbers) || any_infinite(numbers + 1, count - 1));
}

static void multiply_complex(const format_t *format, char *x, const char *y)
{
    const format_t *part = format->first;
    binary128_t factors[2][2], terms[4], product[2];
    for (int i = 0; i < 2; i++) {
        factors[0][i] = get_number(part, x + i * part->size);
        factors[1][i] = get_number(part, y + i * part->size);
    }
    multiply_parts(part, factors, terms);
    add_terms(part, terms, product);
    bool infinite[] = {any_infinite(factors[0], 2), any_infinite(factors[1], 2)};
    bool recovers = __builtin_isnan(product[0]) && __builtin_isnan(product[1])
                    && (infinite[0] || infinite[1] || any_infinite(terms, 4));
    if (recovers) {
        for (int i = 0; i < 4; i++) {
            binary128_t *number = &factors[i / 2][i % 2];
            if (infinite[i / 2] || __builtin_isnan(*number)) {
                *number = copysign(__builtin_isinf(*number) ? 1 : 0, (double) *number);
            }
        }
        multiply_parts(part, factors, terms);
        add_terms(part, terms, product);
    }
    for (int i = 0; i < 2; i++) {
        put_number(part, x + i * part->size, recovers ? product[i] * INFINITY : product[i]);
    }
}

static void add_or_multiply(bool add, const format_t *format, const void *a, const void *b,
                            void *out)
{
    char x[MAX_ELEMENT_BYTES] = {0}, y[MAX_ELEMENT_BYTES] = {0};
    reference_widen(format, a, x);
    reference_widen(format, b, y);
#define APPLY(type)                                                                     \
    memcpy(x, &(type){add ? GET(type, x) + GET(type, y) : GET(type, x) * GET(type, y)}, \
           sizeof(type))
    switch (lane_of_format(sum_format_of(format))) {
    case LANE_COMPLEX_F32:
    case LANE_COMPLEX_F64:
        (add ? add_complex : multiply_complex)(sum_format_of(format), x, y);
        break;
    case LANE_COMPLEX_LONG_DOUBLE:
        APPLY(long double _Complex);
        break;
    case LANE_COMPLEX_F128:
        APPLY(complex_binary128_t);
        break;
    default:
        WITH_REAL_TYPE(sum_format_of(format), APPLY(real))
    }
    if (sum_format_of(format) == format) {
        copy_element(format, out, x);
    } else {
        reference_divide(format, x, 1, out);
    }
}

/* 1 if a wins, -1 if b does, 0 for equal values or two NaNs. */
static int contest(const format_t *format, const void *a, const void *b, bool larger)
{
    if (is_nan(format, a) || is_nan(format, b)) {
        return is_nan(format, a) - is_nan(format, b);
    }
    binary128_t x = get_number(format, a), y = get_number(format, b);
    int order = is_integer(format) ? (get_integer(format, a) > get_integer(format, b))
                                         - (get_integer(format, a) < get_integer(format, b))
                                   : (x > y) - (x < y);
    return larger ? order : -order;
}

/* As contest, but -0 is below +0. */
static int contest_with_zeros(const format_t *format, const void *a, const void *b, bool larger)
{
    int result = contest(format, a, b, larger);
    return result ? result : (sign_bit(format, b) - sign_bit(format, a)) * (larger ? 1 : -1);
}

static const char *loc_winner(const format_t *pair, const char *a, const char *b, bool larger)
{
    int result = contest(pair->first, a, b, larger);
    if (!result) {
        result = contest_with_zeros(pair->second, a + pair->second_at, b + pair->second_at, false);
    }
    return (result ? result > 0 : sign_bit(pair->first, b)) ? a : b;
}

static __int128 integer_result(int op, const format_t *format, uint64_t x, uint64_t y)
{
    int truth = format->family == TRUE_IS_ALL_ONES ? -1 : 1;
    switch (op) {
    case OP_AVX_SUM:
        return x + y;
    case OP_AVX_PROD:
        return (uint64_t) (x * y);
    case OP_AVX_LAND:
        return x && y ? truth : 0;
    case OP_AVX_LOR:
        return x || y ? truth : 0;
    case OP_AVX_LXOR:
        return !x != !y ? truth : 0;
    case OP_AVX_BAND:
        return x & y;
    case OP_AVX_BOR:
        return x | y;
    default:
        return x ^ y;
    }
}

void reference_reduce(int op, const format_t *format, const void *a, const void *b, void *out)
{
    char result[MAX_ELEMENT_BYTES];
    if (op == OP_AVX_MAXLOC || op == OP_AVX_MINLOC) {
        copy_element(format, result, loc_winner(format, a, b, op == OP_AVX_MAXLOC));
    } else if (op == OP_AVX_MAX || op == OP_AVX_MIN) {
        copy_element(format, result,
                     contest_with_zeros(format, a, b, op == OP_AVX_MAX) > 0 ? a : b);
    } else if (is_integer(format)) {
        put_integer(format, result,
                    integer_result(op, format, (uint64_t) get_integer(format, a),
                                   (uint64_t) get_integer(format, b)));
    } else {
        add_or_multiply(op == OP_AVX_SUM, format, a, b, result);
    }
    copy_element(format, out, result);
}

static void put_extreme(const format_t *format, void *out, bool highest)
{
    __int128 range = is_integer(format) ? (__int128) 1 << 8 * format->size : 0;
    __int128 lowest = format->family == SIGNED ? -range / 2 : 0;
    if (is_integer(format)) {
        put_integer(format, out, highest ? lowest + range - 1 : lowest);
    } else {
        put_number(format, out, highest ? INFINITY : -INFINITY);
    }
}

void reference_identity(int op, const format_t *format, void *out)
{
    op = combining_op(op);
    if (format->first) {
        reference_identity(op, format->first, out);
        reference_identity(format->family == PAIR ? OP_AVX_MIN : OP_AVX_SUM, format->second,
                           (char *) out + format->second_at);
    } else if (op == OP_AVX_MAX || op == OP_AVX_MIN || op == OP_AVX_MAXLOC || op == OP_AVX_MINLOC) {
        put_extreme(format, out, op == OP_AVX_MIN || op == OP_AVX_MINLOC);
    } else {
        put_number(format, out, op == OP_AVX_BAND ? -1 : op == OP_AVX_PROD || op == OP_AVX_LAND);
    }
}
