/* The part of the exact sums that has no flavors: merging, packing and rounding. */
#include "kernels/digits.h"
#include "ompi/mca/op/avx/isa/mode.h"

#include <float.h>
#include <string.h>

void exact_add(exact_fn *kernel, exact_accumulator_t *acc, const void *x, const void *y,
               size_t count)
{
    fp_state_t callers = enter_default_mode();
    kernel(acc, x, y, count);
    leave_default_mode(callers);
}

void exact_merge(exact_accumulator_t *into, const exact_accumulator_t *from)
{
    for (int i = 0; i < EXACT_DIGITS; i++) {
        into->digit[i] += from->digit[i];
    }
    into->load += from->load;
    into->flags |= from->flags;
    carry_if_loaded(into);
}

/* The magnitude of a sum, in digits that do not overlap. */
typedef struct {
    uint32_t digit[EXACT_DIGITS + 1];
    int count;    /* the last is not zero */
    int exponent; /* of the first digit's lowest bit */
    bool negative;
} magnitude_t;

/* Returns the carry out of the top, which is negative if the number is. */
static int64_t propagate(const int64_t *digit, int count, int64_t sign, uint32_t *plain)
{
    int64_t carried = 0;
    for (int i = 0; i < count; i++) {
        carried += sign * digit[i];
        plain[i] = (uint32_t) carried;
        carried >>= EXACT_DIGIT_BITS;
    }
    plain[count] = (uint32_t) carried;
    return carried;
}

enum { RUN = 8 };

static bool is_zero_run(const int64_t *digit)
{
    return !(digit[0] | digit[1] | digit[2] | digit[3] | digit[4] | digit[5] | digit[6] | digit[7]);
}

/* Most digits are zero, and skipping them is most of the work. */
static void find_magnitude(const int64_t *digit, int count, int exponent, magnitude_t *m)
{
    while (count >= RUN && is_zero_run(digit + count - RUN)) {
        count -= RUN;
    }
    for (; count >= RUN && is_zero_run(digit); digit += RUN, count -= RUN) {
        exponent += RUN * EXACT_DIGIT_BITS;
    }
    while (count > 0 && digit[count - 1] == 0) {
        count--;
    }
    for (; count > 0 && *digit == 0; digit++, count--) {
        exponent += EXACT_DIGIT_BITS;
    }
    m->exponent = exponent;
    m->negative = propagate(digit, count, 1, m->digit) < 0;
    if (m->negative) {
        propagate(digit, count, -1, m->digit);
    }
    m->count = count + 1;
    while (m->count > 0 && m->digit[m->count - 1] == 0) {
        m->count--;
    }
}

static uint64_t digit_at(const magnitude_t *m, int i)
{
    return i >= 0 && i < m->count ? m->digit[i] : 0;
}

/* The 64 bits from 2^exponent up, of which the lowest also tells whether any bit below is set. */
static uint64_t sticky_bits_from(const magnitude_t *m, int exponent)
{
    int position = exponent - m->exponent;
    int first = position >> 5, shift = position & (EXACT_DIGIT_BITS - 1);
    uint64_t low = digit_at(m, first) | digit_at(m, first + 1) << EXACT_DIGIT_BITS;
    uint64_t below = low & ((UINT64_C(1) << shift) - 1);
    for (int i = 0; i < first && i < m->count; i++) {
        below |= m->digit[i];
    }
    return low >> shift | digit_at(m, first + 2) << 1 << (63 - shift) | (below != 0);
}

typedef struct {
    int precision, least_unit; /* the exponent of the least subnormal */
    uint64_t infinity, sign;
} float_format_t;

static const float_format_t binary32 = {FLT_MANT_DIG, FLT_MIN_EXP - FLT_MANT_DIG, 0x7f800000,
                                        0x80000000};
static const float_format_t binary64 = {DBL_MANT_DIG, DBL_MIN_EXP - DBL_MANT_DIG,
                                        UINT64_C(0x7ff) << F64_FRACTION_BITS, F64_SIGN_BIT};

static uint64_t round_magnitude(const magnitude_t *m, const float_format_t *format)
{
    int fraction_bits = format->precision - 1;
    int top = m->exponent + m->count * EXACT_DIGIT_BITS - __builtin_clz(m->digit[m->count - 1]);
    int unit = top - format->precision;
    unit = unit < format->least_unit ? format->least_unit : unit;
    uint64_t field = (uint64_t) (unit - format->least_unit);
    if (field >= format->infinity >> fraction_bits) {
        return format->infinity;
    }
    uint64_t quarters = sticky_bits_from(m, unit - 2), mantissa = quarters >> 2;
    bool round_up = (quarters & 3) + (mantissa & 1) > 2;
    /* The hidden bit, and a carry out of the mantissa, each step the exponent field. */
    uint64_t bits = (field << fraction_bits) + mantissa + round_up;
    return bits < format->infinity ? bits : format->infinity;
}

static uint64_t round_to_bits(const int64_t *digit, int count, int exponent, uint32_t flags,
                              const float_format_t *format)
{
    uint32_t infinities = flags & (EXACT_SAW_PLUS_INFINITY | EXACT_SAW_MINUS_INFINITY);
    if (flags & EXACT_SAW_NAN
        || infinities == (EXACT_SAW_PLUS_INFINITY | EXACT_SAW_MINUS_INFINITY)) {
        return format->infinity | UINT64_C(1) << (format->precision - 2);
    }
    if (infinities) {
        return format->infinity | (infinities == EXACT_SAW_MINUS_INFINITY ? format->sign : 0);
    }
    magnitude_t m;
    find_magnitude(digit, count, exponent, &m);
    if (m.count == 0) {
        return flags == EXACT_SAW_MINUS_ZERO ? format->sign : 0;
    }
    return round_magnitude(&m, format) | (m.negative ? format->sign : 0);
}

static void store_rounded(const int64_t *digit, int first, int count, uint32_t flags, void *result,
                          size_t bytes)
{
    uint64_t bits = round_to_bits(digit, count, EXACT_LOWEST_EXPONENT + first * EXACT_DIGIT_BITS,
                                  flags, bytes == sizeof(float) ? &binary32 : &binary64);
    memcpy(result, &bits, bytes);
}

void exact_round(const exact_accumulator_t *acc, void *result, size_t bytes)
{
    store_rounded(acc->digit, 0, EXACT_DIGITS, acc->flags, result, bytes);
}

static int digit_of(int exponent) { return (exponent - EXACT_LOWEST_EXPONENT) / EXACT_DIGIT_BITS; }

/* From the terms' least bit to the highest that a window over their greatest, and a deposit there,
 * can reach. That is also room for 2^64 of them. */
exact_span_t exact_span(exact_terms_t terms, const exact_outline_t *outline)
{
    enum { REACH = 96 };
    int factors = exact_is_dot(terms) ? 2 : 1;
    bool single = exact_bytes(terms) == sizeof(float);
    int bottom = factors * (single ? binary32.least_unit : binary64.least_unit);
    int top = factors * (single ? FLT_MAX_EXP : DBL_MAX_EXP);
    if (outline && outline->top - EXACT_OUTLINE_BIAS < top) {
        top = outline->top - EXACT_OUTLINE_BIAS;
    }
    if (outline && EXACT_OUTLINE_BIAS - outline->depth > bottom) {
        bottom = EXACT_OUTLINE_BIAS - outline->depth;
    }
    int end = digit_of(top + REACH) < EXACT_DIGITS ? digit_of(top + REACH) + 1 : EXACT_DIGITS;
    return (exact_span_t){digit_of(bottom), end - digit_of(bottom)};
}

/* Each flag becomes a counter of half a word. */
enum { FLAG_WORDS = (EXACT_FLAG_COUNT + 1) / 2 };

size_t exact_packed_words(exact_span_t span) { return FLAG_WORDS + (size_t) span.count; }

void exact_pack(const exact_accumulator_t *acc, exact_span_t span, int64_t *words)
{
    for (int i = 0; i < FLAG_WORDS; i++) {
        *words++ = (acc->flags >> 2 * i & 1) | (int64_t) (acc->flags >> (2 * i + 1) & 1) << 32;
    }
    /* Each digit carries one place, which leaves all below 2^33. */
    const int64_t *digit = &acc->digit[span.first];
    int last = span.count - 1;
    int64_t carried = 0;
    for (int i = 0; i < last; i++) {
        words[i] = (int64_t) (uint32_t) digit[i] + carried;
        carried = digit[i] >> EXACT_DIGIT_BITS;
    }
    words[last] = digit[last] + carried;
}

void exact_round_packed(const int64_t *words, exact_span_t span, void *result, size_t bytes)
{
    uint32_t flags = 0;
    for (int i = 0; i < EXACT_FLAG_COUNT; i++) {
        flags |= (uint32_t) ((uint32_t) (words[i / 2] >> i % 2 * 32) != 0) << i;
    }
    store_rounded(words + FLAG_WORDS, span.first, span.count, flags, result, bytes);
}
