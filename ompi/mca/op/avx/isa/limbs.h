/* What binary128 arithmetic needs of vectors of 64-bit lanes.
 *
 * Unlike C's shifts, left_by and right_by give 0 for 64 places or more, up to 2^32. times_limbs
 * multiplies the low 32 bits of each lane. excess_over is v - limit or 0, for v below 2^16.
 * low_lanes and high_lanes pair up the first, or the second, halves of each 16 bytes of two
 * vectors. The last four functions know where that leaves the parts of complex numbers. */
#ifndef OP_AVX_LIMBS_H
#define OP_AVX_LIMBS_H

#include "ompi/mca/op/avx/isa/vector.h"

#ifdef __AVX2__

#ifdef __AVX512F__
#define PICK_LANES(v, a, b, c, d) ((vu64) _mm512_permutex_epi64((vec) (v), _MM_SHUFFLE(d, c, b, a)))
#else
#define PICK_LANES(v, a, b, c, d) \
    ((vu64) _mm256_permute4x64_epi64((vec) (v), _MM_SHUFFLE(d, c, b, a)))
#endif

INLINE vu64 left_by(vu64 v, vu64 places) { return (vu64) MM(sllv_epi64)((vec) v, (vec) places); }
INLINE vu64 right_by(vu64 v, vu64 places) { return (vu64) MM(srlv_epi64)((vec) v, (vec) places); }
INLINE vu64 times_limbs(vu64 x, vu64 y) { return (vu64) MM(mul_epu32)((vec) x, (vec) y); }
INLINE vu64 excess_over(vu64 v, uint64_t limit)
{
    return (vu64) MM(subs_epu16)((vec) v, (vec) ((vu64){0} + limit));
}

INLINE vec low_lanes(vec a, vec b) { return MM(unpacklo_epi64)(a, b); }
INLINE vec high_lanes(vec a, vec b) { return MM(unpackhi_epi64)(a, b); }

/* Of every four lanes, two are real parts and the next two imaginary ones. */
INLINE vu64 real_parts(vu64 v) { return PICK_LANES(v, 0, 1, 0, 1); }
INLINE vu64 imaginary_parts(vu64 v) { return PICK_LANES(v, 2, 3, 2, 3); }
INLINE vu64 swapped_parts(vu64 v) { return PICK_LANES(v, 2, 3, 0, 1); }
INLINE vu64 lanes_of_real_parts(void) { return PICK_LANES(repeat128(UINT64_MAX, 0), 0, 0, 1, 1); }

#elif defined(OP_AVX_NEON)

/* The instruction reads only the lowest byte of a count, as a signed number. */
INLINE vi64 at_most_64(vu64 places) { return (vi64) vminq_u32((vu32) places, vdupq_n_u32(64)); }

INLINE vu64 left_by(vu64 v, vu64 places) { return vshlq_u64(v, at_most_64(places)); }
INLINE vu64 right_by(vu64 v, vu64 places) { return vshlq_u64(v, -at_most_64(places)); }
INLINE vu64 times_limbs(vu64 x, vu64 y) { return vmull_u32(vmovn_u64(x), vmovn_u64(y)); }
INLINE vu64 excess_over(vu64 v, uint64_t limit) { return vqsubq_u64(v, vdupq_n_u64(limit)); }

INLINE vec low_lanes(vec a, vec b) { return (vec) vzip1q_u64((vu64) a, (vu64) b); }
INLINE vec high_lanes(vec a, vec b) { return (vec) vzip2q_u64((vu64) a, (vu64) b); }

INLINE vu64 real_parts(vu64 v) { return vdupq_laneq_u64(v, 0); }
INLINE vu64 imaginary_parts(vu64 v) { return vdupq_laneq_u64(v, 1); }
INLINE vu64 swapped_parts(vu64 v) { return vextq_u64(v, v, 1); }
INLINE vu64 lanes_of_real_parts(void) { return (vu64){UINT64_MAX, 0}; }

#endif

#endif
