/* One call as a resumable task. A blocking call drives it itself, a non-blocking one is driven from
 * the progress engine, and a persistent one is started again and again.
 *
 * Every task opens with a header from each rank (flat.h, or else whole.c). A short vector travels
 * with the headers, and that is all. A long one follows once all ranks are known to agree: in
 * pieces (sliced.c), or in one for a user's function (uncut.c).
 *
 * A task that meets an error moves no more data, but still sends and receives all that its peers
 * expect. So they learn of it, and the next call finds nothing left over. */
#ifndef AVXPLUS_CORE_TASK_H
#define AVXPLUS_CORE_TASK_H

#include "ompi/avxplus/core/comm.h"

typedef struct avxplus_task {
    /* The caller sets these. */
    avxplus_channel_t *channel;
    const avxplus_reducer_t *reducer;
    avxplus_job_t job;
    avxplus_choice_t choice;
    int tag, receipt_tag;
    /* NULL unless messages can overtake each other. Then it counts those of this tag: for each
     * rank, the ones sent to it and the ones received from it. */
    uint32_t (*serials)[2];
    bool is_early; /* as avxplus_admit_call answers */
    /* An error that only this rank knows of. It then takes part without data, to tell the others.
     */
    avxplus_status_t refusal;
    bool posted;     /* flat.h has posted the input; false again once the task is over */
    bool defers;     /* for now, the task stops short of calling a user's function */
    bool is_patient; /* for now, it waits for shared memory where it could send a message */

    /* What a finished task says of its path. */
    bool shared;
    bool direct;    /* peers read a buffer of the user's where it lies */
    unsigned moves; /* grows whenever the call gets much further */

    enum { AVXPLUS_STARTING, AVXPLUS_FLAT, AVXPLUS_WHOLE, AVXPLUS_AGREED, AVXPLUS_SLICING } phase;
    uint64_t position;
    int positions, claimed;
    avxplus_slot_t *slots[AVXPLUS_NO_SLOT];
    avxplus_header_t header;
    avxplus_plan_t *plan;
    void *run;   /* the phase's own state */
    void *uncut; /* uncut.c's, which has its memory before the opening */
    avxplus_channel_t *introduced;
    struct avxplus_task *older, *newer;
} avxplus_task_t;

/* All ranks start a channel's tasks in the same order. */
void avxplus_start(avxplus_task_t *task);

/* Never blocks. Call it until it stops waiting; the task is then over. */
avxplus_status_t avxplus_advance(avxplus_task_t *task);

/* Waits for a task that has been started. */
avxplus_status_t avxplus_run(avxplus_task_t *task);

/* A user's function may never return. Its task must then be kept, and given to this before the
 * channel's next call. It touches no buffer of the user's any more. */
void avxplus_abandon(avxplus_task_t *task);
/* In place of that, if there is no next call. Such a task has no transfer under way. */
void avxplus_discard(avxplus_task_t *task);

/* Ranks may start persistent calls in different orders, so each has a channel of its own. This
 * opens one, and starts a task that tells the node's other ranks where it is. The task counts as a
 * non-blocking call. Until it is over, the channel must stay open. */
avxplus_channel_t *avxplus_open_own_channel(avxplus_comm_t *comm);
void avxplus_start_introduction(avxplus_task_t *task, avxplus_channel_t *channel);

const char *avxplus_algorithm_of(const avxplus_task_t *task);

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
    return avxplus_is_long(task) || task->header.error || !task->reducer->size ? 0
                                                                               : task->job.count;
}

static inline avxplus_kept_t *avxplus_kept_for(const avxplus_task_t *task)
{
    return &task->channel->comm->kept[!task->channel->blocking];
}

/* True once a transfer is over, with or without an error. */
static inline bool avxplus_has_ended(avxplus_task_t *task, avxplus_transfer_t *transfer,
                                     size_t least)
{
    avxplus_status_t status = *transfer ? avxplus_ports.test(transfer, least) : AVXPLUS_DONE;
    avxplus_note_error(&task->header, avxplus_waits(status) ? AVXPLUS_DONE : status);
    return !avxplus_waits(status);
}

static inline avxplus_label_t avxplus_next_label(avxplus_task_t *task, int rank, bool receives)
{
    return (avxplus_label_t){task->tag, task->serials ? ++task->serials[rank][receives] : 0};
}

static inline void avxplus_send(avxplus_task_t *task, int rank, const void *data, size_t bytes,
                                avxplus_transfer_t *transfer)
{
    avxplus_label_t label = avxplus_next_label(task, rank, false);
    avxplus_note_error(&task->header, avxplus_ports.send(task->channel->comm->port, rank, label,
                                                         data, bytes, transfer));
}

static inline void avxplus_receive(avxplus_task_t *task, int rank, void *data, size_t room,
                                   avxplus_transfer_t *transfer)
{
    avxplus_label_t label = avxplus_next_label(task, rank, true);
    avxplus_note_error(&task->header, avxplus_ports.receive(task->channel->comm->port, rank, label,
                                                            data, room, transfer));
}

#endif
