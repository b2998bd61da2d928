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
        request->task.is_first_turn = false;
        if (avxplus_waits(status)) {
            link = &request->next;
            continue;
        }
        request->task.is_early = false;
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
    for (request_t *link = atomic_exchange(&rank->new_links, NULL), *next; link; link = next) {
        next = link->next;
        link->next = rank->requests;
        rank->requests = link;
    }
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
    } else {
        avxplus_start(&request->task);
    }
    request->task.is_first_turn = true;
    work_on(end);
    pthread_mutex_unlock(&rank->progress_lock);
    note_change();
}

static void submit_own(request_t item) { submit(memcpy(malloc(sizeof item), &item, sizeof item)); }

/* A task may ask for it from inside the progress engine. */
void start_link(avxplus_port_t *comm)
{
    request_t *link = malloc(sizeof *link);
    *link = (request_t){.linking = &comm->engine, .next = comm->self->new_links};
    while (!atomic_compare_exchange_weak(&comm->self->new_links, &link->next, link)) {
    }
    note_change();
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

static void *make_serials(const avxplus_port_t *comm)
{
    return world.overtakes ? calloc((size_t) comm->engine.topology.ranks, sizeof *comm->serials)
                           : NULL;
}

void open_comm(avxplus_port_t *comm, int id, const int *world_ranks, int size, bool knows_nodes)
{
    *comm = (avxplus_port_t){.self = current_rank(),
                             .id = id,
                             .world_ranks = world_ranks,
                             .engine = {.topology = {.ranks = size},
                                        .process = &current_rank()->process,
                                        .port = comm,
                                        .settings = world.settings},
                             .next_tag = FIRST_TAG,
                             .knows_nodes = knows_nodes};
    comm->serials = make_serials(comm);
    uint64_t *nodes = malloc((size_t) size * sizeof *nodes);
    for (int rank = 0; rank < size; rank++) {
        nodes[rank] = (uint64_t) world.ranks[world_ranks[rank]].node;
        comm->engine.topology.rank += world_ranks[rank] == comm->self->number ? rank : 0;
    }
    avxplus_open_comm(&comm->engine, knows_nodes ? nodes : NULL, own_heap, comm->self->place);
    free(nodes);
}

void close_comm(avxplus_port_t *comm)
{
    if (comm->engine.link_is_started) {
        await_link(comm->engine.channels[AVXPLUS_BLOCKING]);
    }
    avxplus_close_comm(&comm->engine);
    free(comm->serials);
}

void prepare_request(request_t *request, avxplus_port_t *comm, avxplus_form_t form,
                     bool deterministic)
{
    avxplus_task_t *task = &request->task;
    avxplus_comm_t *engine = &comm->engine;
    avxplus_question_t question = {&task->args, task->reducer, form, deterministic, true};
    avxplus_choose(&question, &engine->topology, &engine->settings, &task->choice);
    task->is_early = avxplus_admit_call(engine, task->args.kind, form);
    if (form == AVXPLUS_BLOCKING) {
        task->tag = BLOCKING_TAG;
        task->ack_tag = AVXPLUS_BLOCKING_ACK_TAG;
        task->serials = comm->serials;
    } else {
        task->tag = comm->next_tag++;
        task->ack_tag = comm->next_tag++;
        task->serials = make_serials(comm);
    }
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
    if (task->args.count * task->reducer->partial_size - 1 < task->choice.flat_bytes
        && !task->refusal && !task->is_early
        && avxplus_may_run_flat(task->channel->comm, task->reducer, &task->args)) {
        status = avxplus_run_flat(task->channel->comm, task->reducer, &task->args, &task->posted);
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
    if (form != AVXPLUS_BLOCKING) {
        free(request->task.serials);
    }
}
