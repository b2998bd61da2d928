/* Communicators, the three forms of a call, and a progress engine. */
#include "world.h"

#include <stdlib.h>

#include "ompi/avxplus/core/flat.h"

enum { BLOCKING_TAG, FIRST_TAG };

static avxplus_status_t advance(request_t *request)
{
    if (!request->is_link) {
        return avxplus_advance(&request->task);
    }
    return request->link_after && avxplus_link_state(request->link_after) == AVXPLUS_LINKING
               ? AVXPLUS_AWAITS_MESSAGE
               : avxplus_link(&request->link);
}

static void work_on(request_t **link)
{
    for (request_t *request; (request = *link);) {
        avxplus_status_t status = advance(request);
        if (avxplus_waits(status)) {
            link = &request->next;
            continue;
        }
        *link = request->next;
        note_change();
        if (request->is_link) {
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
    request->status = AVXPLUS_AWAITS_MEMORY;
    request->next = NULL;
    pthread_mutex_lock(&rank->progress_lock);
    while (*end) {
        end = &(*end)->next;
    }
    *end = request;
    if (!request->is_link) {
        avxplus_start(&request->task);
    }
    work_on(end);
    pthread_mutex_unlock(&rank->progress_lock);
    note_change();
}

static void submit_link(const avxplus_link_t *link, avxplus_channel_t *after)
{
    request_t *request = calloc(1, sizeof *request);
    request->link = *link;
    request->link_after = after;
    request->is_link = true;
    submit(request);
}

static avxplus_channel_t *open_channel(avxplus_port_t *comm, bool blocking)
{
    return avxplus_open_channel(comm, &comm->topology,
                                comm->self->memory ? &comm->self->heap : NULL, blocking);
}

static void close_channel(avxplus_channel_t *channel)
{
    while (avxplus_link_state(channel) == AVXPLUS_LINKING) {
        avxplus_idle(AVXPLUS_AWAITS_MESSAGE, 0);
    }
    avxplus_close_channel(channel);
}

void open_comm(avxplus_port_t *comm, int id, const int *world_ranks, int size, bool knows_nodes)
{
    *comm =
        (avxplus_port_t){current_rank(), id, world_ranks, {.ranks = size}, .next_tag = FIRST_TAG};
    while (world_ranks[comm->topology.rank] != comm->self->number) {
        comm->topology.rank++;
    }
    if (knows_nodes) {
        int *nodes = malloc((size_t) size * sizeof *nodes);
        for (int rank = 0; rank < size; rank++) {
            nodes[rank] = world.ranks[world_ranks[rank]].node;
        }
        avxplus_find_nodes(&comm->topology, nodes);
    }
    comm->channels[AVXPLUS_BLOCKING] = open_channel(comm, true);
    comm->channels[AVXPLUS_NONBLOCKING] = open_channel(comm, false);
    if (knows_nodes) {
        submit_link(&(avxplus_link_t){{comm->channels[0], comm->channels[1]},
                                      .tag = comm->next_tag++,
                                      .unseated = &comm->topology,
                                      .place = comm->self->place},
                    NULL);
    }
}

void close_comm(avxplus_port_t *comm)
{
    close_channel(comm->channels[AVXPLUS_BLOCKING]);
    close_channel(comm->channels[AVXPLUS_NONBLOCKING]);
    avxplus_free_topology(&comm->topology);
}

void prepare_request(request_t *request, avxplus_port_t *comm, avxplus_mode_t mode,
                     bool deterministic, bool in_rank_order)
{
    avxplus_task_t *task = &request->task;
    avxplus_question_t question = {.kind = task->job.kind,
                                   .mode = mode,
                                   .count = task->job.count,
                                   .size = task->reducer->size,
                                   .partial_size = task->reducer->partial_size,
                                   .by_user = !task->reducer->kernel,
                                   .in_rank_order = in_rank_order,
                                   .deterministic = deterministic,
                                   .only_ours = true};
    task->choice = avxplus_choose(&question, &comm->topology, &world.settings);
    task->tag = mode == AVXPLUS_BLOCKING ? BLOCKING_TAG : comm->next_tag++;
    task->channel = mode == AVXPLUS_PERSISTENT ? open_channel(comm, false) : comm->channels[mode];
    if (mode == AVXPLUS_PERSISTENT && comm->topology.nodes) {
        submit_link(&(avxplus_link_t){{task->channel}, .tag = task->tag},
                    comm->channels[AVXPLUS_NONBLOCKING]);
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
    avxplus_status_t status = AVXPLUS_AWAITS_MEMORY;
    if (avxplus_link_state(task->channel) == AVXPLUS_SHARED && !task->choice.lanes
        && avxplus_is_flat(task->channel->topology, task->choice.binary) && task->job.count
        && !task->job.starts && !task->refusal && !avxplus_needs_plan(task->reducer, &task->job)) {
        status = avxplus_run_flat(task->channel, task->reducer, &task->job, &task->posted);
    }
    request->status = avxplus_waits(status) ? avxplus_run(task) : status;
}

avxplus_status_t await_request(request_t *request)
{
    while (avxplus_waits(request->status)) {
        avxplus_idle(AVXPLUS_AWAITS_MESSAGE, 0);
    }
    return request->status;
}

void free_request(request_t *request, avxplus_mode_t mode)
{
    if (mode == AVXPLUS_PERSISTENT) {
        close_channel(request->task.channel);
    }
}
