/* Makes one piece of a value in a sliced call: loads it, copies it or combines it. */
#include "ompi/avxplus/core/run/pieces.h"

char *avxplus_locate_piece(const avxplus_task_t *task, int index, int slice, long piece,
                           avxplus_range_t range)
{
    const run_t *run = task->run;
    const store_t *store = &run->values[index].store;
    size_t size = avxplus_size_of(task->reducer, task->plan->values[index].content);
    if (!store->depth) {
        return store->base + range.first * size;
    }
    char *in_ring = store->base + (size_t) (piece % store->depth) * store->piece_bytes;
    return in_ring + (size_t) (slice - store->first_slice) * run->piece_count * size;
}

static const char *locate_source(const avxplus_task_t *task, int index, int slice, long piece,
                                 avxplus_range_t range)
{
    if (is_read_in_place(task, &task->plan->values[index])) {
        return task->args.in + range.first * task->reducer->size;
    }
    return avxplus_locate_piece(task, index, slice, piece, range);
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

static void combine_sources(const avxplus_task_t *task, const avxplus_plan_value_t *step, int slice,
                            long piece, avxplus_range_t range, char *to)
{
    const run_t *run = task->run;
    const avxplus_plan_t *plan = task->plan;
    for (int i = 0; i < step->sources; i++) {
        const avxplus_source_t *source = &plan->sources[step->first_source + i];
        const char *data = locate_source(task, source->value, slice, piece, range);
        run->operands[i] =
            (avxplus_operand_t){data, plan->values[source->value].content, source->count};
    }
    avxplus_sum_t sum = {run->operands, step->sources, step->count, step->content};
    avxplus_combine(task->reducer, &sum, to, avxplus_length(range), run->scratch);
}

/* A result that this rank keeps is made in its output and copied from there: memcpy replaces whole
 * cache lines without first fetching them from the readers, as a kernel's stores must. `copied` is
 * the source of a step that only copies. */
static void compute(const avxplus_task_t *task, int index, int copied, int slice, long piece)
{
    const avxplus_reducer_t *reducer = task->reducer;
    const avxplus_plan_value_t *step = &task->plan->values[index];
    avxplus_range_t range = avxplus_piece_of(task, slice, piece);
    avxplus_range_t kept = {0, 0};
    if (step->delivers) {
        kept = avxplus_overlap(range, run_of(task)->window);
    }
    size_t count = avxplus_length(range);
    bool is_used = avxplus_is_used(step);
    if (!count || (!is_used && !avxplus_length(kept))) {
        return;
    }
    char *own = avxplus_locate_piece(task, index, slice, piece, range);
    const char *result;
    if (copied != AVXPLUS_NONE) {
        result = locate_source(task, copied, slice, piece, range);
    } else {
        bool fits_output = avxplus_length(kept) == count && !reducer->load;
        char *to = own;
        if (fits_output) {
            to = result_at(task, range.first);
        }
        combine_sources(task, step, slice, piece, range, to);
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

static void load_input(const avxplus_task_t *task, int index, long piece)
{
    const avxplus_plan_value_t *input = &task->plan->values[index];
    if (!avxplus_is_used(input) || !run_of(task)->values[index].store.depth) {
        return;
    }
    for (int slice = input->slices.first; slice < input->slices.end; slice++) {
        avxplus_range_t range = avxplus_piece_of(task, slice, piece);
        if (avxplus_length(range)) {
            avxplus_load(task->reducer, task->args.in, range.first, avxplus_length(range),
                         avxplus_locate_piece(task, index, slice, piece, range));
        }
    }
}

static void copy_sources(const avxplus_task_t *task, int index, long piece)
{
    const avxplus_plan_t *plan = task->plan;
    const avxplus_plan_value_t *step = &plan->values[index];
    for (int i = 0; i < step->sources; i++) {
        int source = plan->sources[step->first_source + i].value;
        avxplus_slices_t slices = step->slices;
        if (step->sources > 1) {
            slices = plan->values[source].slices;
        }
        for (int slice = slices.first; slice < slices.end; slice++) {
            compute(task, index, source, slice, piece);
        }
    }
}

void avxplus_make_piece(const avxplus_task_t *task, int index, long piece)
{
    const avxplus_plan_value_t *value = &task->plan->values[index];
    if (value->origin == AVXPLUS_INPUT) {
        load_input(task, index, piece);
    } else if (avxplus_only_copies(task->plan, value, task->reducer)) {
        copy_sources(task, index, piece);
    } else {
        for (int slice = value->slices.first; slice < value->slices.end; slice++) {
            compute(task, index, AVXPLUS_NONE, slice, piece);
        }
    }
}
