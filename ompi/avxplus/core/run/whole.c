/* Follows a plan once, with a header on every post and message. The vector travels too, if it is
 * short. */
#include "ompi/avxplus/core/run/fragments.h"

enum {
    /* A rank that needs nothing back could send for ever. After so many bytes it asks for receipts,
     * and before it asks again it waits for them. The host keeps some bytes for each message. */
    UNRECEIPTED_BYTES = 1 << 20,
    MESSAGE_OVERHEAD = 512
};

typedef struct {
    const char *data;
    avxplus_incoming_t incoming; /* its transfer then carries the receipt, and the verdict */
    bool heard, asks;
} state_t;

typedef struct {
    size_t count;
    int next_value, next_gift, result;
    bool posted[AVXPLUS_NO_SLOT], by_message[AVXPLUS_NO_SLOT], answered;
    state_t *values, verdict;
    avxplus_outgoing_t *sends; /* by gift */
    avxplus_operand_t *operands;
    char *scratch, *unused;
} run_t;

static size_t spacing(size_t bytes) { return avxplus_round_up(bytes, AVXPLUS_LINE) + AVXPLUS_LINE; }

/* Its data is aligned as a line. */
static avxplus_message_t *make_message(run_t *run, size_t bytes)
{
    avxplus_message_t *message = (avxplus_message_t *) (run->unused + AVXPLUS_LINE) - 1;
    run->unused += spacing(bytes);
    return message;
}

static bool is_posted(const avxplus_task_t *task, const avxplus_edge_t *edge)
{
    return edge->member >= 0 && !task->is_early;
}

/* The host can write past the end of a receive that is too short, so there is room for whatever a
 * peer with another count may send. */
static void expect(avxplus_task_t *task, int rank, state_t *state, size_t room)
{
    avxplus_expect(task, rank, &state->incoming, make_message(task->run, room), room);
}

/* A transfer holds its communicator, so none may be under way when a user's function is left by an
 * exception. Only a blocking call survives that. */
static bool may_be_left(const avxplus_task_t *task)
{
    return !task->reducer->kernel && task->channel->blocking;
}

static size_t bytes_of(const avxplus_task_t *task, int value)
{
    return avxplus_carried_count(task)
           * avxplus_size_of(task->reducer, task->plan->values[value].content);
}

static void begin(avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    size_t count = avxplus_is_long(task) ? 0 : task->job.count;
    size_t values = (size_t) plan->value_count, gifts = (size_t) plan->gift_count;
    size_t states = values * sizeof(state_t) + gifts * sizeof(avxplus_outgoing_t);
    size_t operands = (size_t) plan->most_sources * sizeof(avxplus_operand_t);
    size_t scratch = count ? avxplus_scratch_bytes(task->reducer, plan->most_count, count) : 0;
    int messages = task->is_early ? plan->inbound_count : plan->messages_in;
    size_t rooms = (size_t) messages + avxplus_is_long(task);
    size_t copies = (values + gifts + 1) * spacing(count * task->reducer->partial_size);
    run_t *run = task->run = avxplus_get_scratch(
        &avxplus_kept_for(task)->spare, sizeof *run + states + operands + AVXPLUS_LINE + scratch
                                            + rooms * spacing(task->choice.room) + copies);
    *run = (run_t){count, .result = AVXPLUS_NONE};
    run->values = memset(run + 1, 0, states);
    run->sends = (avxplus_outgoing_t *) (run->values + values);
    run->operands = (avxplus_operand_t *) (run->sends + gifts);
    run->scratch = avxplus_align_line((char *) run->operands + operands);
    run->unused = run->scratch + scratch;
    run->posted[0] = task->posted;
    for (int i = 0; !may_be_left(task) && i < plan->value_count; i++) {
        const avxplus_plan_value_t *value = &plan->values[i];
        if (value->origin == AVXPLUS_INBOUND && !is_posted(task, &value->giver)
            && !value->giver.joins) {
            expect(task, value->giver.rank, &run->values[i], task->choice.room);
        }
    }
    if (avxplus_is_long(task) && plan->parent != AVXPLUS_NONE) {
        int ranks = task->channel->comm->topology.ranks;
        task->header.asks = 1 + (plan->parent < ranks ? plan->parent : plan->parent - ranks);
    }
}

/* False until all fragments have left. */
static bool send_message(avxplus_task_t *task, int gift)
{
    run_t *run = task->run;
    return avxplus_send_fragments(task, task->plan->gifts[gift].taker.rank, &run->sends[gift]);
}

/* Takes all sends further. True if they, and the receives, have ended. */
static bool is_settled(avxplus_task_t *task)
{
    run_t *run = task->run;
    bool settled = true;
    for (int i = 0; i < run->next_gift; i++) {
        settled &= send_message(task, i);
    }
    for (int i = 0; settled && i < run->next_value; i++) {
        settled = avxplus_has_ended(task, &run->values[i].incoming.transfer, 0);
    }
    return settled;
}

static avxplus_status_t read_message(avxplus_task_t *task, int rank, state_t *state)
{
    const avxplus_topology_t *topology = &task->channel->comm->topology;
    if (!avxplus_receive_fragments(task, rank, &state->incoming)) {
        return AVXPLUS_AWAITS_MESSAGE;
    }
    if (state->heard || task->header.error >= AVXPLUS_LOST_MESSAGE) {
        return AVXPLUS_DONE;
    }
    const avxplus_message_t *message = state->incoming.message;
    avxplus_hear(&task->header, &message->header);
    /* Blocking calls share a tag, and one that failed may have left its message behind. */
    if (message->position != task->position && task->channel->blocking && !topology->remote_ranks) {
        avxplus_note_error(&task->header, AVXPLUS_MISMATCH);
    }
    state->heard = true;
    state->asks = message->header.asks == topology->rank + 1;
    state->data = (const char *) (message + 1);
    if (message->header.marks & AVXPLUS_WANTS_RECEIPT) {
        avxplus_label_t label = {task->receipt_tag, 0};
        avxplus_note_error(&task->header,
                           avxplus_ports.receive(task->channel->comm->port, rank, label, NULL, 0,
                                                 &state->incoming.transfer));
    }
    return AVXPLUS_DONE;
}

static avxplus_status_t take(avxplus_task_t *task, int index)
{
    const avxplus_channel_t *channel = task->channel;
    const avxplus_edge_t *giver = &task->plan->values[index].giver;
    state_t *state = &((run_t *) task->run)->values[index];
    if (giver->joins) {
        state->data =
            avxplus_carried_count(task) ? state[-1].data + bytes_of(task, index - 1) : NULL;
        return AVXPLUS_DONE;
    }
    if (!state->incoming.message && !is_posted(task, giver)) {
        expect(task, giver->rank, state, task->choice.room);
    }
    if (!state->incoming.message) {
        const avxplus_slot_t *slot =
            avxplus_find_post(channel, giver->member, task->position + giver->slot);
        if (!slot) {
            return AVXPLUS_AWAITS_RANK;
        }
        uint32_t payload = slot->header.payload;
        avxplus_hear(&task->header, &slot->header);
        state->asks = slot->header.asks == channel->comm->topology.rank + 1;
        if (payload != AVXPLUS_BY_MESSAGE || !avxplus_agrees(&task->header, &slot->header)) {
            state->data = payload > AVXPLUS_BY_MESSAGE
                              ? channel->peers[giver->member].segment + payload
                              : slot->data;
            return AVXPLUS_DONE;
        }
        expect(task, giver->rank, state,
               ((run_t *) task->run)->count * task->reducer->partial_size);
    }
    return read_message(task, giver->rank, state);
}

static avxplus_range_t own_window(const avxplus_task_t *task)
{
    const avxplus_topology_t *topology = &task->channel->comm->topology;
    return avxplus_window(&task->job, topology->ranks, topology->rank);
}

static const char *combine(const avxplus_task_t *task, int index)
{
    const avxplus_plan_t *plan = task->plan;
    const avxplus_plan_value_t *step = &plan->values[index];
    const avxplus_reducer_t *reducer = task->reducer;
    run_t *run = task->run;
    bool is_last = index == plan->value_count - 1 && step->delivers && step->first_gift < 0;
    /* Of a scatter, flat.h posts only what the others need. */
    avxplus_range_t range =
        is_last && reducer->kernel ? own_window(task) : (avxplus_range_t){0, run->count};
    bool in_output = is_last && !reducer->load && avxplus_length(own_window(task)) == run->count;
    char *to = in_output ? task->job.out : (char *) (make_message(run, bytes_of(task, index)) + 1);
    avxplus_operand_t *operands = run->operands;
    for (int i = 0; i < step->sources; i++) {
        const avxplus_source_t *source = &plan->sources[step->first_source + i];
        avxplus_content_t content = plan->values[source->value].content;
        operands[i] = (avxplus_operand_t){run->values[source->value].data
                                              + range.first * avxplus_size_of(reducer, content),
                                          content, source->count};
    }
    avxplus_combine(reducer, &(avxplus_sum_t){operands, step->sources, step->count, step->content},
                    to + range.first * reducer->size, avxplus_length(range), run->scratch);
    return to;
}

static avxplus_status_t make(avxplus_task_t *task, int index)
{
    const avxplus_plan_value_t *value = &task->plan->values[index];
    run_t *run = task->run;
    state_t *state = &run->values[index];
    if (value->origin == AVXPLUS_INBOUND) {
        return take(task, index);
    }
    run->result = value->delivers ? index : run->result;
    if (!avxplus_carried_count(task)) {
        return AVXPLUS_DONE;
    }
    if (value->origin == AVXPLUS_INPUT) {
        state->data = task->job.in;
        if (task->reducer->load && (value->first_use >= 0 || value->first_gift >= 0)) {
            state->data = (char *) (make_message(run, bytes_of(task, index)) + 1);
            avxplus_load(task->reducer, task->job.in, 0, run->count, (char *) state->data);
        }
    } else if (avxplus_only_copies(task->plan, value, task->reducer)) {
        state->data = run->values[task->plan->sources[value->first_source].value].data;
    } else if (task->defers || (may_be_left(task) && !is_settled(task))) {
        return AVXPLUS_AWAITS_MESSAGE;
    } else {
        state->data = combine(task, index);
    }
    return AVXPLUS_DONE;
}

/* Returns where the copy ends. */
static char *copy_value(const avxplus_task_t *task, int value, char *to)
{
    size_t bytes = bytes_of(task, value);
    if (bytes) {
        avxplus_copy(to, ((run_t *) task->run)->values[value].data, bytes - task->reducer->padding);
    }
    return to + bytes;
}

static void post(avxplus_task_t *task, avxplus_which_slot_t slot, int value)
{
    run_t *run = task->run;
    size_t bytes = bytes_of(task, value);
    uint32_t payload = AVXPLUS_IN_SLOT;
    if (bytes <= AVXPLUS_SLOT_BYTES) {
        copy_value(task, value, task->slots[slot]->data);
    } else if ((payload = avxplus_lend(task->channel, bytes, task->position + slot))) {
        copy_value(task, value, task->channel->heap->base + payload);
    } else {
        payload = AVXPLUS_BY_MESSAGE;
    }
    avxplus_post(task->slots[slot], &task->header, payload, task->position + slot);
    run->posted[slot] = true;
    run->by_message[slot] = payload == AVXPLUS_BY_MESSAGE;
}

/* Returns the gift after those that share this one's message. */
static int give(avxplus_task_t *task, int index)
{
    const avxplus_plan_t *plan = task->plan;
    const avxplus_edge_t *taker = &plan->gifts[index].taker;
    avxplus_channel_t *channel = task->channel;
    run_t *run = task->run;
    if (is_posted(task, taker) && !run->posted[taker->slot]) {
        post(task, taker->slot, plan->gifts[index].value);
    }
    if (is_posted(task, taker) && !run->by_message[taker->slot]) {
        return index + 1;
    }
    avxplus_message_t *message = make_message(run, 0);
    char *end = (char *) (message + 1);
    int next = index;
    do {
        end = copy_value(task, plan->gifts[next].value, end);
    } while (++next < plan->gift_count && plan->gifts[next].taker.joins);
    run->unused = avxplus_align_line(end);
    *message = (avxplus_message_t){task->position, task->header};
    size_t bytes = (size_t) (end - (char *) message);
    message->header.payload = (uint32_t) bytes;
    if (task->header.marks & AVXPLUS_WANTS_RECEIPT) {
        channel->receipts->holders++;
        avxplus_ports.ask_receipt(channel->comm->port, taker->rank, task->receipt_tag,
                                  channel->receipts);
    }
    channel->unreceipted_bytes += bytes + MESSAGE_OVERHEAD;
    run->sends[index] = (avxplus_outgoing_t){(const char *) message, end, NULL};
    send_message(task, index);
    return next;
}

/* Only the oldest call of a channel asks, so that no two do at once. */
static avxplus_status_t hold_back(avxplus_task_t *task)
{
    avxplus_channel_t *channel = task->channel;
    if (channel->unreceipted_bytes < UNRECEIPTED_BYTES || avxplus_hears_all(task->job.kind)
        || !task->plan->gift_count || task->older) {
        return AVXPLUS_DONE;
    }
    if (!channel->receipts) {
        channel->receipts = avxplus_malloc(sizeof *channel->receipts);
        atomic_init(&channel->receipts->holders, 1);
    }
    if (channel->receipts->holders > 1) {
        return AVXPLUS_AWAITS_MESSAGE;
    }
    channel->unreceipted_bytes = 0;
    task->header.marks |= AVXPLUS_WANTS_RECEIPT;
    return AVXPLUS_DONE;
}

/* Even a rank whose own vector went whole answers, so that a peer that disagrees is not stranded.
 */
static avxplus_status_t pass_verdict(avxplus_task_t *task)
{
    run_t *run = task->run;
    if (task->header.asks && !run->verdict.incoming.message) {
        expect(task, task->plan->parent, &run->verdict, task->choice.room);
    }
    if (task->header.asks && read_message(task, task->plan->parent, &run->verdict)) {
        return AVXPLUS_AWAITS_MESSAGE;
    }
    avxplus_message_t *answer = NULL;
    for (int i = 0; i < task->plan->value_count; i++) {
        state_t *state = &run->values[i];
        if (!avxplus_has_ended(task, &state->incoming.transfer, 0)) {
            return AVXPLUS_AWAITS_MESSAGE;
        }
    }
    for (int i = 0; i < task->plan->value_count; i++) {
        if (run->values[i].asks && !answer) {
            answer = make_message(run, 0);
            *answer = (avxplus_message_t){task->position, task->header};
            answer->header.marks &= AVXPLUS_LONG;
            answer->header.payload = sizeof *answer;
        }
        if (run->values[i].asks) {
            avxplus_send(task, task->plan->values[i].giver.rank, answer, sizeof *answer,
                         &run->values[i].incoming.transfer);
        }
    }
    run->answered = true;
    return AVXPLUS_DONE;
}

static avxplus_status_t proceed(avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    run_t *run = task->run;
    avxplus_status_t status = AVXPLUS_DONE;
    while (!status) {
        if (run->next_gift < plan->gift_count
            && plan->gifts[run->next_gift].after <= run->next_value) {
            run->next_gift = give(task, run->next_gift);
        } else if (run->next_value < plan->value_count) {
            status = make(task, run->next_value);
            run->next_value += !status;
        } else {
            break;
        }
    }
    /* A peer may be waiting for a fragment, and must get the last before any verdict. */
    if (task->is_early && !is_settled(task)) {
        return AVXPLUS_AWAITS_MESSAGE;
    }
    if (!status && !run->answered && !avxplus_hears_all(task->job.kind)) {
        status = pass_verdict(task);
    }
    if (status) {
        return status;
    }
    return is_settled(task) ? AVXPLUS_DONE : AVXPLUS_AWAITS_MESSAGE;
}

avxplus_status_t avxplus_whole(avxplus_task_t *task)
{
    if (!task->run) {
        if (hold_back(task)) {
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
        avxplus_store(task->reducer,
                      run->values[run->result].data + window.first * task->reducer->size,
                      task->job.out, 0, avxplus_length(window));
    }
    /* Those who take pieces from this rank will look there for its staging. */
    if (avxplus_is_long(task) && task->shared && !run->posted[0]) {
        post(task, AVXPLUS_FIRST_SLOT, 0);
    }
    avxplus_put_scratch(&avxplus_kept_for(task)->spare, run);
    task->run = NULL;
    return AVXPLUS_DONE;
}
