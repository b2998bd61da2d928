#include "format.h"

#include <stdio.h>
#include <string.h>

enum { LD = sizeof(long double), LD_BYTES = LDBL_MANT_DIG == 64 ? 10 : LD };

#define SIMPLE(lane, name, family, bytes) [LANE_##lane] = {name, family, bytes, bytes}
#define FLOAT(lane, name, extent, size, exponent) \
    [LANE_##lane] = {name, REAL, extent, size, exponent}
#define PARTS(lane, name, family, a, b, at, b_size, extent) \
    [LANE_##lane] = {                                       \
        name, family, extent, (at) + (b_size), 0, &formats[LANE_##a], &formats[LANE_##b], at}

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
const format_t formats[LANE_COUNT] = {
    SIMPLE(I8, "i8", SIGNED, 1),
    SIMPLE(I16, "i16", SIGNED, 2),
    SIMPLE(I32, "i32", SIGNED, 4),
    SIMPLE(I64, "i64", SIGNED, 8),
    SIMPLE(U8, "u8", UNSIGNED, 1),
    SIMPLE(U16, "u16", UNSIGNED, 2),
    SIMPLE(U32, "u32", UNSIGNED, 4),
    SIMPLE(U64, "u64", UNSIGNED, 8),
    SIMPLE(MASK8, "mask8", TRUE_IS_ALL_ONES, 1),
    SIMPLE(MASK16, "mask16", TRUE_IS_ALL_ONES, 2),
    SIMPLE(MASK32, "mask32", TRUE_IS_ALL_ONES, 4),
    SIMPLE(MASK64, "mask64", TRUE_IS_ALL_ONES, 8),
    FLOAT(BF16, "bf16", 2, 2, 8),
    FLOAT(F16, "f16", 2, 2, 5),
    FLOAT(F32, "f32", 4, 4, 8),
    FLOAT(F64, "f64", 8, 8, 11),
    FLOAT(LONG_DOUBLE, "long_double", LD, LD_BYTES, LD > 8 ? 15 : 11),
    FLOAT(F128, "f128", sizeof(binary128_t), sizeof(binary128_t), LD > 8 ? 15 : 11),
    PARTS(COMPLEX_F16, "complex_f16", COMPLEX, F16, F16, 2, 2, 4),
    PARTS(COMPLEX_F32, "complex_f32", COMPLEX, F32, F32, 4, 4, 8),
    PARTS(COMPLEX_F64, "complex_f64", COMPLEX, F64, F64, 8, 8, 16),
    PARTS(COMPLEX_LONG_DOUBLE, "complex_long_double", COMPLEX, LONG_DOUBLE, LONG_DOUBLE, LD, LD,
          LD + LD),
    PARTS(COMPLEX_F128, "complex_f128", COMPLEX, F128, F128, sizeof(binary128_t),
          sizeof(binary128_t), 2 * sizeof(binary128_t)),
    PARTS(I16_I32, "i16_i32", PAIR, I16, I32, 4, 4, 8),
    PARTS(I32_I32, "i32_i32", PAIR, I32, I32, 4, 4, 8),
    PARTS(I64_I32, "i64_i32", PAIR, I64, I32, 8, 4, 16),
    PARTS(F32_I32, "f32_i32", PAIR, F32, I32, 4, 4, 8),
    PARTS(F64_I32, "f64_i32", PAIR, F64, I32, 8, 4, 16),
    PARTS(LONG_DOUBLE_I32, "long_double_i32", PAIR, LONG_DOUBLE, I32, LD, 4, LD + LD),
    PARTS(F32_F32, "f32_f32", PAIR, F32, F32, 4, 4, 8),
    PARTS(F64_F64, "f64_f64", PAIR, F64, F64, 8, 8, 16),
};

const char *const op_names[OP_COUNT] = {"SUM",  "PROD",     "MAX", "MIN",  "LAND",   "LOR",
                                        "LXOR", "BAND",     "BOR", "BXOR", "MAXLOC", "MINLOC",
                                        "AVG",  "SUM_WIDE", "MAX", "MIN"};

bool is_ieee(const format_t *format)
{
    const format_t *real = format->first ? format->first : format;
    return real->extent != LD || LDBL_MANT_DIG != 2 * DBL_MANT_DIG;
}

bool op_is_defined(int op, const format_t *format)
{
    op_avx_lane_t lane = lane_of_format(format);
    bool number = format->family != PAIR && format->family != TRUE_IS_ALL_ONES;
    switch (op) {
    case OP_AVX_SUM:
    case OP_AVX_PROD:
        return number && lane != LANE_BF16;
    case OP_AVX_MAX:
    case OP_AVX_MIN:
        return number && format->family != COMPLEX;
    case OP_AVX_LAND:
    case OP_AVX_LOR:
    case OP_AVX_LXOR:
        return is_integer(format);
    case OP_AVX_MAXLOC:
    case OP_AVX_MINLOC:
        return format->family == PAIR;
    case OP_AVG:
        return number;
    case OP_SUM_WIDE:
    case OP_MPIX_MAX:
    case OP_MPIX_MIN:
        return format->family == REAL;
    default:
        return number && is_integer(format);
    }
}

size_t span_of(const format_t *format, size_t count)
{
    return count * format->extent
           - (count && format->family == PAIR ? format->extent - format->size : 0);
}

void copy_element(const format_t *format, void *to, const void *from)
{
    if (format->first) {
        memcpy(to, from, format->first->size);
        memcpy((char *) to + format->second_at, (const char *) from + format->second_at,
               format->second->size);
    } else {
        memcpy(to, from, format->size);
    }
}

bool sign_bit(const format_t *format, const void *value)
{
    return ((const uint8_t *) value)[format->size - 1] >> 7;
}

bool is_nan(const format_t *real, const void *value)
{
    if (real->family != REAL) {
        return false;
    }
    unsigned __int128 bits = 0;
    memcpy(&bits, value, real->size);
    int below_exponent = 8 * (int) real->size - 1 - real->exponent_bits;
    unsigned __int128 one = 1, exponent = ((one << real->exponent_bits) - 1) << below_exponent;
    int fraction_bits = below_exponent - (real->size == 10); /* x87 stores its leading one */
    return (bits & exponent) == exponent && (bits & ((one << fraction_bits) - 1));
}

/* A long double's own padding is free: a plain C assignment may or may not copy it. */
static bool same_part(const format_t *format, const char *a, const char *b)
{
    return memcmp(a, b, format->size) == 0 || (is_nan(format, a) && is_nan(format, b));
}

static bool same_element(const format_t *format, const char *a, const char *b, size_t bytes)
{
    if (!format->first) {
        return same_part(format, a, b);
    }
    size_t gap = format->first->extent, at = format->second_at;
    return same_part(format->first, a, b) && same_part(format->second, a + at, b + at)
           && memcmp(a + gap, b + gap, at - gap) == 0
           && memcmp(a + format->size, b + format->size, bytes - format->size) == 0;
}

long first_difference(const format_t *format, const void *a, const void *b, size_t count)
{
    size_t span = span_of(format, count);
    if (span == 0 || memcmp(a, b, span) == 0) {
        return -1;
    }
    for (size_t i = 0, at = 0; i < count; i++, at += format->extent) {
        if (!same_element(format, (const char *) a + at, (const char *) b + at,
                          i + 1 < count ? format->extent : span - at)) {
            return (long) i;
        }
    }
    return -1;
}

const char *element_text(const format_t *format, const void *element)
{
    static _Thread_local char texts[4][2 * MAX_ELEMENT_BYTES + 1];
    static _Thread_local unsigned turn;
    char *text = texts[turn++ % 4];
    for (size_t i = 0; i < format->size; i++) {
        snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *) element)[format->size - 1 - i]);
    }
    return text;
}
