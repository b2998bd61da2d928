/* The layer over each instruction set. The compiler's flags say which one this unit is for.
 * Arithmetic uses the compiler's vector types; only what they do badly is here. */
#ifndef OP_AVX_VECTOR_H
#define OP_AVX_VECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define LIKELY(x) __builtin_expect(!!(x), 1)
#define UNLIKELY(x) __builtin_expect(!!(x), 0)

/* Plain AVX has 32-byte float arithmetic, but only 16-byte integer arithmetic. */
#if defined(__AVX512F__)
#define FLAVORED(name) name##_avx512
#define THIS_FLAVOR OP_AVX_FLAVOR_AVX512
#define VEC_BYTES 64
#define FVEC_BYTES 64
#define MM(name) _mm512_##name
#elif defined(__AVX2__)
#define FLAVORED(name) name##_avx2
#define THIS_FLAVOR OP_AVX_FLAVOR_AVX2
#define VEC_BYTES 32
#define FVEC_BYTES 32
#define MM(name) _mm256_##name
#elif defined(__AVX__)
#define FLAVORED(name) name##_avx
#define THIS_FLAVOR OP_AVX_FLAVOR_AVX
#define VEC_BYTES 16
#define FVEC_BYTES 32
#define MM(name) _mm_##name
#else
#define FLAVORED(name) name##_scalar
#define THIS_FLAVOR OP_AVX_FLAVOR_SCALAR
#define VEC_BYTES 16
#define FVEC_BYTES 16
#endif

#ifdef __AVX__
#include <immintrin.h>
#endif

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

/* Loads and stores touch exactly `bytes` bytes, at any alignment. A short load zeroes the other
 * lanes, so that they raise no exception. Except on AVX-512, `bytes` must be a constant. */
#if VEC_BYTES == 64

INLINE bool is_whole(size_t bytes) { return __builtin_constant_p(bytes) && bytes == VEC_BYTES; }
INLINE bool is_half(size_t bytes) { return __builtin_constant_p(bytes) && bytes == VEC_BYTES / 2; }
INLINE __mmask64 first_bytes(size_t bytes) { return UINT64_MAX >> (VEC_BYTES - bytes); }

INLINE vec load_vec(const char *from, size_t bytes)
{
    if (is_whole(bytes)) {
        return _mm512_loadu_si512(from);
    }
    if (is_half(bytes)) {
        return _mm512_inserti64x4((vec){0}, _mm256_loadu_si256((const void *) from), 0);
    }
    return _mm512_maskz_loadu_epi8(first_bytes(bytes), from);
}

INLINE void store_vec(char *to, vec v, size_t bytes)
{
    if (is_whole(bytes)) {
        _mm512_storeu_si512(to, v);
    } else if (is_half(bytes)) {
        _mm256_storeu_si256((void *) to, _mm512_castsi512_si256(v));
    } else {
        _mm512_mask_storeu_epi8(to, first_bytes(bytes), v);
    }
}

#else

typedef long long piece __attribute__((vector_size(16)));
typedef uint32_t piece32 __attribute__((vector_size(16)));

INLINE piece load_piece(const char *from, size_t bytes)
{
    if (bytes <= 4) {
        uint32_t word = 0;
        memcpy(&word, from, bytes);
        return (piece) (piece32){word, 0, 0, 0};
    }
    if (bytes == 16) {
        piece whole;
        memcpy(&whole, from, 16);
        return whole;
    }
    long long low;
    uint32_t high = 0;
    memcpy(&low, from, 8);
    memcpy(&high, from + 8, bytes - 8);
    return (piece){low, high};
}

INLINE void store_piece(char *to, piece p, size_t bytes)
{
    if (bytes <= 4) {
        uint32_t word = ((piece32) p)[0];
        memcpy(to, &word, bytes);
    } else if (bytes == 16) {
        memcpy(to, &p, 16);
    } else {
        long long low = p[0];
        uint32_t high = ((piece32) p)[2];
        memcpy(to, &low, 8);
        memcpy(to + 8, &high, bytes - 8);
    }
}

#if FVEC_BYTES == 32
INLINE fvec load_fvec(const char *from, size_t bytes)
{
    return bytes == 32 ? _mm256_loadu_si256((const void *) from)
                       : _mm256_insertf128_si256((fvec){0}, load_piece(from, bytes), 0);
}

INLINE void store_fvec(char *to, fvec v, size_t bytes)
{
    if (bytes == 32) {
        _mm256_storeu_si256((void *) to, v);
    } else {
        store_piece(to, _mm256_castsi256_si128(v), bytes);
    }
}
#endif

#if VEC_BYTES == 32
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
#else
#define SHUFFLE32(v, a, b, c, d) \
    ((vec) (vi32){((vi32) (v))[a], ((vi32) (v))[b], ((vi32) (v))[c], ((vi32) (v))[d]})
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

INLINE vec select_bits(vec mask, vec set, vec clear) { return (set & mask) | (clear & ~mask); }

#endif
