/* Changes of lane width for each instruction set. extendN zero-extends the N-bit lanes of a
 * vector's low half. truncateN keeps the low half of each N-bit lane, packed at the low end. */
#ifndef OP_AVX_RESIZE_H
#define OP_AVX_RESIZE_H

#include "ompi/mca/op/avx/isa/mode.h"

#ifdef __AVX512F__
#define LOW_HALF(v) _mm512_castsi512_si256(v)
#define FROM_HALF(h) _mm512_inserti64x4((vec){0}, h, 0)
#elif defined(__AVX2__)
#define LOW_HALF(v) _mm256_castsi256_si128(v)
#define FROM_HALF(h) _mm256_inserti128_si256((vec){0}, h, 0)
/* The packing instructions work on each 16 bytes apart. */
#define JOIN_PACKED(v) _mm256_permute4x64_epi64(v, _MM_SHUFFLE(3, 1, 2, 0))
#else
#define LOW_HALF(v) (v)
#define JOIN_PACKED(v) (v)
#endif

#ifdef __AVX__

INLINE vec extend8(vec v) { return MM(cvtepu8_epi16)(LOW_HALF(v)); }
INLINE vec extend16(vec v) { return MM(cvtepu16_epi32)(LOW_HALF(v)); }
INLINE vec extend32(vec v) { return MM(cvtepu32_epi64)(LOW_HALF(v)); }

#ifdef __AVX512F__
INLINE vec truncate16(vec v) { return FROM_HALF(_mm512_cvtepi16_epi8(v)); }
INLINE vec truncate32(vec v) { return FROM_HALF(_mm512_cvtepi32_epi16(v)); }
INLINE vec truncate64(vec v) { return FROM_HALF(_mm512_cvtepi64_epi32(v)); }
INLINE vf64 floor_f64(vf64 v) { return _mm512_roundscale_pd(v, _MM_FROUND_FLOOR); }
#else
INLINE vec truncate16(vec v)
{
    return JOIN_PACKED(MM(packus_epi16)((vec) ((vu16) v & 0xff), (vec){0}));
}
INLINE vec truncate32(vec v)
{
    return JOIN_PACKED(MM(packus_epi32)((vec) ((vu32) v & 0xffff), (vec){0}));
}
INLINE vec truncate64(vec v) { return JOIN_PACKED(SHUFFLE32(v, 0, 2, 0, 2)); }
INLINE vf64 floor_f64(vf64 v) { return MM(round_pd)(v, _MM_FROUND_FLOOR); }
#endif

INLINE vi32 f32_to_i32(vf32 v) { return (vi32) MM(cvttps_epi32)(v); }
INLINE vf32 i32_to_f32(vi32 v) { return MM(cvtepi32_ps)((vec) v); }

#ifdef __AVX2__
INLINE vec f16_to_f32(vec v) { return (vec) MM(cvtph_ps)(LOW_HALF(v)); }
INLINE vec f32_to_f16(vec v)
{
    return FROM_HALF(MM(cvtps_ph)((vf32) v, _MM_FROUND_TO_NEAREST_INT));
}
INLINE bool f32_to_f16_rounds_to_nearest(void) { return true; }
#endif

#elif defined(OP_AVX_NEON)

#define FROM_HALF(h) ((vec) vcombine_u8((uint8x8_t) (h), vdup_n_u8(0)))

INLINE vec extend8(vec v) { return (vec) vmovl_u8(vget_low_u8((uint8x16_t) v)); }
INLINE vec extend16(vec v) { return (vec) vmovl_u16(vget_low_u16((uint16x8_t) v)); }
INLINE vec extend32(vec v) { return (vec) vmovl_u32(vget_low_u32((uint32x4_t) v)); }
INLINE vec truncate16(vec v) { return FROM_HALF(vmovn_u16((uint16x8_t) v)); }
INLINE vec truncate32(vec v) { return FROM_HALF(vmovn_u32((uint32x4_t) v)); }
INLINE vec truncate64(vec v) { return FROM_HALF(vmovn_u64((uint64x2_t) v)); }
INLINE vf64 floor_f64(vf64 v) { return vrndmq_f64(v); }
INLINE vi32 f32_to_i32(vf32 v) { return vcvtq_s32_f32(v); }
INLINE vf32 i32_to_f32(vi32 v) { return vcvtq_f32_s32(v); }

INLINE vec f16_to_f32(vec v) { return (vec) vcvt_f32_f16(vget_low_f16((float16x8_t) v)); }
INLINE vec f32_to_f16(vec v) { return FROM_HALF(vcvt_f16_f32((vf32) v)); }
INLINE bool f32_to_f16_rounds_to_nearest(void) { return rounds_to_nearest(); }

#else

#define LANE_BY_LANE(name, to, from, lanes) \
    INLINE vec name(vec v)                  \
    {                                       \
        to result = {0};                    \
        for (int i = 0; i < (lanes); i++) { \
            result[i] = ((from) v)[i];      \
        }                                   \
        return (vec) result;                \
    }

LANE_BY_LANE(extend8, vu16, vu8, 8)
LANE_BY_LANE(extend16, vu32, vu16, 4)
LANE_BY_LANE(extend32, vu64, vu32, 2)
LANE_BY_LANE(truncate16, vu8, vu16, 8)
LANE_BY_LANE(truncate32, vu16, vu32, 4)
LANE_BY_LANE(truncate64, vu32, vu64, 2)

/* For values from 0 to 2^53. */
INLINE vf64 floor_f64(vf64 v) { return (vf64){(double) (int64_t) v[0], (double) (int64_t) v[1]}; }
INLINE vi32 f32_to_i32(vf32 v) { return (vi32){(int) v[0], (int) v[1], (int) v[2], (int) v[3]}; }
INLINE vf32 i32_to_f32(vi32 v)
{
    return (vf32){(float) v[0], (float) v[1], (float) v[2], (float) v[3]};
}

#endif

#endif
