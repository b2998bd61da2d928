/* Quick passes for binary128, and for MAX and MIN of long doubles. They work on a block of numbers
 * at once, without branches, and leave each block with an unusual number to the scalar combine. */
#ifndef OP_AVX_BLOCKS_H
#define OP_AVX_BLOCKS_H

#include "ompi/mca/op/avx/kernels/extended/binary128.h"
#include "ompi/mca/op/avx/isa/compare.h"
#include "ompi/mca/op/avx/isa/limbs.h"
#include "ompi/mca/op/avx/kernels/loop.h"

#ifdef HAS_LANE_SHIFTS

#define ONES(count) ((1ULL << (count)) - 1)
#define IS(comparison) ((vu64) (comparison)) /* all ones where it is true */
#define DOUBLE_POWER(exponent) ((1023ULL + (exponent)) << 52)

INLINE vu64 add_as_doubles(vu64 x, vu64 y) { return (vu64) ((vf64) x + (vf64) y); }

/* The words of several numbers. */
typedef struct {
    vu64 low, high;
} block_t;

enum { BLOCK_BYTES = sizeof(block_t) };

INLINE block_t load_block(const char *from)
{
    vec first = load_vec(from, VEC_BYTES), second = load_vec(from + VEC_BYTES, VEC_BYTES);
    return (block_t){(vu64) low_lanes(first, second), (vu64) high_lanes(first, second)};
}

INLINE void store_block(char *to, block_t x)
{
    store_vec(to, low_lanes((vec) x.low, (vec) x.high), VEC_BYTES);
    store_vec(to + VEC_BYTES, high_lanes((vec) x.low, (vec) x.high), VEC_BYTES);
}

INLINE block_t select_block(mask64 mask, block_t set, block_t clear)
{
    return (block_t){(vu64) select64(mask, (vec) set.low, (vec) clear.low),
                     (vu64) select64(mask, (vec) set.high, (vec) clear.high)};
}

INLINE vu64 zeros_of(block_t x) { return IS(((x.high & ~sign_bit) | x.low) == 0); }
INLINE vu64 exponents_of(block_t x) { return x.high << 1 >> (EXPONENT_SHIFT + 1); }

/* Significands are worked on as two limbs, which leaves room for carries. The low one has 60 bits.
 * The last four of those lie below the format's precision, and the very last stands for all that
 * follow. The leading one of an operand is bit 56 of the high limb. */
typedef struct {
    vu64 low, high;
} limbs_t;

enum { LIMB = 60, LEADING = 56 };

INLINE vu64 sticky(vu64 lost) { return IS(lost == 0) + 1; }

INLINE limbs_t limbs_of(block_t x)
{
    vu64 leading = ~IS(exponents_of(x) == 0) & (1ULL << LEADING);
    return (limbs_t){x.low << 4 & ONES(LIMB),
                     ((x.high << 8 | x.low >> 56) & ONES(LEADING)) | leading};
}

INLINE limbs_t limbs_shifted_right(limbs_t x, vu64 places)
{
    vu64 further = excess_over(places, LIMB);
    vu64 first = places - further;
    vu64 low = (right_by(x.low, first) | left_by(x.high, LIMB - first)) & ONES(LIMB);
    vu64 kept = right_by(low, further);
    vu64 lost = left_by(x.low, 64 - first) | (left_by(kept, further) ^ low);
    return (limbs_t){kept | sticky(lost), right_by(x.high, first)};
}

/* `places` brings the leading one to bit 57, and `exponents` are those for one place. The CPU
 * rounds the last six bits in a double, so it applies the caller's rounding mode and raises
 * inexact. */
INLINE block_t rounded_block(vu64 signs, vu64 exponents, limbs_t x, vu64 places)
{
    vu64 high = left_by(x.high, places) | right_by(x.low, LIMB - places);
    vu64 low = left_by(x.low, places);
    vu64 ending = add_as_doubles(signs | DOUBLE_POWER(47) | (low & 63), signs | DOUBLE_POWER(52));
    low = (low >> 5 & (ONES(55) - 1)) + (ending & 3);
    high += low >> 55;
    return (block_t){(low & ONES(55)) | high << 55,
                     signs + ((exponents - places) << EXPONENT_SHIFT) + (high >> 9)};
}

/* These return false, having raised no wrong exception, for a block that they cannot do. */
INLINE bool add_blocks(block_t a, block_t b, block_t *out)
{
    mask64 swap = less_i64((vec) (a.high & ~sign_bit), (vec) (b.high & ~sign_bit));
    block_t x = select_block(swap, b, a), y = select_block(swap, a, b);
    vu64 exponents = exponents_of(x), subtract = IS((vi64) (x.high ^ y.high) < 0);
    limbs_t sum = limbs_of(x);
    limbs_t small = limbs_shifted_right(limbs_of(y), exponents - exponents_of(y));
    sum.low += (small.low ^ subtract >> (64 - LIMB)) - subtract;
    sum.high += (small.high ^ subtract) + (sum.low >> LIMB);
    sum.low &= ONES(LIMB);

    vu64 zeros = IS((sum.low | sum.high) == 0), cancelled = IS((vi64) sum.high < 64) & ~zeros;
    if (UNLIKELY(
            any_set((UNUSUAL_BITS(exponents_of(x)) & ~(zeros & IS(exponents == 0))) | cancelled))) {
        return false;
    }
    /* The exponent of a double tells where the leading one is. */
    vu64 top = (vu64) ((vf64) (sum.high >> 6 | DOUBLE_POWER(52)) - 0x1p52);
    *out = rounded_block(x.high & sign_bit, exponents, sum, (DOUBLE_POWER(51) >> 52) - (top >> 52));
    /* As in zero_sum. */
    out->high = (out->high & ~zeros) | add_as_doubles(x.high & zeros, y.high & zeros);
    return true;
}

/* For products, a significand is four digits of 28 bits, with the leading one in the last. */
enum { DIGIT = 28 };

INLINE vu64 digit_of(block_t x, int place)
{
    vu64 bits = place < 2    ? x.low >> (place * DIGIT)
                : place == 2 ? x.low >> 56 | x.high << 8
                             : x.high >> 20;
    return (bits & ONES(DIGIT)) | (uint64_t) (place == 3) << DIGIT;
}

INLINE limbs_t multiply_significands(block_t x, block_t y)
{
    vu64 columns[7] = {0}, lost = {0};
#pragma GCC unroll 16
    for (int i = 0; i < 16; i++) {
        columns[i / 4 + i % 4] += times_limbs(digit_of(x, i / 4), digit_of(y, i % 4));
    }
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        columns[i + 1] += columns[i] >> DIGIT;
        lost |= columns[i];
    }
    lost = (lost & ONES(DIGIT)) | (columns[3] & ONES(DIGIT - 4));
    vu64 low = (columns[3] >> (DIGIT - 4)) + (columns[4] << 4) + ((columns[5] & ONES(DIGIT)) << 32);
    return (limbs_t){(low & ONES(LIMB)) | sticky(lost),
                     columns[6] + (columns[5] >> DIGIT) + (low >> LIMB)};
}

/* A zero is multiplied as if it were a power of two, which is exact. */
INLINE bool multiply_blocks(block_t x, block_t y, block_t *out)
{
    if (UNLIKELY(any_set((UNUSUAL_BITS(exponents_of(x)) & ~zeros_of(x))
                         | (UNUSUAL_BITS(exponents_of(y)) & ~zeros_of(y))))) {
        return false;
    }
    vu64 signs = (x.high ^ y.high) & sign_bit, zeros = zeros_of(x) | zeros_of(y);
    limbs_t significands = multiply_significands(x, y);
    block_t product = rounded_block(signs, exponents_of(x) + exponents_of(y) - EXPONENT_BIAS,
                                    significands, 1 - (significands.high >> (LEADING + 1)));
    *out = (block_t){product.low & ~zeros, (product.high & ~zeros) | signs};
    return true;
}

#define PICK_PARTS(x, pick) ((block_t){pick((x).low), pick((x).high)})

/* x times the real part of y, plus ix times its imaginary part. */
INLINE bool multiply_complex_blocks(block_t x, block_t y, block_t *out)
{
    vu64 real_lanes = lanes_of_real_parts();
    block_t straight, crossed;
    if (!multiply_blocks(x, PICK_PARTS(y, real_parts), &straight)
        || !multiply_blocks(PICK_PARTS(x, swapped_parts), PICK_PARTS(y, imaginary_parts),
                            &crossed)) {
        return false;
    }
    crossed.high ^= real_lanes & sign_bit;
    return add_blocks(straight, crossed, out);
}

/* As in is_above. A long double has `padding` bits at the top, where *out keeps its own. */
INLINE bool pick_blocks(block_t a, block_t b, block_t *out, bool larger, int padding)
{
    block_t x = {a.low, a.high << padding}, y = {b.low, b.high << padding};
    if (UNLIKELY(any_set(((exponents_of(x) + 1) | (exponents_of(y) + 1)) >> 15))) {
        return false;
    }
    vu64 above = IS((vi64) (x.high - IS(x.low > y.low)) > (vi64) y.high) ^ (x.high & y.high);
    block_t winner = select_block(less_i64((vec) above, (vec){0}), larger ? a : b, larger ? b : a);
    uint64_t used = UINT64_MAX >> padding;
    *out = (block_t){winner.low, (winner.high & used) | (out->high & ~used)};
    return true;
}

INLINE size_t bytes_before_blocks(operands_t io, size_t end)
{
    return end >= PREFETCH_BYTES ? -(uintptr_t) io.out % VEC_BYTES : 0;
}

/* One scalar loop serves the head, the refused blocks and the tail, because its code is long. */
#define BLOCK_PASS(combine, size, combine_blocks, ...)                                    \
    INLINE size_t quick_##combine(operands_t io, size_t at, size_t end)                   \
    {                                                                                     \
        for (size_t stop = at + bytes_before_blocks(io, end);; stop = at + BLOCK_BYTES) { \
            for (; at < stop; at += (size)) {                                             \
                if (at == end) {                                                          \
                    return end;                                                           \
                }                                                                         \
                combine(io.a + at, io.b + at, io.out + at);                               \
            }                                                                             \
            for (; at + BLOCK_BYTES <= end; at += BLOCK_BYTES) {                          \
                block_t a = load_block(io.a + at), b = load_block(io.b + at),             \
                        result = load_block(io.out + at);                                 \
                if (UNLIKELY(!combine_blocks(a, b, &result, ##__VA_ARGS__))) {            \
                    break;                                                                \
                }                                                                         \
                store_block(io.out + at, result);                                         \
            }                                                                             \
        }                                                                                 \
    }

BLOCK_PASS(sum_f128, sizeof(f128_t), add_blocks)
BLOCK_PASS(prod_f128, sizeof(f128_t), multiply_blocks)
BLOCK_PASS(sum_complex_f128, sizeof(complex_f128_t), add_blocks)
BLOCK_PASS(prod_complex_f128, sizeof(complex_f128_t), multiply_complex_blocks)
BLOCK_PASS(max_f128, sizeof(f128_t), pick_blocks, true, 0)
BLOCK_PASS(min_f128, sizeof(f128_t), pick_blocks, false, 0)
#if LDBL_MANT_DIG == 64
BLOCK_PASS(max_long_double, sizeof(long double), pick_blocks, true, 48)
BLOCK_PASS(min_long_double, sizeof(long double), pick_blocks, false, 48)
#endif

#define BLOCK_PASS_OF(combine) quick_##combine
#else
#define BLOCK_PASS_OF(combine) NULL
#endif

#endif
