/* Recursive doubling, for a short Allreduce: the halves of each team swap their results. Where they
 * are uneven, some participants of the smaller send twice, so N of them take ceil(log2 N)
 * stages. */
#include "ompi/avxplus/core/plans/builder.h"

static double cost(const avxplus_shape_t *shape)
{
    if (!avxplus_hears_all(shape->kind)) {
        return INFINITY;
    }
    int height = avxplus_height(shape->participants);
    int hops = height;
    int later_sends = height;
    if (shape->participants == 3) {
        hops = 1;
        later_sends = 1;
    } else if (shape->participants == avxplus_leaves(shape->participants)) {
        later_sends = height - 1; /* nobody sends twice */
    }
    return hops * (double) AVXPLUS_LATENCY + avxplus_sending(shape, 1, shape->node_partials)
           + later_sends * avxplus_sending(shape, 1, shape->team_partials)
           + avxplus_combining(shape, height);
}

static void send_to_part(avxplus_builder_t *builder, avxplus_team_t own, avxplus_team_t other)
{
    for (int receiver = other.first; receiver < other.first + other.count; receiver++) {
        if (avxplus_sender_in(own, other, receiver) == builder->participant) {
            avxplus_send_held(builder, receiver, builder->slices);
        }
    }
}

static int swap(avxplus_builder_t *builder, avxplus_team_t team, int stage)
{
    int parts = avxplus_team_parts(builder, team);
    int mine = avxplus_part_with(team, parts, builder->participant);
    avxplus_team_t own = avxplus_team_part(team, parts, mine);
    if (own.count > 1) {
        swap(builder, own, stage - 1);
    }
    builder->stage = stage;
    for (int places = 1; places < parts; places++) {
        send_to_part(builder, own, avxplus_team_part(team, parts, (mine + places) % parts));
    }
    for (int places = parts - 1; places > 0; places--) {
        avxplus_team_t other = avxplus_team_part(team, parts, (mine + places) % parts);
        int sender = avxplus_sender_in(other, own, builder->participant);
        avxplus_receive_held(builder, sender, other, builder->slices);
    }
    builder->stage++;
    return avxplus_join_held(builder, builder->slices);
}

static int build(avxplus_builder_t *builder)
{
    int last_stage = builder->stage + avxplus_height(builder->participants) - 1;
    return swap(builder, avxplus_everyone(builder), last_stage);
}

const avxplus_algorithm_t avxplus_doubling = {.name = "doubling",
                                              .cost = cost,
                                              .stages = avxplus_height,
                                              .build = build,
                                              .overtakes_input = true};
