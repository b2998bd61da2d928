/* Recursive doubling, for a short Allreduce: the halves of each team swap their results. Where they
 * are uneven, some players of the smaller give twice, so any number takes ceil(log2) stages. */
#include "ompi/avxplus/core/plans/builder.h"

static double cost(const avxplus_shape_t *shape)
{
    if (!avxplus_hears_all(shape->kind)) {
        return INFINITY;
    }
    int height = avxplus_height(shape->players);
    bool even = shape->players == avxplus_leaves(shape->players);
    return (shape->players == 3 ? 1 : height) * (double) AVXPLUS_LATENCY
           + avxplus_sending(shape, 1, shape->node_partials)
           + (height - (even || shape->players == 3))
                 * avxplus_sending(shape, 1, shape->team_partials)
           + avxplus_combining(shape, height);
}

static int swap(avxplus_builder_t *b, avxplus_team_t team, int stage)
{
    int parts = avxplus_team_parts(b, team), mine = avxplus_part_with(team, parts, b->player);
    avxplus_team_t own = avxplus_team_part(team, parts, mine);
    if (own.count > 1) {
        swap(b, own, stage - 1);
    }
    b->stage = stage;
    for (int i = 1; i < parts; i++) {
        avxplus_team_t other = avxplus_team_part(team, parts, (mine + i) % parts);
        for (int taker = other.first; taker < other.first + other.count; taker++) {
            if (avxplus_giver_in(own, other, taker) == b->player) {
                avxplus_give_held(b, taker, b->slices);
            }
        }
    }
    for (int i = 1; i < parts; i++) {
        avxplus_team_t other = avxplus_team_part(team, parts, (mine + parts - i) % parts);
        avxplus_take_held(b, avxplus_giver_in(other, own, b->player), other, b->slices);
    }
    b->stage++;
    return avxplus_join_held(b, b->slices);
}

static int build(avxplus_builder_t *b)
{
    return swap(b, (avxplus_team_t){0, b->players}, b->stage + avxplus_height(b->players) - 1);
}

const avxplus_algorithm_t avxplus_doubling = {"doubling", cost, avxplus_height, .build = build,
                                              .overtakes_input = true};
