/* Keeps a rank from running ahead of the others: by acks, by replies, in a crowd of calls, and
 * where its calls in flight have used up its shared memory. */
#include "ompi/avxplus/core/run/whole.h"

enum {
    /* A rank that needs nothing back could send for ever. After so many bytes it asks for acks,
     * and before it asks again it waits for them. */
    UNACKED_BYTES = 1 << 20,
    /* The host keeps kilobytes for each message that waits for the wire. So a patient call does not
     * start while so many calls lie between it and its channel's oldest. */
    MOST_CALLS_AT_WORK = 1024
};

static bool is_far_behind(const avxplus_task_t *task)
{
    uint64_t positions = task->position - task->channel->oldest->position;
    return avxplus_topology_of(task)->nodes > 1
           && positions >= (uint64_t) MOST_CALLS_AT_WORK * AVXPLUS_MOST_POSITIONS;
}

/* A call may wait for the memory of earlier calls, since all ranks start them in one order. But a
 * rank that only sends must not depend on its receivers until it is as far ahead as acks allow. */
static bool may_wait_for_loan(const avxplus_task_t *task)
{
    if (task->channel->blocking) {
        return false;
    }
    size_t lent = avxplus_lent_before(task->channel, task->position);
    if (avxplus_hears_all(task->args.kind) || task->phase >= AVXPLUS_AGREED) {
        return lent > 0;
    }
    return lent >= (size_t) 2 * UNACKED_BYTES;
}

bool avxplus_is_behind_starved(const avxplus_task_t *task)
{
    uint64_t starved = task->channel->starved;
    return starved && starved < task->position && may_wait_for_loan(task);
}

bool avxplus_starves(const avxplus_task_t *task, bool has_loan)
{
    avxplus_channel_t *channel = task->channel;
    bool starves = !has_loan && may_wait_for_loan(task);
    if (starves) {
        channel->starved = task->position;
    } else if (channel->starved == task->position) {
        channel->starved = 0;
    }
    return starves;
}

avxplus_status_t avxplus_hold_back(avxplus_task_t *task)
{
    if (task->is_patient && is_far_behind(task)) {
        return AVXPLUS_AWAITS_MESSAGE;
    }
    avxplus_channel_t *channel = task->channel;
    /* Only the oldest call of a channel asks for acks, so that no two do at once. */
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

avxplus_status_t avxplus_pass_reply(avxplus_task_t *task)
{
    run_t *run = task->run;
    if (!run->answered) {
        if (task->header.asks
            && avxplus_read_message(task, task->plan->parent, &run->reply, task->choice.room)) {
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
