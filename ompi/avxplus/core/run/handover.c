/* How the ranks of a node tell each other where the pieces of a sliced call lie. */
#include "ompi/avxplus/core/run/pieces.h"

#include <stdlib.h>

void avxplus_write_directory(const avxplus_task_t *task)
{
    const run_t *run = task->run;
    const avxplus_plan_t *plan = task->plan;
    char *segment = task->channel->heap->base;
    directory_t *directory = (directory_t *) (segment + run->staging);
    uint32_t first = run->staging + (uint32_t) directory_bytes(task);
    *directory = (directory_t){.in = (uintptr_t) task->args.in,
                               .out = (uintptr_t) task->args.out,
                               .out_is_shared = run->out_is_shared,
                               .is_under_checker = avxplus_ports.is_under_checker};
    for (int i = 0; i < plan->send_count; i++) {
        const avxplus_edge_t *receiver = &plan->sends[i].receiver;
        if (receiver->member == AVXPLUS_NONE) {
            continue;
        }
        directory->handovers[receiver->member] =
            first + (uint32_t) plan->first_handover[receiver->member] * sizeof(handover_t);
        handover_t *handover = (handover_t *) (segment + first) + receiver->handover;
        run->sends[i].handover = handover;
        avxplus_announce(&handover->ready, 0);
        avxplus_announce(&handover->read, 0);
    }
}

/* A near sender that has found no staging sends messages, which need a ring after all. */
static void allocate_late_ring(avxplus_task_t *task, store_t *store)
{
    store->base = aligned_alloc(AVXPLUS_UNIT, (size_t) store->depth * store->entry_bytes);
    if (!store->base) {
        avxplus_run_out_of_memory(task);
    }
}

bool avxplus_open_receive(avxplus_task_t *task, int index)
{
    const avxplus_edge_t *sender = &task->plan->values[index].sender;
    state_t *state = &run_of(task)->values[index];
    if (sender->member == AVXPLUS_NONE) {
        return true;
    }
    avxplus_slot_t *slot =
        (avxplus_slot_t *) avxplus_find_post(task->channel, sender->member, task->position);
    if (!slot) {
        return false;
    }
    uint64_t staging = avxplus_read(&slot->staging);
    if (!staging) {
        return false;
    }
    if (staging != AVXPLUS_BY_MESSAGE) {
        char *segment = task->channel->peers[sender->member].segment;
        state->directory = (const directory_t *) (segment + staging);
        handover_t *handovers =
            (handover_t *) (segment + state->directory->handovers[task->channel->member]);
        state->way.handover = &handovers[sender->handover];
    } else if (state->store.depth) {
        allocate_late_ring(task, &state->store);
    }
    return true;
}

/* Where a user's buffer of a value's sender is in this process. */
static char *reach(const avxplus_task_t *task, int index, uintptr_t address)
{
    int sender = task->plan->values[index].sender.rank;
    return (char *) avxplus_ports.reach(avxplus_port_of(task), sender, address);
}

void avxplus_read_handover(avxplus_task_t *task, int index)
{
    const avxplus_plan_value_t *received = &task->plan->values[index];
    run_t *run = task->run;
    state_t *state = &run->values[index];
    const handover_t *handover = state->way.handover;
    char *base;
    switch (handover->place) {
    case IN_RECEIVERS_RING:
        state->store = run->values[received->input].store;
        return;
    case IN_RECEIVERS_OUTPUT:
        state->store = (store_t){.base = task->args.out};
        return;
    case IN_INPUT:
        base = reach(task, index, state->directory->in);
        break;
    case IN_OUTPUT:
        base = reach(task, index, state->directory->out);
        break;
    default:
        base = task->channel->peers[received->sender.member].segment + handover->place;
    }
    state->store =
        (store_t){base, handover->depth, handover->first_slice, handover->entry_bytes, true};
    state->dirties_lines =
        handover->has_one_reader && (handover->depth || !avxplus_scans(task->args.kind));
}

/* The result goes straight into the peer's shared output, or else back in the ring that the peer's
 * input came in. Each rank then writes the lines that it has just read. False if it can do
 * neither. */
static bool write_back(avxplus_task_t *task, state_t *step, uint32_t *place)
{
    run_t *run = task->run;
    state_t *theirs = &run->values[step->partner];
    if (!run->staging || !theirs->way.handover) {
        return false;
    }
    if (avxplus_ports.is_under_checker || theirs->directory->is_under_checker) {
        return false;
    }
    if (run->out_is_shared && theirs->directory->out_is_shared) {
        step->store.base = reach(task, step->partner, theirs->directory->out);
        theirs->dirties_lines = theirs->directory->in != theirs->directory->out;
        *place = IN_RECEIVERS_OUTPUT;
        return true;
    }
    if (step->store.depth && theirs->store.depth) {
        step->store = theirs->store;
        theirs->dirties_lines = false;
        *place = IN_RECEIVERS_RING;
        return true;
    }
    return false;
}

/* Whether only one receiver reads a value's store, and no step of this rank's does. */
static bool has_one_reader(const avxplus_task_t *task, int index)
{
    const avxplus_plan_value_t *value = &task->plan->values[index];
    if (task->plan->sends[value->first_send].next_send != AVXPLUS_NONE) {
        return false;
    }
    bool is_copy_for_peer =
        run_of(task)->values[index].store.depth && is_read_in_place(task, value);
    return value->first_use == AVXPLUS_NONE || is_copy_for_peer;
}

void avxplus_write_handovers(avxplus_task_t *task, int index)
{
    const avxplus_plan_value_t *value = &task->plan->values[index];
    run_t *run = task->run;
    state_t *state = &run->values[index];
    uint32_t place = value->origin == AVXPLUS_INPUT ? IN_INPUT : IN_OUTPUT;
    if (value->origin == AVXPLUS_STEP && state->partner != AVXPLUS_NONE) {
        bool goes_back = write_back(task, state, &place);
        if (!goes_back) {
            state->partner = AVXPLUS_NONE;
        }
    }
    for (int i = value->first_send; i != AVXPLUS_NONE; i = task->plan->sends[i].next_send) {
        handover_t *handover = run->sends[i].handover;
        if (!handover) {
            continue;
        }
        avxplus_touch(handover, AVXPLUS_LINE, true);
        if (state->store.depth && place != IN_RECEIVERS_RING) {
            handover->place = (uint32_t) (state->store.base - task->channel->heap->base);
        } else {
            handover->place = place;
        }
        handover->entry_bytes = (uint32_t) state->store.entry_bytes;
        handover->depth = state->store.depth;
        handover->first_slice = state->store.first_slice;
        handover->has_one_reader = has_one_reader(task, index);
    }
}
