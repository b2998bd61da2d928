/* Makes one chunk of a value in a sliced call: loads it, copies it or combines it. */
#include "ompi/avxplus/core/run/pieces.h"

/* As much of a slice as lies in one chunk. */
typedef struct {
    int slice;
    long chunk;
    size_t skipped;        /* the elements of the slice's piece that lie in earlier chunks */
    avxplus_range_t range; /* of the vector */
} segment_t;

/* A chunk's elements, as counted through its round's pieces. */
static avxplus_range_t extent_of(const run_t *run, long chunk)
{
    size_t first = (size_t) (chunk % run->chunks_in_round) * run->chunk_count;
    return (avxplus_range_t){first, first + run->chunk_count};
}

/* Those of a stripe's slices that reach into a chunk. */
static avxplus_slices_t slices_in_chunk(const avxplus_task_t *task, avxplus_slices_t slices,
                                        long chunk)
{
    const run_t *run = task->run;
    if (run->chunks_in_round == 1) {
        return slices;
    }
    int stripe_first = slices.first - slices.first % task->plan->slices_in_stripe;
    avxplus_range_t extent = extent_of(run, chunk);
    int first = (int) (extent.first / run->piece_count);
    int end = (int) avxplus_divide_up(extent.end, run->piece_count);
    return avxplus_common_slices(slices,
                                 (avxplus_slices_t){stripe_first + first, stripe_first + end});
}

static segment_t segment_of(const avxplus_task_t *task, int slice, long chunk)
{
    const run_t *run = task->run;
    if (run->chunks_in_round == 1) {
        return (segment_t){slice, chunk, 0, avxplus_piece_of(task, slice, chunk)};
    }
    avxplus_range_t piece = avxplus_piece_of(task, slice, chunk / run->chunks_in_round);
    size_t start = (size_t) (slice % task->plan->slices_in_stripe) * run->piece_count;
    avxplus_range_t in_round = {start, start + avxplus_length(piece)};
    in_round = avxplus_overlap(in_round, extent_of(run, chunk));
    size_t skipped = in_round.first - start;
    size_t first = piece.first + skipped;
    return (segment_t){slice, chunk, skipped, {first, first + avxplus_length(in_round)}};
}

static char *locate(const avxplus_task_t *task, int index, const segment_t *segment)
{
    const run_t *run = task->run;
    const store_t *store = &run->values[index].store;
    size_t size = avxplus_size_of(task->reducer, task->plan->values[index].content);
    if (!store->depth) {
        return store->base + segment->range.first * size;
    }
    size_t element =
        (size_t) (segment->slice - store->first_slice) * run->piece_count + segment->skipped;
    long entry = segment->chunk;
    if (store->is_staged) {
        element -= extent_of(run, segment->chunk).first;
    } else {
        entry /= run->chunks_in_round;
    }
    return store->base + (size_t) (entry % store->depth) * store->entry_bytes + element * size;
}

char *avxplus_locate_message(const avxplus_task_t *task, int index, int slice, long piece)
{
    const run_t *run = task->run;
    assert(run->chunks_in_round == 1 || !run->values[index].store.is_staged);
    segment_t start = {slice, piece * run->chunks_in_round, 0,
                       avxplus_piece_of(task, slice, piece)};
    return locate(task, index, &start);
}

static const char *locate_source(const avxplus_task_t *task, int index, const segment_t *segment)
{
    if (is_read_in_place(task, &task->plan->values[index])) {
        return task->args.in + segment->range.first * task->reducer->size;
    }
    return locate(task, index, segment);
}

/* Where an element of this rank's result goes, for a type that travels as it lies. */
static char *result_at(const avxplus_task_t *task, size_t element)
{
    const run_t *run = task->run;
    char *first = run->block ? run->block : task->args.out;
    return first + (element - run->window.first) * task->reducer->size;
}

static void keep_result(const avxplus_task_t *task, const char *from, avxplus_range_t range)
{
    const run_t *run = task->run;
    const avxplus_reducer_t *reducer = task->reducer;
    if (!run->block) {
        avxplus_store(reducer, from, task->args.out, range.first - run->window.first,
                      avxplus_length(range));
    } else if (from != result_at(task, range.first)) {
        avxplus_copy(result_at(task, range.first), from,
                     avxplus_length(range) * reducer->size - reducer->padding);
    }
}

static void combine_sources(const avxplus_task_t *task, const avxplus_plan_value_t *step,
                            const segment_t *segment, char *to)
{
    const run_t *run = task->run;
    const avxplus_plan_t *plan = task->plan;
    for (int i = 0; i < step->sources; i++) {
        const avxplus_source_t *source = &plan->sources[step->first_source + i];
        const char *data = locate_source(task, source->value, segment);
        run->operands[i] =
            (avxplus_operand_t){data, plan->values[source->value].content, source->count};
    }
    avxplus_sum_t sum = {run->operands, step->sources, step->count, step->content};
    avxplus_combine(task->reducer, &sum, to, avxplus_length(segment->range), run->scratch);
}

/* A result that this rank keeps is made in its output and copied from there: memcpy replaces whole
 * cache lines without first fetching them from the readers, as a kernel's stores must. One that
 * goes back to a partner is made in the lines that the kernel reads anyway. `copied` is the source
 * of a step that only copies. */
static void compute(const avxplus_task_t *task, int index, int copied, int slice, long chunk)
{
    const avxplus_reducer_t *reducer = task->reducer;
    const avxplus_plan_value_t *step = &task->plan->values[index];
    segment_t segment = segment_of(task, slice, chunk);
    avxplus_range_t range = segment.range;
    avxplus_range_t kept = {0, 0};
    if (step->delivers) {
        kept = avxplus_overlap(range, run_of(task)->window);
    }
    size_t count = avxplus_length(range);
    bool is_used = avxplus_is_used(step);
    if (!count || (!is_used && !avxplus_length(kept))) {
        return;
    }
    char *own = locate(task, index, &segment);
    const char *result;
    if (copied != AVXPLUS_NONE) {
        result = locate_source(task, copied, &segment);
    } else {
        bool goes_back = run_of(task)->values[index].partner != AVXPLUS_NONE;
        bool fits_output = avxplus_length(kept) == count && !reducer->load && !goes_back;
        char *to = own;
        if (fits_output) {
            to = result_at(task, range.first);
        }
        combine_sources(task, step, &segment, to);
        result = to;
    }
    size_t size = avxplus_size_of(reducer, step->content);
    if (is_used && result != own) {
        avxplus_copy(own, result, count * size - reducer->padding);
    }
    if (!avxplus_length(kept)) {
        return;
    }
    bool is_in_output = is_used && own == task->args.out + range.first * size;
    if (!is_in_output) {
        keep_result(task, result + (kept.first - range.first) * size, kept);
    }
}

static void load_input(const avxplus_task_t *task, int index, avxplus_slices_t slices, long chunk)
{
    if (!avxplus_is_used(&task->plan->values[index]) || !run_of(task)->values[index].store.depth) {
        return;
    }
    for (int slice = slices.first; slice < slices.end; slice++) {
        segment_t segment = segment_of(task, slice, chunk);
        if (avxplus_length(segment.range)) {
            avxplus_load(task->reducer, task->args.in, segment.range.first,
                         avxplus_length(segment.range), locate(task, index, &segment));
        }
    }
}

static void copy_sources(const avxplus_task_t *task, int index, avxplus_slices_t slices, long chunk)
{
    const avxplus_plan_t *plan = task->plan;
    const avxplus_plan_value_t *step = &plan->values[index];
    for (int i = 0; i < step->sources; i++) {
        int source = plan->sources[step->first_source + i].value;
        avxplus_slices_t copied = avxplus_common_slices(slices, plan->values[source].slices);
        for (int slice = copied.first; slice < copied.end; slice++) {
            compute(task, index, source, slice, chunk);
        }
    }
}

void avxplus_make_chunk(const avxplus_task_t *task, int index, long chunk)
{
    const avxplus_plan_value_t *value = &task->plan->values[index];
    avxplus_slices_t slices = slices_in_chunk(task, value->slices, chunk);
    if (value->origin == AVXPLUS_INPUT) {
        load_input(task, index, slices, chunk);
    } else if (avxplus_only_copies(task->plan, value, task->reducer)) {
        copy_sources(task, index, slices, chunk);
    } else {
        for (int slice = slices.first; slice < slices.end; slice++) {
            compute(task, index, AVXPLUS_NONE, slice, chunk);
        }
    }
}

void avxplus_dirty_chunk(const avxplus_task_t *task, int index, long chunk)
{
    const avxplus_plan_value_t *received = &task->plan->values[index];
    avxplus_slices_t slices = slices_in_chunk(task, received->slices, chunk);
    size_t size = avxplus_size_of(task->reducer, received->content);
    for (int slice = slices.first; slice < slices.end; slice++) {
        segment_t segment = segment_of(task, slice, chunk);
        if (avxplus_length(segment.range)) {
            avxplus_dirty_lines(locate(task, index, &segment),
                                avxplus_length(segment.range) * size);
        }
    }
}
