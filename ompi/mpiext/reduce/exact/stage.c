/* Adds one sum's terms to an accumulator. Those of strided, masked, complex or mixed arrays are
 * first gathered into contiguous runs of one type. */
#include "terms.h"

#include "ompi/mca/op/avx/isa/mode.h"

/* Small enough for a thread's stack. A shorter run is gathered, to spread a call's fixed cost. */
enum { STAGE_BYTES = 4096, SHORTEST_DIRECT_RUN = 256 };

typedef struct {
    const mpix_call_t *call;
    exact_accumulator_t *acc;
    exact_fn *kernel;
    mpix_product_t product;
    size_t bytes; /* of one number, as the kernel takes it */
    size_t held, capacity;
    /* A dot product keeps y in the second half. */
    _Alignas(64) char numbers[STAGE_BYTES];
} stage_t;

static void flush(stage_t *stage)
{
    if (stage->held > 0) {
        stage->kernel(stage->acc, stage->numbers, stage->numbers + STAGE_BYTES / 2, stage->held);
        stage->held = 0;
    }
}

/* Little-endian, so a float is the low half of the word. */
INLINE void copy_number(char *to, size_t bytes, const char *from, size_t from_bytes, uint64_t flip)
{
    uint64_t bits = 0;
    if (from_bytes < bytes) {
        float single;
        memcpy(&single, from, sizeof single);
        memcpy(&bits, &(double){single}, sizeof bits);
    } else {
        memcpy(&bits, from, bytes);
    }
    bits ^= flip;
    memcpy(to, &bits, bytes);
}

/* A term that is masked out is overwritten by the next, so the loop has no branch to mispredict.
 * A sum's y_bytes are 0. */
INLINE void gather(stage_t *stage, mpix_offsets_t at, mpix_axis_t axis, size_t x_bytes,
                   size_t y_bytes)
{
    size_t bytes = x_bytes > y_bytes ? x_bytes : y_bytes;
    uint64_t flip = (uint64_t) stage->product.negated << (8 * bytes - 1);
    const char *x = stage->call->x + at.x + stage->product.x;
    const char *y = y_bytes ? stage->call->y + at.y + stage->product.y : NULL;
    const char *mask = stage->call->mask ? stage->call->mask + at.mask : NULL;
    for (ptrdiff_t i = 0; i < axis.extent;) {
        size_t held = stage->held;
        ptrdiff_t end = i + (ptrdiff_t) (stage->capacity - held);
        for (end = end < axis.extent ? end : axis.extent; i < end; i++) {
            char *to = stage->numbers + held * bytes;
            copy_number(to, bytes, x + i * axis.stride.x, x_bytes, flip);
            if (y_bytes) {
                copy_number(to + STAGE_BYTES / 2, bytes, y + i * axis.stride.y, y_bytes, 0);
            }
            held += !mask || mask[i * axis.stride.mask];
        }
        stage->held = held;
        if (held > stage->capacity - stage->capacity / 8) {
            flush(stage);
        }
    }
}

INLINE void gather_with_x_of(size_t x_bytes, stage_t *stage, mpix_offsets_t at, mpix_axis_t axis)
{
    if (stage->call->formula == MPIX_SUM_OF_X) {
        gather(stage, at, axis, x_bytes, 0);
    } else if (stage->call->y_number.bytes == sizeof(float)) {
        gather(stage, at, axis, x_bytes, sizeof(float));
    } else {
        gather(stage, at, axis, x_bytes, sizeof(double));
    }
}

static bool is_plain(mpix_number_t number, ptrdiff_t stride, size_t bytes)
{
    return number.parts == 1 && number.bytes == bytes && stride == (ptrdiff_t) bytes;
}

/* Whether the kernel can read the first axis where it lies. */
static bool has_plain_rows(const mpix_call_t *call, size_t bytes)
{
    return !call->mask && is_plain(call->x_number, call->axes->stride.x, bytes)
           && (call->formula == MPIX_SUM_OF_X
               || is_plain(call->y_number, call->axes->stride.y, bytes));
}

static void add_plain_row(exact_fn *kernel, exact_accumulator_t *acc, const mpix_call_t *call,
                          mpix_offsets_t at)
{
    kernel(acc, call->x + at.x, call->formula == MPIX_SUM_OF_X ? NULL : call->y + at.y,
           (size_t) call->axes->extent);
}

static void add_box(stage_t *stage, mpix_offsets_t at, int rank)
{
    const mpix_call_t *call = stage->call;
    const mpix_axis_t *axis = &call->axes[rank - 1];
    if (rank > 1) {
        for (ptrdiff_t i = 0; i < axis->extent; i++) {
            add_box(stage, mpix_advance(at, axis->stride, i), rank - 1);
        }
    } else if (axis->extent >= SHORTEST_DIRECT_RUN && has_plain_rows(call, stage->bytes)) {
        add_plain_row(stage->kernel, stage->acc, call, at);
    } else if (call->x_number.bytes == sizeof(float)) {
        gather_with_x_of(sizeof(float), stage, at, *axis);
    } else {
        gather_with_x_of(sizeof(double), stage, at, *axis);
    }
}

/* Apart, so that a plain row does not take the stage's room on the stack, and so that no conversion
 * can move out of the default mode. */
static __attribute__((noinline)) void add_staged(const mpix_terms_t *terms, const mpix_run_t *run,
                                                 exact_accumulator_t *acc)
{
    stage_t stage;
    stage.call = terms->call;
    stage.acc = acc;
    stage.kernel = terms->kernels->add[terms->kind];
    stage.bytes = exact_bytes(terms->kind);
    stage.held = 0;
    stage.capacity = STAGE_BYTES / (exact_is_dot(terms->kind) ? 2 : 1) / stage.bytes;
    for (int i = 0; i < run->product_count; i++) {
        stage.product = run->products[i];
        add_box(&stage, run->start, terms->call->summed_rank);
    }
    flush(&stage);
}

void mpix_add_sum(const mpix_terms_t *terms, size_t sum, exact_accumulator_t *acc)
{
    const mpix_call_t *call = terms->call;
    if (terms->elements == 0) {
        return;
    }
    mpix_run_t run = mpix_run_at(terms, sum, 1);
    fp_state_t callers = enter_default_mode();
    if (call->summed_rank == 1 && has_plain_rows(call, exact_bytes(terms->kind))) {
        add_plain_row(terms->kernels->add[terms->kind], acc, call, run.start);
    } else {
        add_staged(terms, &run, acc);
    }
    leave_default_mode(callers);
}
