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

_Static_assert((int) AVXPLUS_MOST_POSITIONS == (int) AVXPLUS_NO_SLOT,
               "a task has a position for each slot of a plan");

/* The phases, for task.c. Each makes its state in task->run on its first call, and ends it when it
 * stops waiting. Errors go to the header. */
avxplus_status_t avxplus_whole(avxplus_task_t *task);
avxplus_status_t avxplus_sliced(avxplus_task_t *task);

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

static inline avxplus_kept_t *avxplus_kept_for(const avxplus_task_t *task)
{
    avxplus_form_t form = task->channel->blocking ? AVXPLUS_BLOCKING : AVXPLUS_NONBLOCKING;
    return &task->channel->comm->kept[form];
}

/* True once a transfer is over, with or without an error. */
static inline bool avxplus_has_ended(avxplus_task_t *task, avxplus_transfer_t *transfer,
                                     size_t least)
{
    if (!*transfer) {
        return true;
    }
    avxplus_status_t status = avxplus_ports.test(transfer, least);
    if (avxplus_waits(status)) {
        return false;
    }
    avxplus_note_error(&task->header, status);
    return true;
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

static inline void avxplus_receive(avxplus_task_t *task, int rank, void *data, size_t room,
                                   avxplus_transfer_t *transfer)
{
    assert(!*transfer);
    avxplus_label_t label = {.tag = task->tag};
    if (task->serials) {
        label.serial = avxplus_next_serial(&task->serials[rank].received);
    }
    avxplus_status_t status =
        avxplus_ports.receive(avxplus_port_of(task), rank, label, data, room, transfer);
    avxplus_note_error(&task->header, status);
}

#endif
