/* Reduces many short fields, a batch at a time. One collective merges the outlines, from which
 * every rank derives the same levels. Another adds the levels, and after them the digits of the
 * wide fields, which the levels cannot hold. */
#include "terms.h"

#include "ompi/mca/op/avx/isa/mode.h"

enum {
    BATCH_SUMS = 1 << 16,
    /* A message has room for so many words of each sum. A batch that needs more takes several. */
    WORDS_PER_SUM = 3,
    EXTRA_WORDS = 1 << 12,
    /* From this length, reading a field once saves more than a whole accumulator costs. */
    LONG_FIELD_ELEMENTS = 2048,
    /* Rows that lie far apart are read so many at a time, which keeps their lines in the cache. */
    ROWS_AT_ONCE = 64,
    FEWEST_LEVEL_BITS = 32,
    WIDE_FIELD_COST = 32 /* in levels */
};

/* Travels before the outlines, and merges as they do. */
typedef struct {
    int16_t has_long_fields, log_of_terms, unused[2];
} preface_t;

typedef struct {
    preface_t preface;
    exact_outline_t outlines[];
} survey_t;

typedef struct {
    const mpix_terms_t *terms;
    MPI_Comm comm;
    int ranks;
    size_t first, sums;
    survey_t *survey;
    /* The count and bits hold for the batch, and the words for one message. */
    exact_levels_t levels;
    size_t room;
    bool has_wide;
} batch_t;

static int log_above(size_t n) { return n > 1 ? 64 - __builtin_clzll(n - 1) : 0; }

static bool rows_lie_apart(const mpix_call_t *call)
{
    return labs(call->axes[0].stride.x) > labs(call->axes[call->summed_rank].stride.x);
}

static exact_grid_t grid_at(const mpix_call_t *call, const mpix_run_t *run, mpix_offsets_t at,
                            mpix_product_t product, size_t rows)
{
    mpix_offsets_t across = run->stride, along = call->axes[0].stride;
    exact_grid_t grid = {.x = {call->x + at.x + product.x, across.x, along.x, call->x_number.bytes},
                         .fields = run->sums,
                         .terms = rows,
                         .negated = product.negated};
    if (call->formula != MPIX_SUM_OF_X) {
        grid.y =
            (exact_plane_t){call->y + at.y + product.y, across.y, along.y, call->y_number.bytes};
    }
    if (call->mask) {
        grid.mask = (exact_plane_t){call->mask + at.mask, across.mask, along.mask, 1};
    }
    return grid;
}

/* Outlines a run's terms if there are no words yet, and else splits them. */
static void pass_over_box(const mpix_terms_t *terms, const mpix_run_t *run, mpix_offsets_t at,
                          int rank, exact_outline_t *outlines, exact_levels_t levels)
{
    const mpix_call_t *call = terms->call;
    const mpix_axis_t *axis = &call->axes[rank - 1];
    size_t extent = (size_t) axis->extent;
    size_t step = rank > 1 ? 1 : rows_lie_apart(call) ? ROWS_AT_ONCE : extent;
    for (size_t i = 0; i < extent; i += step) {
        mpix_offsets_t slice = mpix_advance(at, axis->stride, (ptrdiff_t) i);
        if (rank > 1) {
            pass_over_box(terms, run, slice, rank - 1, outlines, levels);
            continue;
        }
        for (int k = 0; k < run->product_count; k++) {
            exact_grid_t grid =
                grid_at(call, run, slice, run->products[k], mpix_least(step, extent - i));
            if (levels.words) {
                terms->kernels->fields.split(&grid, outlines, levels);
            } else {
                terms->kernels->fields.outline(&grid, outlines);
            }
        }
    }
}

static exact_levels_t levels_from(exact_levels_t levels, size_t sum)
{
    levels.words = levels.words ? levels.words + sum : NULL;
    return levels;
}

/* Here and below, `from` and `end` count within the batch, and the words start at `from`. */
static void pass_over_terms(const batch_t *batch, size_t from, size_t end, exact_levels_t levels)
{
    const mpix_terms_t *terms = batch->terms;
    fp_state_t callers = enter_default_mode();
    for (size_t sum = from; terms->elements > 0 && sum < end;) {
        mpix_run_t run = mpix_run_at(terms, batch->first + sum, end - sum);
        pass_over_box(terms, &run, run.start, terms->call->summed_rank,
                      batch->survey->outlines + sum, levels_from(levels, sum - from));
        sum += run.sums;
    }
    leave_default_mode(callers);
}

static void round_levels(const batch_t *batch, size_t from, size_t end)
{
    const mpix_terms_t *terms = batch->terms;
    fp_state_t callers = enter_default_mode();
    for (size_t sum = from; sum < end;) {
        mpix_run_t run = mpix_run_at(terms, batch->first + sum, end - sum);
        terms->kernels->fields.round(batch->survey->outlines + sum, run.sums,
                                     levels_from(batch->levels, sum - from),
                                     terms->call->results + run.start.result, run.stride.result,
                                     terms->call->result_number.bytes);
        sum += run.sums;
    }
    leave_default_mode(callers);
}

static int merge(const batch_t *batch, void *data, size_t count, MPI_Datatype type, MPI_Op op)
{
    return batch->ranks == 1
               ? MPI_SUCCESS
               : PMPI_Allreduce(MPI_IN_PLACE, data, (int) count, type, op, batch->comm);
}

static size_t survey_bytes(size_t sums)
{
    return sizeof(survey_t) + sums * sizeof(exact_outline_t);
}

static int agree_on_outlines(const batch_t *batch)
{
    const mpix_terms_t *terms = batch->terms;
    bool is_long = terms->elements >= LONG_FIELD_ELEMENTS && !rows_lie_apart(terms->call);
    size_t products = terms->call->x_number.parts == 2 && terms->call->y_number.parts == 2 ? 2 : 1;
    memset(batch->survey, 0, survey_bytes(batch->sums + EXACT_SPARE_FIELDS));
    batch->survey->preface =
        (preface_t){is_long, (int16_t) log_above(terms->elements * products), {0}};
    if (!is_long) {
        pass_over_terms(batch, 0, batch->sums, (exact_levels_t){0});
    }
    return merge(batch, batch->survey, survey_bytes(batch->sums) / sizeof(int16_t), MPI_INT16_T,
                 MPI_MAX);
}

/* All ranks' terms together must leave each word below 2^62. */
static int level_bits(const batch_t *batch)
{
    int bits = 62 - batch->survey->preface.log_of_terms - log_above((size_t) batch->ranks);
    return bits < EXACT_MOST_LEVEL_BITS ? bits : EXACT_MOST_LEVEL_BITS;
}

static void choose_levels(batch_t *batch)
{
    size_t wide[EXACT_MOST_LEVELS], least_cost = SIZE_MAX;
    batch->levels.bits = level_bits(batch);
    batch->terms->kernels->fields.count_wide(batch->survey->outlines, batch->sums,
                                             batch->levels.bits, wide);
    for (int count = 1; count <= EXACT_MOST_LEVELS; count++) {
        size_t cost = (size_t) count * batch->sums + WIDE_FIELD_COST * wide[count - 1];
        if (cost < least_cost) {
            least_cost = cost;
            batch->levels.count = count;
            batch->has_wide = wide[count - 1] > 0;
        }
    }
}

/* `end` if there is none. */
static size_t next_wide(const batch_t *batch, size_t from, size_t end)
{
    const exact_outline_t *outlines = batch->survey->outlines;
    int bits = batch->levels.count * batch->levels.bits;
    while (batch->has_wide && from < end && !exact_is_wide(outlines[from], bits)) {
        from++;
    }
    return batch->has_wide ? from : end;
}

static exact_span_t span_of(const batch_t *batch, size_t sum)
{
    return exact_span(batch->terms->widest_kind, &batch->survey->outlines[sum]);
}

/* The sums that one message holds. No sum outside [first_wide, wide_end) is wide. */
typedef struct {
    size_t from, end, first_wide, wide_end;
} message_t;

static message_t fill_message(const batch_t *batch, size_t from)
{
    size_t levels = (size_t) batch->levels.count, room = batch->room;
    message_t m = {from, from, SIZE_MAX, 0};
    for (;;) {
        size_t end = mpix_least(batch->sums, m.end + room / levels);
        size_t wide = next_wide(batch, m.end, end);
        room -= (wide - m.end) * levels;
        m.end = wide;
        size_t words = wide < end ? levels + exact_packed_words(span_of(batch, wide)) : 0;
        if (wide == end || words > room) {
            return m;
        }
        room -= words;
        m.first_wide = mpix_least(m.first_wide, wide);
        m.wide_end = ++m.end;
    }
}

/* Returns the end of the words. */
static int64_t *pack_wide(const batch_t *batch, message_t m, int64_t *words)
{
    for (size_t sum = m.first_wide; sum < m.wide_end; sum = next_wide(batch, sum + 1, m.wide_end)) {
        exact_accumulator_t acc = {0};
        exact_span_t span = span_of(batch, sum);
        mpix_add_sum(batch->terms, batch->first + sum, &acc);
        exact_pack(&acc, span, words);
        words += exact_packed_words(span);
    }
    return words;
}

static void round_wide(const batch_t *batch, message_t m, const int64_t *words)
{
    const mpix_terms_t *terms = batch->terms;
    for (size_t sum = m.first_wide; sum < m.wide_end; sum = next_wide(batch, sum + 1, m.wide_end)) {
        exact_span_t span = span_of(batch, sum);
        exact_round_packed(words, span, mpix_result_of(terms, batch->first + sum),
                           terms->call->result_number.bytes);
        words += exact_packed_words(span);
    }
}

static int exchange(batch_t *batch, message_t m)
{
    int64_t *words = batch->levels.words;
    batch->levels.stride = m.end - m.from;
    size_t in_levels = (size_t) batch->levels.count * batch->levels.stride;
    memset(words, 0, (in_levels + EXACT_SPARE_FIELDS) * sizeof *words);
    pass_over_terms(batch, m.from, m.end, batch->levels);
    int64_t *end = pack_wide(batch, m, words + in_levels);
    int status = merge(batch, words, (size_t) (end - words), MPI_INT64_T, MPI_SUM);
    if (status == MPI_SUCCESS) {
        round_levels(batch, m.from, m.end);
        round_wide(batch, m, words + in_levels);
    }
    return status;
}

static int reduce_batch(batch_t *batch)
{
    int status = MPI_SUCCESS;
    choose_levels(batch);
    for (message_t m = {0}; m.end < batch->sums && status == MPI_SUCCESS;) {
        m = fill_message(batch, m.end);
        status = exchange(batch, m);
    }
    return status;
}

/* Stops early, with `first` at the sums that are left, if they need whole accumulators. */
static int reduce_batches(batch_t *batch)
{
    int status = MPI_SUCCESS;
    for (; batch->first < batch->terms->sums && status == MPI_SUCCESS;
         batch->first += batch->sums) {
        batch->sums = mpix_least(BATCH_SUMS, batch->terms->sums - batch->first);
        status = agree_on_outlines(batch);
        if (status != MPI_SUCCESS || batch->survey->preface.has_long_fields
            || level_bits(batch) < FEWEST_LEVEL_BITS) {
            break;
        }
        status = reduce_batch(batch);
    }
    return status;
}

int mpix_reduce_fields(const mpix_terms_t *terms, MPI_Comm comm)
{
    size_t most = mpix_least(BATCH_SUMS, terms->sums);
    batch_t batch = {.terms = terms, .comm = comm, .room = WORDS_PER_SUM * most + EXTRA_WORDS};
    size_t words = batch.room + EXACT_SPARE_FIELDS;
    PMPI_Comm_size(comm, &batch.ranks);
    size_t bytes = words * sizeof(int64_t) + survey_bytes(most + EXACT_SPARE_FIELDS);
    batch.levels.words = mpix_get_scratch(bytes, comm);
    batch.survey = (void *) (batch.levels.words + words);
    int status = reduce_batches(&batch);
    mpix_put_scratch(batch.levels.words);
    if (status != MPI_SUCCESS || batch.first == terms->sums) {
        return status;
    }
    return mpix_reduce_whole(terms, batch.first, comm);
}
