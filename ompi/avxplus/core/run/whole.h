/* The state of a call that follows its whole plan. whole.c makes the values, whole_edges.c posts,
 * sends and receives them, and pace.c keeps a rank from running ahead. */
#ifndef AVXPLUS_CORE_WHOLE_H
#define AVXPLUS_CORE_WHOLE_H

#include "ompi/avxplus/core/run/messages.h"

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

static inline run_t *run_of(const avxplus_task_t *task) { return task->run; }

/* The room that a message with so much data takes. */
static inline size_t spacing(size_t bytes)
{
    return avxplus_round_up(bytes, AVXPLUS_LINE) + AVXPLUS_LINE;
}

/* Its data is aligned as a line. */
static inline avxplus_message_t *make_message(run_t *run, size_t bytes)
{
    avxplus_message_t *message = (avxplus_message_t *) (run->unused + AVXPLUS_LINE) - 1;
    run->unused += spacing(bytes);
    assert(run->unused <= run->end);
    return message;
}

static inline char *make_buffer(run_t *run, size_t bytes)
{
    return (char *) (make_message(run, bytes) + 1);
}

static inline size_t element_size(const avxplus_task_t *task, int value)
{
    return avxplus_size_of(task->reducer, task->plan->values[value].content);
}

static inline size_t bytes_of(const avxplus_task_t *task, int value, avxplus_range_t range)
{
    return avxplus_length(range) * element_size(task, value);
}

/* Where a value has the first element of a range. */
static inline const char *locate(const avxplus_task_t *task, int value, avxplus_range_t range)
{
    const state_t *state = &run_of(task)->values[value];
    return state->data + (range.first - state->range.first) * element_size(task, value);
}

/* The elements that a rank needs of what is sent to it at a stage. */
static inline avxplus_range_t needed_by(const avxplus_task_t *task, int rank, int stage)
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

/* whole_edges.c */

/* Takes all sends further. True if they have ended. */
bool avxplus_have_sends_ended(avxplus_task_t *task);
/* The host can write past the end of a receive that is too short. So unless the sender is known to
 * agree, `room` is the choice's, which has space for whatever a peer with another count may send.
 */
avxplus_status_t avxplus_read_message(avxplus_task_t *task, int rank, state_t *state, size_t room);
avxplus_status_t avxplus_receive_value(avxplus_task_t *task, int index);
void avxplus_post_value(avxplus_task_t *task, avxplus_which_slot_t slot, int value,
                        avxplus_range_t range);
/* Returns the send after those that share this one's message. */
int avxplus_send_value(avxplus_task_t *task, int index);

/* pace.c */

/* Before a call begins: whether it must wait for earlier ones. */
avxplus_status_t avxplus_hold_back(avxplus_task_t *task);
/* Even a rank whose own vector went whole replies, so that a peer that disagrees is not
 * stranded. */
avxplus_status_t avxplus_pass_reply(avxplus_task_t *task);

#endif
