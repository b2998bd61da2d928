/* Follows a plan once, with a header on every post and message. The vector travels too, if it is
 * short. */
#include "ompi/avxplus/core/run/messages.h"

enum {
    /* A rank that needs nothing back could send for ever. After so many bytes it asks for acks,
     * and before it asks again it waits for them. The host keeps some bytes for each message. */
    UNACKED_BYTES = 1 << 20,
    MESSAGE_OVERHEAD = 512,
    /* The host keeps kilobytes for each message that waits for the wire. So a patient call does not
     * start while so many calls lie between it and its channel's oldest. */
    MOST_CALLS_AT_WORK = 1024
};

typedef struct {
    const char *data;
    avxplus_range_t range; /* the elements that the data has */
    avxplus_incoming_t incoming;
    bool asks; /* its sender awaits a reply */
    avxplus_transfer_t reply;
} state_t;

typedef struct {
    size_t count;
    int next_value, next_send, result;
    bool posted[AVXPLUS_NO_SLOT], by_message[AVXPLUS_NO_SLOT], answered;
    state_t *values, reply;
    avxplus_outgoing_t *sends; /* by send */
    avxplus_operand_t *operands;
    char *scratch, *unused, *end;
} run_t;

static run_t *run_of(const avxplus_task_t *task) { return task->run; }

/* The room that a message with so much data takes. */
static size_t spacing(size_t bytes) { return avxplus_round_up(bytes, AVXPLUS_LINE) + AVXPLUS_LINE; }

/* Its data is aligned as a line. */
static avxplus_message_t *make_message(run_t *run, size_t bytes)
{
    avxplus_message_t *message = (avxplus_message_t *) (run->unused + AVXPLUS_LINE) - 1;
    run->unused += spacing(bytes);
    assert(run->unused <= run->end);
    return message;
}

static char *make_buffer(run_t *run, size_t bytes)
{
    return (char *) (make_message(run, bytes) + 1);
}

static bool is_posted(const avxplus_task_t *task, const avxplus_edge_t *edge)
{
    return edge->member != AVXPLUS_NONE && !task->is_early;
}

/* A transfer holds its communicator, so none may be under way when a user's function is left by an
 * exception. Only a blocking call survives that. */
static bool may_be_left(const avxplus_task_t *task)
{
    return !task->reducer->kernel && task->channel->blocking;
}

static size_t element_size(const avxplus_task_t *task, int value)
{
    return avxplus_size_of(task->reducer, task->plan->values[value].content);
}

static size_t bytes_of(const avxplus_task_t *task, int value, avxplus_range_t range)
{
    return avxplus_length(range) * element_size(task, value);
}

/* Where a value has the first element of a range. */
static const char *locate(const avxplus_task_t *task, int value, avxplus_range_t range)
{
    const state_t *state = &run_of(task)->values[value];
    return state->data + (range.first - state->range.first) * element_size(task, value);
}

/* The elements that a rank needs of what is sent to it at a stage. */
static avxplus_range_t needed_by(const avxplus_task_t *task, int rank, int stage)
{
    const avxplus_topology_t *topology = avxplus_topology_of(task);
    size_t count = avxplus_carried_count(task);
    if (!count || !task->plan->key.ends_in_blocks || stage < task->plan->block_stage) {
        return (avxplus_range_t){0, count};
    }
    const int *starts = &topology->node_start[topology->node_of[rank]];
    return (avxplus_range_t){avxplus_window(&task->args, topology->ranks, starts[0]).first,
                             avxplus_window(&task->args, topology->ranks, starts[1] - 1).end};
}

static void allocate_run(avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    size_t count = avxplus_is_long(task) ? 0 : task->args.count;
    size_t values = (size_t) plan->value_count;
    size_t sends = (size_t) plan->send_count;
    size_t state_bytes = values * sizeof(state_t) + sends * sizeof(avxplus_outgoing_t);
    size_t operand_bytes = (size_t) plan->most_sources * sizeof(avxplus_operand_t);
    size_t scratch_bytes = 0;
    if (count) {
        scratch_bytes = avxplus_scratch_bytes(task->reducer, plan->most_count, count);
    }
    size_t copy_bytes = (values + sends + 1) * spacing(count * task->reducer->partial_size);
    size_t bytes =
        sizeof(run_t) + state_bytes + operand_bytes + AVXPLUS_LINE + scratch_bytes + copy_bytes;

    run_t *run = avxplus_get_scratch(avxplus_spares_of(task), bytes);
    *run = (run_t){.count = count, .result = AVXPLUS_NONE, .end = (char *) run + bytes};
    run->values = (state_t *) (run + 1);
    memset(run->values, 0, state_bytes);
    run->sends = (avxplus_outgoing_t *) (run->values + values);
    run->operands = (avxplus_operand_t *) (run->sends + sends);
    run->scratch = avxplus_align_line((char *) run->operands + operand_bytes);
    run->unused = run->scratch + scratch_bytes;
    run->posted[AVXPLUS_FIRST_SLOT] = task->posted;
    task->run = run;
}

void avxplus_drop_whole(avxplus_task_t *task)
{
    run_t *run = task->run;
    for (int i = 0; i < task->plan->value_count; i++) {
        avxplus_drop_message(task, &run->values[i].incoming);
    }
    avxplus_put_scratch(avxplus_spares_of(task), run);
    task->run = NULL;
}

static void begin(avxplus_task_t *task)
{
    assert(task->plan->key.stripes == 0);
    allocate_run(task);
    int parent = task->plan->parent;
    if (avxplus_is_long(task) && parent != AVXPLUS_NONE) {
        /* A remote parent knows itself by its rank in its own group. */
        if (parent >= avxplus_topology_of(task)->ranks) {
            parent -= avxplus_topology_of(task)->ranks;
        }
        task->header.asks = parent + 1;
    }
}

/* The fragments of two messages to one rank must not mix. */
static bool follows_unsent_fragments(const avxplus_task_t *task, int send)
{
    const avxplus_send_t *sends = task->plan->sends;
    for (int i = 0; i < send; i++) {
        const avxplus_outgoing_t *earlier = &run_of(task)->sends[i];
        if (earlier->next != earlier->end && sends[i].receiver.rank == sends[send].receiver.rank) {
            return true;
        }
    }
    return false;
}

/* False until the message has left. */
static bool send_message(avxplus_task_t *task, int send)
{
    run_t *run = task->run;
    if (task->is_early && follows_unsent_fragments(task, send)) {
        return false;
    }
    return avxplus_send_message(task, task->plan->sends[send].receiver.rank, &run->sends[send]);
}

/* Takes all sends further. True if they have ended. */
static bool have_sends_ended(avxplus_task_t *task)
{
    bool have_ended = true;
    for (int i = 0; i < run_of(task)->next_send; i++) {
        have_ended &= send_message(task, i);
    }
    return have_ended;
}

/* Data that fills little of its room moves out of it, so that a call in flight holds little. */
static void keep_data(avxplus_task_t *task, state_t *state, size_t room)
{
    const avxplus_message_t *message = state->incoming.message;
    size_t bytes = 0;
    if (avxplus_carried_count(task)) {
        bytes = message->header.payload - sizeof *message;
    }
    state->data = (const char *) (message + 1);
    if (bytes >= room / 4) {
        return;
    }
    if (bytes) {
        state->data = memcpy(make_buffer(task->run, bytes), state->data, bytes);
    }
    avxplus_drop_message(task, &state->incoming);
}

/* The host can write past the end of a receive that is too short. So unless the sender is known to
 * agree, `room` is the choice's, which has space for whatever a peer with another count may send.
 */
static avxplus_status_t read_message(avxplus_task_t *task, int rank, state_t *state, size_t room)
{
    const avxplus_topology_t *topology = avxplus_topology_of(task);
    if (!avxplus_receive_message(task, rank, &state->incoming, room)) {
        return AVXPLUS_AWAITS_MESSAGE;
    }
    if (task->header.error < AVXPLUS_LOST_MESSAGE) {
        const avxplus_message_t *message = state->incoming.message;
        avxplus_hear(&task->header, &message->header);
        /* Blocking calls share a tag, and one that failed may have left its message behind. */
        if (message->position != task->position && task->channel->blocking
            && !topology->remote_ranks) {
            avxplus_note_error(&task->header, AVXPLUS_MISMATCH);
        }
        state->asks = message->header.asks == topology->rank + 1;
    }
    keep_data(task, state, room);
    return AVXPLUS_DONE;
}

/* Starts the later receives of a value's stage, as far as the process has room for them. All end
 * before the next step, so none is under way in a user's function. */
static void expect_rest_of_stage(avxplus_task_t *task, int index)
{
    const avxplus_plan_t *plan = task->plan;
    for (int i = index + 1; i < plan->value_count; i++) {
        const avxplus_plan_value_t *value = &plan->values[i];
        avxplus_incoming_t *incoming = &run_of(task)->values[i].incoming;
        if (value->origin != AVXPLUS_RECEIVED || value->stage != plan->values[index].stage) {
            return;
        }
        if (incoming->message || value->sender.joins || is_posted(task, &value->sender)) {
            continue;
        }
        if (!avxplus_expect_message(task, value->sender.rank, incoming, task->choice.room)) {
            return;
        }
    }
}

static avxplus_status_t read_post(avxplus_task_t *task, const avxplus_edge_t *sender,
                                  state_t *state)
{
    const avxplus_slot_t *slot =
        avxplus_find_post(task->channel, sender->member, task->position + sender->slot);
    if (!slot) {
        return AVXPLUS_AWAITS_RANK;
    }
    avxplus_hear(&task->header, &slot->header);
    state->asks = slot->header.asks == avxplus_topology_of(task)->rank + 1;
    if (slot->header.payload == AVXPLUS_BY_MESSAGE
        && avxplus_agrees(&task->header, &slot->header)) {
        size_t room = run_of(task)->count * task->reducer->partial_size;
        return read_message(task, sender->rank, state, room);
    }
    state->data = avxplus_data_of_post(task->channel, sender->member, slot);
    return AVXPLUS_DONE;
}

static avxplus_status_t receive_value(avxplus_task_t *task, int index)
{
    const avxplus_edge_t *sender = &task->plan->values[index].sender;
    run_t *run = task->run;
    state_t *state = &run->values[index];
    state->range =
        needed_by(task, avxplus_topology_of(task)->rank, task->plan->values[index].stage);
    if (sender->joins) {
        if (avxplus_carried_count(task)) {
            state->data = run->values[index - 1].data + bytes_of(task, index - 1, state->range);
        }
        return AVXPLUS_DONE;
    }
    if (is_posted(task, sender)) {
        return read_post(task, sender, state);
    }
    avxplus_status_t status = read_message(task, sender->rank, state, task->choice.room);
    if (status) {
        expect_rest_of_stage(task, index);
    }
    return status;
}

static avxplus_range_t own_window(const avxplus_task_t *task)
{
    const avxplus_topology_t *topology = avxplus_topology_of(task);
    return avxplus_window(&task->args, topology->ranks, topology->rank);
}

static bool is_last_step(const avxplus_plan_t *plan, int index)
{
    const avxplus_plan_value_t *step = &plan->values[index];
    return index == plan->value_count - 1 && step->delivers && step->first_send == AVXPLUS_NONE;
}

/* The elements that an input or a step has. */
static avxplus_range_t range_to_make(const avxplus_task_t *task, int index)
{
    /* Of a scatter, flat.h posts only what the others need. */
    if (is_last_step(task->plan, index) && task->reducer->kernel) {
        return own_window(task);
    }
    return needed_by(task, avxplus_topology_of(task)->rank, task->plan->values[index].stage - 1);
}

static const char *combine(const avxplus_task_t *task, int index, avxplus_range_t range)
{
    const avxplus_plan_t *plan = task->plan;
    const avxplus_plan_value_t *step = &plan->values[index];
    const avxplus_reducer_t *reducer = task->reducer;
    run_t *run = task->run;
    bool in_output = is_last_step(plan, index) && !reducer->load
                     && avxplus_length(own_window(task)) == run->count;
    char *to;
    if (in_output) {
        to = task->args.out;
    } else {
        to = make_buffer(run, bytes_of(task, index, range));
    }
    for (int i = 0; i < step->sources; i++) {
        const avxplus_source_t *source = &plan->sources[step->first_source + i];
        run->operands[i] = (avxplus_operand_t){locate(task, source->value, range),
                                               plan->values[source->value].content, source->count};
    }
    avxplus_sum_t sum = {run->operands, step->sources, step->count, step->content};
    avxplus_combine(reducer, &sum, to, avxplus_length(range), run->scratch);
    return to;
}

static avxplus_status_t make(avxplus_task_t *task, int index)
{
    const avxplus_plan_value_t *value = &task->plan->values[index];
    run_t *run = task->run;
    state_t *state = &run->values[index];
    if (value->origin == AVXPLUS_RECEIVED) {
        return receive_value(task, index);
    }
    if (value->delivers) {
        run->result = index;
    }
    if (!avxplus_carried_count(task)) {
        return AVXPLUS_DONE;
    }
    state->range = range_to_make(task, index);
    if (value->origin == AVXPLUS_INPUT) {
        state->data = task->args.in;
        if (task->reducer->load && avxplus_is_used(value)) {
            char *packed = make_buffer(run, bytes_of(task, index, state->range));
            avxplus_load(task->reducer, task->args.in, 0, run->count, packed);
            state->data = packed;
        }
    } else if (avxplus_only_copies(task->plan, value, task->reducer)) {
        state->data = locate(task, task->plan->sources[value->first_source].value, state->range);
    } else if (avxplus_defers(task) || (may_be_left(task) && !have_sends_ended(task))) {
        return AVXPLUS_AWAITS_MESSAGE;
    } else {
        state->data = combine(task, index, state->range);
    }
    return AVXPLUS_DONE;
}

/* Returns where the copy ends. */
static char *copy_value(const avxplus_task_t *task, int value, avxplus_range_t range, char *to)
{
    size_t bytes = bytes_of(task, value, range);
    if (bytes) {
        avxplus_copy(to, locate(task, value, range), bytes - task->reducer->padding);
    }
    return to + bytes;
}

static void post(avxplus_task_t *task, avxplus_which_slot_t slot, int value, avxplus_range_t range)
{
    run_t *run = task->run;
    assert(task->shared && (int) slot < task->claimed);
    size_t bytes = bytes_of(task, value, range);
    uint32_t payload = AVXPLUS_IN_SLOT;
    if (bytes <= AVXPLUS_SLOT_BYTES) {
        copy_value(task, value, range, task->slots[slot]->data);
    } else {
        payload = avxplus_lend(task->channel, bytes, task->position + slot);
        if (payload) {
            copy_value(task, value, range, task->channel->heap->base + payload);
        } else {
            payload = AVXPLUS_BY_MESSAGE;
        }
    }
    avxplus_post(task->slots[slot], &task->header, payload, task->position + slot);
    run->posted[slot] = true;
    run->by_message[slot] = payload == AVXPLUS_BY_MESSAGE;
}

/* Returns the send after those that share this one's message. */
static int send_value(avxplus_task_t *task, int index)
{
    const avxplus_plan_t *plan = task->plan;
    const avxplus_edge_t *receiver = &plan->sends[index].receiver;
    avxplus_channel_t *channel = task->channel;
    run_t *run = task->run;
    avxplus_range_t range = needed_by(task, receiver->rank, plan->sends[index].stage);
    if (is_posted(task, receiver) && !run->posted[receiver->slot]) {
        post(task, receiver->slot, plan->sends[index].value, range);
    }
    if (is_posted(task, receiver) && !run->by_message[receiver->slot]) {
        return index + 1;
    }
    avxplus_message_t *message = make_message(run, 0);
    char *end = (char *) (message + 1);
    int next = index;
    do {
        end = copy_value(task, plan->sends[next].value, range, end);
        next++;
    } while (next < plan->send_count && plan->sends[next].receiver.joins);
    run->unused = avxplus_align_line(end);
    assert(run->unused <= run->end);
    *message = (avxplus_message_t){task->position, task->header};
    size_t bytes = (size_t) (end - (char *) message);
    message->header.payload = (uint32_t) bytes;
    if (task->header.marks & AVXPLUS_WANTS_ACK) {
        channel->acks->holders++;
        avxplus_ports.request_ack(channel->comm->port, receiver->rank, task->ack_tag,
                                  channel->acks);
    }
    channel->unacked_bytes += bytes + MESSAGE_OVERHEAD;
    run->sends[index] = (avxplus_outgoing_t){(const char *) message, end, NULL};
    send_message(task, index);
    return next;
}

static bool is_far_behind(const avxplus_task_t *task)
{
    uint64_t positions = task->position - task->channel->oldest->position;
    return avxplus_topology_of(task)->nodes > 1
           && positions >= (uint64_t) MOST_CALLS_AT_WORK * AVXPLUS_MOST_POSITIONS;
}

/* Only the oldest call of a channel asks, so that no two do at once. */
static avxplus_status_t hold_back(avxplus_task_t *task)
{
    avxplus_channel_t *channel = task->channel;
    bool sends_one_way = !avxplus_hears_all(task->args.kind) && task->plan->send_count > 0;
    if (channel->unacked_bytes < UNACKED_BYTES || !sends_one_way || task->older) {
        return AVXPLUS_DONE;
    }
    if (!channel->acks) {
        channel->acks = avxplus_malloc(sizeof *channel->acks);
        atomic_init(&channel->acks->holders, 1);
    }
    if (channel->acks->holders > 1) {
        return AVXPLUS_AWAITS_MESSAGE;
    }
    channel->unacked_bytes = 0;
    task->header.marks |= AVXPLUS_WANTS_ACK;
    return AVXPLUS_DONE;
}

/* A sender asks in each of its posts and messages, and gets one reply. */
static bool is_first_to_ask(const avxplus_task_t *task, int index)
{
    const avxplus_plan_value_t *values = task->plan->values;
    const state_t *states = run_of(task)->values;
    if (!states[index].asks) {
        return false;
    }
    for (int i = 0; i < index; i++) {
        if (states[i].asks && values[i].sender.rank == values[index].sender.rank) {
            return false;
        }
    }
    return true;
}

/* Tells the ranks that have asked what this rank has heard. */
static void send_replies(avxplus_task_t *task)
{
    run_t *run = task->run;
    avxplus_message_t *reply = NULL;
    for (int i = 0; i < task->plan->value_count; i++) {
        if (!is_first_to_ask(task, i)) {
            continue;
        }
        if (!reply) {
            reply = make_message(run, 0);
            *reply = (avxplus_message_t){task->position, task->header};
            reply->header.marks &= AVXPLUS_LONG;
            reply->header.payload = sizeof *reply;
        }
        avxplus_send(task, task->plan->values[i].sender.rank, reply, sizeof *reply,
                     &run->values[i].reply);
    }
}

/* Even a rank whose own vector went whole replies, so that a peer that disagrees is not
 * stranded. */
static avxplus_status_t pass_reply(avxplus_task_t *task)
{
    run_t *run = task->run;
    if (!run->answered) {
        if (task->header.asks
            && read_message(task, task->plan->parent, &run->reply, task->choice.room)) {
            return AVXPLUS_AWAITS_MESSAGE;
        }
        avxplus_drop_message(task, &run->reply.incoming);
        send_replies(task);
        run->answered = true;
    }
    for (int i = 0; i < task->plan->value_count; i++) {
        if (!avxplus_has_left(task, &run->values[i].reply)) {
            return AVXPLUS_AWAITS_MESSAGE;
        }
    }
    return AVXPLUS_DONE;
}

/* Makes the values and starts the sends, in the plan's order, until one must wait. */
static avxplus_status_t follow(avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    run_t *run = task->run;
    for (;;) {
        while (run->next_send < plan->send_count
               && plan->sends[run->next_send].after <= run->next_value) {
            run->next_send = send_value(task, run->next_send);
        }
        if (run->next_value == plan->value_count) {
            return AVXPLUS_DONE;
        }
        avxplus_status_t status = make(task, run->next_value);
        if (status) {
            return status;
        }
        run->next_value++;
    }
}

static avxplus_status_t proceed(avxplus_task_t *task)
{
    avxplus_status_t status = follow(task);
    /* A peer may be waiting for a fragment, and must get the last before any reply. */
    if (task->is_early && !have_sends_ended(task)) {
        return AVXPLUS_AWAITS_MESSAGE;
    }
    if (!status && !avxplus_hears_all(task->args.kind)) {
        status = pass_reply(task);
    }
    if (status) {
        return status;
    }
    if (!have_sends_ended(task)) {
        return AVXPLUS_AWAITS_MESSAGE;
    }
    return AVXPLUS_DONE;
}

avxplus_status_t avxplus_whole(avxplus_task_t *task)
{
    if (!task->run) {
        if ((task->is_patient && is_far_behind(task)) || hold_back(task)) {
            return AVXPLUS_AWAITS_MESSAGE;
        }
        begin(task);
    }
    avxplus_status_t status = proceed(task);
    if (status) {
        return status;
    }
    run_t *run = task->run;
    avxplus_range_t window = own_window(task);
    if (run->result != AVXPLUS_NONE && avxplus_carried_count(task) && avxplus_length(window)) {
        avxplus_store(task->reducer, locate(task, run->result, window), task->args.out, 0,
                      avxplus_length(window));
    }
    /* The receivers of this rank's pieces will look for its staging in its first post. */
    if (avxplus_is_long(task) && task->shared && !run->posted[0]) {
        post(task, AVXPLUS_FIRST_SLOT, 0, (avxplus_range_t){0, 0});
    }
    avxplus_drop_whole(task);
    return AVXPLUS_DONE;
}
