/* Integer arithmetic that the compiler's vector types lack, or do badly. */
#ifndef OP_AVX_INTEGERS_H
#define OP_AVX_INTEGERS_H

#include "ompi/mca/op/avx/isa/vector.h"

#ifdef OP_AVX_NEON

#define EXTREMES_BY_INSTRUCTION(lane, suffix)                                                      \
    INLINE vec max_##lane(vec a, vec b) { return (vec) vmaxq_##suffix((v##lane) a, (v##lane) b); } \
    INLINE vec min_##lane(vec a, vec b) { return (vec) vminq_##suffix((v##lane) a, (v##lane) b); }

/* From three products of halves. gcc would move each lane to a general register and back. */
INLINE vec multiply64(vec a, vec b)
{
    uint32x4_t crossed = vmulq_u32((uint32x4_t) a, vrev64q_u32((uint32x4_t) b));
    return (vec) vmlal_u32(vshlq_n_u64(vpaddlq_u32(crossed), 32), vmovn_u64((uint64x2_t) a),
                           vmovn_u64((uint64x2_t) b));
}

#else

#define EXTREMES_BY_INSTRUCTION(lane, suffix)                              \
    INLINE vec max_##lane(vec a, vec b) { return MM(max_ep##lane)(a, b); } \
    INLINE vec min_##lane(vec a, vec b) { return MM(min_ep##lane)(a, b); }

INLINE vec multiply64(vec a, vec b)
{
    PIN_BOTH(a, b);
    return (vec) ((vu64) a * (vu64) b);
}

#endif

#ifdef HAS_SELECT
EXTREMES_BY_INSTRUCTION(i8, s8)
EXTREMES_BY_INSTRUCTION(u8, u8)
EXTREMES_BY_INSTRUCTION(i16, s16)
EXTREMES_BY_INSTRUCTION(u16, u16)
EXTREMES_BY_INSTRUCTION(i32, s32)
EXTREMES_BY_INSTRUCTION(u32, u32)
#endif

#ifdef HAS_EXTREMES_64
EXTREMES_BY_INSTRUCTION(i64, s64)
EXTREMES_BY_INSTRUCTION(u64, u64)
#endif

#endif
