/* The limit of an Allreduce on one node: the copies, adds and flags that the engine's design needs,
 * with no arguments to check and nothing to choose. For a few bytes that is one line's crossing. */
#include "bench_cases.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "bench.h"
#include "ompi/avxplus/common/machine.h"

enum {
    LINE = 64,
    LINE_PAIR = 2 * LINE,
    /* These mirror the engine's. */
    MOST_RANKS = 16,
    DEPTH = 3,
    PAIR_BYTES = 32 << 10,
    PAIR_PIECE_BYTES = 128 << 10,
    ALL_READ_BYTES = 8 << 10,
    ROUND_BYTES = 128 << 10,
    LEAST_DIRTIED_BYTES = 1 << 10,
    SPINS_BEFORE_YIELD = 1 << 12
};

/* A rank's input, or one piece of it for each rank, follows the flag in the same line. */
typedef struct {
    atomic_long copied;
    _Alignas(16) char data[];
} post_t;

typedef struct {
    _Alignas(LINE_PAIR) atomic_long combined;
    _Alignas(LINE_PAIR) char posts[];
} area_t;

typedef struct {
    MPI_Win window;
    int rank, ranks;
    bool is_whole, dirties_lines;
    size_t element_bytes, piece_bytes, post_bytes;
    long rounds; /* of all calls so far */
    table_entry_t entry;
    area_t *areas[MOST_RANKS];
} bare_t;

static void await(atomic_long *flag, long value)
{
    for (long spins = 1; atomic_load_explicit(flag, memory_order_acquire) < value; spins++) {
        if (spins % SPINS_BEFORE_YIELD == 0) {
            sched_yield();
        }
    }
}

static post_t *post_of(const bare_t *bare, int rank, long round)
{
    return (post_t *) (bare->areas[rank]->posts + (size_t) (round % DEPTH) * bare->post_bytes);
}

/* Adds the others' bytes, which lie at an offset in their posts, to this rank's. */
static void add_others(const workload_t *w, long round, size_t offset, size_t first, size_t bytes)
{
    const bare_t *bare = w->state;
    const char *sum = w->in + first;
    for (int rank = 0; rank < bare->ranks; rank++) {
        if (rank == bare->rank) {
            continue;
        }
        post_t *post = post_of(bare, rank, round);
        MPI_Datatype type = w->type->handle;
        int count = (int) (bytes / bare->element_bytes);
        await(&post->copied, round);
        bare->entry.kernel.three(post->data + offset, sum, w->out + first, &count, &type,
                                 bare->entry.module);
        sum = w->out + first;
    }
}

static void reduce_whole(const workload_t *w, bare_t *bare)
{
    size_t bytes = bytes_of(w);
    long round = ++bare->rounds;
    post_t *own = post_of(bare, bare->rank, round);
    memcpy(own->data, w->in, bytes);
    atomic_store_explicit(&own->copied, round, memory_order_release);
    add_others(w, round, 0, 0, bytes);
    if (bare->dirties_lines) {
        volatile char *read = post_of(bare, 1 - bare->rank, round)->data;
        for (size_t i = 0; i < bytes; i += LINE) {
            read[i] = read[i];
        }
    }
}

typedef struct {
    size_t first, bytes; /* in the vector */
    size_t offset;       /* in a post's data */
} piece_t;

static piece_t piece_of(const workload_t *w, int owner, long index)
{
    const bare_t *bare = w->state;
    size_t end = bytes_of(w);
    size_t first = (size_t) (index * bare->ranks + owner) * bare->piece_bytes;
    piece_t piece = {.offset = LINE_PAIR - sizeof(post_t) + (size_t) owner * bare->piece_bytes};
    if (first < end) {
        piece.first = first;
        piece.bytes = end - first < bare->piece_bytes ? end - first : bare->piece_bytes;
    }
    return piece;
}

/* Two ranks return a result in the lines that its input came in. */
static char *result_of(const bare_t *bare, int owner, long round, piece_t piece)
{
    int holder = bare->ranks == 2 ? 1 - owner : owner;
    return post_of(bare, holder, round)->data + piece.offset;
}

static void copy_in(const workload_t *w, const bare_t *bare, long index)
{
    long round = bare->rounds + 1 + index;
    post_t *own = post_of(bare, bare->rank, round);
    for (int owner = 0; owner < bare->ranks; owner++) {
        piece_t piece = piece_of(w, owner, index);
        if (owner != bare->rank) {
            memcpy(own->data + piece.offset, w->in + piece.first, piece.bytes);
        }
    }
    atomic_store_explicit(&own->copied, round, memory_order_release);
}

static void combine(const workload_t *w, const bare_t *bare, long index)
{
    long round = bare->rounds + 1 + index;
    piece_t piece = piece_of(w, bare->rank, index);
    add_others(w, round, piece.offset, piece.first, piece.bytes);
    memcpy(result_of(bare, bare->rank, round, piece), w->out + piece.first, piece.bytes);
    atomic_store_explicit(&bare->areas[bare->rank]->combined, round, memory_order_release);
}

static void copy_out(const workload_t *w, const bare_t *bare, long index)
{
    long round = bare->rounds + 1 + index;
    for (int owner = 0; owner < bare->ranks; owner++) {
        piece_t piece = piece_of(w, owner, index);
        if (owner != bare->rank) {
            await(&bare->areas[owner]->combined, round);
            memcpy(w->out + piece.first, result_of(bare, owner, round, piece), piece.bytes);
        }
    }
}

/* Each step is a round behind the one before it, so that a rank seldom waits. */
static void reduce_in_pieces(const workload_t *w, bare_t *bare)
{
    size_t round_bytes = bare->piece_bytes * (size_t) bare->ranks;
    long rounds = (long) ((bytes_of(w) + round_bytes - 1) / round_bytes);
    for (long index = 0; index < rounds + 2; index++) {
        if (index >= 2) {
            copy_out(w, bare, index - 2);
        }
        if (index < rounds) {
            copy_in(w, bare, index);
        }
        if (index >= 1 && index <= rounds) {
            combine(w, bare, index - 1);
        }
    }
    bare->rounds += rounds;
}

static int call_bare(const workload_t *w)
{
    bare_t *bare = w->state;
    if (bare->is_whole) {
        reduce_whole(w, bare);
    } else {
        reduce_in_pieces(w, bare);
    }
    return MPI_SUCCESS;
}

static size_t round_up(size_t number, size_t unit) { return (number + unit - 1) / unit * unit; }

static void choose_way(const workload_t *w, bare_t *bare)
{
    size_t bytes = bytes_of(w), ranks = (size_t) bare->ranks;
    size_t most_whole = ranks == 2 ? PAIR_BYTES : ALL_READ_BYTES / ranks;
    size_t most_piece = ranks == 2 ? PAIR_PIECE_BYTES : ROUND_BYTES / ranks;
    size_t share = (bytes + ranks - 1) / ranks;
    bare->is_whole = bytes <= most_whole;
    bare->element_bytes = w->type->format->extent;
    bare->piece_bytes = round_up(share < most_piece ? share : most_piece, LINE_PAIR);
    bare->post_bytes = LINE_PAIR + ranks * bare->piece_bytes;
    bare->dirties_lines =
        ranks == 2 && bytes >= LEAST_DIRTIED_BYTES && avxplus_dirtying_lines_pays();
}

static bool shares_one_node(MPI_Comm comm, int ranks)
{
    MPI_Comm node;
    int members;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &members);
    MPI_Comm_free(&node);
    return members == ranks;
}

static bool share_areas(const workload_t *w, bare_t *bare)
{
    size_t bytes = LINE_PAIR + sizeof(area_t) + DEPTH * bare->post_bytes;
    char *base;
    MPI_Comm_set_errhandler(w->comm, MPI_ERRORS_RETURN);
    int error = MPI_Win_allocate_shared((MPI_Aint) round_up(bytes, LINE_PAIR), 1, MPI_INFO_NULL,
                                        w->comm, &base, &bare->window);
    MPI_Comm_set_errhandler(w->comm, MPI_ERRORS_ARE_FATAL);
    if (error != MPI_SUCCESS) {
        return false;
    }
    memset(base, 0, bytes);
    for (int rank = 0; rank < bare->ranks; rank++) {
        MPI_Aint size;
        int unit;
        MPI_Win_shared_query(bare->window, rank, &size, &unit, &base);
        bare->areas[rank] = (area_t *) (base + -(uintptr_t) base % LINE_PAIR);
    }
    MPI_Barrier(w->comm);
    return true;
}

static const char *begin_bare(workload_t *w)
{
    bare_t bare = {.entry = entry_in_force(w->op_handle, w->type->handle)};
    MPI_Comm_rank(w->comm, &bare.rank);
    MPI_Comm_size(w->comm, &bare.ranks);
    if (bare.ranks > MOST_RANKS || !shares_one_node(w->comm, bare.ranks)) {
        return "it needs up to 16 ranks of one node";
    }
    choose_way(w, &bare);
    if (!share_areas(w, &bare)) {
        return "the host gives no shared window";
    }
    w->state = memcpy(timing_buffer(sizeof bare), &bare, sizeof bare);
    return NULL;
}

static void end_bare(workload_t *w)
{
    bare_t *bare = w->state;
    MPI_Win_free(&bare->window);
    free(bare);
}

const timed_call_t timed_bare_allreduce = {.call = call_bare, .begin = begin_bare, .end = end_bare};
