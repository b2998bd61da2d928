/* What the runners share.
 *
 * Every task starts with a header from each rank (flat.h, or else whole.c). A short vector travels
 * with the headers, and that is all. A long one follows once all ranks are known to agree: in
 * pieces (sliced.c), or in one for a user's function (uncut.c).
 *
 * A task that meets an error moves no more data, but still sends and receives all that its peers
 * expect. So they learn of it, and the next call finds nothing left over. */
#ifndef AVXPLUS_CORE_TASK_H
#define AVXPLUS_CORE_TASK_H

#include "ompi/avxplus/core/comm.h"
#include "ompi/avxplus/core/receives.h"

_Static_assert((int) AVXPLUS_MOST_POSITIONS == (int) AVXPLUS_NO_SLOT,
               "a task has a position for each slot of a plan");

/* The phases, for task.c. Each makes its state in task->run on its first call, and ends it when it
 * stops waiting. Errors go to the header. */
avxplus_status_t avxplus_whole(avxplus_task_t *task);
avxplus_status_t avxplus_sliced(avxplus_task_t *task);
/* Ends the state of a whole phase that will not go on. */
void avxplus_drop_whole(avxplus_task_t *task);

/* pace.c. Thousands of messages are slow, so a call that gets no loan waits for one where it safely
 * can, and such calls get theirs in order. Ask the first before trying for a loan, and the second
 * after. If either is true, the call must wait and try again. */
bool avxplus_is_behind_starved(const avxplus_task_t *task);
bool avxplus_starves(const avxplus_task_t *task, bool has_loan);

void avxplus_prepare_uncut(avxplus_task_t *task);
avxplus_status_t avxplus_uncut(avxplus_task_t *task);
void avxplus_drop_uncut(avxplus_task_t *task);

static inline bool avxplus_is_long(const avxplus_task_t *task) { return task->choice.is_long; }

/* The elements that travel with this rank's next header. */
static inline size_t avxplus_carried_count(const avxplus_task_t *task)
{
    if (avxplus_is_long(task) || task->header.error || !task->reducer->size) {
        return 0;
    }
    return task->args.count;
}

/* After an error, a long vector's messages are empty. That tells their receivers. */
static inline size_t avxplus_bytes_to_send(const avxplus_task_t *task, size_t bytes)
{
    if (task->header.error) {
        return 0;
    }
    return bytes;
}

static inline const avxplus_topology_t *avxplus_topology_of(const avxplus_task_t *task)
{
    return &task->channel->comm->topology;
}

static inline avxplus_port_t *avxplus_port_of(const avxplus_task_t *task)
{
    return task->channel->comm->port;
}

static inline avxplus_spares_t *avxplus_spares_of(const avxplus_task_t *task)
{
    return &task->channel->comm->process->spares;
}

/* Whether the task must, for now, stop short of calling a user's function. */
static inline bool avxplus_defers(const avxplus_task_t *task)
{
    return task->is_first_turn && !task->reducer->kernel;
}

static inline bool avxplus_may_probe(const avxplus_task_t *task)
{
    return !task->is_first_turn && !task->is_patient;
}

/* True if the status is that of a transfer which is over, with or without an error. */
static inline bool avxplus_note_end(avxplus_task_t *task, avxplus_status_t status)
{
    if (avxplus_waits(status)) {
        return false;
    }
    avxplus_note_error(&task->header, status);
    return true;
}

static inline bool avxplus_has_left(avxplus_task_t *task, avxplus_transfer_t *send)
{
    return !*send || avxplus_note_end(task, avxplus_ports.test(send, 0));
}

static inline bool avxplus_has_arrived(avxplus_task_t *task, avxplus_transfer_t *receive,
                                       size_t least)
{
    return avxplus_note_end(task, avxplus_test_receive(task->channel->comm, receive, least));
}

/* `count` is that of the messages so far, between the same two ranks and in the same direction. */
static inline uint32_t avxplus_next_serial(uint32_t *count)
{
    (*count)++;
    return *count;
}

static inline void avxplus_send(avxplus_task_t *task, int rank, const void *data, size_t bytes,
                                avxplus_transfer_t *transfer)
{
    assert(!*transfer);
    avxplus_label_t label = {.tag = task->tag};
    if (task->serials) {
        label.serial = avxplus_next_serial(&task->serials[rank].sent);
    }
    avxplus_status_t status =
        avxplus_ports.send(avxplus_port_of(task), rank, label, data, bytes, transfer);
    avxplus_note_error(&task->header, status);
}

/* If this is true, avxplus_receive must follow. */
static inline bool avxplus_may_receive(const avxplus_task_t *task, int rank)
{
    avxplus_label_t label = {.tag = task->tag};
    if (task->serials) {
        uint32_t received = task->serials[rank].received;
        label.serial = avxplus_next_serial(&received);
    }
    return avxplus_reserve_receive(task->channel->comm, rank, label, avxplus_may_probe(task));
}

static inline void avxplus_receive(avxplus_task_t *task, int rank, void *data, size_t room,
                                   avxplus_transfer_t *transfer)
{
    avxplus_label_t label = {.tag = task->tag};
    if (task->serials) {
        label.serial = avxplus_next_serial(&task->serials[rank].received);
    }
    avxplus_status_t status =
        avxplus_post_receive(task->channel->comm, rank, label, data, room, transfer);
    avxplus_note_error(&task->header, status);
}

#endif
