/* The two ways to reduce through a ring.
 *
 * Whole: each rank posts its input, and each receiver combines all of it. One wait per step, but a
 * receiver reads from every rank, so it is for short vectors.
 *
 * Sliced: each rank combines one slice, and the receivers collect the finished slices. A rank's
 * traffic does not grow with the number of ranks. The scatters are its first half.
 *
 * Every choice here rests on arguments that MPI requires to match, so all ranks choose alike. */
#include "coll_fused_wait.h"

#include "ompi/avxplus/tree.h"

enum {
    /* Whole is used while a receiver reads at most this much. In a Reduce it also lets the other
     * ranks go on without waiting. */
    WHOLE_ALLREDUCE_BYTES = 8 << 10,
    WHOLE_PAIR_BYTES = 64 << 10,
    WHOLE_REDUCE_BYTES = 128 << 10,
    /* Short steps let the copy and the arithmetic overlap. Sliced fills its slots. */
    WHOLE_STEP_BYTES = 8 << 10,
    /* Partial results stay in the L1 cache. */
    PARTIAL_BYTES = 2 << 10
};

typedef struct {
    const avxplus_call_t *call;
    coll_fused_ring_t *ring;
    int rank, ranks;
    const char *in;
    char *out; /* NULL on a rank that gets no result */
    size_t extent;
    size_t data_offset; /* in a slot */
    size_t stride;      /* elements per step; when sliced, of each slice */
    size_t length;      /* elements in the vector; when sliced, in the longest slice */
} job_t;

/* Where each rank's operand lies. */
typedef struct {
    const char *rank0, *own;
} operands_t;

static inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static inline char *data_of(const job_t *job, int rank, uint64_t step)
{
    return (char *) coll_fused_slot(job->ring, rank, step) + job->data_offset;
}

static inline const char *operand(const job_t *job, operands_t from, int rank)
{
    return rank == job->rank ? from.own : from.rank0 + (size_t) rank * job->ring->region_bytes;
}

static inline void combine(const job_t *job, const char *left, const char *right, char *out,
                           size_t count)
{
    ompi_3buff_op_reduce(job->call->op, (char *) left, (char *) right, out, (int) count,
                         job->call->type);
}

/* Returns where the subtree's result is: in out, unless the subtree is a single rank. */
static const char *combine_subtree(const job_t *job, operands_t from, int first_leaf, int leaves,
                                   size_t count, char *out, char (*partials)[PARTIAL_BYTES])
{
    avxplus_tree_t tree = avxplus_tree(job->ranks);
    const char *left, *right;
    if (leaves > 1) {
        left = combine_subtree(job, from, first_leaf, leaves / 2, count, partials[0], partials + 1);
        right = combine_subtree(job, from, first_leaf + leaves / 2, leaves / 2, count, partials[1],
                                partials + 2);
    } else {
        left = operand(job, from, avxplus_first_rank(tree, first_leaf));
        if (first_leaf >= tree.pairs) {
            return left;
        }
        right = operand(job, from, avxplus_last_rank(tree, first_leaf));
    }
    combine(job, left, right, out, count);
    return out;
}

static __attribute__((noinline)) void combine_tree(const job_t *job, operands_t from, char *out,
                                                   size_t count)
{
    int leaves = avxplus_tree(job->ranks).leaves;
    _Alignas(64) char partials[2 * __builtin_ctz((unsigned) leaves)][PARTIAL_BYTES];
    size_t block = PARTIAL_BYTES / job->extent;
    for (size_t first = 0; first < count; first += block) {
        size_t at = first * job->extent;
        combine_subtree(job, (operands_t){from.rank0 + at, from.own + at}, 0, leaves,
                        smaller(block, count - first), out + at, partials);
    }
}

/* Waits for the peers' posts of a step, and combines what lies `at` bytes into them. */
static inline __attribute__((always_inline)) void
combine_posts(const job_t *job, uint64_t step, size_t at, const char *own, char *out, size_t count)
{
    for (int peer = 0; peer < job->ranks; peer++) {
        if (peer != job->rank) {
            await(&coll_fused_slot(job->ring, peer, step)->posted, step);
        }
    }
    operands_t from = {data_of(job, 0, step) + at, own};
    if (job->ranks == 2) {
        combine(job, operand(job, from, 0), operand(job, from, 1), out, count);
    } else {
        combine_tree(job, from, out, count);
    }
}

/* The last pair of a user's buffer may end before its padding does. */
static inline void copy_in(const job_t *job, char *to, const char *from, size_t count)
{
    if (count) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): MPI_IN_PLACE needs an output */
        memcpy(to, from, (count - 1) * job->extent + (size_t) job->call->type->super.true_ub);
    }
}

static void copy_out(const job_t *job, char *to, const char *from, size_t count)
{
    if (job->call->type->super.size == job->extent) {
        memcpy(to, from, count * job->extent);
    } else {
        ompi_datatype_copy_content_same_ddt(job->call->type, count, to, (char *) from);
    }
}

static inline void finish_step(const job_t *job, uint64_t step)
{
    announce(coll_fused_done_flag(job->ring, job->rank), step);
}

static inline __attribute__((always_inline)) void post_whole(const job_t *job, uint64_t step,
                                                             size_t first)
{
    if (job->call->kind == AVXPLUS_ALLREDUCE || !job->out) {
        coll_fused_slot_t *slot = claim_slot(job->ring, job->rank, job->ranks, step);
        copy_in(job, (char *) slot + job->data_offset, job->in + first * job->extent,
                smaller(job->stride, job->length - first));
        announce(&slot->posted, step);
    }
}

/* Posting runs a step ahead, so that the peer's next post is there when this rank turns to it. */
static inline __attribute__((always_inline)) void reduce_whole(const job_t *job)
{
    post_whole(job, job->ring->steps + 1, 0);
    for (size_t first = 0; first < job->length; first += job->stride) {
        uint64_t step = ++job->ring->steps;
        size_t at = first * job->extent;
        if (first + job->stride < job->length) {
            post_whole(job, step + 1, first + job->stride);
        }
        if (job->out) {
            combine_posts(job, step, 0, job->in + at, job->out + at,
                          smaller(job->stride, job->length - first));
        }
        finish_step(job, step);
    }
}

static size_t slice_length(const job_t *job, int rank)
{
    if (avxplus_scatters(job->call)) {
        return avxplus_count_for(job->call, rank);
    }
    size_t total = (size_t) job->call->count;
    return smaller(job->length, total - smaller(total, (size_t) rank * job->length));
}

/* How many elements of a rank's slice the step that begins at `first` covers. */
static size_t piece_length(const job_t *job, int rank, size_t first)
{
    size_t length = slice_length(job, rank);
    return smaller(job->stride, length - smaller(length, first));
}

static size_t piece_offset(const job_t *job, int rank)
{
    return (size_t) rank * job->stride * job->extent;
}

/* A scatter in place writes its result over input, perhaps its own shifted by a little, so it
 * reads its own piece from the slot too. What it overwrites is always posted by then. */
static bool posts_own_piece(const job_t *job)
{
    return avxplus_scatters(job->call) && job->in == job->out;
}

static void post_pieces(const job_t *job, uint64_t step, size_t first)
{
    coll_fused_slot_t *slot = claim_slot(job->ring, job->rank, job->ranks, step);
    const char *slice = job->in;
    for (int rank = 0; rank < job->ranks; rank++) {
        if (rank != job->rank || posts_own_piece(job)) {
            copy_in(job, (char *) slot + job->data_offset + piece_offset(job, rank),
                    slice + first * job->extent, piece_length(job, rank, first));
        }
        slice += slice_length(job, rank) * job->extent;
    }
    announce(&slot->posted, step);
}

/* Unless it scatters, a rank posts its finished piece in the gap that its first post left. Where it
 * can, it combines into its own output and copies from there: memcpy replaces whole cache lines
 * without first fetching them from the peers, as a kernel's stores must. */
static void reduce_piece(const job_t *job, uint64_t step, size_t first, size_t own_slice)
{
    size_t at = piece_offset(job, job->rank), count = piece_length(job, job->rank, first);
    size_t piece = (own_slice + first) * job->extent;
    char *in_slot = data_of(job, job->rank, step) + at;
    if (count) {
        bool scatters = avxplus_scatters(job->call);
        char *out = scatters   ? job->out + first * job->extent
                    : job->out ? job->out + piece
                               : in_slot;
        combine_posts(job, step, at, posts_own_piece(job) ? in_slot : job->in + piece, out, count);
        if (job->call->kind == AVXPLUS_ALLREDUCE) {
            copy_in(job, in_slot, out, count);
        }
    }
    announce(&coll_fused_slot(job->ring, job->rank, step)->reduced, step);
}

/* Each rank starts with the next one, so that they do not all read one peer at once. */
static void collect_pieces(const job_t *job, uint64_t step, size_t first)
{
    for (int i = 1; job->out && !avxplus_scatters(job->call) && i < job->ranks; i++) {
        int rank = (job->rank + i) % job->ranks;
        size_t count = piece_length(job, rank, first);
        if (count) {
            await(&coll_fused_slot(job->ring, rank, step)->reduced, step);
            copy_out(job, job->out + ((size_t) rank * job->length + first) * job->extent,
                     data_of(job, rank, step) + piece_offset(job, rank), count);
        }
    }
    finish_step(job, step);
}

/* Three steps are under way at a time, so that a rank seldom waits. */
static void reduce_sliced(const job_t *job)
{
    size_t own_slice = 0;
    for (int rank = 0; rank < job->rank; rank++) {
        own_slice += slice_length(job, rank);
    }
    size_t steps = (job->length + job->stride - 1) / job->stride;
    uint64_t base = job->ring->steps + 1;
    for (size_t i = 0; i < steps + 2; i++) {
        if (i < steps) {
            post_pieces(job, base + i, i * job->stride);
        }
        if (i >= 1 && i <= steps) {
            reduce_piece(job, base + i - 1, (i - 1) * job->stride, own_slice);
        }
        if (i >= 2) {
            collect_pieces(job, base + i - 2, (i - 2) * job->stride);
        }
    }
    job->ring->steps += steps;
}

static size_t longest_slice(const avxplus_call_t *call, int ranks)
{
    if (!avxplus_scatters(call)) {
        return ((size_t) call->count + (size_t) ranks - 1) / (size_t) ranks;
    }
    size_t longest = 0;
    for (int rank = 0; rank < ranks; rank++) {
        longest = avxplus_count_for(call, rank) > longest ? avxplus_count_for(call, rank) : longest;
    }
    return longest;
}

static inline size_t data_offset_for(size_t bytes)
{
    return bytes <= sizeof((coll_fused_slot_t *) NULL)->short_data
               ? offsetof(coll_fused_slot_t, short_data)
               : offsetof(coll_fused_slot_t, data);
}

static inline bool goes_whole(const avxplus_call_t *call, size_t ranks)
{
    size_t bytes_read = (size_t) call->count * avxplus_extent(call->type) * ranks;
    if (call->kind == AVXPLUS_REDUCE) {
        return ranks == 2 || bytes_read <= WHOLE_REDUCE_BYTES;
    }
    return call->kind == AVXPLUS_ALLREDUCE
           && bytes_read <= (ranks == 2 ? WHOLE_PAIR_BYTES : WHOLE_ALLREDUCE_BYTES);
}

static int serve_any(coll_fused_module_t *module, const avxplus_call_t *call);

/* Only this rank knows where its buffers are, so it must take the same path as the others. The
 * host's datatype engine does the copying, because it knows how to reach a GPU. */
static __attribute__((noinline)) int serve_from_device(coll_fused_module_t *module,
                                                       const avxplus_call_t *call)
{
    size_t total = avxplus_total_count(call), bytes = total * avxplus_extent(call->type);
    char *staged = malloc(2 * bytes);
    if (!staged) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    avxplus_call_t on_host = *call;
    on_host.sbuf = staged;
    on_host.rbuf = staged + bytes;
    int status = ompi_datatype_copy_content_same_ddt(call->type, total, staged,
                                                     (char *) avxplus_input(call));
    if (status == OMPI_SUCCESS) {
        status = serve_any(module, &on_host);
    }
    if (status == OMPI_SUCCESS && avxplus_has_output(call)) {
        status = ompi_datatype_copy_content_same_ddt(
            call->type, avxplus_count_for(call, ompi_comm_rank(call->comm)), call->rbuf,
            on_host.rbuf);
    }
    free(staged);
    return status;
}

static int serve_any(coll_fused_module_t *module, const avxplus_call_t *call)
{
    job_t job = {.call = call,
                 .rank = ompi_comm_rank(call->comm),
                 .ranks = ompi_comm_size(call->comm),
                 .in = avxplus_input(call),
                 .out = avxplus_has_output(call) ? call->rbuf : NULL,
                 .extent = avxplus_extent(call->type)};
    size_t ranks = (size_t) job.ranks;
    bool whole = goes_whole(call, ranks);
    size_t pieces = whole ? 1 : ranks;
    job.length = whole ? (size_t) call->count : longest_slice(call, job.ranks);
    size_t bytes = job.length * job.extent * pieces;
    if (OPAL_UNLIKELY(bytes == 0 || !ompi_datatype_is_predefined(call->type))) {
        return avxplus_make_call(&module->super.below, call);
    }

    job.ring = bytes <= module->small.capacity ? &module->small : &module->large;
    if (OPAL_UNLIKELY(!job.ring->tried)) {
        coll_fused_open_ring(job.ring, &module->super, call->comm);
    }
    if (OPAL_UNLIKELY(!job.ring->base)) {
        return avxplus_make_call(&module->super.below, call);
    }
    if (OPAL_UNLIKELY(avxplus_uses_device(call))) {
        return serve_from_device(module, call);
    }
    if (OPAL_UNLIKELY(module->super.service->observer)) {
        avxplus_observe(module->super.service, AVXPLUS_PATH_FUSED, call->op, call->type,
                        avxplus_total_count(call));
    }

    size_t step_bytes = whole ? WHOLE_STEP_BYTES : job.ring->capacity / pieces / 64 * 64;
    job.data_offset = data_offset_for(bytes);
    job.stride =
        job.ring == &module->small ? job.length : smaller(job.length, step_bytes / job.extent);
    if (whole) {
        reduce_whole(&job);
    } else {
        reduce_sliced(&job);
    }
    return OMPI_SUCCESS;
}

/* The shortest calls take little more than one cache miss, so the decisions that serve_any would
 * make for them are worth skipping. */
static inline __attribute__((always_inline)) int serve(coll_fused_module_t *module,
                                                       const avxplus_call_t *call)
{
    size_t count = (size_t) call->count, extent = avxplus_extent(call->type);
    int ranks = ompi_comm_size(call->comm);
    if (OPAL_UNLIKELY(count == 0 || count * extent > module->small.capacity
                      || !goes_whole(call, (size_t) ranks) || !module->small.base
                      || !ompi_datatype_is_predefined(call->type) || avxplus_uses_device(call))) {
        avxplus_call_t copy = *call; /* lets the compiler keep the original in registers */
        return serve_any(module, &copy);
    }
    job_t job = {call,
                 &module->small,
                 ompi_comm_rank(call->comm),
                 ranks,
                 avxplus_input(call),
                 avxplus_has_output(call) ? call->rbuf : NULL,
                 extent,
                 data_offset_for(count * extent),
                 count,
                 count};
    avxplus_observe(module->super.service, AVXPLUS_PATH_FUSED, call->op, call->type, count);
    reduce_whole(&job);
    return OMPI_SUCCESS;
}

static inline bool wants(const coll_fused_module_t *module, avxplus_kind_t kind, ompi_op_t *op)
{
    return OPAL_LIKELY(ompi_op_is_intrinsic(op));
}

#define FUSED_FORMS(X)                                   \
    X(allreduce, ALLREDUCE, PLAIN, BLOCKING)             \
    X(reduce, REDUCE, ROOTED, BLOCKING)                  \
    X(reduce_scatter, REDUCE_SCATTER, COUNTED, BLOCKING) \
    X(reduce_scatter_block, REDUCE_SCATTER_BLOCK, PLAIN, BLOCKING)

FUSED_FORMS(AVXPLUS_DEFINE_ENTRY)

void coll_fused_install(avxplus_layer_t *layer) { FUSED_FORMS(AVXPLUS_INSTALL_ENTRY) }
