/* The participants of an algorithm, and the partial results that pass between them. */
#include "ompi/avxplus/core/plans/builder.h"

#include <stdlib.h>

/* Which of a node's members leads the stripe at hand. */
static int leading_member(const avxplus_builder_t *builder, int members)
{
    if (avxplus_is_by_block(&builder->key)) {
        return builder->stripe % members;
    }
    return avxplus_spread(builder, members);
}

/* Every node works out the same carriers for each other node. */
int avxplus_carrier_rank(const avxplus_builder_t *builder, int participant, int carrier)
{
    const avxplus_topology_t *topology = builder->topology;
    if (builder->key.by_rank) {
        return participant;
    }
    bool has_root = participant == builder->root_participant;
    int members = avxplus_ranks_on(topology, participant, 1);
    int member = leading_member(builder, members) + carrier;
    assert(member < members);
    if (topology->nodes == 1) {
        if (has_root && builder->key.stripes <= 1) {
            return builder->key.root;
        }
        /* Only a node's own ranks know its places. A block must stay with its rank. */
        if (!builder->key.fixed && !avxplus_is_by_block(&builder->key)) {
            return topology->by_place[member].rank;
        }
        return topology->by_node[member];
    }
    /* A root trades roles with its node's first member, and so leads the first stripe. */
    const int *ranks = topology->by_node + topology->node_start[participant];
    if (has_root && member == 0) {
        return builder->key.root;
    }
    if (has_root && ranks[member] == builder->key.root) {
        return ranks[0];
    }
    return ranks[member];
}

avxplus_team_t avxplus_team_part(avxplus_team_t team, int parts, int part)
{
    if (parts == team.count) {
        return (avxplus_team_t){team.first + part, 1};
    }
    int start = avxplus_part_start(team.count, parts, part);
    return (avxplus_team_t){team.first + start,
                            avxplus_part_start(team.count, parts, part + 1) - start};
}

int avxplus_part_with(avxplus_team_t team, int parts, int participant)
{
    assert(avxplus_is_in_team(team, participant));
    if (parts == team.count) {
        return participant - team.first;
    }
    int part = 0;
    while (!avxplus_is_in_team(avxplus_team_part(team, parts, part), participant)) {
        part++;
    }
    return part;
}

/* Counted from the ends, so that in a scan a team's last participant is always heard. */
int avxplus_sender_in(avxplus_team_t senders, avxplus_team_t receivers, int receiver)
{
    int last_sender = senders.first + senders.count - 1;
    int last_receiver = receivers.first + receivers.count - 1;
    return last_sender - (last_receiver - receiver) % senders.count;
}

avxplus_content_t avxplus_content_of(const avxplus_builder_t *builder, avxplus_team_t team)
{
    if (builder->key.by_rank) {
        return avxplus_content_of_ranks(team.count);
    }
    return avxplus_content_of_ranks(avxplus_ranks_on(builder->topology, team.first, team.count));
}

void avxplus_hold(avxplus_builder_t *builder, avxplus_subtree_t subtree, int value)
{
    builder->held = avxplus_grow(builder->held, builder->held_count, sizeof *builder->held);
    builder->held[builder->held_count++] = (avxplus_held_t){subtree, value};
}

void avxplus_copy_held(avxplus_builder_t *builder)
{
    for (int i = 0; i < builder->held_count; i++) {
        builder->held[i].value = avxplus_copy_if_received(builder, builder->held[i].value);
    }
}

void avxplus_send_held_to_rank(avxplus_builder_t *builder, int rank, avxplus_slices_t slices)
{
    for (int i = 0; i < builder->held_count; i++) {
        avxplus_add_send(builder, builder->held[i].value, rank, slices);
    }
}

void avxplus_receive_held_from_rank(avxplus_builder_t *builder, int rank, avxplus_team_t team,
                                    avxplus_slices_t slices)
{
    if (builder->key.by_rank || !builder->key.fixed) {
        int value = avxplus_add_receive(builder, rank, slices, avxplus_content_of(builder, team));
        avxplus_hold(builder, avxplus_find_subtree(builder->participants, team.first, team.count),
                     value);
        return;
    }
    int count = avxplus_cover(builder->topology, team.first, team.count, builder->subtrees);
    for (int i = 0; i < count; i++) {
        avxplus_subtree_t subtree = builder->subtrees[i];
        int value =
            avxplus_add_receive(builder, rank, slices, avxplus_content_of_ranks(subtree.count));
        avxplus_hold(builder, subtree, value);
    }
}

/* Makes the value of `joined` from the held ones at `*next`, and moves `*next` past those. */
static int join_subtree(avxplus_builder_t *builder, avxplus_subtree_t joined, int *next,
                        avxplus_slices_t slices)
{
    const avxplus_held_t *held = &builder->held[*next];
    if (held->subtree.count == joined.count) {
        *next += 1;
        return avxplus_copy_if_received(builder, held->value);
    }
    int covered = 0;
    while (covered < joined.count) {
        held = &builder->held[*next];
        avxplus_add_source(builder, held->value, held->subtree.count);
        covered += held->subtree.count;
        *next += 1;
    }
    return avxplus_add_sum(builder, slices, joined.count);
}

int avxplus_join_held(avxplus_builder_t *builder, avxplus_slices_t slices)
{
    avxplus_held_t *held = builder->held;
    assert(builder->held_count > 0);
    qsort(held, (size_t) builder->held_count, sizeof *held, avxplus_compare_subtrees);
    int joined_count = 0;
    for (int i = 0; i < builder->held_count; i++) {
        /* A value that is held twice would count twice. */
        assert(i == 0
               || held[i - 1].subtree.first + held[i - 1].subtree.count <= held[i].subtree.first);
        joined_count = avxplus_push_subtree(builder->subtrees, joined_count, held[i].subtree);
    }
    int next = 0;
    for (int i = 0; i < joined_count; i++) {
        int value = join_subtree(builder, builder->subtrees[i], &next, slices);
        held[i] = (avxplus_held_t){builder->subtrees[i], value};
    }
    builder->held_count = joined_count;
    bool is_whole_tree = held[0].subtree.path == 1;
    if (!is_whole_tree) {
        return AVXPLUS_NONE;
    }
    return avxplus_finish(builder, held[0].value);
}
