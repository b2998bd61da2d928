/* Walks strided and masked arrays, and hands the kernel contiguous runs of their terms. */
#include "mpix_reduce_exact.h"

/* Small enough for a thread's stack. A shorter run is gathered, to spread a call's fixed cost. */
enum { STAGE_BYTES = 4096, SHORTEST_DIRECT_RUN = 256 };

typedef struct {
    const char *x, *y, *mask;
} place_t;

typedef struct {
    op_avx_exact_t *acc;
    op_avx_exact_fn *kernel;
    size_t bytes; /* of one number */
    size_t held, capacity;
    /* A dot product keeps y in the second half. */
    _Alignas(64) char numbers[STAGE_BYTES];
} stage_t;

static place_t advance(place_t place, const mpix_axis_t *axis, ptrdiff_t steps)
{
    return (place_t){place.x + steps * axis->x_stride,
                     place.y ? place.y + steps * axis->y_stride : NULL,
                     place.mask ? place.mask + steps * axis->mask_stride : NULL};
}

static void flush(stage_t *stage)
{
    if (stage->held > 0) {
        op_avx_exact_add(stage->kernel, stage->acc, stage->numbers,
                         stage->numbers + STAGE_BYTES / 2, stage->held);
        stage->held = 0;
    }
}

/* A term that is masked out is overwritten by the next, so the loop has no branch to mispredict. */
static inline __attribute__((always_inline)) void gather(stage_t *stage, place_t place,
                                                         mpix_axis_t axis, size_t bytes)
{
    for (ptrdiff_t i = 0; i < axis.extent;) {
        size_t held = stage->held;
        ptrdiff_t end = i + (ptrdiff_t) (stage->capacity - held);
        for (end = end < axis.extent ? end : axis.extent; i < end; i++) {
            memcpy(stage->numbers + held * bytes, place.x + i * axis.x_stride, bytes);
            if (place.y) {
                memcpy(stage->numbers + STAGE_BYTES / 2 + held * bytes, place.y + i * axis.y_stride,
                       bytes);
            }
            held += !place.mask || place.mask[i * axis.mask_stride];
        }
        stage->held = held;
        if (held > stage->capacity - stage->capacity / 8) {
            flush(stage);
        }
    }
}

static bool is_plain_run(place_t place, const mpix_axis_t *axis, size_t bytes)
{
    return !place.mask && axis->x_stride == (ptrdiff_t) bytes
           && (!place.y || axis->y_stride == (ptrdiff_t) bytes);
}

static void add_run(stage_t *stage, place_t place, const mpix_axis_t *axis)
{
    size_t bytes = stage->bytes;
    if (is_plain_run(place, axis, bytes) && axis->extent >= SHORTEST_DIRECT_RUN) {
        op_avx_exact_add(stage->kernel, stage->acc, place.x, place.y, (size_t) axis->extent);
    } else if (bytes == sizeof(float)) {
        gather(stage, place, *axis, sizeof(float));
    } else {
        gather(stage, place, *axis, sizeof(double));
    }
}

static void add_box(stage_t *stage, place_t place, const mpix_axis_t *axes, int rank)
{
    for (ptrdiff_t i = 0; i < axes[rank - 1].extent; i++) {
        place_t slice = advance(place, &axes[rank - 1], i);
        if (rank > 2) {
            add_box(stage, slice, axes, rank - 1);
        } else {
            add_run(stage, slice, axes);
        }
    }
}

/* Apart, so that a plain run does not take the stage's room on the stack. */
static __attribute__((noinline)) void add_staged(op_avx_exact_t *acc, op_avx_exact_fn *kernel,
                                                 size_t bytes, const mpix_terms_t *terms,
                                                 place_t place)
{
    stage_t stage;
    stage.acc = acc;
    stage.kernel = kernel;
    stage.bytes = bytes;
    stage.held = 0;
    stage.capacity = STAGE_BYTES / (terms->dot ? 2 : 1) / bytes;
    if (terms->summed_rank > 1) {
        add_box(&stage, place, terms->axes, terms->summed_rank);
    } else {
        add_run(&stage, place, terms->axes);
    }
    flush(&stage);
}

void mpix_add_field(op_avx_exact_t *acc, op_avx_exact_fn *kernel, size_t bytes,
                    const mpix_terms_t *terms, size_t field, size_t part)
{
    place_t place = {terms->x + part, terms->dot ? terms->y : NULL, terms->mask};
    for (int i = 0; i < terms->field_rank; i++) {
        const mpix_axis_t *axis = &terms->axes[terms->summed_rank + i];
        place = advance(place, axis, (ptrdiff_t) (field % (size_t) axis->extent));
        field /= (size_t) axis->extent;
    }
    if (terms->summed_rank == 1 && is_plain_run(place, terms->axes, bytes)) {
        op_avx_exact_add(kernel, acc, place.x, place.y, (size_t) terms->axes->extent);
    } else {
        add_staged(acc, kernel, bytes, terms, place);
    }
}

/* An axis of one element goes last, where it joins any other. */
static ptrdiff_t spacing(const mpix_axis_t *axis)
{
    return axis->extent == 1 ? PTRDIFF_MAX : labs(axis->x_stride);
}

static int compare_axes(const void *a, const void *b)
{
    return (spacing(a) > spacing(b)) - (spacing(a) < spacing(b));
}

static bool continues(const mpix_axis_t *inner, const mpix_axis_t *outer)
{
    return outer->extent == 1
           || (outer->x_stride == inner->extent * inner->x_stride
               && outer->y_stride == inner->extent * inner->y_stride
               && outer->mask_stride == inner->extent * inner->mask_stride);
}

void mpix_simplify_axes(mpix_terms_t *terms)
{
    mpix_axis_t *axes = terms->axes;
    int kept = 1;
    if (terms->summed_rank == 1) {
        return;
    }
    qsort(axes, (size_t) terms->summed_rank, sizeof *axes, compare_axes);
    for (int i = 1; i < terms->summed_rank; i++) {
        if (continues(&axes[kept - 1], &axes[i])) {
            axes[kept - 1].extent *= axes[i].extent;
        } else {
            axes[kept++] = axes[i];
        }
    }
    memmove(&axes[kept], &axes[terms->summed_rank], (size_t) terms->field_rank * sizeof *axes);
    terms->summed_rank = kept;
}
