#include "trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reference.h"
#include "values.h"

enum { CANARY = 0xa5, CANARY_BYTES = 64, INPUT_PADDING = 0xee };

void *checked_realloc(void *memory, size_t bytes)
{
    void *grown = realloc(memory, bytes ? bytes : 1);
    if (!grown) {
        fprintf(stderr, "out of memory for %zu bytes\n", bytes);
        MPI_Abort(MPI_COMM_WORLD, 2);
        abort();
    }
    return grown;
}

static bool sums_wide(int op) { return op == OP_AVG || op == OP_SUM_WIDE; }

static void input_element(const pattern_t *pattern, int rank, int index, char *element)
{
    const format_t *format = pattern->type->format;
    rng_t rng = {pattern->seed * 1000003 + (uint64_t) rank * PERIOD + (uint64_t) index};
    int op = combining_op(pattern->op);
    bool rounds = !is_integer(format) && (op == OP_AVX_SUM || op == OP_AVX_PROD);
    if (pattern->type->group == LOGICAL) {
        put_integer(format, element, (next_random(&rng) % 4 == 0) == (pattern->op == OP_AVX_LOR));
    } else if (!rounds) {
        put_wild(format, &rng, element);
    } else if (pattern->order_matters) {
        put_ill_conditioned(format, &rng, element);
    } else {
        put_exact(pattern->op, format, rank, &rng, element);
    }
}

void pattern_input(const pattern_t *pattern, int rank, period_t input)
{
    size_t extent = pattern->type->format->extent;
    memset(input, INPUT_PADDING, PERIOD * extent);
    for (int i = 0; i < PERIOD; i++) {
        input_element(pattern, rank, i, input + (size_t) i * extent);
    }
}

typedef struct {
    const pattern_t *pattern;
    int index, first_rank, end_rank;
} walk_t;

/* The documented order, stated anew: of `leaves` leaves, the first take two ranks each. Ranks from
 * end_rank on are left out. Returns false if that leaves none. */
static bool combine_ranks(const walk_t *walk, int first, int ranks, int leaves, char *sum)
{
    const format_t *format = walk->pattern->type->format;
    int op = walk->pattern->op;
    char right[MAX_ELEMENT_BYTES] = {0};
    if (first >= walk->end_rank) {
        return false;
    }
    if (ranks == 1) {
        input_element(walk->pattern, walk->first_rank + first, walk->index,
                      sums_wide(op) ? right : sum);
        if (sums_wide(op)) {
            reference_widen(format, right, sum);
        }
        return true;
    }
    int half = leaves / 2, pairs = ranks - leaves;
    int left_ranks = half ? half + (pairs < half ? pairs : half) : 1;
    combine_ranks(walk, first, left_ranks, half, sum);
    if (combine_ranks(walk, first + left_ranks, ranks - left_ranks, half, right)) {
        reference_reduce(combining_op(op), sums_wide(op) ? sum_format_of(format) : format, sum,
                         right, sum);
    }
    return true;
}

void pattern_result(const pattern_t *pattern, int first_rank, int ranks, int taken, period_t result)
{
    const format_t *format = pattern->type->format;
    int leaves = 1;
    while (2 * leaves <= ranks) {
        leaves *= 2;
    }
    memset(result, CANARY, PERIOD * format->extent);
    for (int i = 0; i < PERIOD; i++) {
        char sum[MAX_ELEMENT_BYTES] = {0}, *out = result + (size_t) i * format->extent;
        walk_t walk = {pattern, i, first_rank, taken};
        if (taken == 0) {
            reference_identity(pattern->op, format, out);
        } else if (pattern->op == OP_AVG && is_integer(format)) {
            __int128 total = 0;
            for (int rank = 0; rank < taken; rank++) {
                input_element(pattern, first_rank + rank, i, sum);
                total += get_integer(format, sum);
            }
            put_integer(format, out, total / taken);
        } else if (combine_ranks(&walk, 0, ranks, leaves, sum) && sums_wide(pattern->op)) {
            reference_divide(format, sum, pattern->op == OP_AVG ? taken : 1, out);
        } else {
            copy_element(format, out, sum);
        }
    }
}

void trial_open(trial_t *trial, MPI_Comm comm)
{
    int inter, world_rank;
    *trial = (trial_t){.comm = comm, .request = MPI_REQUEST_NULL};
    MPI_Comm_test_inter(comm, &inter);
    MPI_Comm_rank(comm, &trial->rank);
    MPI_Comm_size(comm, &trial->size);
    trial->inter = inter;
    trial->peer_size = trial->size;
    if (inter) {
        MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
        MPI_Comm_remote_size(comm, &trial->peer_size);
        trial->own_base = world_rank - trial->rank;
        trial->peer_base = trial->own_base ? 0 : trial->size;
    }
    trial->counts = checked_realloc(NULL, (size_t) trial->size * sizeof(int));
    trial->displacements = checked_realloc(NULL, (size_t) trial->size * sizeof(int));
}

void trial_close(trial_t *trial)
{
    free(trial->counts);
    free(trial->displacements);
    free(trial->own_send);
    free(trial->own_receive);
    free(trial->expected);
}

void trial_work_out(trial_t *trial, const collective_t *collective)
{
    const pattern_t *pattern = &trial->pattern;
    int scanned = trial->rank + (collective->purpose == SCANS);
    pattern_input(pattern, trial->own_base + trial->rank, trial->input);
    if (collective->purpose == REDUCES_LOCALLY) {
        pattern_result(pattern, trial->rank, 2, 2, trial->result);
    } else if (collective->purpose == SCANS || collective->purpose == SCANS_EXCLUSIVELY) {
        pattern_result(pattern, 0, trial->size, scanned, trial->result);
    } else if (collective->purpose != MOVES) {
        pattern_result(pattern, trial->peer_base, trial->peer_size, trial->peer_size,
                       trial->result);
    }
}

static char *place(const trial_t *trial, char *lent, char **own, size_t bytes)
{
    if (lent && bytes > trial->lent_bytes) {
        fprintf(stderr, "a buffer of %zu bytes does not fit in the memory lent for it\n", bytes);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    return lent ? lent : (*own = checked_realloc(*own, bytes));
}

void trial_allocate(trial_t *trial, size_t send_count, size_t receive_count)
{
    const format_t *format = trial->pattern.type->format;
    trial->send_count = send_count;
    trial->checked_count = receive_count;
    trial->receive_count =
        trial->in_place && send_count > receive_count ? send_count : receive_count;
    size_t bytes = span_of(format, trial->receive_count) + CANARY_BYTES;

    /* A persistent request is bound to its buffers. */
    if (trial->request == MPI_REQUEST_NULL) {
        trial->send = place(trial, trial->lent_send, &trial->own_send, span_of(format, send_count));
        trial->receive = place(trial, trial->lent_receive, &trial->own_receive, bytes);
        trial->expected = checked_realloc(trial->expected, bytes);
    }
    memset(trial->send, INPUT_PADDING, span_of(format, send_count));
    memset(trial->receive, CANARY, bytes);
    memset(trial->expected, CANARY, bytes);
}

void trial_tile(const trial_t *trial, char *buffer, size_t at, const period_t period, size_t first,
                size_t count)
{
    const format_t *format = trial->pattern.type->format;
    bool padded =
        format->family == PAIR && format->first->size + format->second->size < format->extent;
    for (size_t done = 0, run; done < count; done += run) {
        size_t index = (first + done + (size_t) trial->phase) % PERIOD;
        char *to = buffer + (at + done) * format->extent;
        run = padded ? 1 : PERIOD - index < count - done ? PERIOD - index : count - done;
        if (padded) {
            copy_element(format, to, period + index * format->extent);
        } else {
            memcpy(to, period + index * format->extent, run * format->extent);
        }
    }
}

const char *trial_verify(const trial_t *trial)
{
    static _Thread_local char text[256];
    const format_t *format = trial->pattern.type->format;
    size_t end = span_of(format, trial->receive_count);
    long wrong = first_difference(format, trial->receive, trial->expected, trial->checked_count);
    if (wrong >= 0) {
        size_t at = (size_t) wrong * format->extent;
        snprintf(text, sizeof text, "element %ld is %s, not %s (or its padding changed)", wrong,
                 element_text(format, trial->receive + at),
                 element_text(format, trial->expected + at));
        return text;
    }
    return memcmp(trial->receive + end, trial->expected + end, CANARY_BYTES)
               ? "wrote past the end of the result"
               : NULL;
}

uint64_t trial_digest_input(const trial_t *trial)
{
    return digest_of(trial->send, span_of(trial->pattern.type->format, trial->send_count));
}
