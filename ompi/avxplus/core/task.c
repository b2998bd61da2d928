/* Takes a task through its phases, and keeps its channel's clock. */
#include "ompi/avxplus/core/task.h"

#include "ompi/avxplus/core/flat.h"

static bool is_flat(const avxplus_task_t *task)
{
    return avxplus_is_flat(task->channel->topology, task->choice.binary);
}

/* The groups of an intercommunicator have different counts. */
static uint32_t hash_blocks(const avxplus_job_t *job, const avxplus_topology_t *topology)
{
    uint32_t hash = 0;
    for (int i = 0; job->starts && !topology->remote_ranks && i < topology->ranks; i++) {
        hash = hash * 0x9e3779b1 + (uint32_t) job->starts[i];
    }
    return hash;
}

void avxplus_start(avxplus_task_t *task)
{
    avxplus_channel_t *channel = task->channel;
    task->positions = is_flat(task) ? 1 : 2;
    task->position = channel->next;
    channel->next += (uint64_t) task->positions;
    task->header = (avxplus_header_t){.count = task->job.count,
                                      .size = (uint32_t) task->reducer->size,
                                      .blocks = hash_blocks(&task->job, channel->topology),
                                      .error = (uint8_t) task->refusal,
                                      .sliced = task->choice.lanes,
                                      .runs_ahead = channel->oldest,
                                      .room = UINT8_MAX};
    task->phase = AVXPLUS_STARTING;
    task->claimed = 0;
    task->shared = false;
    task->levels = 1;
    task->direct = false;
    task->plan = task->run = NULL;
    task->newer = NULL;
    task->older = channel->newest;
    *(task->older ? &task->older->newer : &channel->oldest) = channel->newest = task;
}

static void finish(avxplus_task_t *task)
{
    avxplus_channel_t *channel = task->channel;
    avxplus_put_plan(task->plan);
    task->posted = false;
    *(task->older ? &task->older->newer : &channel->oldest) = task->newer;
    *(task->newer ? &task->newer->older : &channel->newest) = task->older;
    if (channel->own && !task->older) {
        uint64_t oldest = task->newer ? task->newer->position : channel->next;
        avxplus_announce(&channel->own->clock, avxplus_time(oldest, 0));
    }
}

static bool take_plan(avxplus_task_t *task, int lanes)
{
    const avxplus_topology_t *topology = task->channel->topology;
    avxplus_kind_t kind = task->job.kind;
    avxplus_plan_key_t key = {.kind = lanes || !avxplus_scatters(kind) ? kind : AVXPLUS_ALLREDUCE,
                              .root = kind == AVXPLUS_REDUCE ? task->job.root : 0,
                              .lanes = lanes,
                              .fixed = task->choice.fixed,
                              .binary = task->choice.binary && !lanes,
                              .shared = task->shared};
    avxplus_put_plan(task->plan);
    task->plan = avxplus_get_plan(&task->channel->plans, topology, &key);
    task->levels = task->plan && topology->members > AVXPLUS_GROUP_SIZE ? task->plan->levels : 1;
    return task->plan != NULL;
}

static avxplus_status_t claim_slots(avxplus_task_t *task)
{
    avxplus_channel_t *channel = task->channel;
    for (; task->claimed < task->positions; task->claimed++) {
        bool its_turn = channel->claimed == task->position + (uint64_t) task->claimed;
        task->slots[task->claimed] = its_turn ? avxplus_claim(channel) : NULL;
        if (!task->slots[task->claimed]) {
            return AVXPLUS_AWAITS_MEMORY;
        }
    }
    if (task->choice.lanes && !task->posted) {
        task->header.room = avxplus_room(channel);
    }
    return AVXPLUS_DONE;
}

static avxplus_flat_t as_flat(avxplus_task_t *task)
{
    return (avxplus_flat_t){task->channel, task->reducer,  &task->job,
                            &task->header, task->position, avxplus_carried_count(task)};
}

static bool post_flat(avxplus_task_t *task)
{
    avxplus_flat_t flat = as_flat(task);
    task->posted = task->posted || avxplus_flat_post(&flat, task->slots[0]);
    return task->posted;
}

static avxplus_status_t follow_plan(avxplus_task_t *task)
{
    task->phase = AVXPLUS_OPENING;
    return take_plan(task, 0) ? AVXPLUS_DONE : AVXPLUS_NO_MEMORY;
}

static avxplus_status_t open_task(avxplus_task_t *task, bool shared)
{
    avxplus_status_t status = shared ? claim_slots(task) : AVXPLUS_DONE;
    task->shared = shared;
    task->posted = task->posted && shared;
    if (!status && shared && is_flat(task) && post_flat(task)
        && !(avxplus_carried_count(task) && avxplus_needs_plan(task->reducer, &task->job))) {
        task->phase = AVXPLUS_FLAT;
        return AVXPLUS_DONE;
    }
    return status ? status : follow_plan(task);
}

/* All ranks of a flat group always post, so a long call can hear from all at once. */
static avxplus_status_t collect_flat(avxplus_task_t *task)
{
    avxplus_flat_t flat = as_flat(task);
    avxplus_status_t status = avxplus_flat_collect(
        &flat, task->choice.lanes ? task->channel->members : avxplus_flat_taken(&flat), false);
    if (status == AVXPLUS_AWAITS_MESSAGE) {
        return follow_plan(task);
    }
    task->phase = status ? AVXPLUS_FLAT : AVXPLUS_QUEUING;
    return status ? status : task->header.error;
}

/* The peers may finish linking while this rank is away, and must not have to wait for its post. */
static avxplus_status_t post_while_linking(avxplus_task_t *task)
{
    if (!task->posted && task->channel->own && is_flat(task) && claim_slots(task) == AVXPLUS_DONE) {
        post_flat(task);
    }
    return AVXPLUS_AWAITS_MESSAGE;
}

static avxplus_status_t go_whole(avxplus_task_t *task)
{
    avxplus_status_t status = avxplus_whole(task);
    if (status) {
        return status;
    }
    if (task->shared && !task->header.error
        && (avxplus_hears_all(task->job.kind) || task->choice.lanes)) {
        avxplus_note_done(task->channel, &task->header, task->position);
    }
    task->phase = AVXPLUS_QUEUING;
    return task->header.error;
}

static avxplus_status_t advance(avxplus_task_t *task)
{
    avxplus_link_state_t link = avxplus_link_state(task->channel);
    avxplus_status_t status = AVXPLUS_DONE;
    if (link == AVXPLUS_LINKING) {
        return post_while_linking(task);
    }
    if (task->phase == AVXPLUS_STARTING) {
        status = open_task(task, link == AVXPLUS_SHARED);
    }
    if (!status && task->phase == AVXPLUS_FLAT) {
        status = collect_flat(task);
    }
    if (!status && task->phase == AVXPLUS_OPENING) {
        status = go_whole(task);
    }
    if (status || !task->choice.lanes) {
        return status;
    }
    /* A rank has one clock, so its long calls on a channel take turns. */
    if (task->phase == AVXPLUS_QUEUING && task->older) {
        return AVXPLUS_AWAITS_MEMORY;
    }
    if (task->phase == AVXPLUS_QUEUING && !take_plan(task, task->choice.lanes)) {
        return AVXPLUS_NO_MEMORY;
    }
    task->phase = AVXPLUS_SLICING;
    return avxplus_sliced(task);
}

avxplus_status_t avxplus_advance(avxplus_task_t *task)
{
    avxplus_status_t status = advance(task);
    if (!avxplus_waits(status)) {
        finish(task);
    }
    return status;
}

avxplus_status_t avxplus_run(avxplus_task_t *task)
{
    avxplus_start(task);
    avxplus_status_t status;
    for (unsigned looks = 0; avxplus_waits(status = avxplus_advance(task)); looks++) {
        /* Messages may need this rank's progress even while it waits for memory. */
        avxplus_idle(task->shared && task->channel->topology->nodes == 1 ? status
                                                                         : AVXPLUS_AWAITS_MESSAGE,
                     looks);
    }
    return status;
}
