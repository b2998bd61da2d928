/* Stores for pairs whose padding must keep its value: the second 16 bits of every 8 bytes (a gap
 * inside), or the last 32 bits of every 16 (a gap after). */
#ifndef OP_AVX_GAPS_H
#define OP_AVX_GAPS_H

#include "ompi/mca/op/avx/isa/vector.h"

#ifdef __AVX512F__

INLINE void store_with_gap_inside(char *out, vec pairs, size_t bytes)
{
    if (IS_CONSTANT(bytes, 16)) {
        _mm_mask_storeu_epi16(out, 0xdd, _mm512_castsi512_si128(pairs));
    } else {
        _mm512_mask_storeu_epi16(out, (__mmask32) (0xdddddddd & first_bytes(bytes / 2)), pairs);
    }
}

INLINE void store_with_gap_after(char *out, vec pairs, size_t bytes)
{
    if (IS_CONSTANT(bytes, 16)) {
        _mm_mask_storeu_epi32(out, 0x7, _mm512_castsi512_si128(pairs));
    } else {
        _mm512_mask_storeu_epi32(out, (__mmask16) (0x7777 & first_bytes(bytes / 4)), pairs);
    }
}

#elif defined(OP_AVX_NEON)

/* This writes the output's own padding back. */
INLINE void store_with_gap_inside(char *out, vec pairs, size_t bytes)
{
    const uint16x8_t gaps = {0, UINT16_MAX, 0, 0, 0, UINT16_MAX, 0, 0};
    store_vec(out, (vec) vbslq_u16(gaps, (uint16x8_t) load_vec(out, bytes), (uint16x8_t) pairs),
              bytes);
}

/* A vector holds one pair. */
INLINE void store_with_gap_after(char *out, vec pair, size_t bytes) { store_vec(out, pair, 12); }

#else

/* These write the output's own padding back. A blend, unlike the bit operations, shows valgrind
 * that the rest of the old output has no say. */
#ifdef __AVX__
INLINE void store_with_gap_inside(char *out, vec pairs, size_t bytes)
{
    store_vec(out, MM(blend_epi16)(pairs, load_vec(out, bytes), 0x22), bytes);
}
#endif

#ifdef __AVX2__
INLINE vec with_fourth_lanes(vec v, vec source) { return _mm256_blend_epi32(v, source, 0x88); }

INLINE void store_with_gap_after(char *out, vec pairs, size_t bytes)
{
    bool lone_last_pair = __builtin_constant_p(bytes) && bytes == 12;
    store_vec(out, lone_last_pair ? pairs : with_fourth_lanes(pairs, load_vec(out, bytes)), bytes);
}
#endif

#endif

#endif
