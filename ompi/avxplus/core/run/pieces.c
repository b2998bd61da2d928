/* How long the pieces of a sliced call are, and where they lie. */
#include "ompi/avxplus/core/run/pieces.h"

#include <stdlib.h>

enum { USUAL_DEPTH = 3, LEAST_PIECE_BYTES = 1 << 10 };

static const avxplus_topology_t *topology_of(const avxplus_task_t *task)
{
    return &task->channel->comm->topology;
}

/* Where the slices are a scatter's blocks: a stripe has one block from each node, if it has so
 * many. */
static avxplus_range_t block_of(const avxplus_task_t *task, int slice)
{
    const avxplus_topology_t *t = topology_of(task);
    int node = slice % t->nodes, member = slice / t->nodes;
    if (task->plan->key.by_rank) {
        return avxplus_window(&task->job, t->ranks, slice);
    }
    return member < avxplus_ranks_on(t, node, 1)
               ? avxplus_window(&task->job, t->ranks, t->by_node[t->node_start[node] + member])
               : (avxplus_range_t){0, 0};
}

avxplus_range_t avxplus_piece_of(const avxplus_task_t *task, int slice, long piece)
{
    const run_t *run = task->run;
    size_t start = (size_t) slice * run->slice_count;
    avxplus_range_t all = task->plan->key.algorithm->by_block
                              ? block_of(task, slice)
                              : (avxplus_range_t){start, task->job.count};
    size_t first = all.first + (size_t) piece * run->piece_count;
    return avxplus_overlap((avxplus_range_t){first, first + run->piece_count}, all);
}

/* All ranks come to the same cut. It has no say in the result. */
static void cut_vector(const avxplus_task_t *task)
{
    run_t *run = task->run;
    const avxplus_topology_t *t = topology_of(task);
    size_t slices = (size_t) task->plan->slice_count, size = task->reducer->size;
    size_t longest = task->plan->key.algorithm->by_block
                         ? avxplus_longest_window(&task->job, t->ranks)
                         : avxplus_divide_up(task->job.count, slices);
    if (!longest) {
        __builtin_unreachable(); /* an empty vector goes whole */
    }
    size_t staged = size + (t->most_members > AVXPLUS_GROUP_SIZE ? task->reducer->partial_size : 0);
    size_t affordable =
        (size_t) task->header.room * AVXPLUS_ROOM_UNIT / (USUAL_DEPTH + 1) / slices / staged;
    size_t line = size <= AVXPLUS_LINE && AVXPLUS_LINE % size == 0 ? AVXPLUS_LINE / size : 1;
    /* Tiny pieces would be slower than the messages that a rank without staging sends. */
    bool is_limited = t->most_members > 1 && affordable * size >= LEAST_PIECE_BYTES;
    size_t most =
        avxplus_smaller(task->choice.piece_bytes / size, is_limited ? affordable : SIZE_MAX);
    most = avxplus_larger(line, most / line * line);

    run->pieces = (long) avxplus_divide_up(longest, most);
    run->piece_count = avxplus_round_up(avxplus_divide_up(longest, (size_t) run->pieces), line);
    run->slice_count = run->piece_count * (size_t) run->pieces;
}

/* Whether a message can go from or to the user's buffer. */
static bool travels_in_place(const avxplus_task_t *task, avxplus_slices_t slices)
{
    return !task->reducer->store
           && (slices.end - slices.first == 1
               || (((run_t *) task->run)->pieces == 1 && !task->plan->key.algorithm->by_block));
}

static bool is_handed_over(const run_t *run, const avxplus_gift_t *gift)
{
    return gift->taker.member >= 0 && run->staging;
}

/* Whether a value of this rank's own can stay in the user's buffer, and whether peers read it. */
static bool needs_no_ring(const avxplus_task_t *task, const avxplus_plan_value_t *value, bool *near)
{
    const run_t *run = task->run;
    bool is_input = value->origin == AVXPLUS_INPUT;
    bool able = is_input
                    ? is_read_in_place(task, value)
                    : value->delivers && !task->reducer->store && !avxplus_scatters(task->job.kind);
    *near = false;
    for (int i = value->first_gift; i >= 0; i = task->plan->gifts[i].next_gift) {
        const avxplus_gift_t *gift = &task->plan->gifts[i];
        *near = *near || is_handed_over(run, gift);
        able = able
               && (is_handed_over(run, gift) ? is_input ? run->in_is_shared : run->out_is_shared
                                             : travels_in_place(task, gift->slices));
    }
    return able;
}

/* Whether a message can land in the output, where the one step that uses it puts its result. */
static bool lands_in_output(const avxplus_task_t *task, const avxplus_plan_value_t *inbound)
{
    const avxplus_plan_t *plan = task->plan;
    const avxplus_source_t *use =
        inbound->first_use >= 0 ? &plan->sources[inbound->first_use] : NULL;
    if (!use || use->next_use >= 0 || !travels_in_place(task, inbound->slices)
        || avxplus_scatters(task->job.kind) || ((run_t *) task->run)->input_at_risk) {
        return false;
    }
    const avxplus_plan_value_t *step = &plan->values[use->step];
    return step->delivers
           && (inbound->content == AVXPLUS_FINAL
               || (task->job.in != task->job.out && !task->reducer->average && step->sources <= 2
                   && (step->sources == 1 || inbound->first_use == step->first_source
                       || plan->values[use[-1].value].origin != AVXPLUS_INBOUND)));
}

/* A ring must hold a piece from the round that makes it to the last that needs it. */
static store_t ring_for(const avxplus_task_t *task, const avxplus_plan_value_t *value, size_t depth)
{
    const run_t *run = task->run;
    size_t count = run->piece_count * (size_t) (value->slices.end - value->slices.first);
    depth = avxplus_larger(depth, (size_t) (value->last_stage - value->stage) + USUAL_DEPTH - 1);
    return (store_t){
        NULL, (int) avxplus_smaller(depth, (size_t) run->pieces), value->slices.first,
        avxplus_round_up(count * avxplus_size_of(task->reducer, value->content), AVXPLUS_UNIT)};
}

static size_t head_bytes(const avxplus_task_t *task)
{
    return avxplus_round_up(
        sizeof(directory_t) + (size_t) task->channel->members * sizeof(uint32_t), AVXPLUS_UNIT);
}

typedef struct {
    size_t staged, own;
} sizes_t;

/* Decides where each value keeps its pieces. With `memory`, it also hands that out. */
static sizes_t place_values(avxplus_task_t *task, size_t staged_depth, char *memory)
{
    run_t *run = task->run;
    const avxplus_plan_t *plan = task->plan;
    sizes_t used = {head_bytes(task)
                        + (size_t) plan->first_handover[task->channel->members]
                              * sizeof(handover_t),
                    0};
    for (int i = 0; i < plan->value_count; i++) {
        const avxplus_plan_value_t *value = &plan->values[i];
        store_t *store = &run->values[i].store;
        bool near = false;
        if (value->origin == AVXPLUS_INBOUND ? lands_in_output(task, value)
                                             : needs_no_ring(task, value, &near)) {
            *store = (store_t){.base = value->origin == AVXPLUS_INPUT ? (char *) task->job.in
                                                                      : task->job.out};
            task->direct = task->direct || (near && memory);
            continue;
        }
        bool goes_back = value->origin == AVXPLUS_STEP && run->values[i].partner >= 0;
        *store = ring_for(task, value, near && !goes_back ? staged_depth : 0);
        if (near) {
            store->base = task->channel->heap->base + run->staging + used.staged;
        } else if (memory) {
            store->base = memory + used.own;
        }
        /* A near inbound needs its ring only if its giver finds no staging. */
        bool is_later = value->origin == AVXPLUS_INBOUND && value->giver.member >= 0;
        *(near ? &used.staged : &used.own) +=
            is_later ? 0 : (size_t) store->depth * store->piece_bytes;
    }
    return used;
}

/* A call that is polled moves no more between two polls than its rings hold, so they are deep.
 * Returns their depth. */
static size_t borrow_staging(avxplus_task_t *task)
{
    run_t *run = task->run;
    avxplus_channel_t *channel = task->channel;
    run->staging = 1;
    size_t least = place_values(task, 0, NULL).staged, depth = 0;
    if (!channel->blocking && run->pieces > USUAL_DEPTH) {
        size_t round = place_values(task, USUAL_DEPTH + 1, NULL).staged - least;
        depth = round ? (size_t) channel->heap->bytes / 3 / round : 0;
        depth = avxplus_smaller(depth, (size_t) run->pieces);
    }
    for (;; depth /= 4) {
        size_t bytes = depth ? place_values(task, depth, NULL).staged : least;
        uint32_t staging = avxplus_lend(channel, bytes, task->position);
        if (staging || bytes == least) {
            run->staging = staging;
            return depth;
        }
    }
}

static void write_directory(const avxplus_task_t *task)
{
    const run_t *run = task->run;
    const avxplus_plan_t *plan = task->plan;
    char *segment = task->channel->heap->base;
    directory_t *directory = (directory_t *) (segment + run->staging);
    uint32_t first = run->staging + (uint32_t) head_bytes(task);
    *directory = (directory_t){(uintptr_t) task->job.in, (uintptr_t) task->job.out,
                               run->out_is_shared, avxplus_ports.is_under_checker};
    for (int i = 0; i < plan->gift_count; i++) {
        const avxplus_edge_t *taker = &plan->gifts[i].taker;
        if (taker->member >= 0) {
            directory->handovers[taker->member] =
                first + (uint32_t) plan->first_handover[taker->member] * sizeof(handover_t);
            handover_t *handover = run->gifts[i].handover =
                (handover_t *) (segment + first) + taker->handover;
            avxplus_announce(&handover->ready, 0);
            avxplus_announce(&handover->read, 0);
        }
    }
}

static void find_partners(const avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    bool is_pair = topology_of(task)->ranks == 2 && plan->key.shared && plan->key.stripes == 2
                   && task->job.kind == AVXPLUS_ALLREDUCE;
    for (int i = 0; i < plan->value_count; i++) {
        const avxplus_plan_value_t *value = &plan->values[i];
        state_t *states = ((run_t *) task->run)->values;
        states[i].partner = AVXPLUS_NONE;
        if (is_pair && value->delivers) {
            states[value->first_gift >= 0 ? i : value->input].partner =
                value->first_gift >= 0 ? i - 1 : i;
        }
    }
}

/* The rank goes on without data. All messages for a ring that it lacks land in one place. */
static void run_out_of_memory(avxplus_task_t *task)
{
    run_t *run = task->run;
    size_t longest = 0;
    avxplus_note_error(&task->header, AVXPLUS_NO_MEMORY);
    for (int i = 0; i < task->plan->value_count; i++) {
        longest = avxplus_larger(longest, run->values[i].store.piece_bytes);
    }
    if (!run->sink) {
        run->sink = avxplus_malloc(longest);
    }
}

static bool moves_result_up(const avxplus_task_t *task)
{
    return task->job.in == task->job.out && ((run_t *) task->run)->window.first > 0;
}

static void find_memory(avxplus_task_t *task, size_t staged_depth)
{
    run_t *run = task->run;
    const avxplus_reducer_t *reducer = task->reducer;
    size_t rings = place_values(task, staged_depth, NULL).own;
    size_t scratch = avxplus_scratch_bytes(reducer, task->plan->most_count, run->piece_count);
    bool holds_block = moves_result_up(task) && !run->first_block_at_risk;
    size_t block = holds_block ? avxplus_length(run->window) * reducer->size : 0;
    run->memory = avxplus_try_scratch(&avxplus_kept_for(task)->spare, rings + scratch + block);
    if (!run->memory) {
        run_out_of_memory(task);
        return;
    }
    run->scratch = run->memory + rings;
    run->block = block ? run->scratch + scratch : NULL;
    place_values(task, staged_depth, run->memory);
}

void avxplus_lay_out(avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    const avxplus_job_t *job = &task->job;
    run_t *run = task->run =
        avxplus_calloc(1, sizeof *run + (size_t) plan->value_count * sizeof(state_t)
                              + (size_t) plan->gift_count * sizeof(way_t)
                              + (size_t) plan->most_sources * sizeof(avxplus_operand_t));
    run->values = (state_t *) (run + 1);
    run->gifts = (way_t *) (run->values + plan->value_count);
    run->operands = (avxplus_operand_t *) (run->gifts + plan->gift_count);
    run->window = avxplus_window(job, topology_of(task)->ranks, topology_of(task)->rank);
    run->input_at_risk = job->in == job->out && plan->key.algorithm->overtakes_input;
    run->first_block_at_risk = moves_result_up(task) && plan->key.algorithm->by_block
                               && avxplus_length(run->window) <= block_of(task, 0).end;
    cut_vector(task);
    find_partners(task);

    size_t depth = 0, bytes = job->count * task->reducer->size;
    if (plan->first_handover[task->channel->members]) {
        avxplus_port_t *port = task->channel->comm->port;
        run->in_is_shared = !task->reducer->store && avxplus_ports.is_shared(port, job->in, bytes);
        run->out_is_shared = !task->reducer->store && job->kind == AVXPLUS_ALLREDUCE
                             && avxplus_ports.is_shared(port, job->out, bytes);
        depth = borrow_staging(task);
    }
    find_memory(task, depth);
    if (run->staging) {
        write_directory(task);
    }
    if (task->shared) {
        avxplus_announce(&task->slots[0]->staging,
                         run->staging ? run->staging : AVXPLUS_BY_MESSAGE);
    }
}

bool avxplus_open_inbound(avxplus_task_t *task, int index)
{
    const avxplus_edge_t *giver = &task->plan->values[index].giver;
    state_t *state = &((run_t *) task->run)->values[index];
    if (giver->member < 0) {
        return state->opened = true;
    }
    avxplus_slot_t *slot =
        (avxplus_slot_t *) avxplus_find_post(task->channel, giver->member, task->position);
    uint64_t staging = slot ? avxplus_read(&slot->staging) : 0;
    if (staging > AVXPLUS_BY_MESSAGE) {
        char *segment = task->channel->peers[giver->member].segment;
        state->directory = (const directory_t *) (segment + staging);
        state->way.handover =
            (handover_t *) (segment + state->directory->handovers[task->channel->member])
            + giver->handover;
    } else if (staging && state->store.depth) {
        state->store.base =
            aligned_alloc(AVXPLUS_UNIT, (size_t) state->store.depth * state->store.piece_bytes);
        if (!state->store.base) {
            run_out_of_memory(task);
        }
    }
    return state->opened = staging != 0;
}

static char *reach(const avxplus_task_t *task, int index, uintptr_t address)
{
    return (char *) avxplus_ports.reach(task->channel->comm->port,
                                        task->plan->values[index].giver.rank, address);
}

void avxplus_find_inbound(avxplus_task_t *task, int index)
{
    const avxplus_plan_value_t *inbound = &task->plan->values[index];
    run_t *run = task->run;
    state_t *state = &run->values[index];
    const handover_t *handover = state->way.handover;
    uint32_t place = handover->place;
    if (place == IN_TAKERS_RING || place == IN_TAKERS_OUTPUT) {
        state->store = place == IN_TAKERS_RING ? run->values[inbound->input].store
                                               : (store_t){.base = task->job.out};
        return;
    }
    char *base =
        place > IN_OUTPUT
            ? task->channel->peers[inbound->giver.member].segment + place
            : reach(task, index, place == IN_INPUT ? state->directory->in : state->directory->out);
    state->store = (store_t){base, handover->depth, handover->first_slice, handover->piece_bytes};
    state->takes_lines =
        handover->has_one_reader && (handover->depth || !avxplus_scans(task->job.kind));
}

/* The result goes straight into the peer's shared output, or else back in the ring that the peer's
 * input came in. Each rank then writes the lines that it has just read. False if it can do neither.
 */
static bool write_back(avxplus_task_t *task, state_t *step, uint32_t *place)
{
    run_t *run = task->run;
    state_t *theirs = &run->values[step->partner];
    if (!theirs->way.handover || avxplus_ports.is_under_checker
        || theirs->directory->is_under_checker) {
        return false;
    }
    if (run->out_is_shared && theirs->directory->out_is_shared) {
        step->store.base = reach(task, step->partner, theirs->directory->out);
        theirs->takes_lines = theirs->directory->in != theirs->directory->out;
        *place = IN_TAKERS_OUTPUT;
    } else if (step->store.depth && theirs->store.depth) {
        step->store = theirs->store;
        theirs->takes_lines = false;
        *place = IN_TAKERS_RING;
    }
    return *place == IN_TAKERS_OUTPUT || *place == IN_TAKERS_RING;
}

void avxplus_open_step(avxplus_task_t *task, int index)
{
    const avxplus_plan_value_t *value = &task->plan->values[index];
    run_t *run = task->run;
    state_t *state = &run->values[index];
    uint32_t place = value->origin == AVXPLUS_INPUT ? IN_INPUT : IN_OUTPUT;
    if (value->origin == AVXPLUS_STEP && state->partner >= 0
        && !(run->staging && write_back(task, state, &place))) {
        state->partner = AVXPLUS_NONE;
    }
    for (int i = value->first_gift; i >= 0; i = task->plan->gifts[i].next_gift) {
        handover_t *handover = run->gifts[i].handover;
        if (handover) {
            bool in_own_ring = state->store.depth && place != IN_TAKERS_RING;
            avxplus_touch(handover, AVXPLUS_LINE, true);
            handover->place =
                in_own_ring ? (uint32_t) (state->store.base - task->channel->heap->base) : place;
            handover->piece_bytes = (uint32_t) state->store.piece_bytes;
            handover->depth = state->store.depth;
            handover->first_slice = state->store.first_slice;
            handover->has_one_reader =
                i == value->first_gift && task->plan->gifts[i].next_gift < 0
                && (value->first_use < 0 || (state->store.depth && is_read_in_place(task, value)));
        }
    }
    state->opened = true;
}
