/* The AVX-512 flavor's choice of width. 512-bit instructions lower the clock of some CPUs for a
 * long while, which a short buffer cannot repay, so those take 256-bit code. Mostly that is the
 * kernel's AVX2 twin, which also takes most buffers that lie in the last-level cache. */
#ifndef OP_AVX_NARROW_H
#define OP_AVX_NARROW_H

#include "ompi/mca/op/avx/kernels/loop.h"

#ifdef HAS_NARROWER_TWIN

enum { SHORT_BYTES = 256, NARROW_BYTES = 32 };

/* AVX2 takes four to eight instructions for these, and AVX-512VL one. */
INLINE bool twin_is_slow(op_avx_op_t op, op_avx_lane_t lane)
{
    return (lane == LANE_I64 || lane == LANE_U64)
           && (op == OP_AVX_PROD || op == OP_AVX_MAX || op == OP_AVX_MIN);
}

INLINE __m256i combine_narrow(op_avx_op_t op, op_avx_lane_t lane, __m256i a, __m256i b)
{
    if (op == OP_AVX_PROD) {
        return _mm256_mullo_epi64(a, b);
    }
    if (op == OP_AVX_MAX) {
        return lane == LANE_I64 ? _mm256_max_epi64(a, b) : _mm256_max_epu64(a, b);
    }
    return lane == LANE_I64 ? _mm256_min_epi64(a, b) : _mm256_min_epu64(a, b);
}

INLINE __m256i load_narrow(const char *from, size_t bytes)
{
    const void *p = from;
    return bytes == NARROW_BYTES ? _mm256_loadu_si256(p)
                                 : _mm256_zextsi128_si256(_mm_loadl_epi64(p));
}

INLINE void sweep_narrow(op_avx_op_t op, op_avx_lane_t lane, operands_t io, size_t end)
{
    size_t at = 0;
    do {
        __m256i a = load_narrow(io.a + at, NARROW_BYTES), b = load_narrow(io.b + at, NARROW_BYTES);
        _mm256_storeu_si256((void *) (io.out + at), combine_narrow(op, lane, a, b));
        at += NARROW_BYTES;
    } while (at != end - end % NARROW_BYTES);
    for (; UNLIKELY(at != end); at += sizeof(int64_t)) {
        __m256i a = load_narrow(io.a + at, sizeof(int64_t)),
                b = load_narrow(io.b + at, sizeof(int64_t));
        _mm_storel_epi64((void *) (io.out + at),
                         _mm256_castsi256_si128(combine_narrow(op, lane, a, b)));
    }
}

/* These call C for a NaN. Inline, that would cost every short call a stack frame. */
INLINE bool calls_out(op_avx_op_t op, op_avx_lane_t lane)
{
    return op == OP_AVX_PROD
           && (lane == LANE_COMPLEX_F16 || lane == LANE_COMPLEX_F32 || lane == LANE_COMPLEX_F64);
}

/* A kernel of few instructions waits for that cache at either width. There the 512-bit loop, which
 * prefetches further ahead, took up to 1.35 times stock's time on Zen 4, and the twin tied it. */
INLINE bool twin_is_faster(op_avx_op_t op, op_avx_lane_t lane, shape_t shape, size_t bytes)
{
    bool light = shape.width == VEC_BYTES && !IS_HEAVY(op) && !calls_out(op, lane);
    return light && bytes >= PREFETCH_BYTES && bytes < BEYOND_CACHE_BYTES;
}

/* Like reduce, but returns false to leave the call to the twin. */
INLINE bool reduce_or_decline(op_avx_op_t op, op_avx_lane_t lane, shape_t shape, long_fn *long_path,
                              operands_t io, int count, bool shortcuts)
{
    size_t bytes = (size_t) count * shape.size;
    if (LIKELY(bytes < SHORT_BYTES)) {
        if (!shortcuts || !twin_is_slow(op, lane) || bytes < NARROW_BYTES) {
            return false;
        }
        sweep_narrow(op, lane, io, bytes);
    } else if (shortcuts && shape.width > shape.size && !calls_out(op, lane)
               && LIKELY(bytes < UNROLL_BYTES)) {
        sweep(shape, io, 0, bytes - shape.padding);
    } else if (UNLIKELY(twin_is_faster(op, lane, shape, bytes))) {
        return false;
    } else {
        long_path(io.a, io.b, io.out, bytes - shape.padding);
    }
    return true;
}

#endif

#endif
