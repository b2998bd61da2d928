/* The layer over each instruction set. Arithmetic uses the compiler's vector types; only what they
 * do badly is here. */
#ifndef OP_AVX_VECTOR_H
#define OP_AVX_VECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "ompi/mca/op/avx/isa/flavor.h"

#define INLINE static inline __attribute__((always_inline))
#define LIKELY(x) __builtin_expect(!!(x), 1)
#define UNLIKELY(x) __builtin_expect(!!(x), 0)

/* vec carries any lanes; a cast picks how to read them. */
typedef long long vec __attribute__((vector_size(VEC_BYTES)));
typedef int8_t vi8 __attribute__((vector_size(VEC_BYTES)));
typedef int16_t vi16 __attribute__((vector_size(VEC_BYTES)));
typedef int32_t vi32 __attribute__((vector_size(VEC_BYTES)));
typedef int64_t vi64 __attribute__((vector_size(VEC_BYTES)));
typedef uint8_t vu8 __attribute__((vector_size(VEC_BYTES)));
typedef uint16_t vu16 __attribute__((vector_size(VEC_BYTES)));
typedef uint32_t vu32 __attribute__((vector_size(VEC_BYTES)));
typedef uint64_t vu64 __attribute__((vector_size(VEC_BYTES)));
typedef float vf32 __attribute__((vector_size(VEC_BYTES)));
typedef double vf64 __attribute__((vector_size(VEC_BYTES)));

/* fvec is for combines that need nothing but float arithmetic. */
typedef long long fvec __attribute__((vector_size(FVEC_BYTES)));
typedef float ff32 __attribute__((vector_size(FVEC_BYTES)));
typedef double ff64 __attribute__((vector_size(FVEC_BYTES)));

/* Keeps a value in its register. A combine pins the operands that it uses several times, which gcc
 * would load again for each use; an operand that is used once is better left in memory. */
#ifdef __AVX__
#define PIN(v) __asm__("" : "+v"(v))
#else
#define PIN(v) ((void) 0)
#endif

#define PIN_BOTH(a, b) \
    do {               \
        PIN(a);        \
        PIN(b);        \
    } while (0)

/* Loads and stores touch exactly `bytes` bytes, at any alignment. A short load zeroes the other
 * lanes, so that they raise no exception. Without lane masks, `bytes` must be a constant. */
#ifdef __AVX512F__

#define IS_CONSTANT(bytes, value) (__builtin_constant_p(bytes) && (bytes) == (value))

INLINE __mmask64 first_bytes(size_t bytes) { return UINT64_MAX >> (VEC_BYTES - bytes); }

INLINE vec load_vec(const char *from, size_t bytes)
{
    if (IS_CONSTANT(bytes, 64)) {
        return _mm512_loadu_si512(from);
    }
    if (IS_CONSTANT(bytes, 32)) {
        return _mm512_inserti64x4((vec){0}, _mm256_loadu_si256((const void *) from), 0);
    }
    if (IS_CONSTANT(bytes, 16)) {
        return _mm512_inserti64x2((vec){0}, _mm_loadu_si128((const void *) from), 0);
    }
    return _mm512_maskz_loadu_epi8(first_bytes(bytes), from);
}

INLINE void store_vec(char *to, vec v, size_t bytes)
{
    if (IS_CONSTANT(bytes, 64)) {
        _mm512_storeu_si512(to, v);
    } else if (IS_CONSTANT(bytes, 32)) {
        _mm256_storeu_si256((void *) to, _mm512_castsi512_si256(v));
    } else if (IS_CONSTANT(bytes, 16)) {
        _mm_storeu_si128((void *) to, _mm512_castsi512_si128(v));
    } else {
        _mm512_mask_storeu_epi8(to, first_bytes(bytes), v);
    }
}

#else

typedef long long piece __attribute__((vector_size(16)));
typedef uint32_t piece32 __attribute__((vector_size(16)));

/* A piece is 1, 2, 4, 8, 12 or 16 bytes. */
INLINE piece load_piece(const char *from, size_t bytes)
{
    if (bytes <= 4) {
        uint32_t word = 0;
        memcpy(&word, from, bytes);
        return (piece) (piece32){word, 0, 0, 0};
    }
    if (bytes == 16) {
#ifdef OP_AVX_NEON /* gcc's memcpy may go through two general registers */
        return (piece) vld1q_u8((const void *) from);
#else
        piece whole;
        memcpy(&whole, from, 16);
        return whole;
#endif
    }
    long long low;
    uint32_t high = 0;
    memcpy(&low, from, 8);
    memcpy(&high, from + 8, bytes == 12 ? 4 : 0);
    return (piece){low, high};
}

INLINE void store_piece(char *to, piece p, size_t bytes)
{
#ifdef OP_AVX_NEON
    /* Or clang 14 computes the unused lanes from any values, such as 0 / 0. */
    if (bytes < 16) {
        __asm__("" : "+w"(p));
    }
#endif
    if (bytes <= 4) {
        uint32_t word = ((piece32) p)[0];
        memcpy(to, &word, bytes);
    } else if (bytes == 16) {
        memcpy(to, &p, 16);
    } else {
        long long low = p[0];
        uint32_t high = ((piece32) p)[2];
        memcpy(to, &low, 8);
        memcpy(to + 8, &high, bytes == 12 ? 4 : 0);
    }
}

#ifdef __AVX__
INLINE fvec load_fvec(const char *from, size_t bytes)
{
    if (bytes == 32) {
        return _mm256_loadu_si256((const void *) from);
    }
    fvec low = _mm256_insertf128_si256((fvec){0}, load_piece(from, bytes < 16 ? bytes : 16), 0);
    if (bytes > 16) {
        return _mm256_insertf128_si256(low, load_piece(from + 16, bytes - 16), 1);
    }
    return low;
}

INLINE void store_fvec(char *to, fvec v, size_t bytes)
{
    if (bytes == 32) {
        _mm256_storeu_si256((void *) to, v);
        return;
    }
    store_piece(to, _mm256_castsi256_si128(v), bytes < 16 ? bytes : 16);
    if (bytes > 16) {
        store_piece(to + 16, _mm256_extractf128_si256(v, 1), bytes - 16);
    }
}
#endif

#ifdef __AVX2__
#define load_vec load_fvec
#define store_vec store_fvec
#else
#define load_vec load_piece
#define store_vec store_piece
#endif

#endif

#if FVEC_BYTES != 32
#define load_fvec load_vec
#define store_fvec store_vec
#endif

/* Rearranges the four 32-bit lanes of every 16 bytes. */
#ifdef __AVX__
#define SHUFFLE32(v, a, b, c, d) MM(shuffle_epi32)(v, _MM_SHUFFLE(d, c, b, a))
#elif defined(__SSE2__)
#define SHUFFLE32(v, a, b, c, d) _mm_shuffle_epi32(v, _MM_SHUFFLE(d, c, b, a))
#elif defined(__clang__)
#define SHUFFLE32(v, a, b, c, d) ((vec) __builtin_shufflevector((vi32) (v), (vi32) (v), a, b, c, d))
#else
#define SHUFFLE32(v, a, b, c, d) ((vec) __builtin_shuffle((vi32) (v), (vi32){a, b, c, d}))
#endif

/* Repeats 16 bytes, given as two halves. */
INLINE vec repeat128(uint64_t low, uint64_t high)
{
    vec v = {0};
#pragma GCC unroll 8
    for (int i = 0; i < VEC_BYTES / 8; i++) {
        v[i] = (long long) (i % 2 ? high : low);
    }
    return v;
}

INLINE bool any_set(vu64 v)
{
#ifdef __AVX512F__
    return _mm512_test_epi64_mask((vec) v, (vec) v) != 0;
#elif defined(__AVX2__)
    return !_mm256_testz_si256((vec) v, (vec) v);
#elif defined(OP_AVX_NEON)
    return ((vu64) vpmaxq_u32((vu32) v, (vu32) v))[0] != 0;
#else
    return (v[0] | v[1]) != 0;
#endif
}

INLINE vec select_bits(vec mask, vec set, vec clear) { return (set & mask) | (clear & ~mask); }

#endif
