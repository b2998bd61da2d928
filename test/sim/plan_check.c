/* Checks all ranks' plans against each other, before any runs. Every send must have its receive,
 * and every slice must be combined in one order, since the slices' edges move with free memory. */
#include "world.h"

#include <stdlib.h>

/* What is known of one value of a rank's plan. */
typedef struct {
    int origin; /* of a received value: the number of the sent one, in the sender's plan */
    /* A hash of the tree that makes the value, for the slice that was last traced. */
    int traced_slices;
    uint64_t order;
} note_t;

typedef struct {
    avxplus_topology_t topology;
    avxplus_plan_t *plan;
    note_t *notes;
} member_t;

typedef struct checked {
    struct checked *next;
    int comm;
    avxplus_plan_key_t key;
} checked_t;

static checked_t *checked;
static avxplus_topologies_t topologies = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool is_new(int comm, const avxplus_plan_key_t *key)
{
    for (const checked_t *entry = checked; entry; entry = entry->next) {
        if (entry->comm == comm && avxplus_same_key(&entry->key, key)) {
            return false;
        }
    }
    checked_t *entry = malloc(sizeof *entry);
    *entry = (checked_t){checked, comm, *key};
    checked = entry;
    return true;
}

/* Each rank gets the topology that it has once it is linked. */
static member_t *make_plans(const avxplus_port_t *comm, const avxplus_plan_key_t *key, int size)
{
    member_t *members = calloc((size_t) size, sizeof *members);
    uint64_t *nodes = calloc((size_t) size, sizeof *nodes);
    for (int rank = 0; rank < size; rank++) {
        nodes[rank] = (uint64_t) world.ranks[comm->world_ranks[rank]].node;
    }
    for (int rank = 0; rank < size; rank++) {
        avxplus_topology_t *topology = &members[rank].topology;
        *topology = (avxplus_topology_t){.rank = rank, .ranks = size};
        avxplus_open_topology(topology, comm->knows_nodes ? nodes : NULL, &topologies);
        for (int i = 0; i < topology->members; i++) {
            int peer = topology->member_ranks[i];
            topology->by_place[i] =
                (avxplus_placed_t){world.ranks[comm->world_ranks[peer]].place, peer};
        }
        avxplus_sort_by_place(topology);
        members[rank].plan = avxplus_make_plan(topology, key);
        members[rank].notes = calloc((size_t) members[rank].plan->value_count, sizeof(note_t));
    }
    free(nodes);
    return members;
}

/* A sliced call starts its messages by stage, and a whole one as the plan lists them. */
static int in_running_order(const int *order, int place) { return order ? order[place] : place; }

/* The next value that a plan receives from a rank, at `*place` or later; AVXPLUS_NONE if none. */
static int next_receive(const avxplus_plan_t *plan, int sender, int *place)
{
    int places = plan->receive_order ? plan->receive_count : plan->value_count;
    while (*place < places) {
        int index = in_running_order(plan->receive_order, *place);
        *place += 1;
        if (plan->values[index].origin == AVXPLUS_RECEIVED
            && plan->values[index].sender.rank == sender) {
            return index;
        }
    }
    return AVXPLUS_NONE;
}

static void match_sends(member_t *members, int size, int sender)
{
    const avxplus_plan_t *plan = members[sender].plan;
    const char *name = plan->key.algorithm->name;
    int *places = calloc((size_t) size, sizeof *places);
    for (int i = 0; i < plan->send_count; i++) {
        const avxplus_send_t *send = &plan->sends[in_running_order(plan->send_order, i)];
        int receiver = send->receiver.rank;
        int index = next_receive(members[receiver].plan, sender, &places[receiver]);
        if (index == AVXPLUS_NONE) {
            fail("plan of %s: a send from %d to %d has no receive", name, sender, receiver);
        }
        const avxplus_plan_value_t *received = &members[receiver].plan->values[index];
        if (received->stage != send->stage || received->slices.first != send->slices.first
            || received->slices.end != send->slices.end) {
            fail("plan of %s: a send from %d to %d meets a receive of another stage or slice", name,
                 sender, receiver);
        }
        members[receiver].notes[index].origin = send->value;
    }
    for (int receiver = 0; receiver < size; receiver++) {
        if (next_receive(members[receiver].plan, sender, &places[receiver]) != AVXPLUS_NONE) {
            fail("plan of %s: a receive of %d from %d has no send", name, receiver, sender);
        }
    }
    free(places);
}

static bool covers(const avxplus_plan_value_t *value, int slice)
{
    return slice >= value->slices.first && slice < value->slices.end;
}

static uint64_t trace(member_t *members, int rank, int index, int slice);

/* One step's sources, as they are joined. */
typedef struct {
    member_t *members;
    int rank, slice;
    const avxplus_source_t *next, *end;
} walk_t;

/* The tree of so many values, without those after the last source. */
static uint64_t trace_subtree(walk_t *walk, int values)
{
    const avxplus_source_t *source = walk->next;
    if (source->count >= values) {
        walk->next++;
        return trace(walk->members, walk->rank, source->value, walk->slice);
    }
    int half = avxplus_left_half(values);
    uint64_t left = trace_subtree(walk, half);
    if (walk->next == walk->end) {
        return left;
    }
    return mix(left, trace_subtree(walk, values - half));
}

static uint64_t trace_step(member_t *members, int rank, const avxplus_plan_value_t *step, int slice)
{
    const avxplus_plan_t *plan = members[rank].plan;
    const avxplus_source_t *sources = &plan->sources[step->first_source];
    if (step->count > 0) {
        walk_t walk = {members, rank, slice, sources, sources + step->sources};
        return trace_subtree(&walk, step->count);
    }
    for (int i = 0; i < step->sources; i++) {
        if (covers(&plan->values[sources[i].value], slice)) {
            return trace(members, rank, sources[i].value, slice);
        }
    }
    fail("plan of %s: rank %d assembles a value without slice %d", plan->key.algorithm->name, rank,
         slice);
}

static uint64_t trace(member_t *members, int rank, int index, int slice)
{
    const avxplus_plan_value_t *value = &members[rank].plan->values[index];
    note_t *note = &members[rank].notes[index];
    if (note->traced_slices > slice) {
        return note->order;
    }
    note->traced_slices = slice + 1;
    if (value->origin == AVXPLUS_INPUT) {
        note->order = mix((uint64_t) rank, 0);
    } else if (value->origin == AVXPLUS_RECEIVED) {
        note->order = trace(members, value->sender.rank, note->origin, slice);
    } else {
        note->order = trace_step(members, rank, value, slice);
    }
    return note->order;
}

/* The value that a plan delivers for a slice, at `*index` or later; AVXPLUS_NONE if none. */
static int find_result(const avxplus_plan_t *plan, int slice, int *index)
{
    while (*index < plan->value_count) {
        const avxplus_plan_value_t *value = &plan->values[*index];
        if (value->delivers && value->slices.end > slice) {
            return covers(value, slice) ? *index : AVXPLUS_NONE;
        }
        *index += 1;
    }
    return AVXPLUS_NONE;
}

/* In a scan each rank has an order of its own. In other calls, all ranks have the same. */
static void compare_orders(member_t *members, int size)
{
    const avxplus_plan_t *first = members[0].plan;
    uint64_t *orders = calloc((size_t) size, sizeof *orders);
    int *indices = calloc((size_t) size, sizeof *indices);
    for (int slice = 0; slice < first->slice_count; slice++) {
        for (int rank = 0; rank < size; rank++) {
            int result = find_result(members[rank].plan, slice, &indices[rank]);
            if (result == AVXPLUS_NONE) {
                continue;
            }
            uint64_t order = trace(members, rank, result, slice);
            uint64_t *expected = &orders[avxplus_scans(first->key.kind) ? rank : 0];
            if (*expected && *expected != order) {
                fail("plan of %s: slice %d of rank %d is combined in another order",
                     first->key.algorithm->name, slice, rank);
            }
            *expected = order;
        }
    }
    free(indices);
    free(orders);
}

void check_plan(avxplus_port_t *comm, const avxplus_plan_key_t *key)
{
    if (!world.checks_plans || !is_new(comm->id, key)) {
        return;
    }
    int size = comm->engine.topology.ranks;
    assert(size > 0);
    member_t *members = make_plans(comm, key, size);
    for (int rank = 0; rank < size; rank++) {
        match_sends(members, size, rank);
    }
    compare_orders(members, size);
    for (int rank = 0; rank < size; rank++) {
        free(members[rank].notes);
        avxplus_put_plan(members[rank].plan);
        avxplus_close_topology(&members[rank].topology, &topologies);
    }
    free(members);
}
