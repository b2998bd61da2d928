/* The steps around an average's sum: widen before it, divide and narrow after it.
 *
 * A signed integer is summed with its sign bit flipped, which makes it unsigned and shifts the
 * average by the same constant. A 64-bit integer is summed as two 32-bit limbs. */
#ifndef OP_AVX_AVERAGE_H
#define OP_AVX_AVERAGE_H

#include "ompi/mca/op/avx/kernels/half.h"
#include "ompi/mca/op/avx/kernels/loop.h"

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

INLINE vec finish_16(vec sums, int divisor, bool is_signed)
{
    return truncate32(truncate64(average_lanes(sums, divisor, is_signed, 16)));
}

INLINE vec finish_32(vec sums, int divisor, bool is_signed)
{
    return truncate64(average_lanes(sums, divisor, is_signed, 32));
}

INLINE vec finish_u8(vec sums, divisor_t n) { return finish_8(sums, n.value, false); }
INLINE vec finish_i8(vec sums, divisor_t n) { return finish_8(sums, n.value, true); }
INLINE vec finish_u16(vec sums, divisor_t n) { return finish_16(sums, n.value, false); }
INLINE vec finish_i16(vec sums, divisor_t n) { return finish_16(sums, n.value, true); }
INLINE vec finish_u32(vec sums, divisor_t n) { return finish_32(sums, n.value, false); }
INLINE vec finish_i32(vec sums, divisor_t n) { return finish_32(sums, n.value, true); }
INLINE vec finish_u64(vec sums, divisor_t n) { return average_limbs(sums, n.value, false); }
INLINE vec finish_i64(vec sums, divisor_t n) { return average_limbs(sums, n.value, true); }

/* Only a power of two has an exact reciprocal, and so may multiply: 49 x (1/49) is not 1. */
INLINE float reciprocal_of(int power_of_two)
{
    uint32_t bits = (uint32_t) (127 - __builtin_ctz((unsigned) power_of_two)) << 23;
    float reciprocal;
    memcpy(&reciprocal, &bits, sizeof reciprocal);
    return reciprocal;
}

INLINE vec quotient_f32(vf32 sums, divisor_t n)
{
    return (vec) (n.is_power_of_two ? sums * reciprocal_of(n.value) : sums / (float) n.value);
}

INLINE fvec divide_f32(fvec sums, divisor_t divisor)
{
    int n = divisor.value;
    return (fvec) (divisor.is_power_of_two ? (ff32) sums * reciprocal_of(n)
                                           : (ff32) sums / (float) n);
}

INLINE fvec divide_f64(fvec sums, divisor_t divisor)
{
    int n = divisor.value;
    return (fvec) (divisor.is_power_of_two ? (ff64) sums * (double) reciprocal_of(n)
                                           : (ff64) sums / (double) n);
}

INLINE vec finish_f16(vec sums, divisor_t n) { return narrow_f16(quotient_f32((vf32) sums, n)); }
INLINE vec finish_bf16(vec sums, divisor_t n) { return narrow_bf16(quotient_f32((vf32) sums, n)); }

/* The sum of each wide lane kind. */
INLINE vec add_U32(vec a, vec b) { return sum_32(a, b); }
INLINE vec add_U64(vec a, vec b) { return sum_64(a, b); }
INLINE vec add_F32(vec a, vec b) { return (vec) ((vf32) a + (vf32) b); }

/* Takes whole vectors of bfloat16. The even and the odd elements are widened where they lie, which
 * needs no shuffle. A NaN needs no care either: it comes out quiet, with no bits to round. */
INLINE vec average_two_bf16(vec a, vec b, divisor_t n)
{
    PIN_BOTH(a, b);
    vu32 x = (vu32) a, y = (vu32) b;
    vu32 even = (vu32) quotient_f32((vf32) (x << 16) + (vf32) (y << 16), n);
    vu32 odd = (vu32) quotient_f32((vf32) (x & 0xffff0000) + (vf32) (y & 0xffff0000), n);
    return (vec) (drop_bits_rounding(even, 16) | drop_bits_rounding(odd, 16) << 16);
}

#endif
