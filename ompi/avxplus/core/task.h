/* One call as a resumable task. A blocking call drives it on its stack, a non-blocking one from the
 * progress engine, and a persistent one starts it again and again.
 *
 * Every task first does as for a whole vector (flat.h, or else whole.c). A short vector travels
 * with the headers, and that is all. A long one follows in pieces (sliced.c), once all ranks are
 * known to agree. */
#ifndef AVXPLUS_CORE_TASK_H
#define AVXPLUS_CORE_TASK_H

#include "ompi/avxplus/core/channel.h"
#include "ompi/avxplus/core/choose.h"

typedef struct avxplus_task {
    /* The caller sets these. */
    avxplus_channel_t *channel;
    const avxplus_reducer_t *reducer;
    avxplus_job_t job;
    avxplus_choice_t choice;
    int tag;
    /* An error that only this rank knows of. It then takes part without data, to tell the others.
     */
    avxplus_status_t refusal;
    bool posted; /* flat.h has posted the input; false again once the task is over */

    /* What a finished task says of its path. */
    int levels;
    bool direct;

    enum {
        AVXPLUS_STARTING,
        AVXPLUS_FLAT,
        AVXPLUS_OPENING,
        AVXPLUS_QUEUING,
        AVXPLUS_SLICING
    } phase;
    bool shared;
    uint64_t position;
    int positions, claimed;
    avxplus_slot_t *slots[2]; /* by way */
    avxplus_header_t header;
    avxplus_plan_t *plan;
    void *run; /* the phase's own state */
    struct avxplus_task *older, *newer;
} avxplus_task_t;

/* All ranks start a channel's tasks in the same order. One thread at a time works on a channel. */
void avxplus_start(avxplus_task_t *task);

/* Never blocks. Call it until it stops waiting; the task is then over. */
avxplus_status_t avxplus_advance(avxplus_task_t *task);

/* Starts a task and waits for it. */
avxplus_status_t avxplus_run(avxplus_task_t *task);

/* The phases, for task.c. Each makes its state in task->run on its first call, and frees it when it
 * stops waiting.  */
avxplus_status_t avxplus_whole(avxplus_task_t *task);
avxplus_status_t avxplus_sliced(avxplus_task_t *task);

/* The elements that travel with this rank's next header. */
static inline size_t avxplus_carried_count(const avxplus_task_t *task)
{
    return task->choice.lanes || task->header.error || !task->reducer->size ? 0 : task->job.count;
}

#endif
