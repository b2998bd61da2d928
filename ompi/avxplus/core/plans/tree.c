/* A binomial tree, for a Reduce that is short or has few players: in each team, one half's result
 * goes to the leader of the other. */
#include "ompi/avxplus/core/plans/builder.h"

static double cost(const avxplus_shape_t *shape)
{
    if (shape->kind != AVXPLUS_REDUCE) {
        return INFINITY;
    }
    int height = avxplus_height(shape->players);
    return (shape->players == 3 ? 1 : height) * (double) AVXPLUS_LATENCY
           + avxplus_sending(shape, 1, shape->node_partials)
           + (height - 1) * avxplus_sending(shape, 1, shape->team_partials)
           + avxplus_combining(shape, height);
}

static int leader_of(const avxplus_builder_t *b, avxplus_team_t team)
{
    return avxplus_plays_in(team, b->root_player) ? b->root_player : team.first;
}

static int climb(avxplus_builder_t *b, avxplus_team_t team, int stage)
{
    int parts = avxplus_team_parts(b, team), mine = avxplus_part_with(team, parts, b->player);
    avxplus_team_t own = avxplus_team_part(team, parts, mine);
    if (own.count > 1) {
        climb(b, own, stage - 1);
    }
    b->stage = stage;
    if (b->player != leader_of(b, team)) {
        if (b->player == leader_of(b, own)) {
            avxplus_give_held(b, leader_of(b, team), b->slices);
        }
        return AVXPLUS_NONE;
    }
    for (int part = 0; part < parts; part++) {
        avxplus_team_t other = avxplus_team_part(team, parts, part);
        if (part != mine) {
            avxplus_take_held(b, leader_of(b, other), other, b->slices);
        }
    }
    b->stage++;
    return avxplus_join_held(b, b->slices);
}

static int build(avxplus_builder_t *b)
{
    return climb(b, (avxplus_team_t){0, b->players}, b->stage + avxplus_height(b->players) - 1);
}

const avxplus_algorithm_t avxplus_tree = {"tree", cost, avxplus_height, .build = build};
