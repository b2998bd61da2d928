/* The one loop. A kernel supplies a step, which loads, combines and stores some bytes; the body
 * and the tail both go through that step, so a result cannot depend on its position. */
#ifndef OP_AVX_LOOP_H
#define OP_AVX_LOOP_H

#include "ompi/mca/op/avx/op_avx_table.h"
#include "ompi/mca/op/avx/isa/vector.h"

typedef struct {
    int value;
    bool is_power_of_two; /* a constant in each loop; false is always right */
} divisor_t;

typedef struct {
    const char *a, *b;
    char *out; /* may equal a or b, so nothing here is restrict */
    divisor_t divisor;
} operands_t;

typedef void step_fn(operands_t io, size_t at, size_t bytes);

/* A cheaper way through some of the bytes from `at`. Returns where the steps must take over. */
typedef size_t quick_fn(operands_t io, size_t at, size_t end);

/* All constants, which the compiler folds into each kernel. */
typedef struct {
    step_fn *step;
    size_t width;    /* bytes in a full step */
    size_t size;     /* bytes from one element to the next */
    size_t padding;  /* bytes at the end of an element, which the last one may lack */
    quick_fn *quick; /* or NULL */
} shape_t;

enum {
    UNROLL = IS_SCALAR_FLAVOR  ? 2
             : FVEC_BYTES < 64 ? 4
                               : 8, /* steps */
    /* From these sizes on, each trick repays its cost. */
    UNROLL_BYTES = VEC_BYTES == 64 ? 512 : 256,
    ALIGN_BYTES = 1024,
    PREFETCH_BYTES = 1 << 20,
    NEAR_PREFETCH_BYTES = 4 << 20,
    BEYOND_CACHE_BYTES = 8 << 20,
    NEAR_AHEAD = 256,
    FAR_AHEAD = 1024,
    CACHE_LINE = 64
};

/* The last bytes, fewer than one step. Fixed pieces, unlike masked stores, can be forwarded to
 * the load that follows, which matters for the short buffers that only narrow flavors see. */
INLINE void sweep_tail(shape_t shape, operands_t io, size_t at, size_t left)
{
#ifdef HAS_LANE_MASKS
    shape.step(io, at, left);
#else
    if (shape.padding && left == shape.width - shape.padding) {
        shape.step(io, at, shape.width - shape.padding);
        return;
    }
#pragma GCC unroll 8
    for (size_t bytes = FVEC_BYTES / 2; bytes > 0; bytes /= 2) {
        if (bytes < shape.width && bytes >= shape.size && UNLIKELY(left & bytes)) {
            shape.step(io, at, bytes);
            if (LIKELY(left % bytes == 0)) {
                return;
            }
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

/* Steps up to the first place where stores are aligned, and returns it. malloc's buffers get there
 * in whole 16-byte steps; a masked store would stall the load that overlaps its unused lanes. */
INLINE size_t sweep_to_boundary(shape_t shape, operands_t io)
{
    size_t head = -(uintptr_t) io.out % shape.width / shape.size * shape.size;
    if (head % 16) {
        sweep_tail(shape, io, 0, head);
    } else {
        for (size_t at = 0; at < head; at += 16) {
            shape.step(io, at, 16);
        }
    }
    return head;
}

/* Prefetches unless ahead is 0. Returns where it stopped. */
INLINE size_t sweep_unrolled(shape_t shape, operands_t io, size_t at, size_t end, size_t ahead)
{
    size_t stride = ahead ? 2 * CACHE_LINE : (shape.width > shape.size ? UNROLL : 1) * shape.width;
    for (; at + stride <= end; at += stride) {
#pragma GCC unroll 8
        for (size_t i = 0; i < stride; i += shape.width) {
            if (ahead && i % CACHE_LINE == 0) {
                __builtin_prefetch(io.a + at + i + ahead);
                __builtin_prefetch(io.b + at + i + ahead);
            }
            shape.step(io, at + i, shape.width);
        }
    }
    return at;
}

#define IS_HEAVY(op) ((op) == OP_AVX_MAXLOC || (op) == OP_AVX_MINLOC)

/* The long way gains in the last-level cache, but disturbs the CPU's own prefetching from DRAM.
 * That costs light kernels a tenth of their speed on Zen 3, and heavy ones a quarter on Zen 5. */
INLINE size_t prefetch_distance(size_t end, bool heavy)
{
    return (VEC_BYTES == 64 ? end < BEYOND_CACHE_BYTES : heavy) ? FAR_AHEAD : NEAR_AHEAD;
}

/* On Zen 1, the short way costs a light kernel a tenth while its buffers fit that cache. */
INLINE bool prefetches(size_t bytes, bool heavy)
{
    return bytes
           >= (prefetch_distance(bytes, heavy) == FAR_AHEAD ? PREFETCH_BYTES : NEAR_PREFETCH_BYTES);
}

INLINE void sweep_long(shape_t shape, operands_t io, size_t end, bool heavy)
{
    size_t at = 0;
    /* Where a step is one element, the quick pass is the only vector code, and takes it all. */
    if (shape.quick && shape.width == shape.size) {
        shape.quick(io, at, end);
        return;
    }
    /* Narrower steps and wider elements gain nothing from aligned stores. */
    if (shape.width > 16 && shape.size <= 16 && end >= ALIGN_BYTES) {
        at = sweep_to_boundary(shape, io);
        bool quick_pass_prefetches = heavy && shape.quick;
        if (prefetches(end + shape.padding, heavy) && !quick_pass_prefetches) {
            size_t ahead = prefetch_distance(end, heavy);
            at = sweep_unrolled(shape, io, at, end - ahead, ahead);
        } else if (shape.quick) {
            at = shape.quick(io, at, end);
        }
    } else if (shape.quick && FVEC_BYTES == 16) {
        at = shape.quick(io, at, end);
    } else if (heavy && shape.size > 16 && end >= PREFETCH_BYTES) {
        at = sweep_unrolled(shape, io, at, end - NEAR_AHEAD, NEAR_AHEAD);
    }
    sweep(shape, io, sweep_unrolled(shape, io, at, end, 0), end);
}

typedef void long_fn(const void *a, const void *b, void *out, size_t bytes);

/* Picks the path for one call. long_path is sweep_long, kept out of line so that short calls save
 * no registers. Shortcuts save a cycle or two for a lot of code, so only the most used entries get
 * them. */
INLINE void reduce(shape_t shape, long_fn *long_path, operands_t io, int count, bool shortcuts)
{
    size_t bytes = (size_t) count * shape.size;
    size_t end = shape.padding && count ? bytes - shape.padding : bytes;
    if (shortcuts && count == 1) {
        shape.step(io, 0, shape.size - shape.padding);
    } else if (shortcuts && LIKELY(bytes < shape.width)) {
        sweep_tail(shape, io, 0, end);
    } else if (LIKELY(bytes < UNROLL_BYTES)) {
        sweep(shape, io, 0, end);
    } else {
        long_path(io.a, io.b, io.out, end);
    }
}

#endif
