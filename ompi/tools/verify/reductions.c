/* The calls that reduce. */
#include "trial.h"

#include <string.h>

#include "functions.h"

#define TYPE_AND_OP(t) (t)->pattern.type->handle, mpi_op((t)->pattern.op)

/* This rank's result is `count` elements of the reduced vector, from `first` on. */
static void prepare_part(trial_t *t, bool in_place, size_t total, size_t first, size_t count)
{
    trial_allocate(t, total, count);
    trial_tile(t, in_place ? t->receive : t->send, 0, t->input, 0, total);
    trial_tile(t, t->expected, 0, t->result, first, count);
}

static void prepare_whole(trial_t *t)
{
    prepare_part(t, t->in_place, (size_t) t->count, 0, (size_t) t->count);
}

/* On an intercommunicator, the sweep's root counts through the ranks of both groups. */
static int root_argument(const trial_t *t)
{
    int here = t->root - t->own_base;
    if (!t->inter) {
        return t->root;
    }
    return here < 0 || here >= t->size ? t->root - t->peer_base
           : here == t->rank           ? MPI_ROOT
                                       : MPI_PROC_NULL;
}

static bool is_root(const trial_t *t) { return t->root == t->own_base + t->rank; }

/* The other ranks' receive buffers must stay as they are. */
static void prepare_reduce(trial_t *t)
{
    prepare_part(t, t->in_place && is_root(t), (size_t) t->count, 0, (size_t) t->count);
    if (!is_root(t)) {
        memcpy(t->expected, t->receive, span_of(t->pattern.type->format, t->checked_count));
    }
}

static void prepare_exscan(trial_t *t)
{
    prepare_whole(t);
    t->checked_count = t->rank > 0 || t->identity ? t->checked_count : 0;
}

/* Both groups of an intercommunicator must scatter vectors of one length. */
static int block_count(const trial_t *t) { return t->inter ? t->count * t->peer_size : t->count; }

static void prepare_scatter_block(trial_t *t)
{
    size_t block = (size_t) block_count(t);
    prepare_part(t, t->in_place, block * (size_t) t->size, block * (size_t) t->rank, block);
}

/* Uneven blocks, some of them empty: each even rank leaves half or all of its share to the next. */
static void prepare_scatter(trial_t *t)
{
    size_t first = 0;
    int block = block_count(t);
    for (int rank = 0; rank < t->size; rank++) {
        int given = rank / 2 % 2 ? block : block / 2;
        t->counts[rank] = rank % 2 ? block + given : rank + 1 < t->size ? block - given : block;
        first += rank < t->rank ? (size_t) t->counts[rank] : 0;
    }
    prepare_part(t, t->in_place, (size_t) block * (size_t) t->size, first,
                 (size_t) t->counts[t->rank]);
}

static void prepare_local(trial_t *t)
{
    period_t other;
    pattern_input(&t->pattern, t->rank + 1, other);
    prepare_whole(t);
    trial_tile(t, t->receive, 0, other, 0, (size_t) t->count);
}

static int call_kind(trial_t *t, kind_t kind)
{
    bool in_place = t->in_place && (kind != REDUCE || is_root(t));
    arguments_t arguments = {.in = in_place ? MPI_IN_PLACE : t->send,
                             .out = t->receive,
                             .count = kind == SCATTER_BLOCK ? block_count(t) : t->count,
                             .counts = t->counts,
                             .type = t->pattern.type->handle,
                             .op = mpi_op(t->pattern.op),
                             .root = root_argument(t),
                             .comm = t->comm};
    return call_function(kind, t->form, &arguments, &t->request);
}

static int allreduce(trial_t *t) { return call_kind(t, ALLREDUCE); }
static int reduce(trial_t *t) { return call_kind(t, REDUCE); }
static int scatter(trial_t *t) { return call_kind(t, SCATTER); }
static int scatter_block(trial_t *t) { return call_kind(t, SCATTER_BLOCK); }
static int scan(trial_t *t) { return call_kind(t, SCAN); }
static int exscan(trial_t *t) { return call_kind(t, EXSCAN); }

static int reduce_local(trial_t *t)
{
    return MPI_Reduce_local(t->send, t->receive, t->count, TYPE_AND_OP(t));
}

typedef int accumulate_fn(trial_t *t, MPI_Datatype type, MPI_Op op, char *fetched);

/* The root's window starts as its input. The others accumulate into it, and it ends as the result.
 */
static int accumulate_with(trial_t *t, accumulate_fn *accumulate)
{
    static _Thread_local char fetched[WINDOW_ELEMENTS * MAX_ELEMENT_BYTES];
    const format_t *format = t->pattern.type->format;
    int error = MPI_SUCCESS;
    memcpy(t->window_base, t->send, span_of(format, t->send_count));
    MPI_Win_sync(t->window);
    MPI_Barrier(t->comm);
    if (!is_root(t)) {
        error = accumulate(t, TYPE_AND_OP(t), fetched);
        MPI_Win_flush(t->root, t->window);
    }
    MPI_Barrier(t->comm);
    MPI_Win_sync(t->window);
    for (size_t at = 0; is_root(t) && at < t->send_count * format->extent; at += format->extent) {
        copy_element(format, t->receive + at, t->window_base + at);
    }
    return error;
}

#define TARGET(t) (t)->root, 0, (t)->count, type, op, (t)->window

static int put_only(trial_t *t, MPI_Datatype type, MPI_Op op, char *fetched)
{
    return t->form == BLOCKING ? MPI_Accumulate(t->send, t->count, type, TARGET(t))
                               : MPI_Raccumulate(t->send, t->count, type, TARGET(t), &t->request);
}

static int get_and_put(trial_t *t, MPI_Datatype type, MPI_Op op, char *fetched)
{
    return t->form == BLOCKING
               ? MPI_Get_accumulate(t->send, t->count, type, fetched, t->count, type, TARGET(t))
               : MPI_Rget_accumulate(t->send, t->count, type, fetched, t->count, type, TARGET(t),
                                     &t->request);
}

static int one_by_one(trial_t *t, MPI_Datatype type, MPI_Op op, char *fetched)
{
    size_t extent = t->pattern.type->format->extent;
    int error = MPI_SUCCESS;
    for (size_t at = 0; error == MPI_SUCCESS && at < t->send_count * extent; at += extent) {
        error = MPI_Fetch_and_op(t->send + at, fetched + at, type, t->root, (MPI_Aint) at, op,
                                 t->window);
    }
    return error;
}

static int accumulate(trial_t *t) { return accumulate_with(t, put_only); }
static int get_accumulate(trial_t *t) { return accumulate_with(t, get_and_put); }
static int fetch_and_op(trial_t *t) { return accumulate_with(t, one_by_one); }

/* The first rows are in the order of kind_t. */
/* clang-format off */
const collective_t reductions[] = {
    /* name                  purpose            rooted in place inter */
    {"allreduce",            REDUCES,           false, true,    true,  prepare_whole,         allreduce},
    {"reduce",               REDUCES,           true,  true,    true,  prepare_reduce,        reduce},
    {"reduce_scatter",       REDUCES,           false, true,    true,  prepare_scatter,       scatter},
    {"reduce_scatter_block", REDUCES,           false, true,    true,  prepare_scatter_block, scatter_block},
    {"scan",                 SCANS,             false, true,    false, prepare_whole,         scan},
    {"exscan",               SCANS_EXCLUSIVELY, false, true,    false, prepare_exscan,        exscan},
    {"reduce_local",         REDUCES_LOCALLY,   false, false,   false, prepare_local,         reduce_local},
    {"accumulate",           ACCUMULATES,       true,  false,   false, prepare_reduce,        accumulate},
    {"get_accumulate",       ACCUMULATES,       true,  false,   false, prepare_reduce,        get_accumulate},
    {"fetch_and_op",         ACCUMULATES,       true,  false,   false, prepare_reduce,        fetch_and_op},
};
/* clang-format on */

const int reduction_count = COUNT_OF(reductions);
