/* Stacks the node's algorithm on the network's. For each stripe, a node's ranks reduce to one of
 * them, its leader. The leaders run the network's algorithm, and hand the result back down. */
#include "ompi/avxplus/core/plans/exchange.h"

static avxplus_group_t whole_node(const avxplus_builder_t *builder)
{
    return (avxplus_group_t){.by_place = true, .first = 0, .count = builder->topology->members};
}

static int owner_of(const avxplus_builder_t *builder, avxplus_subtree_t subtree, int leader)
{
    if (avxplus_is_in_team((avxplus_team_t){subtree.first, subtree.count}, leader)) {
        return leader;
    }
    return subtree.first + avxplus_spread(builder, subtree.count);
}

/* The leader comes to hold each subtree of the fixed tree that lies on this node. */
static void gather_subtrees(avxplus_builder_t *builder, int leader)
{
    const avxplus_topology_t *topology = builder->topology;
    const avxplus_subtree_t *first =
        topology->subtrees + topology->subtree_start[builder->participant];
    const avxplus_subtree_t *end =
        topology->subtrees + topology->subtree_start[builder->participant + 1];
    const avxplus_subtree_t *own = first;
    while (topology->rank >= own->first + own->count) {
        own++;
    }
    avxplus_group_t group = {.first = own->first, .count = own->count};
    int own_value = avxplus_reduce_group(builder, group, owner_of(builder, *own, leader));
    if (topology->rank != leader) {
        if (own_value != AVXPLUS_NONE) {
            avxplus_add_send(builder, own_value, leader, builder->slices);
        }
        return;
    }
    for (const avxplus_subtree_t *subtree = first; subtree < end; subtree++) {
        int value = own_value;
        if (subtree != own) {
            value = avxplus_add_receive(builder, owner_of(builder, *subtree, leader),
                                        builder->slices, avxplus_content_of_ranks(subtree->count));
        }
        avxplus_hold(builder, *subtree, value);
    }
}

/* Outside the fixed tree, a node's total is one leaf of the tree over the nodes. */
static void hold_node_total(avxplus_builder_t *builder, int total)
{
    builder->held_count = 0;
    avxplus_hold(builder, avxplus_find_subtree(builder->topology->nodes, builder->participant, 1),
                 total);
}

/* A vector that travels whole takes the fixed tree's way even where its order is free. So ranks
 * that give different counts still meet, and find out. */
static void gather_node(avxplus_builder_t *builder, int leader)
{
    bool is_leader = builder->topology->rank == leader;
    if (!builder->key.fixed && builder->key.stripes) {
        int total = avxplus_reduce_group(builder, whole_node(builder), leader);
        builder->stage = 1;
        if (is_leader) {
            hold_node_total(builder, total);
        }
        return;
    }
    gather_subtrees(builder, leader);
    builder->stage = 1;
    if (!is_leader) {
        return;
    }
    if (builder->key.fixed) {
        avxplus_copy_held(builder);
        return;
    }
    for (int i = 0; i < builder->held_count; i++) {
        avxplus_add_source(builder, builder->held[i].value, 1);
    }
    int total = avxplus_add_sum(builder, builder->slices, builder->held_count);
    hold_node_total(builder, total);
}

static int pass_to_root(avxplus_builder_t *builder, int leader, int total)
{
    int rank = builder->topology->rank;
    int root = builder->key.root;
    if (builder->participant != builder->root_participant || leader == root) {
        return total;
    }
    int result = AVXPLUS_NONE;
    if (rank == leader) {
        avxplus_add_send(builder, total, root, builder->slices);
    } else if (rank == root) {
        result = avxplus_add_receive(builder, leader, builder->slices, AVXPLUS_FINAL);
    }
    builder->stage++;
    return result;
}

/* The leader has the total of the earlier nodes, if there are any. */
static int scan_node(avxplus_builder_t *builder, int leader, int earlier)
{
    const avxplus_topology_t *topology = builder->topology;
    int stage = builder->stage;
    if (builder->participant > 0) {
        earlier = avxplus_broadcast(
            builder, whole_node(builder), leader, earlier,
            avxplus_content_of(builder, (avxplus_team_t){0, builder->participant}));
    }
    int arrival = builder->stage;
    builder->stage = stage;
    int own = avxplus_scan_ranks(builder, topology->member_ranks[0], topology->members);
    builder->stage = avxplus_max(builder->stage, arrival);
    if (earlier == AVXPLUS_NONE) {
        return own;
    }
    if (own == AVXPLUS_NONE) {
        return earlier;
    }
    avxplus_add_source(builder, earlier, 1);
    avxplus_add_source(builder, own, 1);
    return avxplus_add_sum(builder, builder->slices, 2);
}

static int own_carrier(const avxplus_builder_t *builder)
{
    int carriers = 1;
    if (avxplus_has_helpers(&builder->key)) {
        carriers = avxplus_min(builder->topology->least_members, AVXPLUS_MOST_CARRIERS);
    }
    for (int carrier = AVXPLUS_LEADER; carrier < carriers; carrier++) {
        if (avxplus_carrier_rank(builder, builder->participant, carrier)
            == builder->topology->rank) {
            return carrier;
        }
    }
    return AVXPLUS_NONE;
}

static int build_by_node(avxplus_builder_t *builder)
{
    const avxplus_algorithm_t *algorithm = builder->key.algorithm;
    int leader = avxplus_rank_of(builder, builder->participant);
    gather_node(builder, leader);
    builder->slot = AVXPLUS_NO_SLOT;
    int result = AVXPLUS_NONE;
    if (builder->key.ends_in_blocks) {
        builder->plan->block_stage =
            builder->stage + avxplus_last_crossing(&builder->key, builder->participants);
    }
    builder->carrier = own_carrier(builder);
    if (builder->carrier != AVXPLUS_NONE) {
        result = algorithm->build(builder);
    }
    if (builder->participants > 1) {
        int next_stage = 1 + algorithm->stages(&builder->key, builder->participants);
        assert(builder->stage <= next_stage);
        builder->stage = next_stage;
    } else {
        /* On one node, the total goes back down at the stage that made it. */
        builder->stage = 0;
    }
    if (avxplus_is_by_block(&builder->key)) {
        return result;
    }
    if (avxplus_scans(builder->key.kind)) {
        return scan_node(builder, leader, result);
    }
    if (builder->key.kind == AVXPLUS_REDUCE) {
        return pass_to_root(builder, leader, result);
    }
    return avxplus_broadcast(builder, whole_node(builder), leader, result, AVXPLUS_FINAL);
}

static int build_by_rank(avxplus_builder_t *builder)
{
    /* In a flat group, the plan is the one that flat.h follows. */
    if (avxplus_is_flat(builder->topology)) {
        builder->slot = AVXPLUS_FIRST_SLOT;
    } else {
        builder->slot = AVXPLUS_NO_SLOT;
    }
    builder->carrier = AVXPLUS_LEADER;
    avxplus_hold(builder, avxplus_find_subtree(builder->participants, builder->participant, 1),
                 builder->input);
    return builder->key.algorithm->build(builder);
}

static int participant_for(const avxplus_builder_t *builder, int rank)
{
    if (builder->key.by_rank) {
        return rank;
    }
    return builder->topology->node_of[rank];
}

void avxplus_build_stripe(avxplus_builder_t *builder)
{
    builder->participant = participant_for(builder, builder->topology->rank);
    builder->root_participant = AVXPLUS_NONE;
    if (builder->key.kind == AVXPLUS_REDUCE && !builder->topology->remote_ranks) {
        builder->root_participant = participant_for(builder, builder->key.root);
    }
    builder->stage = 0;
    builder->held_count = 0;
    avxplus_add_input(builder);
    if (builder->key.by_rank) {
        avxplus_deliver(builder, build_by_rank(builder));
    } else {
        avxplus_deliver(builder, build_by_node(builder));
    }
}
