/* Which flavor this unit is compiled for, and what its instruction set can do. The headers of this
 * folder ask for an instruction set; all other code asks for a capability. */
#ifndef OP_AVX_FLAVOR_H
#define OP_AVX_FLAVOR_H

/* Plain AVX has 32-byte float arithmetic, but only 16-byte integer arithmetic. Every 64-bit Arm has
 * NEON, so no compiler flag tells that flavor from the portable one: configure defines a macro. */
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
#elif defined(OP_AVX_NEON)
#define FLAVORED(name) name##_neon
#define THIS_FLAVOR OP_AVX_FLAVOR_NEON
#define VEC_BYTES 16
#define FVEC_BYTES 16
#else
#define FLAVORED(name) name##_scalar
#define THIS_FLAVOR OP_AVX_FLAVOR_SCALAR
#define VEC_BYTES 16
#define FVEC_BYTES 16
#define MM(name) _mm_##name /* where there is SSE2 */
#endif
#define IS_SCALAR_FLAVOR (THIS_FLAVOR == OP_AVX_FLAVOR_SCALAR)

#ifdef __AVX__
#include <immintrin.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#elif defined(OP_AVX_NEON)
#include <arm_neon.h>
#endif

#if !defined(__riscv) || defined(__riscv_vector)
#define HAS_VECTOR_UNIT
#endif

#ifdef __AVX512F__
#define HAS_LANE_MASKS    /* any operation can skip lanes, loads and stores too */
#define HAS_EXTREMES_64   /* minimum and maximum of 64-bit integers */
#define HAS_RANGE         /* a float minimum and maximum that order the zeros, but drop a NaN */
#define HAS_NARROWER_TWIN /* the avx2 flavor runs wherever this one does */
#endif

#ifdef __SSE2__
#define HAS_PLAIN_EXTREMES /* a float minimum and maximum that are C's a > b ? a : b */
#endif

#ifdef __AVX__
#define HAS_QUIET_ORDERING /* < and > of floats that raise nothing for a quiet NaN */
#endif

#if defined(__AVX__) || defined(OP_AVX_NEON)
#define HAS_SELECT /* selection, 64-bit comparison and narrower extremes, one instruction each */
#endif

#if defined(__AVX2__) || defined(OP_AVX_NEON)
#define HAS_F16_CONVERSION
#define HAS_LANE_SHIFTS /* each lane by its own count */
#define HAS_LONG_PAIRS  /* vectors repay their shuffles for MAXLOC's pairs of 16 bytes */
#endif

#if defined(__AVX2__) && !defined(__AVX512F__)
#define HAS_SPLIT_PAIRS /* those pairs gain from comparing two vectors of them at once */
#endif

#ifdef OP_AVX_NEON
#define HAS_BYTE_MULTIPLY
#define HAS_IEEE_EXTREMES /* a float minimum and maximum that order the zeros and keep a NaN */
#endif

#if defined(__FMA__) || defined(OP_AVX_NEON)
#define HAS_FMA true
#else
#define HAS_FMA false
#endif

#endif
