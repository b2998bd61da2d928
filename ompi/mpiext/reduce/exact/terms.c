/* Finds each sum's terms and result among the axes of a call. */
#include "terms.h"

size_t mpix_count_elements(const mpix_axis_t *axes, int rank)
{
    size_t count = 1;
    for (int i = 0; i < rank; i++) {
        count *= (size_t) axes[i].extent;
    }
    return count;
}

static uint64_t scramble(uint64_t bits)
{
    for (int round = 0; round < 3; round++) {
        bits = (bits ^ bits >> 31) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    }
    return bits ^ bits >> 29;
}

/* C has no scalar, so a single result has one shape however it is given. */
uint64_t mpix_hash_shape(const mpix_axis_t *axes, int rank)
{
    uint64_t hash = 0;
    if (mpix_count_elements(axes, rank) == 1) {
        return hash;
    }
    for (int i = 0; i < rank; i++) {
        hash = scramble(hash + (uint64_t) axes[i].extent + 1);
    }
    return hash;
}

/* An axis of one element goes last, where it joins any other. */
static ptrdiff_t spacing(const mpix_axis_t *axis)
{
    return axis->extent == 1 ? PTRDIFF_MAX : labs(axis->stride.x);
}

static int compare_axes(const void *a, const void *b)
{
    return (spacing(a) > spacing(b)) - (spacing(a) < spacing(b));
}

static bool continues(const mpix_axis_t *inner, const mpix_axis_t *outer)
{
    mpix_offsets_t end = mpix_advance((mpix_offsets_t){0}, inner->stride, inner->extent);
    return outer->extent == 1 || memcmp(&end, &outer->stride, sizeof end) == 0;
}

/* Keeps the order of the elements. Returns the new rank. */
static int join(mpix_axis_t *to, const mpix_axis_t *from, int rank)
{
    int kept = 0;
    for (int i = 0; i < rank; i++) {
        if (kept > 0 && to[kept - 1].extent == 1) {
            to[kept - 1] = from[i];
        } else if (kept > 0 && continues(&to[kept - 1], &from[i])) {
            to[kept - 1].extent *= from[i].extent;
        } else {
            to[kept++] = from[i];
        }
    }
    return kept;
}

void mpix_simplify_axes(mpix_call_t *call)
{
    mpix_axis_t *axes = call->axes, *fields = axes + call->summed_rank;
    if (call->summed_rank > 1) {
        qsort(axes, (size_t) call->summed_rank, sizeof *axes, compare_axes);
    }
    call->summed_rank = join(axes, axes, call->summed_rank);
    call->field_rank = join(axes + call->summed_rank, fields, call->field_rank);
}

/* (a + bi)(c + di) is ac - bd, and then ad + bc. Conjugating x negates b. */
static void list_products(const mpix_call_t *call, bool imaginary, mpix_run_t *run)
{
    ptrdiff_t b = (ptrdiff_t) call->x_number.bytes, d = (ptrdiff_t) call->y_number.bytes;
    bool has_b = call->x_number.parts == 2, has_d = call->y_number.parts == 2;
    bool conjugated = call->formula == MPIX_DOT_CONJUGATED;
    if (!imaginary || has_d) {
        run->products[run->product_count++] = (mpix_product_t){0, imaginary ? d : 0, false};
    }
    if (has_b && (imaginary || has_d)) {
        run->products[run->product_count++] =
            (mpix_product_t){b, imaginary ? 0 : d, imaginary == conjugated};
    }
}

mpix_run_t mpix_run_at(const mpix_terms_t *terms, size_t sum, size_t most)
{
    const mpix_call_t *call = terms->call;
    const mpix_axis_t *axes = call->axes + call->summed_rank;
    bool imaginary = sum >= terms->fields;
    size_t field = imaginary ? sum - terms->fields : sum;
    mpix_run_t run = {.start.result = imaginary ? (ptrdiff_t) call->result_number.bytes : 0,
                      .sums = 1};
    for (int i = 0; i < call->field_rank; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): an empty axis has no sums */
        size_t extent = (size_t) axes[i].extent, index = field < extent ? field : field % extent;
        field = field < extent ? 0 : field / extent;
        run.start = mpix_advance(run.start, axes[i].stride, (ptrdiff_t) index);
        if (i == 0) {
            run.stride = axes[i].stride;
            run.sums = mpix_least(most, extent - index);
        }
    }
    list_products(call, imaginary, &run);
    return run;
}
