/* Follows a plan once, with a header on every value. The vector travels too, if it is short. */
#include "ompi/avxplus/core/task.h"

#include <stdlib.h>

/* A message is a slot without the limit on its length. It starts so that its data is aligned. */
enum { MESSAGE_HEAD = offsetof(avxplus_slot_t, data), MESSAGE_AT = AVXPLUS_LINE - MESSAGE_HEAD };

typedef struct {
    uint64_t position;
    avxplus_header_t header;
} message_t; /* its data follows */

/* What a step made, or a peer sent. */
typedef struct {
    const char *data; /* NULL until it is there */
    char *memory;     /* holds a message */
    avxplus_transfer_t transfer;
    bool sliced; /* as its sender's header said */
} value_t;

typedef struct {
    int next_step, next_source;
    value_t *steps, *inbounds;
    avxplus_transfer_t *sends; /* by reader */
    char *scratch, *loaded_input;
    message_t answer;
    bool answered;
} run_t;

static message_t *message_in(const value_t *value)
{
    return (message_t *) ((char *) avxplus_align_line(value->memory) + MESSAGE_AT);
}

static message_t *make_message(value_t *value, size_t bytes)
{
    value->memory = malloc(2 * (size_t) AVXPLUS_LINE + bytes);
    return value->memory ? message_in(value) : NULL;
}

/* A peer that has another count may send more than this rank would. */
static avxplus_status_t receive(const avxplus_task_t *task, int rank, value_t *value)
{
    message_t *message = make_message(value, task->choice.whole_bytes);
    return message ? avxplus_receive(task->channel->port, rank, task->tag, message,
                                     MESSAGE_HEAD + task->choice.whole_bytes, &value->transfer)
                   : AVXPLUS_NO_MEMORY;
}

static avxplus_status_t begin(avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    const avxplus_reducer_t *reducer = task->reducer;
    size_t count = avxplus_carried_count(task);
    size_t state = sizeof(run_t) + (size_t) plan->reader_count * sizeof(avxplus_transfer_t)
                   + (size_t) (plan->step_count + plan->inbound_count) * sizeof(value_t);
    size_t scratch = count ? avxplus_scratch_bytes(reducer, plan->widest, count) : 0;
    run_t *run = task->run =
        malloc(state + AVXPLUS_LINE + scratch + (reducer->load ? count * reducer->size : 0));
    if (!run) {
        return AVXPLUS_NO_MEMORY;
    }
    memset(run, 0, state);
    run->steps = (value_t *) (run + 1);
    run->inbounds = run->steps + plan->step_count;
    run->sends = (avxplus_transfer_t *) (run->inbounds + plan->inbound_count);
    run->scratch = avxplus_align_line((char *) run + state);
    avxplus_status_t status = AVXPLUS_DONE;
    for (int i = 0; !status && i < plan->inbound_count; i++) {
        const avxplus_peer_t *peer = &plan->inbounds[i].peer;
        if (peer->member < 0 && (i != plan->verdict || task->header.sliced)) {
            status = receive(task, peer->rank, &run->inbounds[i]);
        }
    }
    run->loaded_input = run->scratch + scratch;
    return status;
}

static avxplus_status_t fetch(avxplus_task_t *task, int index)
{
    const avxplus_channel_t *channel = task->channel;
    const avxplus_inbound_t *inbound = &task->plan->inbounds[index];
    value_t *value = &((run_t *) task->run)->inbounds[index];
    avxplus_status_t status = AVXPLUS_DONE;
    if (!value->memory) {
        const avxplus_slot_t *slot =
            avxplus_find_post(channel, inbound->peer.member, task->position + inbound->way);
        if (!slot) {
            return AVXPLUS_AWAITS_MEMORY;
        }
        uint32_t payload = slot->header.payload;
        value->sliced = slot->header.sliced;
        avxplus_hear(&task->header, &slot->header);
        if (payload != AVXPLUS_BY_MESSAGE || !avxplus_agrees(&task->header, &slot->header)) {
            value->data = payload > AVXPLUS_BY_MESSAGE
                              ? channel->peers[inbound->peer.member].segment + payload
                              : slot->data;
            return AVXPLUS_DONE;
        }
        status = receive(task, inbound->peer.rank, value);
    }
    status = status ? status : avxplus_test(&value->transfer);
    if (!status) {
        const message_t *message = message_in(value);
        avxplus_hear(&task->header, &message->header);
        /* An earlier call that failed may have left its message behind. */
        if (message->position != task->position && !channel->topology->remote_ranks) {
            task->header.error = AVXPLUS_MISMATCH;
        }
        value->sliced = message->header.sliced;
        value->data = (const char *) (message + 1);
    }
    return status;
}

static avxplus_operand_t operand_for(const avxplus_task_t *task, avxplus_source_t source)
{
    const run_t *run = task->run;
    if (source.from == AVXPLUS_INBOUND) {
        return (avxplus_operand_t){run->inbounds[source.index].data,
                                   task->plan->inbounds[source.index].form};
    }
    if (source.from == AVXPLUS_OWN_STEP) {
        return (avxplus_operand_t){run->steps[source.index].data,
                                   task->plan->steps[source.index].form};
    }
    if (!task->reducer->load) {
        return (avxplus_operand_t){task->job.in, AVXPLUS_RAW};
    }
    avxplus_load(task->reducer, task->job.in, 0, task->job.count, run->loaded_input);
    return (avxplus_operand_t){run->loaded_input, AVXPLUS_RAW};
}

static avxplus_range_t own_window(const avxplus_task_t *task)
{
    const avxplus_topology_t *topology = task->channel->topology;
    return avxplus_window(&task->job, topology->ranks, topology->rank, topology->rank);
}

/* Returns where the result is: at `to`, unless that is NULL and the step only copies. */
static const char *compute(const avxplus_task_t *task, const avxplus_step_t *step, char *to)
{
    const avxplus_reducer_t *reducer = task->reducer;
    const avxplus_source_t *sources = &task->plan->sources[step->first_source];
    size_t count = task->job.count;
    avxplus_operand_t operands[AVXPLUS_GROUP_SIZE];
    if (step->form == AVXPLUS_RAW) {
        avxplus_load(reducer, task->job.in, 0, count, to);
        return to;
    }
    int i = 0;
    do {
        operands[i] = operand_for(task, sources[i]);
    } while (++i < step->taken);
    if (avxplus_only_copies(step, reducer)) {
        if (to) {
            avxplus_copy(to, operands[0].data,
                         count * avxplus_size_of(reducer, step->form) - reducer->padding);
        }
        return to ? to : operands[0].data;
    }
    /* Of a scatter, flat.h posts only what the others need. */
    avxplus_range_t range = step->delivers && !step->readers && reducer->kernel
                                ? own_window(task)
                                : (avxplus_range_t){0, count};
    for (i = 0; i < step->taken; i++) {
        operands[i].data += range.first * avxplus_size_of(reducer, operands[i].form);
    }
    avxplus_combine(reducer, &(avxplus_sum_t){operands, step->taken, step->values, step->form},
                    to + range.first * reducer->size, avxplus_length(range),
                    ((run_t *) task->run)->scratch);
    return to;
}

static avxplus_status_t send_all(avxplus_task_t *task, const avxplus_step_t *step,
                                 message_t *message, size_t bytes, bool near_too)
{
    run_t *run = task->run;
    avxplus_status_t status = AVXPLUS_DONE;
    *message = (message_t){task->position, task->header};
    for (int i = step->first_reader; !status && i < step->first_reader + step->readers; i++) {
        const avxplus_peer_t *reader = &task->plan->readers[i];
        if (near_too || reader->member < 0) {
            status = avxplus_send(task->channel->port, reader->rank, task->tag, message,
                                  MESSAGE_HEAD + bytes, &run->sends[i]);
        }
    }
    return status;
}

/* Where the near readers will find so many bytes; NULL if they must be sent. */
static char *find_payload(avxplus_task_t *task, int slot, size_t bytes, uint32_t *payload)
{
    if (bytes <= AVXPLUS_SLOT_BYTES) {
        return task->slots[slot]->data;
    }
    uint32_t offset = avxplus_lend(task->channel, bytes, task->position + (uint64_t) slot);
    *payload = offset ? offset : AVXPLUS_BY_MESSAGE;
    return offset ? task->channel->heap->base + offset : NULL;
}

static avxplus_status_t take_step(avxplus_task_t *task, int index)
{
    const avxplus_reducer_t *reducer = task->reducer;
    const avxplus_step_t *step = &task->plan->steps[index];
    value_t *value = &((run_t *) task->run)->steps[index];
    size_t count = avxplus_carried_count(task),
           bytes = count * avxplus_size_of(reducer, step->form);
    avxplus_range_t window = own_window(task);
    uint32_t payload = AVXPLUS_IN_SLOT;
    int slot = (int) step->way;

    char *near = step->near_readers ? find_payload(task, slot, bytes, &payload) : NULL;
    bool sends = step->readers > (near ? step->near_readers : 0);
    bool copies = avxplus_only_copies(step, reducer);
    char *to = near;
    if (step->delivers && !step->readers && avxplus_length(window) == count && !reducer->load
        && !copies) {
        to = task->job.out;
    } else if (sends || (!near && count && !copies)) {
        if (!make_message(value, bytes)) {
            return AVXPLUS_NO_MEMORY;
        }
        to = (char *) (message_in(value) + 1);
    }
    value->data = count ? compute(task, step, to) : NULL;
    if (near && count && near != to) {
        avxplus_copy(near, to, bytes);
    }
    if (step->near_readers) {
        avxplus_post(task->slots[slot], &task->header, payload, task->position + (uint64_t) slot);
    }
    avxplus_status_t status =
        sends ? send_all(task, step, message_in(value), bytes, !near) : AVXPLUS_DONE;
    if (step->delivers && count && avxplus_length(window)) {
        avxplus_store(reducer, value->data + window.first * reducer->size, task->job.out, 0,
                      avxplus_length(window));
    }
    return status;
}

/* Even a rank whose own vector went whole answers, so that a peer that disagrees is not stranded.
 */
static avxplus_status_t pass_verdict(avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    run_t *run = task->run;
    avxplus_status_t status =
        plan->verdict >= 0 && task->header.sliced ? fetch(task, plan->verdict) : AVXPLUS_DONE;
    bool near = false;
    run->answer = (message_t){task->position, task->header};
    for (int i = 0; !status && i < plan->inbound_count; i++) {
        const avxplus_peer_t *peer = &plan->inbounds[i].peer;
        bool asked = plan->inbounds[i].asks && run->inbounds[i].sliced;
        near = near || (asked && peer->member >= 0);
        if (asked && peer->member < 0) {
            status = avxplus_send(task->channel->port, peer->rank, task->tag, &run->answer,
                                  MESSAGE_HEAD, &run->inbounds[i].transfer);
        }
    }
    if (near && task->positions > AVXPLUS_DOWN) {
        avxplus_post(task->slots[AVXPLUS_DOWN], &task->header, AVXPLUS_IN_SLOT,
                     task->position + AVXPLUS_DOWN);
    }
    run->answered = !status;
    return status;
}

static avxplus_status_t proceed(avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    run_t *run = task->run;
    avxplus_status_t status = AVXPLUS_DONE;
    while (!status && run->next_step < plan->step_count) {
        const avxplus_step_t *step = &plan->steps[run->next_step];
        while (!status && run->next_source < step->first_source + step->taken) {
            avxplus_source_t source = plan->sources[run->next_source];
            if (source.from == AVXPLUS_INBOUND && !run->inbounds[source.index].data) {
                status = fetch(task, source.index);
            }
            run->next_source += !status;
        }
        if (!status && !(task->posted && step->form == AVXPLUS_RAW)) {
            status = take_step(task, run->next_step);
        }
        run->next_step += !status;
    }
    if (!status && !run->answered) {
        status = pass_verdict(task);
    }
    for (int i = 0; !status && i < plan->inbound_count; i++) {
        status =
            run->inbounds[i].transfer ? avxplus_test(&run->inbounds[i].transfer) : AVXPLUS_DONE;
    }
    for (int i = 0; !status && i < plan->reader_count; i++) {
        status = run->sends[i] ? avxplus_test(&run->sends[i]) : AVXPLUS_DONE;
    }
    return status;
}

static void end(avxplus_task_t *task)
{
    run_t *run = task->run;
    for (int i = 0; i < task->plan->step_count + task->plan->inbound_count; i++) {
        if (run->steps[i].memory) {
            free(run->steps[i].memory);
        }
    }
    free(run);
    task->run = NULL;
}

avxplus_status_t avxplus_whole(avxplus_task_t *task)
{
    avxplus_status_t status = task->run ? AVXPLUS_DONE : begin(task);
    status = status ? status : proceed(task);
    /* After a failure, transfers may still be using the memory, which then has to stay. */
    if (!status) {
        end(task);
    }
    return status;
}
