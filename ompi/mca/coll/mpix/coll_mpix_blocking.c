/* Blocking calls go down in chunks. That bounds the scratch, ours and that of the layers below, and
 * the division finds each sum still in the cache. */
#include "coll_mpix.h"

enum { CHUNK_BYTES = 512 << 10, LOCAL_CHUNK_BYTES = 4 << 10 };

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static avxplus_call_t as_sum(const avxplus_call_t *call, const coll_mpix_recipe_t *recipe)
{
    avxplus_call_t sum = *call;
    sum.op = MPI_SUM;
    sum.type = recipe->wide_type;
    return sum;
}

/* Without scratch, the sums are made and divided in the user's own buffer. */
static int run_chunk(const avxplus_layer_t *layer, const avxplus_call_t *call,
                     const coll_mpix_recipe_t *recipe, size_t first, size_t count, char *scratch)
{
    const char *in = avxplus_has_input(call) ? avxplus_input(call) + first * recipe->size : NULL;
    char *out = avxplus_has_output(call) || call->sbuf == MPI_IN_PLACE
                    ? (char *) call->rbuf + first * recipe->size
                    : NULL;
    avxplus_call_t sum = as_sum(call, recipe);
    sum.count = (int) count * recipe->steps->wide_per_element;
    sum.sbuf = scratch ? scratch : call->sbuf == MPI_IN_PLACE ? MPI_IN_PLACE : in;
    sum.rbuf = scratch ? scratch + count * recipe->wide_size : out;
    if (scratch && in) {
        recipe->steps->widen(in, scratch, count);
    }
    int status = avxplus_make_call(&layer->below, &sum);
    if (status == OMPI_SUCCESS && avxplus_has_output(call)) {
        recipe->steps->finish(sum.rbuf, out, count, recipe->divisor);
    }
    return status;
}

static int run_whole(const avxplus_layer_t *layer, const avxplus_call_t *call,
                     const coll_mpix_recipe_t *recipe)
{
    size_t total = (size_t) call->count, chunk = smaller(total, CHUNK_BYTES / recipe->wide_size);
    char *scratch = recipe->steps->widen ? malloc(2 * chunk * recipe->wide_size) : NULL;
    int status = recipe->steps->widen && !scratch ? OMPI_ERR_OUT_OF_RESOURCE : OMPI_SUCCESS;
    for (size_t first = 0; first < total && status == OMPI_SUCCESS; first += chunk) {
        status = run_chunk(layer, call, recipe, first, smaller(chunk, total - first), scratch);
    }
    free(scratch);
    return status;
}

/* The part of one rank's block that a round of a scatter covers. */
typedef struct {
    size_t first, count;
} piece_t;

/* Inside a group, each round takes `stride` elements from every block, so that all ranks work. The
 * groups of an intercommunicator have different blocks, so there it takes them from the vector. */
static piece_t piece_of(const avxplus_call_t *call, size_t block_start, size_t block_count,
                        size_t done, size_t stride)
{
    size_t skipped = OMPI_COMM_IS_INTER(call->comm) ? block_start : 0;
    size_t first = smaller(done - smaller(done, skipped), block_count);
    size_t end = smaller(done + stride - smaller(done + stride, skipped), block_count);
    return (piece_t){first, end - first};
}

/* In place, a result lands on input that this round or an earlier one has already read. */
static int scatter_round(const avxplus_layer_t *layer, const avxplus_call_t *call,
                         const coll_mpix_recipe_t *recipe, size_t done, size_t stride,
                         char *scratch, int *counts)
{
    size_t block_start = 0, packed = 0;
    piece_t mine = {0, 0};
    for (int rank = 0; rank < ompi_comm_size(call->comm); rank++) {
        size_t block_count = avxplus_count_for(call, rank);
        piece_t piece = piece_of(call, block_start, block_count, done, stride);
        coll_mpix_widen(recipe, avxplus_input(call) + (block_start + piece.first) * recipe->size,
                        scratch + packed * recipe->wide_size, piece.count);
        counts[rank] = (int) piece.count * recipe->steps->wide_per_element;
        mine = rank == ompi_comm_rank(call->comm) ? piece : mine;
        packed += piece.count;
        block_start += block_count;
    }
    avxplus_call_t sum = as_sum(call, recipe);
    sum.kind = OMPI_COMM_IS_INTER(call->comm) ? AVXPLUS_REDUCE_SCATTER : call->kind;
    sum.sbuf = scratch;
    sum.rbuf = scratch + packed * recipe->wide_size;
    sum.counts = sum.kind == AVXPLUS_REDUCE_SCATTER ? counts : NULL;
    sum.count = counts[0];
    int status = avxplus_make_call(&layer->below, &sum);
    if (status == OMPI_SUCCESS && mine.count) {
        recipe->steps->finish(sum.rbuf, (char *) call->rbuf + mine.first * recipe->size, mine.count,
                              recipe->divisor);
    }
    return status;
}

static int run_scatter(const avxplus_layer_t *layer, const avxplus_call_t *call,
                       const coll_mpix_recipe_t *recipe)
{
    size_t ranks = (size_t) ompi_comm_size(call->comm), total = avxplus_total_count(call);
    size_t chunk = CHUNK_BYTES / recipe->wide_size, stride = chunk, length = total;
    if (OMPI_COMM_IS_INTRA(call->comm)) {
        stride = (chunk + ranks - 1) / ranks;
        chunk = stride * ranks;
        length = 0;
        for (size_t rank = 0; rank < ranks; rank++) {
            size_t count = avxplus_count_for(call, (int) rank);
            length = count > length ? count : length;
        }
    }
    char *scratch =
        malloc((smaller(chunk, total) + smaller(stride, total)) * recipe->wide_size + 1);
    int *counts = calloc(ranks, sizeof *counts);
    int status = scratch && counts ? OMPI_SUCCESS : OMPI_ERR_OUT_OF_RESOURCE;
    for (size_t done = 0; done < length && status == OMPI_SUCCESS; done += stride) {
        status = scatter_round(layer, call, recipe, done, stride, scratch, counts);
    }
    free(counts);
    free(scratch);
    return status;
}

int coll_mpix_run(const avxplus_layer_t *layer, const avxplus_call_t *call,
                  const coll_mpix_recipe_t *recipe)
{
    return avxplus_scatters(call) ? run_scatter(layer, call, recipe)
                                  : run_whole(layer, call, recipe);
}

int coll_mpix_run_local(const void *in, void *inout, size_t count, const coll_mpix_recipe_t *recipe)
{
    _Alignas(64) char left[LOCAL_CHUNK_BYTES], right[LOCAL_CHUNK_BYTES];
    size_t chunk = LOCAL_CHUNK_BYTES / recipe->wide_size;
    for (size_t first = 0; first < count; first += chunk) {
        size_t n = smaller(chunk, count - first);
        char *out = (char *) inout + first * recipe->size;
        coll_mpix_widen(recipe, (const char *) in + first * recipe->size, left, n);
        coll_mpix_widen(recipe, out, right, n);
        ompi_op_reduce(MPI_SUM, left, right, n * (size_t) recipe->steps->wide_per_element,
                       recipe->wide_type);
        recipe->steps->finish(right, out, n, recipe->divisor);
    }
    return OMPI_SUCCESS;
}
