/* Follows a plan for piece after piece of a long vector. Each value advances by itself, as far as
 * its sources and its ring allow, so one call of avxplus_sliced does all the work that is ready.
 *
 * A value keeps its last few pieces in a ring, or where it can in the user's own buffer. Near
 * takers read them there. Others are sent messages, and so are all if this rank gets no staging. */
#include "ompi/avxplus/core/run/pieces.h"

#include <stdlib.h>

/* Where a slice's piece, which covers `range`, starts. */
static char *locate(const avxplus_task_t *task, int index, int slice, long piece,
                    avxplus_range_t range)
{
    const run_t *run = task->run;
    const store_t *store = &run->values[index].store;
    size_t size = avxplus_size_of(task->reducer, task->plan->values[index].content);
    return store->depth ? store->base + (size_t) (piece % store->depth) * store->piece_bytes
                              + (size_t) (slice - store->first_slice) * run->piece_count * size
                        : store->base + range.first * size;
}

static const char *locate_source(const avxplus_task_t *task, int index, int slice, long piece,
                                 avxplus_range_t range)
{
    return is_read_in_place(task, &task->plan->values[index])
               ? task->job.in + range.first * task->reducer->size
               : locate(task, index, slice, piece, range);
}

/* A message has one piece of each slice, up to the last that is not empty. */
static size_t message_bytes(const avxplus_task_t *task, int index, avxplus_slices_t slices,
                            long piece)
{
    size_t last = 0;
    while (slices.end > slices.first && !last) {
        last = avxplus_length(avxplus_piece_of(task, --slices.end, piece));
    }
    return ((size_t) (slices.end - slices.first) * ((run_t *) task->run)->piece_count + last)
           * avxplus_size_of(task->reducer, task->plan->values[index].content);
}

/* The pieces of a value that this rank's steps are done with. */
static long used_by_steps(const avxplus_task_t *task, const avxplus_plan_value_t *value)
{
    const run_t *run = task->run;
    long used = run->pieces;
    for (int i = value->first_use; i >= 0; i = task->plan->sources[i].next_use) {
        long made = run->values[task->plan->sources[i].step].made;
        used = made < used ? made : used;
    }
    return used;
}

static bool has_room_for(const avxplus_task_t *task, int index, long piece)
{
    const run_t *run = task->run;
    const avxplus_plan_value_t *value = &task->plan->values[index];
    const state_t *state = &run->values[index];
    long old = piece - state->store.depth;
    if (!state->store.depth || old < 0 || (value->origin == AVXPLUS_STEP && state->partner >= 0)) {
        return true;
    }
    bool has_room = (is_read_in_place(task, value) || used_by_steps(task, value) > old)
                    && (state->partner < 0 || run->values[state->partner].made > old);
    for (int i = value->first_gift; has_room && i >= 0; i = task->plan->gifts[i].next_gift) {
        way_t *way = &run->gifts[i];
        has_room = (way->handover ? (long) avxplus_read(&way->handover->read) : way->ended) > old;
    }
    return has_room;
}

/* Where an element of this rank's result goes, for a type that travels as it lies. */
static char *result_at(const avxplus_task_t *task, size_t element)
{
    const run_t *run = task->run;
    char *first = run->block ? run->block : task->job.out;
    return first + (element - run->window.first) * task->reducer->size;
}

static void keep_result(const avxplus_task_t *task, const char *from, avxplus_range_t range)
{
    const run_t *run = task->run;
    const avxplus_reducer_t *reducer = task->reducer;
    if (!run->block) {
        avxplus_store(reducer, from, task->job.out, range.first - run->window.first,
                      avxplus_length(range));
    } else if (from != result_at(task, range.first)) {
        avxplus_copy(result_at(task, range.first), from,
                     avxplus_length(range) * reducer->size - reducer->padding);
    }
}

/* A result that this rank keeps is made in its output and copied from there: memcpy replaces whole
 * cache lines without first fetching them from the readers, as a kernel's stores must. `copied` is
 * the source of a step that only copies. */
static void compute(const avxplus_task_t *task, int index, int copied, int slice, long piece)
{
    const run_t *run = task->run;
    const avxplus_plan_t *plan = task->plan;
    const avxplus_reducer_t *reducer = task->reducer;
    const avxplus_plan_value_t *step = &plan->values[index];
    avxplus_range_t range = avxplus_piece_of(task, slice, piece);
    avxplus_range_t kept =
        step->delivers ? avxplus_overlap(range, run->window) : (avxplus_range_t){0};
    size_t count = avxplus_length(range), size = avxplus_size_of(reducer, step->content);
    bool is_needed = step->first_use >= 0 || step->first_gift >= 0;
    if (!count || (!is_needed && !avxplus_length(kept))) {
        return;
    }
    char *own = locate(task, index, slice, piece, range);
    const char *result = copied >= 0 ? locate_source(task, copied, slice, piece, range) : NULL;
    if (!result) {
        for (int i = 0; i < step->sources; i++) {
            const avxplus_source_t *source = &plan->sources[step->first_source + i];
            run->operands[i] =
                (avxplus_operand_t){locate_source(task, source->value, slice, piece, range),
                                    plan->values[source->value].content, source->count};
        }
        char *to =
            avxplus_length(kept) == count && !reducer->load ? result_at(task, range.first) : own;
        avxplus_combine(reducer,
                        &(avxplus_sum_t){run->operands, step->sources, step->count, step->content},
                        to, count, run->scratch);
        result = to;
    }
    if (is_needed && result != own) {
        avxplus_copy(own, result, count * size - reducer->padding);
    }
    if (avxplus_length(kept) && !(is_needed && own == task->job.out + range.first * size)) {
        keep_result(task, result + (kept.first - range.first) * size, kept);
    }
}

static void make_piece(const avxplus_task_t *task, int index, long piece)
{
    const avxplus_plan_t *plan = task->plan;
    const avxplus_plan_value_t *value = &plan->values[index];
    bool copies = value->origin == AVXPLUS_STEP && avxplus_only_copies(plan, value, task->reducer);
    for (int i = 0; copies && i < value->sources; i++) {
        int source = plan->sources[value->first_source + i].value;
        avxplus_slices_t slices = value->sources > 1 ? plan->values[source].slices : value->slices;
        for (int slice = slices.first; slice < slices.end; slice++) {
            compute(task, index, source, slice, piece);
        }
    }
    for (int slice = value->slices.first; !copies && slice < value->slices.end; slice++) {
        avxplus_range_t range = avxplus_piece_of(task, slice, piece);
        if (value->origin == AVXPLUS_STEP) {
            compute(task, index, AVXPLUS_NONE, slice, piece);
        } else if (avxplus_length(range) && ((run_t *) task->run)->values[index].store.depth) {
            avxplus_load(task->reducer, task->job.in, range.first, avxplus_length(range),
                         locate(task, index, slice, piece, range));
        }
    }
}

static bool is_last_use(const avxplus_task_t *task, int index, long piece)
{
    return ((run_t *) task->run)->values[index].way.handover
           && used_by_steps(task, &task->plan->values[index]) > piece;
}

/* This must come before the giver can learn that the piece was read, and write over it. */
static void take_lines(const avxplus_task_t *task, int index, long piece)
{
    const avxplus_plan_value_t *inbound = &task->plan->values[index];
    for (int slice = inbound->slices.first; slice < inbound->slices.end; slice++) {
        avxplus_range_t range = avxplus_piece_of(task, slice, piece);
        avxplus_take_lines(locate(task, index, slice, piece, range),
                           avxplus_length(range)
                               * avxplus_size_of(task->reducer, inbound->content));
    }
}

/* Tells the takers of a value's new piece, and the givers of its sources what they can reuse. */
static void announce(const avxplus_task_t *task, int index, long piece)
{
    const avxplus_plan_t *plan = task->plan;
    const avxplus_plan_value_t *value = &plan->values[index];
    const avxplus_source_t *sources = &plan->sources[value->first_source];
    const run_t *run = task->run;
    for (int i = 0; !task->header.error && i < value->sources; i++) {
        if (run->values[sources[i].value].takes_lines
            && is_last_use(task, sources[i].value, piece)) {
            take_lines(task, sources[i].value, piece);
        }
    }
    for (int i = value->first_gift; i >= 0; i = plan->gifts[i].next_gift) {
        if (run->gifts[i].handover) {
            avxplus_announce(&run->gifts[i].handover->ready,
                             2 * (uint64_t) run->values[index].made + !!task->header.error);
        }
    }
    for (int i = 0; i < value->sources; i++) {
        const state_t *source = &run->values[sources[i].value];
        bool is_awaited = source->store.depth ? piece + source->store.depth < run->pieces
                                              : piece + 1 == run->pieces;
        if (is_awaited && is_last_use(task, sources[i].value, piece)) {
            avxplus_announce(&source->way.handover->read, (uint64_t) piece + 1);
        }
    }
}

static bool may_replace_input(const run_t *run, const avxplus_plan_value_t *result, long piece)
{
    if (run->first_block_at_risk) {
        return run->values[0].made > piece;
    }
    return !run->input_at_risk || run->values[result->input].made > piece;
}

static bool take_step(avxplus_task_t *task, int index)
{
    const avxplus_plan_t *plan = task->plan;
    const avxplus_plan_value_t *value = &plan->values[index];
    const avxplus_source_t *sources = &plan->sources[value->first_source];
    run_t *run = task->run;
    state_t *state = &run->values[index];
    long piece = state->made;
    bool is_ready = !value->delivers || may_replace_input(run, value, piece);
    for (int i = 0; is_ready && i < value->sources; i++) {
        is_ready = run->values[sources[i].value].made > piece
                   || is_read_in_place(task, &plan->values[sources[i].value]);
    }
    if (!is_ready || !has_room_for(task, index, piece)) {
        return false;
    }
    if (!state->opened) {
        avxplus_open_step(task, index);
    }
    bool is_idle = value->origin == AVXPLUS_INPUT && value->first_use < 0 && value->first_gift < 0;
    if (!task->header.error && !is_idle) {
        make_piece(task, index, piece);
    }
    /* The user's own buffer has all its pieces from the start. */
    state->made = value->origin == AVXPLUS_INPUT && !state->store.depth ? run->pieces : piece + 1;
    announce(task, index, piece);
    return true;
}

/* After an error, messages are empty. That tells their receivers. */
static bool end_messages(avxplus_task_t *task, way_t *way, int inbound)
{
    long before = way->ended;
    for (; way->ended < way->started; way->ended++) {
        size_t least = inbound < 0 ? 0
                                   : message_bytes(task, inbound,
                                                   task->plan->values[inbound].slices, way->ended);
        if (!avxplus_has_ended(task, &way->transfers[way->ended % IN_FLIGHT], least)) {
            break;
        }
    }
    return way->ended > before;
}

static bool look_at_inbound(avxplus_task_t *task, int index)
{
    state_t *state = &((run_t *) task->run)->values[index];
    long before = state->made;
    if (!state->opened && !avxplus_open_inbound(task, index)) {
        return false;
    }
    if (!state->way.handover) {
        end_messages(task, &state->way, index);
        state->made = state->way.ended;
    } else if (used_by_steps(task, &task->plan->values[index]) >= state->made) {
        uint64_t ready = avxplus_read(&state->way.handover->ready);
        if (ready && !state->made) {
            avxplus_find_inbound(task, index);
        }
        avxplus_note_error(&task->header, ready % 2 ? AVXPLUS_ABANDONED : AVXPLUS_DONE);
        state->made = (long) (ready / 2);
    }
    return state->made > before;
}

static char *message_at(const avxplus_task_t *task, int index, avxplus_slices_t slices, long piece)
{
    const run_t *run = task->run;
    const store_t *store = &run->values[index].store;
    if (store->depth && !store->base) {
        return run->sink;
    }
    return locate(task, index, slices.first, piece, avxplus_piece_of(task, slices.first, piece));
}

/* These are false if the message must wait. */
static bool start_receive(avxplus_task_t *task, int index, long piece)
{
    const avxplus_plan_value_t *inbound = &task->plan->values[index];
    state_t *state = &((run_t *) task->run)->values[index];
    if (!state->opened || state->way.handover) {
        return state->opened;
    }
    if (piece >= state->way.ended + IN_FLIGHT || !has_room_for(task, index, piece)) {
        return false;
    }
    size_t bytes = message_bytes(task, index, inbound->slices, piece);
    if (bytes) {
        avxplus_receive(task, inbound->giver.rank, message_at(task, index, inbound->slices, piece),
                        bytes, &state->way.transfers[piece % IN_FLIGHT]);
    }
    state->way.started++;
    return true;
}

static bool start_send(avxplus_task_t *task, int index, long piece)
{
    const avxplus_gift_t *gift = &task->plan->gifts[index];
    run_t *run = task->run;
    way_t *way = &run->gifts[index];
    if (way->handover || piece >= way->ended + IN_FLIGHT
        || run->values[gift->value].made <= piece) {
        return way->handover != NULL;
    }
    size_t bytes = message_bytes(task, gift->value, gift->slices, piece);
    if (bytes) {
        avxplus_send(task, gift->taker.rank, message_at(task, gift->value, gift->slices, piece),
                     task->header.error ? 0 : bytes, &way->transfers[piece % IN_FLIGHT]);
    }
    way->started++;
    return true;
}

static bool start_messages(avxplus_task_t *task, bool sends)
{
    const avxplus_plan_t *plan = task->plan;
    run_t *run = task->run;
    cursor_t *at = sends ? &run->sends : &run->receives, before = *at;
    const int *order = sends ? plan->gift_order : plan->inbound_order;
    int count = sends ? plan->gift_count : plan->inbound_count;
#define STAGE(i) (sends ? plan->gifts[order[i]].stage : plan->values[order[i]].stage)
    while (count && at->round < run->pieces + STAGE(count - 1) - STAGE(0)) {
        long piece = at->round - (STAGE(at->index) - STAGE(0));
        if (piece >= 0 && piece < run->pieces
            && !(sends ? start_send : start_receive)(task, order[at->index], piece)) {
            break;
        }
        *at = at->index + 1 < count ? (cursor_t){at->round, at->index + 1}
                                    : (cursor_t){at->round + 1, 0};
    }
#undef STAGE
    return at->round != before.round || at->index != before.index;
}

/* A ring in the staging stays until the whole node is done with the call. A buffer of the user's
 * must be left alone by all before this rank returns. */
static avxplus_status_t what_is_awaited(const avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    const run_t *run = task->run;
    avxplus_status_t status = AVXPLUS_DONE;
    for (int i = 0; i < plan->gift_count; i++) {
        way_t *way = &run->gifts[i];
        if (!way->handover && way->ended < run->pieces) {
            return AVXPLUS_AWAITS_MESSAGE;
        }
        if (way->handover && !run->values[plan->gifts[i].value].store.depth
            && (long) avxplus_read(&way->handover->read) < run->pieces) {
            status = AVXPLUS_AWAITS_PIECE;
        }
    }
    for (int i = 0; i < plan->value_count; i++) {
        if (run->values[i].way.ended < run->values[i].way.started) {
            return AVXPLUS_AWAITS_MESSAGE;
        }
        status = run->values[i].made < run->pieces ? AVXPLUS_AWAITS_PIECE : status;
    }
    return status;
}

static void end(avxplus_task_t *task)
{
    run_t *run = task->run;
    if (run->block && !task->header.error) {
        avxplus_store(task->reducer, run->block, task->job.out, 0, avxplus_length(run->window));
    }
    for (int i = 0; i < task->plan->value_count; i++) {
        const avxplus_plan_value_t *value = &task->plan->values[i];
        if (value->origin == AVXPLUS_INBOUND && value->giver.member >= 0
            && !run->values[i].way.handover && run->values[i].store.depth) {
            free(run->values[i].store.base);
        }
    }
    if (run->memory) {
        avxplus_put_scratch(&avxplus_kept_for(task)->spare, run->memory);
    }
    avxplus_free(run->sink);
    avxplus_free(run);
    task->run = NULL;
}

avxplus_status_t avxplus_sliced(avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    if (!task->run) {
        avxplus_lay_out(task);
    }
    run_t *run = task->run;
    for (bool moved = true; moved; task->moves += moved) {
        moved = false;
        /* The inputs go first, since they wait for nobody. */
        for (int i = 0; i < 2 * plan->value_count; i++) {
            int index = i % plan->value_count, origin = plan->values[index].origin;
            if (run->values[index].made < run->pieces
                && (origin == AVXPLUS_INPUT) == (i == index)) {
                moved |= origin == AVXPLUS_INBOUND ? look_at_inbound(task, index)
                                                   : take_step(task, index);
            }
        }
        moved |= start_messages(task, false);
        moved |= start_messages(task, true);
        for (int i = 0; i < plan->gift_count; i++) {
            moved |= end_messages(task, &run->gifts[i], AVXPLUS_NONE);
        }
    }
    avxplus_status_t status = what_is_awaited(task);
    if (!status) {
        end(task);
    }
    return status;
}
