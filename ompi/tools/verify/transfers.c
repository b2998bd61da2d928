/* The calls that only move data, which must come through untouched. */
#include "trial.h"

#define TYPE(t) (t)->pattern.type->handle

/* Expects `count` elements of a rank's input, from its element `first` on, at element `at`. */
static void expect_from(trial_t *t, int rank, size_t first, size_t at, size_t count)
{
    period_t input;
    pattern_input(&t->pattern, rank, input);
    trial_tile(t, t->expected, at, input, first, count);
}

static void prepare_buffers(trial_t *t, int blocks_sent, int blocks_received)
{
    trial_allocate(t, (size_t) blocks_sent * (size_t) t->count,
                   (size_t) blocks_received * (size_t) t->count);
    trial_tile(t, t->send, 0, t->input, 0, t->send_count);
}

/* Every rank sends its block number `block`. */
static void expect_from_all(trial_t *t, int block)
{
    size_t count = (size_t) t->count;
    for (int rank = 0; rank < t->size; rank++) {
        expect_from(t, rank, (size_t) block * count, (size_t) rank * count, count);
    }
}

static void prepare_bcast(trial_t *t)
{
    prepare_buffers(t, 0, 1);
    trial_tile(t, t->receive, 0, t->input, 0, t->receive_count);
    expect_from(t, t->root, 0, 0, t->receive_count);
}

static void prepare_gather(trial_t *t)
{
    prepare_buffers(t, 1, t->size);
    if (t->rank == t->root) {
        expect_from_all(t, 0);
    }
}

static void prepare_allgather(trial_t *t)
{
    prepare_buffers(t, 1, t->size);
    expect_from_all(t, 0);
}

static void prepare_scatter(trial_t *t)
{
    prepare_buffers(t, t->size, 1);
    expect_from(t, t->root, (size_t) t->rank * (size_t) t->count, 0, (size_t) t->count);
}

static void prepare_alltoall(trial_t *t)
{
    prepare_buffers(t, t->size, t->size);
    expect_from_all(t, t->rank);
}

/* Two ranks exchange all, half or none of a block; the rest of it must stay as it is. */
static void prepare_alltoallv(trial_t *t)
{
    prepare_buffers(t, t->size, t->size);
    for (int rank = 0; rank < t->size; rank++) {
        t->counts[rank] = t->count * (2 - (rank + t->rank) % 3) / 2;
        t->displacements[rank] = rank * t->count;
        expect_from(t, rank, (size_t) t->rank * (size_t) t->count, (size_t) t->displacements[rank],
                    (size_t) t->counts[rank]);
    }
}

static int previous_rank(const trial_t *t) { return (t->rank + t->size - 1) % t->size; }

static void prepare_ring(trial_t *t)
{
    prepare_buffers(t, 1, 1);
    expect_from(t, previous_rank(t), 0, 0, (size_t) t->count);
}

#define BOTH_BUFFERS(t) (t)->send, (t)->count, TYPE(t), (t)->receive, (t)->count, TYPE(t)

static int bcast(trial_t *t) { return MPI_Bcast(t->receive, t->count, TYPE(t), t->root, t->comm); }
static int gather(trial_t *t) { return MPI_Gather(BOTH_BUFFERS(t), t->root, t->comm); }
static int allgather(trial_t *t) { return MPI_Allgather(BOTH_BUFFERS(t), t->comm); }
static int scatter(trial_t *t) { return MPI_Scatter(BOTH_BUFFERS(t), t->root, t->comm); }
static int alltoall(trial_t *t) { return MPI_Alltoall(BOTH_BUFFERS(t), t->comm); }

static int alltoallv(trial_t *t)
{
    return MPI_Alltoallv(t->send, t->counts, t->displacements, TYPE(t), t->receive, t->counts,
                         t->displacements, TYPE(t), t->comm);
}

static int ring(trial_t *t)
{
    int error = MPI_Irecv(t->receive, t->count, TYPE(t), previous_rank(t), 0, t->comm, &t->request);
    return error ? error
                 : MPI_Send(t->send, t->count, TYPE(t), (t->rank + 1) % t->size, 0, t->comm);
}

#define TRANSFER(text, has_root, prepare_it, call_it)                                    \
    {                                                                                    \
        .name = (text), .purpose = MOVES, .rooted = (has_root), .prepare = (prepare_it), \
        .call = (call_it)                                                                \
    }

const collective_t transfers[] = {
    TRANSFER("bcast", true, prepare_bcast, bcast),
    TRANSFER("gather", true, prepare_gather, gather),
    TRANSFER("allgather", false, prepare_allgather, allgather),
    TRANSFER("scatter", true, prepare_scatter, scatter),
    TRANSFER("alltoall", false, prepare_alltoall, alltoall),
    TRANSFER("alltoallv", false, prepare_alltoallv, alltoallv),
    TRANSFER("send_recv", false, prepare_ring, ring),
};

const int transfer_count = COUNT_OF(transfers);
