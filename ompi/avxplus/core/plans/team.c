/* The players of an algorithm, and the partial results that pass between them. */
#include "ompi/avxplus/core/plans/builder.h"

#include <stdlib.h>

/* Every node works out the same carrier for each other node. */
int avxplus_rank_of(const avxplus_builder_t *b, int player)
{
    const avxplus_topology_t *t = b->topology;
    if (b->key.by_rank) {
        return player;
    }
    if (player == b->root_player && (t->nodes > 1 || b->key.stripes <= 1)) {
        return b->key.root;
    }
    int members = avxplus_ranks_on(t, player, 1);
    int member = b->key.algorithm->by_block ? b->stripe % members : avxplus_spread(b, members);
    return t->nodes == 1 && !b->key.fixed && !b->key.algorithm->by_block
               ? t->by_place[member].rank
               : t->by_node[t->node_start[player] + member];
}

/* Three players need no more messages in one stage than in two. */
int avxplus_team_parts(const avxplus_builder_t *b, avxplus_team_t team)
{
    bool flat = b->key.shared && avxplus_is_flat(b->topology);
    return !b->key.pairwise && (flat || team.count == 3) ? team.count : 2;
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

int avxplus_part_with(avxplus_team_t team, int parts, int player)
{
    int part = 0;
    while (!avxplus_plays_in(avxplus_team_part(team, parts, part), player)) {
        part++;
    }
    return part;
}

/* Counted from the ends, so that in a scan a team's last player is always heard. */
int avxplus_giver_in(avxplus_team_t givers, avxplus_team_t takers, int taker)
{
    return givers.first + givers.count - 1
           - (takers.first + takers.count - 1 - taker) % givers.count;
}

avxplus_content_t avxplus_content_of(const avxplus_builder_t *b, avxplus_team_t team)
{
    int ranks = b->key.by_rank ? team.count : avxplus_ranks_on(b->topology, team.first, team.count);
    return ranks == 1 ? AVXPLUS_RAW : AVXPLUS_PARTIAL;
}

void avxplus_hold(avxplus_builder_t *b, avxplus_subtree_t subtree, int value)
{
    b->held = avxplus_grow(b->held, b->held_count, sizeof *b->held);
    b->held[b->held_count++] = (avxplus_held_t){subtree, value};
}

void avxplus_give_held(avxplus_builder_t *b, int player, avxplus_slices_t slices)
{
    for (int i = 0; i < b->held_count; i++) {
        avxplus_give(b, b->held[i].value, avxplus_rank_of(b, player), slices);
    }
}

void avxplus_take_held(avxplus_builder_t *b, int player, avxplus_team_t team,
                       avxplus_slices_t slices)
{
    int rank = avxplus_rank_of(b, player);
    if (b->key.by_rank || !b->key.fixed) {
        avxplus_hold(b, avxplus_find_subtree(b->players, team.first, team.count),
                     avxplus_take(b, rank, slices, avxplus_content_of(b, team)));
        return;
    }
    int count = avxplus_cover(b->topology, team.first, team.count, b->subtrees);
    for (int i = 0; i < count; i++) {
        avxplus_content_t content = b->subtrees[i].count == 1 ? AVXPLUS_RAW : AVXPLUS_PARTIAL;
        avxplus_hold(b, b->subtrees[i], avxplus_take(b, rank, slices, content));
    }
}

int avxplus_join_held(avxplus_builder_t *b, avxplus_slices_t slices)
{
    avxplus_held_t *held = b->held;
    int count = 0;
    qsort(held, (size_t) b->held_count, sizeof *held, avxplus_compare_subtrees);
    for (int i = 0; i < b->held_count; i++) {
        count = avxplus_push_subtree(b->subtrees, count, held[i].subtree);
    }
    for (int i = 0, next = 0; i < count; i++) {
        avxplus_subtree_t joined = b->subtrees[i];
        int value = held[next].value;
        if (held[next].subtree.count == joined.count) {
            next++;
            bool is_taken = b->plan->values[value].origin == AVXPLUS_INBOUND;
            value = is_taken ? avxplus_add_copy(b, value) : value;
        } else {
            for (int covered = 0; covered < joined.count; covered += held[next++].subtree.count) {
                avxplus_add_source(b, held[next].value, held[next].subtree.count);
            }
            value = avxplus_add_sum(b, slices, joined.count);
        }
        held[i] = (avxplus_held_t){joined, value};
    }
    b->held_count = count;
    return held->subtree.path == 1 ? avxplus_finish(b, held->value) : AVXPLUS_NONE;
}
