/* Communicators, the three forms of a call, and a progress engine. */
#include "world.h"

#include <stdlib.h>

enum { BLOCKING_TAG, FIRST_TAG };

static avxplus_status_t advance(request_t *request)
{
    return request->linking ? avxplus_link_comm(request->linking) : avxplus_advance(&request->task);
}

static void work_on(request_t **link)
{
    for (request_t *request; (request = *link);) {
        avxplus_status_t status = advance(request);
        request->task.defers = false;
        if (avxplus_waits(status)) {
            link = &request->next;
            continue;
        }
        *link = request->next;
        note_change();
        if (request->linking || request->introduced) {
            free(request);
        } else {
            request->status = status;
        }
    }
}

void make_progress(rank_t *rank)
{
    deliver_messages(rank);
    pthread_mutex_lock(&rank->progress_lock);
    work_on(&rank->requests);
    pthread_mutex_unlock(&rank->progress_lock);
}

static void submit(request_t *request)
{
    rank_t *rank = current_rank();
    request_t **end = &rank->requests;
    request->status = AVXPLUS_AWAITS_RANK;
    request->next = NULL;
    pthread_mutex_lock(&rank->progress_lock);
    while (*end) {
        end = &(*end)->next;
    }
    *end = request;
    if (request->introduced) {
        avxplus_start_introduction(&request->task, request->introduced);
    } else if (!request->linking) {
        avxplus_start(&request->task);
    }
    request->task.defers = request->task.reducer && !request->task.reducer->kernel;
    work_on(end);
    pthread_mutex_unlock(&rank->progress_lock);
    note_change();
}

static void submit_own(request_t chore)
{
    submit(memcpy(malloc(sizeof chore), &chore, sizeof chore));
}

static void await_link(avxplus_channel_t *channel)
{
    while (avxplus_link_state(channel) == AVXPLUS_LINKING) {
        avxplus_ports.idle(AVXPLUS_AWAITS_MESSAGE, 0);
    }
    /* The thread that made the link may not be done with it. */
    pthread_mutex_lock(&current_rank()->progress_lock);
    pthread_mutex_unlock(&current_rank()->progress_lock);
}

static avxplus_heap_t *own_heap(void)
{
    return current_rank()->memory ? &current_rank()->heap : NULL;
}

void open_comm(avxplus_port_t *comm, int id, const int *world_ranks, int size, bool knows_nodes)
{
    *comm =
        (avxplus_port_t){current_rank(),
                         id,
                         world_ranks,
                         {.topology = {.ranks = size}, .port = comm, .settings = world.settings},
                         FIRST_TAG};
    uint64_t *nodes = malloc((size_t) size * sizeof *nodes);
    for (int rank = 0; rank < size; rank++) {
        nodes[rank] = (uint64_t) world.ranks[world_ranks[rank]].node;
        comm->engine.topology.rank += world_ranks[rank] == comm->self->number ? rank : 0;
    }
    if (!avxplus_open_comm(&comm->engine, knows_nodes ? nodes : NULL, own_heap,
                           comm->self->place)) {
        fail("it cannot open a communicator");
    }
    free(nodes);
    if (avxplus_is_linking(&comm->engine)) {
        submit_own((request_t){.linking = &comm->engine});
    }
}

void close_comm(avxplus_port_t *comm)
{
    await_link(comm->engine.channels[AVXPLUS_BLOCKING]);
    avxplus_close_comm(&comm->engine);
}

void prepare_request(request_t *request, avxplus_port_t *comm, avxplus_form_t form,
                     bool deterministic, bool in_rank_order)
{
    avxplus_task_t *task = &request->task;
    avxplus_comm_t *engine = &comm->engine;
    avxplus_question_t question = {&task->job,    task->reducer, form,
                                   in_rank_order, deterministic, true};
    avxplus_choose(&question, &engine->topology, &engine->settings, &task->choice);
    task->tag = form == AVXPLUS_BLOCKING ? BLOCKING_TAG : comm->next_tag++;
    task->channel =
        form == AVXPLUS_PERSISTENT ? avxplus_open_own_channel(engine) : engine->channels[form];
    if (form == AVXPLUS_PERSISTENT && avxplus_link_state(task->channel) == AVXPLUS_LINKING) {
        submit_own((request_t){.introduced = task->channel});
    }
}

/* A blocking call is over when this returns. */
void start_request(request_t *request)
{
    avxplus_task_t *task = &request->task;
    if (!task->channel->blocking) {
        submit(request);
        return;
    }
    avxplus_status_t status = AVXPLUS_AWAITS_RANK;
    if (task->job.count * task->reducer->partial_size - 1 < task->choice.flat_bytes
        && !task->refusal && avxplus_may_run_flat(task->channel->comm, task->reducer, &task->job)) {
        status = avxplus_run_flat(task->channel->comm, task->reducer, &task->job, &task->posted);
        task->shared = true;
    }
    if (avxplus_waits(status)) {
        avxplus_start(task);
        status = avxplus_run(task);
    }
    request->status = status;
}

avxplus_status_t await_request(request_t *request)
{
    while (avxplus_waits(request->status)) {
        avxplus_ports.idle(AVXPLUS_AWAITS_MESSAGE, 0);
    }
    return request->status;
}

void free_request(request_t *request, avxplus_form_t form)
{
    if (form == AVXPLUS_PERSISTENT) {
        await_link(request->task.channel);
        avxplus_close_channel(request->task.channel);
    }
}
