/* A binomial tree, for a Reduce that is short or has few participants: in each team, one half's
 * result goes to the leader of the other. */
#include "ompi/avxplus/core/plans/builder.h"

static double cost(const avxplus_shape_t *shape)
{
    if (shape->kind != AVXPLUS_REDUCE) {
        return INFINITY;
    }
    int height = avxplus_height(shape->participants);
    int hops = shape->participants == 3 ? 1 : height;
    return hops * (double) AVXPLUS_LATENCY + avxplus_sending(shape, 1, shape->node_partials)
           + (height - 1) * avxplus_sending(shape, 1, shape->team_partials)
           + avxplus_combining(shape, height);
}

static int leader_of(const avxplus_builder_t *builder, avxplus_team_t team)
{
    if (avxplus_is_in_team(team, builder->root_participant)) {
        return builder->root_participant;
    }
    return team.first;
}

static int climb(avxplus_builder_t *builder, avxplus_team_t team, int stage)
{
    int parts = avxplus_team_parts(builder, team);
    int mine = avxplus_part_with(team, parts, builder->participant);
    avxplus_team_t own = avxplus_team_part(team, parts, mine);
    if (own.count > 1) {
        climb(builder, own, stage - 1);
    }
    builder->stage = stage;
    if (builder->participant != leader_of(builder, team)) {
        if (builder->participant == leader_of(builder, own)) {
            avxplus_send_held(builder, leader_of(builder, team), builder->slices);
        }
        return AVXPLUS_NONE;
    }
    for (int part = 0; part < parts; part++) {
        avxplus_team_t other = avxplus_team_part(team, parts, part);
        if (part != mine) {
            avxplus_receive_held(builder, leader_of(builder, other), other, builder->slices);
        }
    }
    builder->stage++;
    return avxplus_join_held(builder, builder->slices);
}

static int build(avxplus_builder_t *builder)
{
    int last_stage = builder->stage + avxplus_height(builder->participants) - 1;
    return climb(builder, avxplus_everyone(builder), last_stage);
}

const avxplus_algorithm_t avxplus_tree = {
    .name = "tree", .cost = cost, .stages = avxplus_height, .build = build};
