/* Integer arithmetic on the accumulator, one term at a time. */
#ifndef MPIX_EXACT_KERNELS_DIGITS_H
#define MPIX_EXACT_KERNELS_DIGITS_H

#include "ompi/mpiext/reduce/exact/kernels/table.h"

#define DIGIT_MASK UINT64_C(0xffffffff)

/* A finite double is its mantissa times 2^(max(field, 1) - F64_UNIT_BIAS). */
enum { F64_FRACTION_BITS = 52, F64_SPECIAL_FIELD = 0x7ff, F64_UNIT_BIAS = 1075 };
#define F64_HIDDEN_BIT (UINT64_C(1) << F64_FRACTION_BITS)
#define F64_SIGN_BIT (UINT64_C(1) << 63)

/* Leaves each digit in [-2^31, 2^31). With digits of both signs, a negative sum does not spill into
 * the digits above its magnitude. */
static inline void carry(exact_accumulator_t *acc)
{
    int64_t carried = 0;
    for (int i = 0; i < EXACT_DIGITS - 1; i++) {
        int64_t digit = acc->digit[i] + carried;
        carried = (digit + (INT64_C(1) << 31)) >> EXACT_DIGIT_BITS;
        acc->digit[i] = (int32_t) digit;
    }
    acc->digit[EXACT_DIGITS - 1] += carried;
    acc->load = 1;
}

static inline void carry_if_loaded(exact_accumulator_t *acc)
{
    if (acc->load > EXACT_MAX_LOAD) {
        carry(acc);
    }
}

/* Adds value * 2^exponent. */
static inline void deposit(exact_accumulator_t *acc, int64_t value, int exponent)
{
    unsigned position = (unsigned) (exponent - EXACT_LOWEST_EXPONENT);
    unsigned shift = position % EXACT_DIGIT_BITS;
    int64_t *digit = &acc->digit[position / EXACT_DIGIT_BITS];
    uint64_t low = (uint64_t) value << shift;
    digit[0] += (int64_t) (low & DIGIT_MASK);
    digit[1] += (int64_t) (low >> EXACT_DIGIT_BITS);
    digit[2] += value >> 1 >> (63 - shift);
    acc->load++;
}

typedef struct {
    int64_t mantissa; /* of a special value, zero for an infinity only */
    int exponent;
    bool negative, special;
} parts_t;

static inline parts_t parts_of(double value)
{
    uint64_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    int field = (int) (bits >> F64_FRACTION_BITS) & F64_SPECIAL_FIELD;
    bool special = field == F64_SPECIAL_FIELD;
    uint64_t mantissa = (bits & (F64_HIDDEN_BIT - 1)) | (field && !special ? F64_HIDDEN_BIT : 0);
    return (parts_t){(int64_t) mantissa, (field ? field : 1) - F64_UNIT_BIAS, bits >> 63, special};
}

static inline uint32_t flag_of_number(bool zero, bool negative)
{
    return zero && negative ? EXACT_SAW_MINUS_ZERO : EXACT_SAW_OTHER_NUMBER;
}

static inline uint32_t flag_of_special(bool nan, bool negative)
{
    return nan ? EXACT_SAW_NAN : negative ? EXACT_SAW_MINUS_INFINITY : EXACT_SAW_PLUS_INFINITY;
}

static inline void add_value(exact_accumulator_t *acc, double value)
{
    parts_t x = parts_of(value);
    if (x.special) {
        acc->flags |= flag_of_special(x.mantissa != 0, x.negative);
        return;
    }
    acc->flags |= flag_of_number(x.mantissa == 0, x.negative);
    deposit(acc, x.negative ? -x.mantissa : x.mantissa, x.exponent);
}

static inline void add_product(exact_accumulator_t *acc, double left, double right)
{
    enum { HALF = 27 };
    parts_t x = parts_of(left), y = parts_of(right);
    bool negative = x.negative != y.negative;
    if (x.special || y.special) {
        bool x_is_nan_or_zero = x.special == (x.mantissa != 0);
        bool y_is_nan_or_zero = y.special == (y.mantissa != 0);
        acc->flags |= flag_of_special(x_is_nan_or_zero || y_is_nan_or_zero, negative);
        return;
    }
    acc->flags |= flag_of_number(x.mantissa == 0 || y.mantissa == 0, negative);
    int64_t sign = negative ? -1 : 1;
    int64_t x_high = sign * (x.mantissa >> HALF), x_low = sign * (x.mantissa % (1 << HALF));
    int64_t y_high = y.mantissa >> HALF, y_low = y.mantissa % (1 << HALF);
    int exponent = x.exponent + y.exponent;
    deposit(acc, x_low * y_low, exponent);
    deposit(acc, x_high * y_low + x_low * y_high, exponent + HALF);
    deposit(acc, x_high * y_high, exponent + 2 * HALF);
}

#endif
