/* Takes a task through its phases, and keeps its channel's clock. */
#include "ompi/avxplus/core/run/task.h"

#include "ompi/avxplus/core/run/flat.h"

/* Whether all ranks post once, and read each other. */
static bool is_flat(const avxplus_task_t *task)
{
    return avxplus_is_flat(avxplus_topology_of(task)) && !task->choice.whole_key.pairwise;
}

static uint32_t signature_of(const avxplus_task_t *task)
{
    const avxplus_topology_t *topology = avxplus_topology_of(task);
    /* The groups of an intercommunicator have different nodes and blocks. */
    if (topology->remote_ranks) {
        return avxplus_signature(task->reducer);
    }
    uint32_t hash = topology->digest;
    if (task->args.starts) {
        for (int rank = 0; rank < topology->ranks; rank++) {
            hash = hash * 0x9e3779b1 + (uint32_t) task->args.starts[rank];
        }
    }
    return avxplus_signature(task->reducer) + hash;
}

static void enter_channel(avxplus_task_t *task, int positions)
{
    avxplus_channel_t *channel = task->channel;
    task->positions = positions;
    task->position = channel->next;
    channel->next += (uint64_t) positions;
    task->header.runs_ahead = channel->oldest != NULL;
    task->phase = AVXPLUS_STARTING;
    task->claimed = 0;
    task->shared = false;
    task->direct = false;
    task->plan = NULL;
    task->run = NULL;
    task->uncut = NULL;
    task->newer = NULL;
    task->older = channel->newest;
    if (task->older) {
        task->older->newer = task;
    } else {
        channel->oldest = task;
    }
    channel->newest = task;
}

static void leave_channel(const avxplus_task_t *task)
{
    avxplus_channel_t *channel = task->channel;
    if (task->older) {
        task->older->newer = task->newer;
    } else {
        channel->oldest = task->newer;
    }
    if (task->newer) {
        task->newer->older = task->older;
    } else {
        channel->newest = task->older;
    }
    if (channel->own && !task->older) {
        uint64_t oldest_unfinished = channel->next;
        if (task->newer) {
            oldest_unfinished = task->newer->position;
        }
        avxplus_announce(&channel->own->clock, oldest_unfinished);
    }
}

/* A rank without a heap puts no limit on the others' pieces. */
static uint8_t room_in(const avxplus_heap_t *heap)
{
    if (!heap) {
        return UINT8_MAX;
    }
    return (uint8_t) avxplus_smaller(UINT8_MAX, heap->bytes / AVXPLUS_ROOM_UNIT);
}

void avxplus_start(avxplus_task_t *task)
{
    assert(task->choice.reason == AVXPLUS_OURS);
    assert(!avxplus_waits(task->refusal));
    task->header = (avxplus_header_t){.count = task->args.count,
                                      .signature = signature_of(task),
                                      .error = (uint8_t) task->refusal,
                                      .room = room_in(task->channel->heap)};
    if (avxplus_is_long(task)) {
        task->header.marks = AVXPLUS_LONG;
    }
    task->introduced = NULL;
    int positions = is_flat(task) ? 1 : AVXPLUS_MOST_POSITIONS;
    enter_channel(task, positions);
    if (avxplus_is_long(task) && !task->reducer->kernel) {
        avxplus_prepare_uncut(task);
    }
}

static void finish(avxplus_task_t *task)
{
    if (task->plan) {
        avxplus_put_plan(task->plan);
    }
    if (task->uncut) {
        avxplus_drop_uncut(task);
    }
    task->posted = false;
    leave_channel(task);
}

static void follow_plan(avxplus_task_t *task, avxplus_phase_t phase, avxplus_plan_key_t key)
{
    assert(!task->run);
#ifdef AVXPLUS_SIM
    avxplus_ports.check_plan(avxplus_port_of(task), &key);
#endif
    task->phase = phase;
    avxplus_put_plan(task->plan);
    avxplus_form_t form = task->channel->blocking ? AVXPLUS_BLOCKING : AVXPLUS_NONBLOCKING;
    avxplus_comm_t *comm = task->channel->comm;
    task->plan = avxplus_get_plan(&comm->plans[form], &comm->topology, &key);
}

/* An early call leaves its positions unused, unless it has pieces to hand over. */
static bool uses_slots(const avxplus_task_t *task)
{
    return !task->is_early || task->choice.sliced_key.stripes;
}

/* Slots are claimed in the order of their positions. */
static bool is_next_to_claim(const avxplus_task_t *task)
{
    const avxplus_task_t *older = task->older;
    while (older && !uses_slots(older)) {
        older = older->older;
    }
    return !older || older->claimed == older->positions;
}

static avxplus_status_t claim_slots(avxplus_task_t *task)
{
    avxplus_channel_t *channel = task->channel;
    if (channel->claimed < task->position) {
        if (!is_next_to_claim(task)) {
            return AVXPLUS_AWAITS_RANK;
        }
        channel->claimed = task->position;
    }
    for (; task->claimed < task->positions; task->claimed++) {
        avxplus_slot_t *slot = avxplus_claim(channel);
        if (!slot) {
            return AVXPLUS_AWAITS_RANK;
        }
        task->slots[task->claimed] = slot;
        if (task->header.marks & AVXPLUS_LONG) {
            avxplus_announce(&slot->staging, 0);
        }
    }
    return AVXPLUS_DONE;
}

static avxplus_flat_t as_flat(avxplus_task_t *task)
{
    return (avxplus_flat_t){task->channel, task->reducer,  &task->args,
                            &task->header, task->position, avxplus_carried_count(task)};
}

static void post_flat(avxplus_task_t *task)
{
    if (!task->posted) {
        avxplus_flat_t flat = as_flat(task);
        task->posted = avxplus_flat_post(&flat, task->slots[0]);
    }
}

/* Unless it waits, the input is posted, or else must go by messages. */
static avxplus_status_t post_or_starve(avxplus_task_t *task)
{
    bool needs_loan = avxplus_carried_count(task) * task->reducer->size > AVXPLUS_SLOT_BYTES;
    if (needs_loan && !task->posted && avxplus_is_behind_starved(task)) {
        return AVXPLUS_AWAITS_RANK;
    }
    post_flat(task);
    if (needs_loan && avxplus_starves(task, task->posted)) {
        return AVXPLUS_AWAITS_RANK;
    }
    return AVXPLUS_DONE;
}

static avxplus_status_t open_in_shared_memory(avxplus_task_t *task)
{
    task->shared = true;
    if (claim_slots(task)) {
        return AVXPLUS_AWAITS_RANK;
    }
    if (is_flat(task)) {
        if (post_or_starve(task)) {
            return AVXPLUS_AWAITS_RANK;
        }
        if (task->posted) {
            task->moves++;
            bool needs_plan =
                avxplus_carried_count(task) && avxplus_needs_plan(task->reducer, &task->args);
            if (!needs_plan) {
                task->phase = AVXPLUS_FLAT;
                return AVXPLUS_DONE;
            }
        } else if (task->is_patient) {
            return AVXPLUS_AWAITS_RANK;
        }
    }
    follow_plan(task, AVXPLUS_WHOLE, task->choice.whole_key);
    return AVXPLUS_DONE;
}

static avxplus_status_t open_task(avxplus_task_t *task)
{
    avxplus_link_state_t link = avxplus_link_state(task->channel);
    /* An early call takes the same way as later calls, so that it waits for the same ranks. */
    if (task->is_early) {
        follow_plan(task, AVXPLUS_WHOLE, task->choice.whole_key);
        return AVXPLUS_DONE;
    }
    if (link == AVXPLUS_UNSHARED) {
        task->posted = false;
        follow_plan(task, AVXPLUS_WHOLE,
                    avxplus_whole_key_by_messages(avxplus_topology_of(task), &task->choice));
        return AVXPLUS_DONE;
    }
    if (link == AVXPLUS_SHARED) {
        return open_in_shared_memory(task);
    }
    /* The peers may finish linking while this rank is away, and must not wait for its post. */
    if (!task->posted && task->channel->own && is_flat(task)) {
        avxplus_status_t status = claim_slots(task);
        if (!status) {
            post_flat(task);
        }
    }
    return AVXPLUS_AWAITS_MESSAGE;
}

/* All ranks of a flat group always post, so a long call can hear from all at once. */
static avxplus_status_t go_flat(avxplus_task_t *task)
{
    if (avxplus_defers(task)) {
        return AVXPLUS_AWAITS_RANK;
    }
    avxplus_flat_t flat = as_flat(task);
    avxplus_operand_t operands[AVXPLUS_GROUP_SIZE];
    int heard;
    if (avxplus_is_long(task)) {
        heard = task->channel->members;
    } else {
        heard = avxplus_flat_operand_count(&flat);
    }
    avxplus_status_t status = avxplus_flat_hear(&flat, heard, false, operands);
    if (status == AVXPLUS_AWAITS_MESSAGE) {
        follow_plan(task, AVXPLUS_WHOLE, task->choice.whole_key);
        return AVXPLUS_DONE;
    }
    if (!status) {
        avxplus_flat_combine(&flat, heard, operands);
    }
    return status;
}

static avxplus_status_t go_whole(avxplus_task_t *task)
{
    avxplus_status_t status = avxplus_whole(task);
    if (!status && task->shared && !task->header.error
        && (avxplus_hears_all(task->args.kind) || avxplus_is_long(task))) {
        avxplus_note_done(task->channel, &task->header, task->position);
    }
    return status;
}

/* An early call has heard from every rank by now, so the link keeps it waiting for nobody new. */
static avxplus_status_t start_slicing(avxplus_task_t *task)
{
    avxplus_want_link(task->channel->comm);
    avxplus_link_state_t link = avxplus_link_state(task->channel);
    if (link == AVXPLUS_LINKING) {
        return AVXPLUS_AWAITS_MESSAGE;
    }
    if (link == AVXPLUS_UNSHARED) {
        avxplus_slice_by_messages(avxplus_topology_of(task), &task->choice);
    } else if (task->is_early) {
        if (claim_slots(task)) {
            return AVXPLUS_AWAITS_RANK;
        }
        task->shared = true;
        avxplus_post(task->slots[0], &task->header, AVXPLUS_IN_SLOT, task->position);
    }
    follow_plan(task, AVXPLUS_SLICING, task->choice.sliced_key);
    return AVXPLUS_DONE;
}

static avxplus_status_t advance(avxplus_task_t *task)
{
    avxplus_status_t status = AVXPLUS_DONE;
    if (task->phase == AVXPLUS_STARTING) {
        status = open_task(task);
    }
    if (!status && task->phase == AVXPLUS_FLAT) {
        status = go_flat(task);
    }
    if (!status && task->phase == AVXPLUS_WHOLE) {
        status = go_whole(task);
    }
    if (!status && task->phase < AVXPLUS_AGREED && avxplus_is_long(task) && !task->header.error) {
        task->phase = AVXPLUS_AGREED;
    }
    if (!status && task->phase == AVXPLUS_AGREED) {
        if (task->uncut) {
            status = avxplus_uncut(task);
        } else {
            status = start_slicing(task);
        }
    }
    if (!status && task->phase == AVXPLUS_SLICING) {
        status = avxplus_sliced(task);
    }
    if (status) {
        return status;
    }
    return task->header.error;
}

bool avxplus_may_run_flat(avxplus_comm_t *comm, const avxplus_reducer_t *reducer,
                          const avxplus_args_t *args)
{
    avxplus_channel_t *channel = comm->channels[AVXPLUS_BLOCKING];
    bool is_past_early_calls = channel->claimed == channel->next;
    return avxplus_link_state(channel) == AVXPLUS_SHARED && is_past_early_calls && !args->starts
           && !reducer->load && !avxplus_needs_plan(reducer, args);
}

avxplus_channel_t *avxplus_open_own_channel(avxplus_comm_t *comm)
{
    return avxplus_open_channel(comm, &comm->topology, comm->channels[AVXPLUS_NONBLOCKING]->heap,
                                AVXPLUS_PERSISTENT);
}

void avxplus_start_introduction(avxplus_task_t *task, avxplus_channel_t *channel)
{
    task->channel = channel->comm->channels[AVXPLUS_NONBLOCKING];
    task->header = (avxplus_header_t){0};
    task->introduced = channel;
    task->is_early = false;
    enter_channel(task, 1);
}

/* Each member posts where its mailbox is. All of them get shared memory, or none does. */
static avxplus_status_t introduce(avxplus_task_t *task)
{
    avxplus_channel_t *common = task->channel;
    avxplus_channel_t *own = task->introduced;
    avxplus_link_state_t state = avxplus_link_state(common);
    if (state == AVXPLUS_LINKING) {
        return AVXPLUS_AWAITS_RANK;
    }
    if (state == AVXPLUS_UNSHARED) {
        atomic_store_explicit(&own->state, state, memory_order_release);
        return AVXPLUS_DONE;
    }
    if (claim_slots(task)) {
        return AVXPLUS_AWAITS_RANK;
    }
    if (!task->shared) {
        task->shared = true;
        avxplus_post(task->slots[0], &task->header, avxplus_mailbox_offset(own), task->position);
    }
    for (int member = 0; member < common->members; member++) {
        const avxplus_slot_t *slot = avxplus_find_post(common, member, task->position);
        if (!slot) {
            return AVXPLUS_AWAITS_RANK;
        }
        char *segment = common->peers[member].segment;
        uint32_t mailbox_offset = slot->header.payload;
        own->peers[member] = (avxplus_address_t){segment, (void *) (segment + mailbox_offset)};
        if (!mailbox_offset) {
            state = AVXPLUS_UNSHARED;
        }
    }
    atomic_store_explicit(&own->state, state, memory_order_release);
    return AVXPLUS_DONE;
}

avxplus_status_t avxplus_advance(avxplus_task_t *task)
{
    avxplus_status_t status;
    if (task->introduced) {
        status = introduce(task);
    } else {
        status = advance(task);
    }
    if (!avxplus_waits(status)) {
        finish(task);
    }
    return status;
}

avxplus_status_t avxplus_run(avxplus_task_t *task)
{
    for (unsigned looks = 0;; looks++) {
        avxplus_status_t status = avxplus_advance(task);
        if (!avxplus_waits(status)) {
            return status;
        }
        /* Messages may need this rank's progress even while it waits for memory. */
        if (!task->shared || avxplus_topology_of(task)->nodes > 1) {
            status = AVXPLUS_AWAITS_MESSAGE;
        }
        avxplus_ports.idle(status, looks);
    }
}

void avxplus_abandon(avxplus_task_t *task)
{
    avxplus_note_error(&task->header, AVXPLUS_ABANDONED);
    avxplus_run(task);
}

void avxplus_discard(avxplus_task_t *task)
{
    if (task->run) {
        avxplus_drop_whole(task);
    }
    finish(task);
}

const char *avxplus_algorithm_of(const avxplus_task_t *task)
{
    if (avxplus_is_long(task) && !task->reducer->kernel) {
        return "uncut";
    }
    if (avxplus_is_long(task)) {
        return task->choice.sliced_key.algorithm->name;
    }
    if (!task->shared && !task->is_early) {
        return avxplus_whole_key_by_messages(avxplus_topology_of(task), &task->choice)
            .algorithm->name;
    }
    if (is_flat(task)) {
        return AVXPLUS_FLAT_NAME;
    }
    return task->choice.whole_key.algorithm->name;
}
