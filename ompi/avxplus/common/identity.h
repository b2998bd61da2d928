/* The identity of each op on each type. Include it in one file of a library. */
#ifndef AVXPLUS_IDENTITY_H
#define AVXPLUS_IDENTITY_H

#include "ompi/avxplus/common/extensions.h"

#include <float.h>
#include <math.h>

typedef enum { ZERO, ONE, LOWEST, HIGHEST, ALL_ONES } constant_t;

static const constant_t identity_of[OP_AVX_OP_COUNT] = {
    [OP_AVX_PROD] = ONE,       [OP_AVX_MAX] = LOWEST,    [OP_AVX_MIN] = HIGHEST,
    [OP_AVX_LAND] = ONE,       [OP_AVX_BAND] = ALL_ONES, [OP_AVX_MAXLOC] = LOWEST,
    [OP_AVX_MINLOC] = HIGHEST,
};

/* Kinds with a second part: zero for a complex number, the highest index for a pair. */
static const struct {
    op_avx_lane_t first, second;
    size_t second_at;
    constant_t second_value;
} parts_of[LANE_COUNT] = {
    [LANE_COMPLEX_F16] = {LANE_F16, LANE_F16, 2, ZERO},
    [LANE_COMPLEX_F32] = {LANE_F32, LANE_F32, 4, ZERO},
    [LANE_COMPLEX_F64] = {LANE_F64, LANE_F64, 8, ZERO},
    [LANE_COMPLEX_F128] = {LANE_F128, LANE_F128, 16, ZERO},
    [LANE_COMPLEX_LONG_DOUBLE] = {LANE_LONG_DOUBLE, LANE_LONG_DOUBLE, sizeof(long double), ZERO},
    [LANE_I16_I32] = {LANE_I16, LANE_I32, 4, HIGHEST},
    [LANE_I32_I32] = {LANE_I32, LANE_I32, 4, HIGHEST},
    [LANE_I64_I32] = {LANE_I64, LANE_I32, 8, HIGHEST},
    [LANE_F32_I32] = {LANE_F32, LANE_I32, 4, HIGHEST},
    [LANE_F64_I32] = {LANE_F64, LANE_I32, 8, HIGHEST},
    [LANE_LONG_DOUBLE_I32] = {LANE_LONG_DOUBLE, LANE_I32, sizeof(long double), HIGHEST},
    [LANE_F32_F32] = {LANE_F32, LANE_F32, 4, HIGHEST},
    [LANE_F64_F64] = {LANE_F64, LANE_F64, 8, HIGHEST},
};

static void put_integer(char *to, op_avx_lane_t lane, constant_t constant)
{
    size_t bytes = (size_t) 1 << (lane - LANE_I8) % 4;
    uint64_t sign = lane <= LANE_I64 ? UINT64_C(1) << (8 * bytes - 1) : 0;
    const uint64_t values[] = {[ONE] = lane >= LANE_MASK8 ? UINT64_MAX : 1,
                               [LOWEST] = sign,
                               [HIGHEST] = ~sign,
                               [ALL_ONES] = UINT64_MAX};
    memcpy(to, &values[constant], bytes);
}

static void put(char *to, op_avx_lane_t lane, constant_t constant)
{
#define PUT_FROM(type, one, infinity, minus_infinity)                            \
    {                                                                            \
        static const type values[] = {                                           \
            [ONE] = (one), [LOWEST] = (minus_infinity), [HIGHEST] = (infinity)}; \
        memcpy(to, &values[constant], sizeof *values);                           \
        return;                                                                  \
    }
    switch (lane) {
    case LANE_BF16:
        PUT_FROM(uint16_t, 0x3f80, 0x7f80, 0xff80)
    case LANE_F16:
        PUT_FROM(uint16_t, 0x3c00, 0x7c00, 0xfc00)
    case LANE_F32:
        PUT_FROM(float, 1, INFINITY, -INFINITY)
    case LANE_F64:
        PUT_FROM(double, 1, INFINITY, -INFINITY)
    case LANE_F128:
#if LDBL_MANT_DIG == 64
        PUT_FROM(__float128, 1, INFINITY, -INFINITY)
#endif
    case LANE_LONG_DOUBLE:
        PUT_FROM(long double, 1, INFINITY, -INFINITY)
    default:
        put_integer(to, lane, constant);
    }
}

/* The predefined op that an MPIX op is on real numbers; OP_AVX_OP_COUNT for any other op. */
static op_avx_op_t meaning_on_reals(const ompi_op_t *op)
{
    return avxplus_is_wide_sum(op) ? OP_AVX_SUM
           : avxplus_is_max(op)    ? OP_AVX_MAX
           : avxplus_is_min(op)    ? OP_AVX_MIN
                                   : OP_AVX_OP_COUNT;
}

/* Writes count copies of the op's identity, leaving padding alone. Returns false, having written
 * nothing, if the op has no identity or is not defined on the type. */
static bool avxplus_fill_identity(void *buffer, size_t count, const ompi_datatype_t *type,
                                  const ompi_op_t *op)
{
    if (avxplus_is_exact_sum(op) && avxplus_is_exact_type(type)) {
        if (count > 0) {
            memset(buffer, 0, count * type->super.size);
        }
        return true;
    }
    op_avx_lane_t lane = avxplus_lane_of(type);
    op_avx_op_t which = op_avx_op_of(op);
    int slot = op_avx_slot_of(type);
    op_avx_op_t on_reals = meaning_on_reals(op);
    if (on_reals != OP_AVX_OP_COUNT && lane >= LANE_BF16 && lane <= LANE_F128) {
        which = on_reals;
    } else if (which == OP_AVX_OP_COUNT || lane == LANE_NONE || slot < 0
               || !op->o_func.intrinsic.fns[slot]) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        char *element = (char *) buffer + i * (size_t) (type->super.ub - type->super.lb);
        put(element, parts_of[lane].first ? parts_of[lane].first : lane, identity_of[which]);
        if (parts_of[lane].second) {
            put(element + parts_of[lane].second_at, parts_of[lane].second,
                parts_of[lane].second_value);
        }
    }
    return true;
}

#endif
