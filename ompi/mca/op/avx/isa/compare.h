/* Comparisons and selection for each instruction set.
 *
 * A mask holds one truth value per 32- or 64-bit lane; masks of one width combine with & and |.
 * No float comparison raises an exception for a quiet NaN. beats(a, b, larger) is true where a
 * is strictly larger (or smaller) than b, and where only a is a NaN. A selection takes a mask
 * that a comparison made; select_by_sign takes any vector, and reads the top bit of each lane. */
#ifndef OP_AVX_COMPARE_H
#define OP_AVX_COMPARE_H

#include "ompi/mca/op/avx/isa/vector.h"

#ifdef __AVX512F__

typedef __mmask16 mask32;
typedef __mmask8 mask64;

#define FLOAT_COMPARISONS(bits, suffix)                                                           \
    INLINE mask##bits unordered_f##bits(vec a, vec b)                                             \
    {                                                                                             \
        return _mm512_cmp_##suffix##_mask((vf##bits) a, (vf##bits) b, _CMP_UNORD_Q);              \
    }                                                                                             \
    INLINE mask##bits ordered_f##bits(vec a, vec b)                                               \
    {                                                                                             \
        return _mm512_cmp_##suffix##_mask((vf##bits) a, (vf##bits) b, _CMP_ORD_Q);                \
    }                                                                                             \
    INLINE vec select_by_sign##bits(vec sign, vec negative, vec other)                            \
    {                                                                                             \
        return _mm512_ternarylogic_epi64(_mm512_srai_epi##bits(sign, (bits) -1), negative, other, \
                                         0xca);                                                   \
    }                                                                                             \
    INLINE mask##bits beats_f##bits(vec a, vec b, bool larger)                                    \
    {                                                                                             \
        vf##bits x = (vf##bits) a, y = (vf##bits) b;                                              \
        mask##bits beatable = ordered_f##bits(b, b);                                              \
        return larger ? _mm512_mask_cmp_##suffix##_mask(beatable, x, y, _CMP_NLE_UQ)              \
                      : _mm512_mask_cmp_##suffix##_mask(beatable, x, y, _CMP_NGE_UQ);             \
    }

INLINE bool any_lane(unsigned mask) { return mask != 0; }
INLINE mask64 less_i64(vec a, vec b) { return _mm512_cmplt_epi64_mask(a, b); }
INLINE vec select32(mask32 m, vec set, vec clear) { return _mm512_mask_blend_epi32(m, clear, set); }
INLINE vec select64(mask64 m, vec set, vec clear) { return _mm512_mask_blend_epi64(m, clear, set); }

#else

typedef vec mask32;
typedef vec mask64;

#ifdef __AVX__

#define FLOAT_COMPARISONS(bits, suffix)                                          \
    INLINE vec unordered_f##bits(vec a, vec b)                                   \
    {                                                                            \
        return (vec) MM(cmp_##suffix)((vf##bits) a, (vf##bits) b, _CMP_UNORD_Q); \
    }                                                                            \
    INLINE vec beats_f##bits(vec a, vec b, bool larger)                          \
    {                                                                            \
        vf##bits x = (vf##bits) a, y = (vf##bits) b;                             \
        return ~unordered_f##bits(b, b)                                          \
               & (vec) (larger ? MM(cmp_##suffix)(x, y, _CMP_NLE_UQ)             \
                               : MM(cmp_##suffix)(x, y, _CMP_NGE_UQ));           \
    }

INLINE bool any_lane(vec mask) { return MM(movemask_ps)((vf32) mask) != 0; }

/* These two read only the top bit of each lane of the mask. With the intrinsics, gcc 12 adds a
 * comparison to every blend. */
INLINE vec select32(vec m, vec set, vec clear)
{
    __asm__("vblendvps %1, %2, %3, %0" : "=x"(m) : "x"(m), "x"(set), "x"(clear));
    return m;
}

INLINE vec select64(vec m, vec set, vec clear)
{
    __asm__("vblendvpd %1, %2, %3, %0" : "=x"(m) : "x"(m), "x"(set), "x"(clear));
    return m;
}

INLINE vec less_i64(vec a, vec b) { return (vec) ((vi64) a < (vi64) b); }

#elif defined(OP_AVX_NEON)

/* Of NEON's comparisons only equality is quiet, but so are its extremes, which keep a NaN. From
 * the intrinsic for a == a, clang makes two comparisons that are not. */
#define LANES32 "4s"
#define LANES64 "2d"
#define FLOAT_COMPARISONS(bits, suffix)                                                     \
    INLINE vec ieee_extreme_f##bits(vec a, vec b, bool larger)                              \
    {                                                                                       \
        vf##bits x = (vf##bits) a, y = (vf##bits) b;                                        \
        return (vec) (larger ? vmaxq_f##bits(x, y) : vminq_f##bits(x, y));                  \
    }                                                                                       \
    INLINE vec equal_f##bits(vec a, vec b)                                                  \
    {                                                                                       \
        vec equal;                                                                          \
        __asm__("fcmeq %0." LANES##bits ", %1." LANES##bits ", %2." LANES##bits             \
                : "=w"(equal)                                                               \
                : "w"(a), "w"(b));                                                          \
        return equal;                                                                       \
    }                                                                                       \
    INLINE vec unordered_f##bits(vec a, vec b)                                              \
    {                                                                                       \
        return ~(equal_f##bits(a, a) & equal_f##bits(b, b));                                \
    }                                                                                       \
    INLINE vec beats_f##bits(vec a, vec b, bool larger)                                     \
    {                                                                                       \
        return equal_f##bits(b, b) & ~equal_f##bits(b, ieee_extreme_f##bits(b, a, larger)); \
    }                                                                                       \
    INLINE vec select##bits(vec m, vec set, vec clear)                                      \
    {                                                                                       \
        return (vec) vbslq_u8((uint8x16_t) m, (uint8x16_t) set, (uint8x16_t) clear);        \
    }

INLINE bool any_lane(vec mask)
{
    return ((vec) vpmaxq_u32((uint32x4_t) mask, (uint32x4_t) mask))[0] != 0;
}

INLINE vec less_i64(vec a, vec b) { return (vec) ((vi64) a < (vi64) b); }

#else

/* Without the intrinsic, gcc takes the result of a 64-bit comparison apart. */
#ifdef __SSE2__
#define UNORDERED(x, y, suffix) _mm_cmpunord_##suffix(x, y)
INLINE bool any_lane(vec mask) { return _mm_movemask_ps((vf32) mask) != 0; }
#else
#define UNORDERED(x, y, suffix) (((x) != (x)) | ((y) != (y)))
INLINE bool any_lane(vec mask) { return (mask[0] | mask[1]) != 0; }
#endif

/* C's > is not quiet, so NaNs become zeros before they meet it. */
#define FLOAT_COMPARISONS(bits, suffix)                                       \
    INLINE vec unordered_f##bits(vec a, vec b)                                \
    {                                                                         \
        return (vec) UNORDERED((vf##bits) a, (vf##bits) b, suffix);           \
    }                                                                         \
    INLINE vec beats_f##bits(vec a, vec b, bool larger)                       \
    {                                                                         \
        vec nan_a = unordered_f##bits(a, a), nan_b = unordered_f##bits(b, b); \
        vf##bits x = (vf##bits)(a & ~nan_a), y = (vf##bits)(b & ~nan_b);      \
        return ~nan_b & (nan_a | (vec) (larger ? x > y : x < y));             \
    }

INLINE vec select32(vec m, vec set, vec clear)
{
    return select_bits((vec) ((vi32) m >> 31), set, clear);
}
INLINE vec select64(vec m, vec set, vec clear)
{
    return select_bits((vec) ((vi64) m >> 63), set, clear);
}

/* SSE2 cannot compare 64-bit lanes. The top bit is that of a - b, unless the signs differ. */
INLINE vec less_i64(vec a, vec b)
{
    vec difference = (vec) ((vu64) a - (vu64) b);
    return difference ^ ((a ^ b) & (difference ^ a));
}

#endif

/* Only NEON's selections read more of a mask than each lane's top bit. */
#ifdef OP_AVX_NEON
#define mask_of_sign32(v) ((vec) ((vi32) (v) < 0))
#define mask_of_sign64(v) ((vec) ((vi64) (v) < 0))
#else
#define mask_of_sign32(v) (v)
#define mask_of_sign64(v) (v)
#endif
#define select_by_sign32(sign, negative, other) select32(mask_of_sign32(sign), negative, other)
#define select_by_sign64(sign, negative, other) select64(mask_of_sign64(sign), negative, other)

#endif

FLOAT_COMPARISONS(32, ps)
FLOAT_COMPARISONS(64, pd)

#endif
