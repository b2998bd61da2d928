/* A k-nomial tree, for a Reduce that is short or has few participants: in each team, the parts'
 * results go to the team's leader. */
#include "ompi/avxplus/core/plans/exchange.h"

static bool suits(const avxplus_shape_t *shape) { return shape->key->kind == AVXPLUS_REDUCE; }

static int leader_of(const avxplus_builder_t *builder, avxplus_team_t team)
{
    if (avxplus_is_in_team(team, builder->root_participant)) {
        return builder->root_participant;
    }
    return team.first;
}

/* For the leader of a part. Its frame is kept out of the recursion, for the sake of threads with
 * small stacks. */
static __attribute__((noinline)) int collect(avxplus_builder_t *builder, avxplus_team_t team,
                                             int parts, int mine)
{
    int leader = leader_of(builder, team);
    int leading = avxplus_part_with(team, parts, leader);
    avxplus_exchange_t exchange = {.own_part = avxplus_team_part(team, parts, mine)};
    if (mine != leading) {
        int carrier = avxplus_carrier_for(builder, parts, mine, leading);
        exchange.sends[0] = (avxplus_crossing_t){
            .carrier = AVXPLUS_LEADER, .rank = avxplus_carrier_rank(builder, leader, carrier)};
        exchange.send_count = 1;
        return avxplus_exchange(builder, &exchange);
    }
    for (int part = 0; part < parts; part++) {
        avxplus_team_t other = avxplus_team_part(team, parts, part);
        if (part != mine) {
            exchange.receives[exchange.receive_count] =
                (avxplus_crossing_t){avxplus_carrier_for(builder, parts, part, mine),
                                     avxplus_rank_of(builder, leader_of(builder, other)), other};
            exchange.receive_count++;
        }
    }
    return avxplus_exchange(builder, &exchange);
}

/* The team's leader has its result at stage `end`. */
static int climb(avxplus_builder_t *builder, avxplus_team_t team, int end)
{
    int parts = avxplus_team_parts(builder, team);
    int mine = avxplus_part_with(team, parts, builder->participant);
    int start = end - avxplus_stages_in_step(&builder->key);
    avxplus_team_t own = avxplus_team_part(team, parts, mine);
    if (own.count > 1) {
        climb(builder, own, start);
    }
    if (builder->participant != leader_of(builder, own)) {
        return AVXPLUS_NONE;
    }
    builder->stage = start;
    return collect(builder, team, parts, mine);
}

static int build(avxplus_builder_t *builder)
{
    if (builder->participants == 1) {
        return avxplus_join_held(builder, builder->slices);
    }
    int end = builder->stage + avxplus_stages_of_steps(&builder->key, builder->participants);
    return climb(builder, avxplus_everyone(builder), end);
}

const avxplus_algorithm_t avxplus_tree = {.name = "tree",
                                          .suits = suits,
                                          .cost = avxplus_cost_of_steps,
                                          .peers = avxplus_peers_of_steps,
                                          .stages = avxplus_stages_of_steps,
                                          .build = build};
