/* How long the pieces of a sliced call are, and where they lie. */
#include "ompi/avxplus/core/run/pieces.h"

enum { USUAL_DEPTH = 3, LEAST_PIECE_BYTES = 1 << 10 };

/* For slices that are a scatter's blocks. Stripe N has the block of each node's member N. */
static avxplus_range_t block_of(const avxplus_task_t *task, int slice)
{
    const avxplus_topology_t *topology = avxplus_topology_of(task);
    const avxplus_plan_t *plan = task->plan;
    int owner = plan->block_owners[slice % plan->slices_in_stripe];
    if (plan->key.by_rank) {
        return avxplus_window(&task->args, topology->ranks, owner);
    }
    int node = owner;
    int member = slice / plan->slices_in_stripe;
    if (member >= avxplus_ranks_on(topology, node, 1)) {
        return (avxplus_range_t){0, 0};
    }
    int rank = topology->by_node[topology->node_start[node] + member];
    return avxplus_window(&task->args, topology->ranks, rank);
}

/* Within a stripe, the pieces of one round lie side by side, so that a message needs no copy. */
avxplus_range_t avxplus_piece_of(const avxplus_task_t *task, int slice, long piece)
{
    const run_t *run = task->run;
    const avxplus_plan_t *plan = task->plan;
    avxplus_range_t bounds = {0, task->args.count};
    size_t earlier_pieces = (size_t) piece;
    if (avxplus_is_by_block(&plan->key)) {
        bounds = block_of(task, slice);
    } else {
        long rounds = slice / plan->slices_in_stripe * run->pieces + piece;
        earlier_pieces =
            (size_t) (rounds * plan->slices_in_stripe + slice % plan->slices_in_stripe);
    }
    size_t first = bounds.first + earlier_pieces * run->piece_count;
    return avxplus_overlap((avxplus_range_t){first, first + run->piece_count}, bounds);
}

static size_t longest_slice(const avxplus_task_t *task)
{
    if (avxplus_is_by_block(&task->plan->key)) {
        return avxplus_longest_window(&task->args, avxplus_topology_of(task)->ranks);
    }
    return avxplus_divide_up(task->args.count, (size_t) task->plan->slice_count);
}

/* The elements of each stripe that the rank with the least shared memory can stage at once. */
static size_t affordable_chunk(const avxplus_task_t *task)
{
    size_t staged_size = task->reducer->size;
    if (avxplus_topology_of(task)->most_members > AVXPLUS_GROUP_SIZE) {
        staged_size += task->reducer->partial_size;
    }
    size_t round_bytes = (size_t) task->header.room * AVXPLUS_ROOM_UNIT / (USUAL_DEPTH + 1);
    return round_bytes / (size_t) task->plan->key.stripes / staged_size;
}

/* A value must go either to other nodes or to this node's ranks, never to both. Nor may it wait in
 * the staging while a round crosses the network, as a scan's input does. */
static bool may_have_several_chunks(const avxplus_task_t *task)
{
    const avxplus_topology_t *topology = avxplus_topology_of(task);
    return topology->nodes > 1 && topology->most_members > 1 && !task->plan->key.by_rank
           && !avxplus_scans(task->args.kind);
}

/* Tiny pieces or chunks would be slower than the messages that a rank without staging sends. */
static bool is_worth_staging(const avxplus_task_t *task, size_t count)
{
    return avxplus_topology_of(task)->most_members > 1
           && count * task->reducer->size >= LEAST_PIECE_BYTES;
}

static size_t count_pieces(const avxplus_task_t *task, size_t slice, size_t line)
{
    size_t size = task->reducer->size;
    size_t piece = task->choice.piece_bytes / size;
    size_t least_piece = task->choice.least_piece_bytes / size;
    size_t affordable = affordable_chunk(task) / (size_t) task->plan->slices_in_stripe;
    if (!may_have_several_chunks(task) && is_worth_staging(task, affordable)) {
        piece = avxplus_smaller(piece, affordable);
        if (affordable < 2 * least_piece) {
            least_piece = 0;
        }
    }
    return avxplus_count_pieces(slice, avxplus_larger(line, piece / line * line), least_piece);
}

/* All ranks come to the same cut. It moves with their free memory, so it must have no say in the
 * result: a plan combines all its slices in one order. */
static void cut_vector(const avxplus_task_t *task)
{
    run_t *run = task->run;
    size_t size = task->reducer->size;
    size_t slice = longest_slice(task);
    assert(slice > 0); /* an empty vector goes whole */
    size_t line = 1;
    if (size <= AVXPLUS_LINE && AVXPLUS_LINE % size == 0) {
        line = AVXPLUS_LINE / size;
    }
    size_t pieces = count_pieces(task, slice, line);
    run->pieces = (long) pieces;
    run->piece_count = avxplus_round_up(avxplus_divide_up(slice, pieces), line);

    size_t round = run->piece_count * (size_t) task->plan->slices_in_stripe;
    size_t affordable = affordable_chunk(task);
    size_t chunks = 1;
    if (may_have_several_chunks(task) && is_worth_staging(task, affordable)) {
        chunks = avxplus_divide_up(round, affordable);
    }
    run->chunks_in_round = (long) chunks;
    run->chunks = run->pieces * run->chunks_in_round;
    run->chunk_count = avxplus_round_up(avxplus_divide_up(round, chunks), line);
}

/* Whether a message can go from or to the user's buffer. */
static bool travels_in_place(const avxplus_task_t *task, avxplus_slices_t slices)
{
    if (task->reducer->store) {
        return false;
    }
    return avxplus_slice_count(slices) == 1 || !avxplus_is_by_block(&task->plan->key);
}

static bool is_handed_over(const run_t *run, const avxplus_send_t *send)
{
    return send->receiver.member != AVXPLUS_NONE && run->staging;
}

static bool has_near_reader(const avxplus_task_t *task, const avxplus_plan_value_t *value)
{
    for (int i = value->first_send; i != AVXPLUS_NONE; i = task->plan->sends[i].next_send) {
        if (is_handed_over(task->run, &task->plan->sends[i])) {
            return true;
        }
    }
    return false;
}

/* Whether all receivers of a value could get it from a buffer of the user's. */
static bool can_be_sent_in_place(const avxplus_task_t *task, const avxplus_plan_value_t *value,
                                 bool buffer_is_shared)
{
    for (int i = value->first_send; i != AVXPLUS_NONE; i = task->plan->sends[i].next_send) {
        const avxplus_send_t *send = &task->plan->sends[i];
        if (is_handed_over(task->run, send)) {
            if (!buffer_is_shared) {
                return false;
            }
        } else if (!travels_in_place(task, send->slices)) {
            return false;
        }
    }
    return true;
}

/* Whether a message can land in the output, where the one step that uses it puts its result. */
static bool lands_in_output(const avxplus_task_t *task, const avxplus_plan_value_t *received)
{
    const avxplus_plan_t *plan = task->plan;
    if (received->first_use == AVXPLUS_NONE || !travels_in_place(task, received->slices)) {
        return false;
    }
    if (avxplus_scatters(task->args.kind) || run_of(task)->input_at_risk) {
        return false;
    }
    const avxplus_source_t *use = &plan->sources[received->first_use];
    const avxplus_plan_value_t *step = &plan->values[use->step];
    if (use->next_use != AVXPLUS_NONE || !step->delivers) {
        return false;
    }
    if (received->content == AVXPLUS_FINAL) {
        return true;
    }
    if (task->args.in == task->args.out || task->reducer->average || step->sources > 2) {
        return false;
    }
    /* Of two received operands, only the first can have the output. */
    if (received->first_use == step->first_source) {
        return true;
    }
    return plan->values[plan->sources[step->first_source].value].origin != AVXPLUS_RECEIVED;
}

/* Whether a value needs no ring, because it can stay in the user's input or output. */
static bool stays_in_place(const avxplus_task_t *task, const avxplus_plan_value_t *value)
{
    const run_t *run = task->run;
    if (value->origin == AVXPLUS_RECEIVED) {
        return lands_in_output(task, value);
    }
    if (value->origin == AVXPLUS_INPUT) {
        return is_read_in_place(task, value)
               && can_be_sent_in_place(task, value, run->in_is_shared);
    }
    if (!value->delivers || task->reducer->store || avxplus_scatters(task->args.kind)) {
        return false;
    }
    return can_be_sent_in_place(task, value, run->out_is_shared);
}

/* A ring must hold an entry from the round that makes it to the last that needs it. */
static size_t least_depth(const avxplus_plan_value_t *value)
{
    return (size_t) (value->last_stage - value->stage) + USUAL_DEPTH - 1;
}

static store_t make_ring(const avxplus_task_t *task, const avxplus_plan_value_t *value,
                         size_t depth, size_t count)
{
    size_t bytes = count * avxplus_size_of(task->reducer, value->content);
    return (store_t){.depth = (int) depth,
                     .first_slice = value->slices.first,
                     .entry_bytes = avxplus_round_up(bytes, AVXPLUS_UNIT)};
}

static size_t elements_in_round(const run_t *run, const avxplus_plan_value_t *value)
{
    return run->piece_count * (size_t) avxplus_slice_count(value->slices);
}

static store_t private_ring_for(const avxplus_task_t *task, const avxplus_plan_value_t *value)
{
    const run_t *run = task->run;
    size_t depth = least_depth(value);
    /* Staged rings hold less than a round, so a node's stages up to its leader move as one. */
    if (run->chunks_in_round > 1 && value->stage < 0) {
        depth += (size_t) -value->stage;
    }
    depth = avxplus_smaller(depth, (size_t) run->pieces);
    return make_ring(task, value, depth, elements_in_round(run, value));
}

static store_t staged_ring_for(const avxplus_task_t *task, const avxplus_plan_value_t *value,
                               size_t wanted_depth)
{
    const run_t *run = task->run;
    assert(run->chunks_in_round == 1
           || avxplus_slice_count(value->slices) == task->plan->slices_in_stripe);
    size_t depth = avxplus_larger(wanted_depth, least_depth(value));
    depth = avxplus_smaller(depth, (size_t) run->chunks);
    size_t count = avxplus_smaller(run->chunk_count, elements_in_round(run, value));
    store_t ring = make_ring(task, value, depth, count);
    ring.is_staged = true;
    return ring;
}

static size_t ring_bytes(const store_t *ring) { return (size_t) ring->depth * ring->entry_bytes; }

typedef struct {
    size_t staged, own;
} sizes_t;

/* Decides where each value keeps its pieces. With `memory`, it also hands that out. */
static sizes_t place_values(avxplus_task_t *task, size_t staged_depth, char *memory)
{
    run_t *run = task->run;
    const avxplus_plan_t *plan = task->plan;
    size_t handovers = (size_t) plan->first_handover[task->channel->members];
    sizes_t used = {.staged = directory_bytes(task) + handovers * sizeof(handover_t)};
    for (int i = 0; i < plan->value_count; i++) {
        const avxplus_plan_value_t *value = &plan->values[i];
        store_t *store = &run->values[i].store;
        bool is_read_by_peers = has_near_reader(task, value);
        if (stays_in_place(task, value)) {
            char *buffer = value->origin == AVXPLUS_INPUT ? (char *) task->args.in : task->args.out;
            *store = (store_t){.base = buffer};
            if (is_read_by_peers && memory) {
                task->direct = true;
            }
        } else if (is_read_by_peers) {
            bool goes_back =
                value->origin == AVXPLUS_STEP && run->values[i].partner != AVXPLUS_NONE;
            *store = staged_ring_for(task, value, goes_back ? 0 : staged_depth);
            store->base = task->channel->heap->base + run->staging + used.staged;
            used.staged += ring_bytes(store);
        } else {
            *store = private_ring_for(task, value);
            if (memory) {
                store->base = memory + used.own;
            }
            /* A value from a near sender needs its ring only if that sender finds no staging. */
            bool is_from_member =
                value->origin == AVXPLUS_RECEIVED && value->sender.member != AVXPLUS_NONE;
            if (!is_from_member) {
                used.own += ring_bytes(store);
            }
        }
    }
    return used;
}

/* A call that is polled moves no more between two polls than its rings hold, so they are deep. */
static size_t deepest_rings(avxplus_task_t *task, size_t least_bytes)
{
    const run_t *run = task->run;
    if (task->channel->blocking || run->chunks <= USUAL_DEPTH) {
        return 0;
    }
    size_t round_bytes = place_values(task, USUAL_DEPTH + 1, NULL).staged - least_bytes;
    if (!round_bytes) {
        return 0;
    }
    size_t affordable = (size_t) task->channel->heap->bytes / 3 / round_bytes;
    return avxplus_smaller(affordable, (size_t) run->chunks);
}

/* Returns the depth of the staged rings, or 0 for their least. */
static size_t borrow_staging(avxplus_task_t *task)
{
    enum { ANY_OFFSET = 1 };
    run_t *run = task->run;
    run->staging = ANY_OFFSET; /* so that the values are measured as if there were staging */
    size_t least_bytes = place_values(task, 0, NULL).staged;
    for (size_t depth = deepest_rings(task, least_bytes);; depth /= 4) {
        size_t bytes = least_bytes;
        if (depth) {
            bytes = place_values(task, depth, NULL).staged;
        }
        uint32_t staging = avxplus_lend(task->channel, bytes, task->position);
        if (staging || bytes == least_bytes) {
            run->staging = staging;
            return depth;
        }
    }
}

static void find_partners(const avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    state_t *states = run_of(task)->values;
    bool is_pair = avxplus_topology_of(task)->ranks == 2 && plan->key.shared
                   && plan->key.stripes == 2 && task->args.kind == AVXPLUS_ALLREDUCE;
    for (int i = 0; i < plan->value_count; i++) {
        const avxplus_plan_value_t *value = &plan->values[i];
        states[i].partner = AVXPLUS_NONE;
        if (!is_pair || !value->delivers) {
            continue;
        }
        if (value->first_send != AVXPLUS_NONE) {
            /* This rank makes the stripe's total, right after it receives the peer's input. */
            states[i].partner = i - 1;
        } else {
            states[value->input].partner = i;
        }
    }
}

void avxplus_run_out_of_memory(avxplus_task_t *task)
{
    run_t *run = task->run;
    avxplus_note_error(&task->header, AVXPLUS_NO_MEMORY);
    if (run->sink) {
        return;
    }
    size_t longest = 0;
    for (int i = 0; i < task->plan->value_count; i++) {
        longest = avxplus_larger(longest, run->values[i].store.entry_bytes);
    }
    run->sink = avxplus_malloc(longest);
}

static bool moves_result_up(const avxplus_task_t *task)
{
    return task->args.in == task->args.out && run_of(task)->window.first > 0;
}

static void find_memory(avxplus_task_t *task, size_t staged_depth)
{
    run_t *run = task->run;
    const avxplus_reducer_t *reducer = task->reducer;
    size_t rings = place_values(task, staged_depth, NULL).own;
    size_t scratch = avxplus_scratch_bytes(reducer, task->plan->most_count, run->piece_count);
    bool holds_block = moves_result_up(task) && !run->first_block_at_risk;
    size_t block = 0;
    if (holds_block) {
        block = avxplus_length(run->window) * reducer->size;
    }
    run->memory = avxplus_try_scratch(avxplus_spares_of(task), rings + scratch + block);
    if (!run->memory) {
        avxplus_run_out_of_memory(task);
        return;
    }
    run->scratch = run->memory + rings;
    if (block) {
        run->block = run->scratch + scratch;
    }
    place_values(task, staged_depth, run->memory);
}

bool avxplus_lay_out(avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    const avxplus_args_t *args = &task->args;
    size_t state_bytes = (size_t) plan->value_count * sizeof(state_t);
    size_t way_bytes = (size_t) plan->send_count * sizeof(way_t);
    size_t operand_bytes = (size_t) plan->most_sources * sizeof(avxplus_operand_t);
    run_t *run = avxplus_calloc(1, sizeof *run + state_bytes + way_bytes + operand_bytes);
    task->run = run;
    run->values = (state_t *) (run + 1);
    run->sends = (way_t *) (run->values + plan->value_count);
    run->operands = (avxplus_operand_t *) (run->sends + plan->send_count);
    run->window =
        avxplus_window(args, avxplus_topology_of(task)->ranks, avxplus_topology_of(task)->rank);
    run->input_at_risk = args->in == args->out && plan->key.algorithm->overtakes_input;
    run->first_block_at_risk = moves_result_up(task) && avxplus_is_by_block(&plan->key)
                               && avxplus_length(run->window) <= block_of(task, 0).end;
    cut_vector(task);
    find_partners(task);

    size_t depth = 0;
    size_t bytes = args->count * task->reducer->size;
    if (plan->first_handover[task->channel->members]) {
        avxplus_port_t *port = avxplus_port_of(task);
        run->in_is_shared = !task->reducer->store && avxplus_ports.is_shared(port, args->in, bytes);
        run->out_is_shared = !task->reducer->store && args->kind == AVXPLUS_ALLREDUCE
                             && avxplus_ports.is_shared(port, args->out, bytes);
        depth = borrow_staging(task);
        if (avxplus_starves(task, run->staging != 0)) {
            avxplus_free(run);
            task->run = NULL;
            return false;
        }
    }
    find_memory(task, depth);
    if (run->staging) {
        avxplus_write_directory(task);
    }
    if (task->shared) {
        uint32_t staging = run->staging ? run->staging : AVXPLUS_BY_MESSAGE;
        avxplus_announce(&task->slots[0]->staging, staging);
    }
    return true;
}
