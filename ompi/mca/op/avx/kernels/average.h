/* The steps around an average's sum: widen before it, divide and narrow after it.
 *
 * A signed integer is summed with its sign bit flipped, which makes it unsigned and shifts the
 * average by the same constant. A 64-bit integer is summed as two 32-bit limbs. */
#ifndef OP_AVX_AVERAGE_H
#define OP_AVX_AVERAGE_H

#include "ompi/mca/op/avx/kernels/half.h"

INLINE vec widen_u8(vec v) { return extend16(extend8(v)); }
INLINE vec widen_u16(vec v) { return extend32(extend16(v)); }
INLINE vec widen_u32(vec v) { return extend32(v); }
INLINE vec widen_u64(vec v) { return extend32(v); }
INLINE vec widen_i8(vec v) { return widen_u8(v) ^ 0x8000000080; }
INLINE vec widen_i16(vec v) { return widen_u16(v) ^ 0x8000; }
INLINE vec widen_i32(vec v) { return widen_u32(v) ^ 0x80000000; }
INLINE vec widen_i64(vec v) { return widen_u64(v) ^ repeat128(0, 0x80000000); }

/* Exact below 2^52: there the double 2^52 + n holds n in its low bits. */
#define TWO_TO_52_BITS 0x4330000000000000
INLINE vf64 to_f64(vec n) { return (vf64) (n | TWO_TO_52_BITS) - 0x1p52; }
INLINE vec to_u64(vf64 n) { return (vec) (n + 0x1p52) ^ TWO_TO_52_BITS; }

typedef struct {
    vf64 quotient, remainder;
} division_t;

/* For whole numbers below 2^53. A quotient that is not whole lies at least 1/divisor below the
 * next whole number, which is a unit in its last place or more, so rounding cannot reach it. */
INLINE division_t divide_whole(vf64 dividend, int divisor)
{
    vf64 quotient = floor_f64(dividend / (double) divisor);
    return (division_t){quotient, dividend - quotient * (double) divisor};
}

/* Unflips a floored average, and moves an inexact negative one up, toward zero. */
INLINE vec signed_average(vec floored, vf64 remainder, int bits)
{
    vu64 average = (vu64) floored ^ (UINT64_C(1) << (bits - 1));
    return (vec) (average + (average >> (bits - 1) & (vu64) (remainder != 0)));
}

INLINE vec average_lanes(vec sums, int divisor, bool is_signed, int bits)
{
    division_t d = divide_whole(to_f64(sums), divisor);
    return is_signed ? signed_average(to_u64(d.quotient), d.remainder, bits) : to_u64(d.quotient);
}

/* Long division. The limbs alternate, low then high; the result is built in the low limb's lane. */
INLINE vec average_limbs(vec sums, int divisor, bool is_signed)
{
    division_t high = divide_whole(to_f64(SHUFFLE32(sums, 2, 3, 2, 3)), divisor);
    division_t low = divide_whole(high.remainder * 0x1p32 + to_f64(sums), divisor);
    vec average = (vec) (((vu64) to_u64(high.quotient) << 32) + (vu64) to_u64(low.quotient));
    if (is_signed) {
        average = signed_average(average, low.remainder, 64);
    }
    return truncate64(SHUFFLE32(average, 0, 0, 1, 1));
}

INLINE vec finish_8(vec sums, int divisor, bool is_signed)
{
    return truncate16(truncate32(truncate64(average_lanes(extend32(sums), divisor, is_signed, 8))));
}

INLINE vec finish_u8(vec sums, int n) { return finish_8(sums, n, false); }
INLINE vec finish_i8(vec sums, int n) { return finish_8(sums, n, true); }
INLINE vec finish_u16(vec sums, int n)
{
    return truncate32(truncate64(average_lanes(sums, n, false, 16)));
}
INLINE vec finish_i16(vec sums, int n)
{
    return truncate32(truncate64(average_lanes(sums, n, true, 16)));
}
INLINE vec finish_u32(vec sums, int n) { return truncate64(average_lanes(sums, n, false, 32)); }
INLINE vec finish_i32(vec sums, int n) { return truncate64(average_lanes(sums, n, true, 32)); }
INLINE vec finish_u64(vec sums, int n) { return average_limbs(sums, n, false); }
INLINE vec finish_i64(vec sums, int n) { return average_limbs(sums, n, true); }
INLINE vec finish_f16(vec sums, int n) { return narrow_f16((vec) ((vf32) sums / (float) n)); }
INLINE vec finish_bf16(vec sums, int n) { return narrow_bf16((vec) ((vf32) sums / (float) n)); }

/* A true division: 49 x (1/49) is not 1. */
INLINE fvec divide_f32(fvec sums, int n) { return (fvec) ((ff32) sums / (float) n); }
INLINE fvec divide_f64(fvec sums, int n) { return (fvec) ((ff64) sums / (double) n); }

#endif
