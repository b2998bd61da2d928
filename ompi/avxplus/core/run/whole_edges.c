/* Posts, sends and receives the values of a whole plan. */
#include "ompi/avxplus/core/run/whole.h"

/* The host keeps about so many bytes for each message. */
enum { MESSAGE_OVERHEAD = 512 };

static bool is_posted(const avxplus_task_t *task, const avxplus_edge_t *edge)
{
    return edge->member != AVXPLUS_NONE && !task->is_early;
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

bool avxplus_have_sends_ended(avxplus_task_t *task)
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

avxplus_status_t avxplus_read_message(avxplus_task_t *task, int rank, state_t *state, size_t room)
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
        return avxplus_read_message(task, sender->rank, state, room);
    }
    state->data = avxplus_data_of_post(task->channel, sender->member, slot);
    return AVXPLUS_DONE;
}

avxplus_status_t avxplus_receive_value(avxplus_task_t *task, int index)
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
    avxplus_status_t status = avxplus_read_message(task, sender->rank, state, task->choice.room);
    if (status) {
        expect_rest_of_stage(task, index);
    }
    return status;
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

void avxplus_post_value(avxplus_task_t *task, avxplus_which_slot_t slot, int value,
                        avxplus_range_t range)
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

int avxplus_send_value(avxplus_task_t *task, int index)
{
    const avxplus_plan_t *plan = task->plan;
    const avxplus_edge_t *receiver = &plan->sends[index].receiver;
    avxplus_channel_t *channel = task->channel;
    run_t *run = task->run;
    avxplus_range_t range = needed_by(task, receiver->rank, plan->sends[index].stage);
    if (is_posted(task, receiver) && !run->posted[receiver->slot]) {
        avxplus_post_value(task, receiver->slot, plan->sends[index].value, range);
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
