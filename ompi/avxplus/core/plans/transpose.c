/* A scan of a long vector: each participant owns a slice, gets it from all the others, scans it
 * alone, and sends each participant its share of the results. A port carries twice the vector,
 * however many the participants. The results follow the fixed tree over the participants.
 *
 * Among nodes the scan is exclusive, and stack.c adds the node's own ranks. */
#include "ompi/avxplus/core/plans/builder.h"

#include <stdlib.h>

/* The last participant whose value counts for this participant's result; -1 if none does. */
static int last_counted_for(const avxplus_builder_t *builder, int participant)
{
    bool is_exclusive = !builder->key.by_rank || builder->key.kind == AVXPLUS_EXSCAN;
    if (is_exclusive) {
        return participant - 1;
    }
    return participant;
}

/* The totals of the subtrees before the one at hand, from the nearest back. */
typedef struct before {
    const struct before *earlier;
    int total, count;
} before_t;

static void add_earlier(avxplus_builder_t *builder, const before_t *before)
{
    if (before) {
        add_earlier(builder, before->earlier);
        avxplus_add_source(builder, before->total, before->count);
    }
}

/* Replaces the held value of each participant with the total up to it. Returns the team's total,
 * unless the team is the last. */
static int scan(avxplus_builder_t *builder, avxplus_team_t team, const before_t *before)
{
    avxplus_slices_t slice = avxplus_slice(builder, builder->participant);
    if (team.count == 1) {
        if (team.first >= builder->held_count) {
            return AVXPLUS_NONE;
        }
        int own = builder->held[team.first].value;
        add_earlier(builder, &(before_t){before, own, 1});
        builder->held[team.first].value = avxplus_add_sum(builder, slice, builder->participants);
        return own;
    }
    avxplus_team_t left = avxplus_team_part(team, 2, 0);
    avxplus_team_t right = avxplus_team_part(team, 2, 1);
    before_t first = {before, scan(builder, left, before), left.count};
    int second = scan(builder, right, &first);
    if (team.first + team.count == builder->participants) {
        return AVXPLUS_NONE;
    }
    avxplus_add_source(builder, first.total, left.count);
    avxplus_add_source(builder, second, right.count);
    return avxplus_add_sum(builder, slice, team.count);
}

static void scan_own_slice(avxplus_builder_t *builder)
{
    int last_sender = last_counted_for(builder, builder->participants - 1);
    if (builder->participant <= last_sender) {
        for (int places = 1; places < builder->participants; places++) {
            int peer = avxplus_peer_after(builder, places);
            avxplus_send_held(builder, peer, avxplus_slice(builder, peer));
        }
    } else {
        builder->held_count = 0;
    }
    avxplus_slices_t own_slice = avxplus_slice(builder, builder->participant);
    for (int places = builder->participants - 1; places > 0; places--) {
        int peer = avxplus_peer_after(builder, places);
        if (peer <= last_sender) {
            avxplus_receive_held(builder, peer, avxplus_team_of_one(peer), own_slice);
        }
    }
    builder->stage++;
    size_t held_count = (size_t) builder->held_count;
    qsort(builder->held, held_count, sizeof *builder->held, avxplus_compare_subtrees);
    scan(builder, avxplus_everyone(builder), NULL);
}

static int build(avxplus_builder_t *builder)
{
    scan_own_slice(builder);
    avxplus_slices_t own_slice = avxplus_slice(builder, builder->participant);
    for (int places = 1; places < builder->participants; places++) {
        int peer = avxplus_peer_after(builder, places);
        if (peer > 0) {
            int prefix = builder->held[last_counted_for(builder, peer)].value;
            avxplus_add_send(builder, prefix, avxplus_rank_of(builder, peer), own_slice);
        }
    }
    int last_counted = last_counted_for(builder, builder->participant);
    if (last_counted < 0) {
        return AVXPLUS_NONE;
    }
    if (builder->participant == 0) {
        return builder->input;
    }
    int first_received = builder->plan->value_count;
    avxplus_content_t content = avxplus_content_of(builder, (avxplus_team_t){0, last_counted + 1});
    for (int places = builder->participants - 1; places > 0; places--) {
        int peer = avxplus_peer_after(builder, places);
        avxplus_add_receive(builder, avxplus_rank_of(builder, peer), avxplus_slice(builder, peer),
                            content);
    }
    return avxplus_assemble_received(builder, builder->held[last_counted].value, first_received,
                                     builder->slices);
}

static bool suits(const avxplus_shape_t *shape)
{
    return avxplus_scans(shape->key->kind) && (!shape->key->fixed || shape->key->by_rank);
}

static double cost(const avxplus_shape_t *shape)
{
    double slice = avxplus_sending(shape, 1.0 / shape->participants, shape->node_partials);
    double exchange = shape->latency + (shape->participants - 1) * slice;
    return 2 * exchange + avxplus_combining(shape, avxplus_height(shape->participants));
}

static int peers(const avxplus_plan_key_t *key, int participants) { return participants - 1; }
static int stages(const avxplus_plan_key_t *key, int participants) { return 2; }
static int slices(const avxplus_plan_key_t *key, int participants) { return participants; }

const avxplus_algorithm_t avxplus_transpose = {.name = "transpose",
                                               .suits = suits,
                                               .cost = cost,
                                               .peers = peers,
                                               .stages = stages,
                                               .slices = slices,
                                               .build = build,
                                               .overtakes_input = true};
