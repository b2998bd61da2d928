/* Follows a plan for piece after piece of a long vector. Each value advances by itself, as far as
 * its sources and its ring allow, so one call of avxplus_sliced does all the work that is ready.
 *
 * A value keeps its last few pieces in a ring, or where it can in the user's own buffer. Near
 * receivers read them there. Others are sent messages, and so are all if this rank gets no
 * staging. */
#include "ompi/avxplus/core/run/pieces.h"

#include <stdlib.h>

/* A message has one piece of each slice, up to the last that is not empty. */
static size_t message_bytes(const avxplus_task_t *task, int index, avxplus_slices_t slices,
                            long piece)
{
    size_t size = avxplus_size_of(task->reducer, task->plan->values[index].content);
    for (int slice = slices.end - 1; slice >= slices.first; slice--) {
        size_t count = avxplus_length(avxplus_piece_of(task, slice, piece));
        if (count) {
            size_t before = (size_t) (slice - slices.first) * run_of(task)->piece_count;
            return (before + count) * size;
        }
    }
    return 0;
}

/* The chunks of a value that this rank's steps are done with. */
static long used_by_steps(const avxplus_task_t *task, const avxplus_plan_value_t *value)
{
    const run_t *run = task->run;
    long used = run->chunks;
    for (int i = value->first_use; i != AVXPLUS_NONE; i = task->plan->sources[i].next_use) {
        long made = run->values[task->plan->sources[i].step].made;
        if (made < used) {
            used = made;
        }
    }
    return used;
}

/* The chunks that a receiver no longer needs this rank to keep. */
static long released_by_receiver(const run_t *run, way_t *way)
{
    if (way->handover) {
        return (long) avxplus_read(&way->handover->read);
    }
    return way->ended * run->chunks_in_round;
}

static bool has_room_for(const avxplus_task_t *task, int index, long chunk)
{
    const run_t *run = task->run;
    const avxplus_plan_value_t *value = &task->plan->values[index];
    const state_t *state = &run->values[index];
    long chunks_in_entry = state->store.is_staged ? 1 : run->chunks_in_round;
    long replaced = chunk - state->store.depth * chunks_in_entry;
    bool has_partner = state->partner != AVXPLUS_NONE;
    if (!state->store.depth || replaced < 0) {
        return true;
    }
    /* Such a step writes over its own operand. */
    if (value->origin == AVXPLUS_STEP && has_partner) {
        return true;
    }
    if (!is_read_in_place(task, value) && used_by_steps(task, value) <= replaced) {
        return false;
    }
    if (has_partner && run->values[state->partner].made <= replaced) {
        return false;
    }
    for (int i = value->first_send; i != AVXPLUS_NONE; i = task->plan->sends[i].next_send) {
        if (released_by_receiver(run, &run->sends[i]) <= replaced) {
            return false;
        }
    }
    return true;
}

static bool is_last_use(const avxplus_task_t *task, int index, long chunk)
{
    return run_of(task)->values[index].way.handover
           && used_by_steps(task, &task->plan->values[index]) > chunk;
}

/* Whether the sender of a value waits to learn that this chunk was read: for room in its ring, or
 * to return a user's buffer. */
static bool sender_awaits(const run_t *run, const state_t *received, long chunk)
{
    if (received->store.depth) {
        return chunk + received->store.depth < run->chunks;
    }
    return chunk + 1 == run->chunks;
}

/* Tells a value's receivers of its new chunk, and its sources' senders what they can reuse. */
static void announce(const avxplus_task_t *task, int index, long chunk)
{
    const avxplus_plan_t *plan = task->plan;
    const avxplus_plan_value_t *value = &plan->values[index];
    const run_t *run = task->run;
    uint64_t ready = 2 * (uint64_t) run->values[index].made;
    if (task->header.error) {
        ready++;
    } else {
        /* This must come before a sender can learn that the chunk was read, and write over it. */
        for (int i = 0; i < value->sources; i++) {
            int source = plan->sources[value->first_source + i].value;
            if (run->values[source].dirties_lines && is_last_use(task, source, chunk)) {
                avxplus_dirty_chunk(task, source, chunk);
            }
        }
    }
    for (int i = value->first_send; i != AVXPLUS_NONE; i = plan->sends[i].next_send) {
        if (run->sends[i].handover) {
            avxplus_announce(&run->sends[i].handover->ready, ready);
        }
    }
    for (int i = 0; i < value->sources; i++) {
        int source = plan->sources[value->first_source + i].value;
        const state_t *state = &run->values[source];
        if (sender_awaits(run, state, chunk) && is_last_use(task, source, chunk)) {
            avxplus_announce(&state->way.handover->read, (uint64_t) chunk + 1);
        }
    }
}

static bool may_replace_input(const run_t *run, const avxplus_plan_value_t *result, long chunk)
{
    if (run->first_block_at_risk) {
        return run->values[0].made > chunk;
    }
    return !run->input_at_risk || run->values[result->input].made > chunk;
}

static bool has_sources_for(const avxplus_task_t *task, const avxplus_plan_value_t *value,
                            long chunk)
{
    const avxplus_plan_t *plan = task->plan;
    for (int i = 0; i < value->sources; i++) {
        int source = plan->sources[value->first_source + i].value;
        if (run_of(task)->values[source].made <= chunk
            && !is_read_in_place(task, &plan->values[source])) {
            return false;
        }
    }
    return true;
}

/* Makes the next chunk of an input or a step, if it can. */
static bool advance_own_value(avxplus_task_t *task, int index)
{
    const avxplus_plan_value_t *value = &task->plan->values[index];
    run_t *run = task->run;
    state_t *state = &run->values[index];
    long chunk = state->made;
    if (value->delivers && !may_replace_input(run, value, chunk)) {
        return false;
    }
    if (!has_sources_for(task, value, chunk) || !has_room_for(task, index, chunk)) {
        return false;
    }
    if (!state->opened) {
        avxplus_write_handovers(task, index);
        state->opened = true;
    }
    if (!task->header.error) {
        avxplus_make_chunk(task, index, chunk);
    }
    if (value->origin == AVXPLUS_INPUT && !state->store.depth) {
        state->made = run->chunks; /* the user's own buffer has them all from the start */
    } else {
        state->made++;
    }
    announce(task, index, chunk);
    return true;
}

/* A message that is too short says that its sender has an error. */
static void end_receives(avxplus_task_t *task, int index)
{
    way_t *way = &run_of(task)->values[index].way;
    while (way->ended < way->started) {
        size_t bytes = message_bytes(task, index, task->plan->values[index].slices, way->ended);
        if (!avxplus_has_arrived(task, &way->transfers[way->ended % IN_FLIGHT], bytes)) {
            return;
        }
        way->ended++;
    }
}

static bool end_sends(avxplus_task_t *task, way_t *way)
{
    long before = way->ended;
    while (way->ended < way->started
           && avxplus_has_left(task, &way->transfers[way->ended % IN_FLIGHT])) {
        way->ended++;
    }
    return way->ended > before;
}

static void look_at_handover(avxplus_task_t *task, int index)
{
    state_t *state = &run_of(task)->values[index];
    uint64_t ready = avxplus_read(&state->way.handover->ready);
    if (ready && !state->made) {
        avxplus_read_handover(task, index);
    }
    bool sender_has_error = ready % 2 == 1;
    if (sender_has_error) {
        avxplus_note_error(&task->header, AVXPLUS_ABANDONED);
    }
    state->made = (long) (ready / 2);
}

static bool advance_received_value(avxplus_task_t *task, int index)
{
    state_t *state = &run_of(task)->values[index];
    long before = state->made;
    if (!state->opened) {
        state->opened = avxplus_open_receive(task, index);
    }
    if (!state->opened) {
        return false;
    }
    if (!state->way.handover) {
        end_receives(task, index);
        state->made = state->way.ended * run_of(task)->chunks_in_round;
    } else if (used_by_steps(task, &task->plan->values[index]) >= state->made) {
        look_at_handover(task, index);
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
    return avxplus_locate_message(task, index, slices.first, piece);
}

static long last_chunk_with(const run_t *run, long piece)
{
    return (piece + 1) * run->chunks_in_round - 1;
}

/* These are false if the message must wait. */
static bool start_receive(avxplus_task_t *task, int index, long piece)
{
    const avxplus_plan_value_t *received = &task->plan->values[index];
    state_t *state = &run_of(task)->values[index];
    if (!state->opened) {
        return false;
    }
    if (state->way.handover) {
        return true;
    }
    if (piece >= state->way.ended + IN_FLIGHT
        || !has_room_for(task, index, last_chunk_with(task->run, piece))) {
        return false;
    }
    size_t bytes = message_bytes(task, index, received->slices, piece);
    if (bytes) {
        if (!avxplus_may_receive(task, received->sender.rank)) {
            return false;
        }
        avxplus_receive(task, received->sender.rank,
                        message_at(task, index, received->slices, piece), bytes,
                        &state->way.transfers[piece % IN_FLIGHT]);
    }
    state->way.started++;
    return true;
}

static bool start_send(avxplus_task_t *task, int index, long piece)
{
    const avxplus_send_t *send = &task->plan->sends[index];
    run_t *run = task->run;
    way_t *way = &run->sends[index];
    if (way->handover) {
        return true;
    }
    if (piece >= way->ended + IN_FLIGHT
        || run->values[send->value].made <= last_chunk_with(run, piece)) {
        return false;
    }
    size_t bytes = message_bytes(task, send->value, send->slices, piece);
    if (bytes) {
        const char *data = message_at(task, send->value, send->slices, piece);
        avxplus_send(task, send->receiver.rank, data, avxplus_bytes_to_send(task, bytes),
                     &way->transfers[piece % IN_FLIGHT]);
    }
    way->started++;
    return true;
}

static int stage_of_receive(const avxplus_plan_t *plan, int place)
{
    return plan->values[plan->receive_order[place]].stage;
}

static int stage_of_send(const avxplus_plan_t *plan, int place)
{
    return plan->sends[plan->send_order[place]].stage;
}

static void move_cursor(cursor_t *cursor, int count)
{
    cursor->index++;
    if (cursor->index == count) {
        cursor->index = 0;
        cursor->round++;
    }
}

/* These are true if the cursor has moved. */
static bool start_receives(avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    if (!plan->receive_count) {
        return false;
    }
    run_t *run = task->run;
    cursor_t *cursor = &run->receive_cursor;
    int first_stage = stage_of_receive(plan, 0);
    long rounds = run->pieces + stage_of_receive(plan, plan->receive_count - 1) - first_stage;
    bool moved = false;
    while (cursor->round < rounds) {
        long piece = cursor->round - (stage_of_receive(plan, cursor->index) - first_stage);
        bool has_piece = piece >= 0 && piece < run->pieces;
        if (has_piece && !start_receive(task, plan->receive_order[cursor->index], piece)) {
            break;
        }
        move_cursor(cursor, plan->receive_count);
        moved = true;
    }
    return moved;
}

static bool start_sends(avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    if (!plan->send_count) {
        return false;
    }
    run_t *run = task->run;
    cursor_t *cursor = &run->send_cursor;
    int first_stage = stage_of_send(plan, 0);
    long rounds = run->pieces + stage_of_send(plan, plan->send_count - 1) - first_stage;
    bool moved = false;
    while (cursor->round < rounds) {
        long piece = cursor->round - (stage_of_send(plan, cursor->index) - first_stage);
        bool has_piece = piece >= 0 && piece < run->pieces;
        if (has_piece && !start_send(task, plan->send_order[cursor->index], piece)) {
            break;
        }
        move_cursor(cursor, plan->send_count);
        moved = true;
    }
    return moved;
}

/* A ring in the staging stays until the whole node is done with the call. A buffer of the user's
 * must be left alone by all before this rank returns. */
static avxplus_status_t what_is_awaited(const avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    const run_t *run = task->run;
    avxplus_status_t status = AVXPLUS_DONE;
    for (int i = 0; i < plan->send_count; i++) {
        way_t *way = &run->sends[i];
        if (!way->handover && way->ended < run->pieces) {
            return AVXPLUS_AWAITS_MESSAGE;
        }
        if (way->handover && !run->values[plan->sends[i].value].store.depth
            && (long) avxplus_read(&way->handover->read) < run->chunks) {
            status = AVXPLUS_AWAITS_PIECE;
        }
    }
    for (int i = 0; i < plan->value_count; i++) {
        if (run->values[i].way.ended < run->values[i].way.started) {
            return AVXPLUS_AWAITS_MESSAGE;
        }
        if (run->values[i].made < run->chunks) {
            status = AVXPLUS_AWAITS_PIECE;
        }
    }
    return status;
}

static void end(avxplus_task_t *task)
{
    run_t *run = task->run;
    if (run->block && !task->header.error) {
        avxplus_store(task->reducer, run->block, task->args.out, 0, avxplus_length(run->window));
    }
    for (int i = 0; i < task->plan->value_count; i++) {
        const avxplus_plan_value_t *value = &task->plan->values[i];
        bool is_from_member =
            value->origin == AVXPLUS_RECEIVED && value->sender.member != AVXPLUS_NONE;
        bool has_late_ring =
            is_from_member && !run->values[i].way.handover && run->values[i].store.depth;
        if (has_late_ring) {
            free(run->values[i].store.base);
        }
    }
    if (run->memory) {
        avxplus_put_scratch(avxplus_spares_of(task), run->memory);
    }
    avxplus_free(run->sink);
    avxplus_free(run);
    task->run = NULL;
}

/* Gives each value and each message a turn. True if any got further. */
static bool sweep(avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    run_t *run = task->run;
    bool moved = false;
    /* The inputs go first, since they wait for nobody. */
    for (int i = 0; i < plan->value_count; i++) {
        if (plan->values[i].origin == AVXPLUS_INPUT && run->values[i].made < run->chunks) {
            moved |= advance_own_value(task, i);
        }
    }
    for (int i = 0; i < plan->value_count; i++) {
        if (run->values[i].made == run->chunks) {
            continue;
        }
        if (plan->values[i].origin == AVXPLUS_RECEIVED) {
            moved |= advance_received_value(task, i);
        } else if (plan->values[i].origin == AVXPLUS_STEP) {
            moved |= advance_own_value(task, i);
        }
    }
    moved |= start_sends(task);
    moved |= start_receives(task);
    for (int i = 0; i < plan->send_count; i++) {
        moved |= end_sends(task, &run->sends[i]);
    }
    return moved;
}

avxplus_status_t avxplus_sliced(avxplus_task_t *task)
{
    assert(task->plan->key.stripes > 0 && task->reducer->kernel);
    if (!task->run && (avxplus_is_behind_starved(task) || !avxplus_lay_out(task))) {
        return AVXPLUS_AWAITS_RANK;
    }
    while (sweep(task)) {
        task->moves++;
    }
    avxplus_status_t status = what_is_awaited(task);
    if (!status) {
        end(task);
    }
    return status;
}
