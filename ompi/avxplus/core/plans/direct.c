/* Direct exchange, for long vectors: each participant owns a slice, receives it from all the
 * others, and sends the total to those that want it. No port carries more than it must.
 *
 * Participants take their turns in a circle, so that not all send to the same one at once. */
#include "ompi/avxplus/core/plans/builder.h"

/* The root of a Reduce owns no slice: its port is busy with the totals. */
static int slices(const avxplus_plan_key_t *key, int participants)
{
    if (key->kind == AVXPLUS_REDUCE) {
        return participants - 1;
    }
    return participants;
}

static avxplus_slices_t slice_of(const avxplus_builder_t *builder, int participant)
{
    if (builder->root_participant != AVXPLUS_NONE && participant > builder->root_participant) {
        return avxplus_slice(builder, participant - 1);
    }
    return avxplus_slice(builder, participant);
}

static int reduce_own_slice(avxplus_builder_t *builder)
{
    for (int places = 1; places < builder->participants; places++) {
        int peer = avxplus_peer_after(builder, places);
        if (peer != builder->root_participant) {
            avxplus_send_held(builder, peer, slice_of(builder, peer));
        }
    }
    if (builder->participant == builder->root_participant) {
        builder->stage++;
        return AVXPLUS_NONE;
    }
    avxplus_slices_t own_slice = slice_of(builder, builder->participant);
    for (int places = builder->participants - 1; places > 0; places--) {
        int peer = avxplus_peer_after(builder, places);
        avxplus_receive_held(builder, peer, avxplus_team_of_one(peer), own_slice);
    }
    builder->stage++;
    return avxplus_join_held(builder, own_slice);
}

static bool wants_all(const avxplus_builder_t *builder, int participant)
{
    return builder->root_participant == AVXPLUS_NONE || participant == builder->root_participant;
}

static void send_total(avxplus_builder_t *builder, int total)
{
    avxplus_slices_t own_slice = slice_of(builder, builder->participant);
    for (int places = 1; places < builder->participants; places++) {
        int peer = avxplus_peer_after(builder, places);
        if (wants_all(builder, peer)) {
            avxplus_add_send(builder, total, avxplus_rank_of(builder, peer), own_slice);
        }
    }
}

static int build(avxplus_builder_t *builder)
{
    int total = reduce_own_slice(builder);
    if (total != AVXPLUS_NONE) {
        send_total(builder, total);
    }
    if (!wants_all(builder, builder->participant)) {
        return AVXPLUS_NONE;
    }
    int first_received = builder->plan->value_count;
    for (int places = builder->participants - 1; places > 0; places--) {
        int peer = avxplus_peer_after(builder, places);
        avxplus_add_receive(builder, avxplus_rank_of(builder, peer), slice_of(builder, peer),
                            AVXPLUS_FINAL);
    }
    return avxplus_assemble_received(builder, total, first_received, builder->slices);
}

static bool suits(const avxplus_shape_t *shape)
{
    if (shape->key->kind == AVXPLUS_REDUCE) {
        return shape->participants > 2;
    }
    return !avxplus_scans(shape->key->kind);
}

static bool suits_blocks(const avxplus_shape_t *shape) { return shape->even_blocks; }

static double cost(const avxplus_shape_t *shape)
{
    int others = shape->participants - 1;
    double share = 1.0 / slices(shape->key, shape->participants);
    double inputs = others * avxplus_sending(shape, share, shape->node_partials);
    double totals = others * avxplus_sending(shape, share, shape->participants_on_node);
    /* A root's totals come in while its input still goes out. */
    if (shape->key->kind == AVXPLUS_REDUCE) {
        totals /= shape->rounds;
    }
    return 2 * shape->latency + inputs + totals + avxplus_combining(shape, 1);
}

static double cost_of_blocks(const avxplus_shape_t *shape)
{
    int stripes = shape->key->stripes;
    double blocks = (double) stripes * shape->participants;
    double inputs = (blocks - stripes) * avxplus_sending(shape, 1 / blocks, shape->node_partials);
    return shape->latency + avxplus_combining(shape, 1) + inputs;
}

static int peers(const avxplus_plan_key_t *key, int participants) { return participants - 1; }
static int stages(const avxplus_plan_key_t *key, int participants) { return 2; }

static int slice_of_block(const avxplus_plan_key_t *key, int participants, int participant)
{
    return participant;
}

const avxplus_algorithm_t avxplus_direct = {.name = "direct",
                                            .suits = suits,
                                            .cost = cost,
                                            .peers = peers,
                                            .stages = stages,
                                            .slices = slices,
                                            .build = build};

const avxplus_algorithm_t avxplus_direct_blocks = {.name = "direct",
                                                   .suits = suits_blocks,
                                                   .cost = cost_of_blocks,
                                                   .peers = peers,
                                                   .stages = stages,
                                                   .slices = slices,
                                                   .build = reduce_own_slice,
                                                   .slice_of_block = slice_of_block};
