/* The one loop. A kernel supplies a step, which loads, combines and stores some bytes; the body
 * and the tail both go through that step, so a result cannot depend on its position. */
#ifndef OP_AVX_LOOP_H
#define OP_AVX_LOOP_H

#include "op_avx_vector.h"

typedef struct {
    const char *a, *b;
    char *out; /* may equal a or b, so nothing here is restrict */
    int divisor;
} operands_t;

typedef void step_fn(operands_t io, size_t at, size_t bytes);

/* All constants, which the compiler folds into each kernel. */
typedef struct {
    step_fn *step;
    size_t width;   /* bytes in a full step */
    size_t size;    /* bytes from one element to the next */
    size_t padding; /* bytes at the end of an element, which the last one may lack */
} shape_t;

enum {
    UNROLL = 4,
    /* From here on, unrolling and aligning the stores repay what they cost to set up. */
    LONG_BYTES = 512,
    /* Below this, the AVX-512 flavor runs 256-bit code. */
    SHORT_BYTES = 256
};

/* The last bytes, fewer than one step. Fixed pieces, unlike masked stores, can be forwarded to
 * the load that follows, which matters for the short buffers that only narrow flavors see. */
INLINE void sweep_tail(shape_t shape, operands_t io, size_t at, size_t left)
{
#if VEC_BYTES == 64
    shape.step(io, at, left);
#else
#pragma GCC unroll 8
    for (size_t bytes = FVEC_BYTES / 2; bytes > 0; bytes /= 2) {
        if (bytes < shape.width && bytes >= shape.size && (left & bytes)) {
            shape.step(io, at, bytes);
            at += bytes;
        }
    }
    if (shape.padding && left % shape.size) {
        shape.step(io, at, shape.size - shape.padding);
    }
#endif
}

INLINE void sweep(shape_t shape, operands_t io, size_t at, size_t end)
{
    for (; at + shape.width <= end; at += shape.width) {
        shape.step(io, at, shape.width);
    }
    if (at < end) {
        sweep_tail(shape, io, at, end - at);
    }
}

/* For more bytes than one step takes. */
INLINE void sweep_long(shape_t shape, operands_t io, size_t end)
{
    size_t at = -(uintptr_t) io.out % shape.width / shape.size * shape.size;
    if (at) {
        sweep_tail(shape, io, 0, at);
    }
    for (; at + UNROLL * shape.width <= end; at += UNROLL * shape.width) {
#pragma GCC unroll 8
        for (size_t i = 0; i < UNROLL; i++) {
            shape.step(io, at + i * shape.width, shape.width);
        }
    }
    sweep(shape, io, at, end);
}

typedef void long_fn(const void *a, const void *b, void *out, size_t bytes);

/* Picks the path for one call. long_path is sweep_long, kept out of line so that short calls
 * save no registers. */
INLINE void reduce(shape_t shape, long_fn *long_path, operands_t io, int count)
{
    size_t bytes = (size_t) count * shape.size;
    if (count == 1) {
        shape.step(io, 0, shape.size - shape.padding);
    } else if (bytes >= LONG_BYTES) {
        long_path(io.a, io.b, io.out, bytes - shape.padding);
    } else if (count) {
        sweep(shape, io, 0, bytes - shape.padding);
    }
}

#endif
