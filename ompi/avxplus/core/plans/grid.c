/* Direct exchange along each side of a grid, for long vectors whose slices would be too many to
 * send one by one. With d sides, a participant has about d times the d-th root of N peers, and
 * sends barely more bytes than in `direct`.
 *
 * The teams are subtrees, and need not be equally large. Each participant of a team reduces an
 * equal range of the slices for that team: first in the smallest teams, the rows, and last among
 * all, where the ranges are shortest. The totals go back the same way. */
#include "ompi/avxplus/core/plans/builder.h"

#include <stdlib.h>

/* A team, and the sides of the grid that it spans. */
typedef struct {
    avxplus_team_t team;
    int sides;
} grid_t;

/* The levels of the perfect tree that a team fills. */
static int levels_of(int participants) { return avxplus_height(avxplus_leaves(participants)); }

/* The rows get the most levels, since only long ones share their bytes evenly. */
static int parts_of(grid_t grid)
{
    if (grid.sides == 1) {
        return grid.team.count;
    }
    return 1 << (levels_of(grid.team.count) / grid.sides);
}

static grid_t part_of(grid_t grid, int part)
{
    return (grid_t){avxplus_team_part(grid.team, parts_of(grid), part), grid.sides - 1};
}

static int part_with(grid_t grid, int participant)
{
    return avxplus_part_with(grid.team, parts_of(grid), participant);
}

/* A team's ranges lie in the order of their middles in the parts. So a participant's range in the
 * team is within its range in its part, or next to it. */
static int place_of(grid_t grid, int participant)
{
    if (grid.sides <= 1) {
        return participant - grid.team.first;
    }
    int mine = part_with(grid, participant);
    grid_t own = part_of(grid, mine);
    long middle = 2L * place_of(own, participant) + 1; /* in halves of the own part's ranges */
    int place = 0;
    for (int part = 0; part < parts_of(grid); part++) {
        long scaled = middle * part_of(grid, part).team.count;
        /* Of equal middles, the earlier part's comes first. */
        if (part >= mine) {
            scaled--;
        }
        place += (int) ((scaled / own.team.count + 1) / 2);
    }
    return place;
}

/* The slices that a participant reduces for a team. */
static avxplus_slices_t range_of(const avxplus_builder_t *builder, grid_t grid, int participant)
{
    size_t place = (size_t) place_of(grid, participant);
    size_t slices = (size_t) avxplus_slice_count(builder->slices);
    int first = (int) avxplus_divide_up(place * slices, (size_t) grid.team.count);
    int end = (int) avxplus_divide_up((place + 1) * slices, (size_t) grid.team.count);
    return (avxplus_slices_t){builder->slices.first + first, builder->slices.first + end};
}

static avxplus_slices_t range_in_part(const avxplus_builder_t *builder, grid_t grid,
                                      int participant)
{
    return range_of(builder, part_of(grid, part_with(grid, participant)), participant);
}

/* Participants take their turns in a circle, so that not all send to the same one at once. */
static int peer_after(const avxplus_builder_t *builder, grid_t grid, int places)
{
    return grid.team.first + (builder->participant - grid.team.first + places) % grid.team.count;
}

/* Where a range has come from several participants of one part, lays it side by side. */
static void assemble_held(avxplus_builder_t *builder, avxplus_slices_t range)
{
    avxplus_held_t *held = builder->held;
    qsort(held, (size_t) builder->held_count, sizeof *held, avxplus_compare_subtrees);
    int kept = 0;
    for (int first = 0, end = 0; first < builder->held_count; first = end) {
        while (end < builder->held_count && held[end].subtree.path == held[first].subtree.path) {
            end++;
        }
        avxplus_held_t whole = held[first];
        if (end - first > 1) {
            for (int i = first; i < end; i++) {
                avxplus_add_source(builder, held[i].value, 1);
            }
            whole.value = avxplus_add_assembly(builder, range);
        }
        held[kept] = whole;
        kept++;
    }
    builder->held_count = kept;
}

/* Returns as avxplus_join_held. */
static int reduce_range(avxplus_builder_t *builder, grid_t grid)
{
    if (grid.sides > 1) {
        reduce_range(builder, part_of(grid, part_with(grid, builder->participant)));
    }
    avxplus_slices_t before = range_in_part(builder, grid, builder->participant);
    avxplus_slices_t after = range_of(builder, grid, builder->participant);
    for (int places = 1; places < grid.team.count; places++) {
        int peer = peer_after(builder, grid, places);
        avxplus_slices_t slices = avxplus_common_slices(before, range_of(builder, grid, peer));
        if (avxplus_slice_count(slices)) {
            avxplus_send_held(builder, peer, slices);
        }
    }
    if (!avxplus_slice_count(avxplus_common_slices(before, after))) {
        builder->held_count = 0;
    }
    for (int places = grid.team.count - 1; places > 0; places--) {
        int peer = peer_after(builder, grid, places);
        avxplus_slices_t slices = avxplus_common_slices(after, range_in_part(builder, grid, peer));
        if (avxplus_slice_count(slices)) {
            avxplus_receive_held(builder, peer, part_of(grid, part_with(grid, peer)).team, slices);
        }
    }
    builder->stage++;
    assemble_held(builder, after);
    return avxplus_join_held(builder, after);
}

/* In a Reduce, the totals go only to the parts that have the root. */
static bool wants_totals(const avxplus_builder_t *builder, grid_t grid, int participant)
{
    int root = builder->root_participant;
    return root == AVXPLUS_NONE || part_with(grid, participant) == part_with(grid, root);
}

/* `totals` are those of this participant's range in the team. Returns those of the stripe. */
static int share_totals(avxplus_builder_t *builder, grid_t grid, int totals)
{
    avxplus_slices_t before = range_of(builder, grid, builder->participant);
    avxplus_slices_t after = range_in_part(builder, grid, builder->participant);
    for (int places = 1; places < grid.team.count; places++) {
        int peer = peer_after(builder, grid, places);
        avxplus_slices_t slices = avxplus_common_slices(before, range_in_part(builder, grid, peer));
        if (avxplus_slice_count(slices) && wants_totals(builder, grid, peer)) {
            avxplus_add_send(builder, totals, avxplus_rank_of(builder, peer), slices);
        }
    }
    if (!wants_totals(builder, grid, builder->participant)) {
        return AVXPLUS_NONE;
    }
    int first_received = builder->plan->value_count;
    for (int places = grid.team.count - 1; places > 0; places--) {
        int peer = peer_after(builder, grid, places);
        avxplus_slices_t slices = avxplus_common_slices(after, range_of(builder, grid, peer));
        if (avxplus_slice_count(slices)) {
            avxplus_add_receive(builder, avxplus_rank_of(builder, peer), slices, AVXPLUS_FINAL);
        }
    }
    if (!avxplus_slice_count(avxplus_common_slices(before, after))) {
        totals = AVXPLUS_NONE;
    }
    totals = avxplus_assemble_received(builder, totals, first_received, after);
    if (grid.sides == 1) {
        return totals;
    }
    return share_totals(builder, part_of(grid, part_with(grid, builder->participant)), totals);
}

static grid_t whole_grid(const avxplus_plan_key_t *key, int participants)
{
    return (grid_t){{0, participants}, key->sides};
}

static int reduce_own_slice(avxplus_builder_t *builder)
{
    return reduce_range(builder, whole_grid(&builder->key, builder->participants));
}

static int build(avxplus_builder_t *builder)
{
    int total = reduce_own_slice(builder);
    return share_totals(builder, whole_grid(&builder->key, builder->participants), total);
}

/* The cost of one way through the grid, in which a participant sends `share` of the vector, as so
 * many partial results: in its row, and in the larger teams. */
static double cost_of_way(const avxplus_shape_t *shape, double share, int in_row, int beyond)
{
    double cost = 0;
    for (grid_t grid = whole_grid(shape->key, shape->participants); grid.sides > 0;
         grid = part_of(grid, 0)) {
        /* Where the parts are uneven, a participant may keep none of its range. */
        int messages = parts_of(grid);
        if (grid.sides == 1 || avxplus_is_power_of_two(shape->participants)) {
            messages--;
        }
        int partials = grid.sides == 1 ? in_row : beyond;
        cost +=
            shape->latency + messages * avxplus_sending(shape, share / grid.team.count, partials);
    }
    return cost;
}

/* Rows of fewer than four would share their bytes unevenly. */
static bool suits(const avxplus_shape_t *shape)
{
    return !avxplus_scans(shape->key->kind) && levels_of(shape->participants) > shape->key->sides;
}

static bool suits_blocks(const avxplus_shape_t *shape)
{
    return shape->even_blocks && suits(shape);
}

static double cost(const avxplus_shape_t *shape)
{
    int ports = shape->participants_on_node;
    return cost_of_way(shape, 1, shape->node_partials, shape->team_partials)
           + cost_of_way(shape, 1, ports, ports) + avxplus_combining(shape, 1);
}

static double cost_of_blocks(const avxplus_shape_t *shape)
{
    int stripes = shape->key->stripes;
    double latencies = shape->key->sides * shape->latency;
    double stripe = cost_of_way(shape, 1.0 / stripes, shape->node_partials, shape->team_partials);
    return latencies + stripes * (stripe - latencies) + avxplus_combining(shape, 1);
}

/* Where the parts are uneven, a range meets those of two participants of each. */
static int peers(const avxplus_plan_key_t *key, int participants)
{
    int count = 0;
    grid_t grid = whole_grid(key, participants);
    for (; grid.sides > 1; grid = part_of(grid, 0)) {
        if (avxplus_is_power_of_two(participants)) {
            count += parts_of(grid) - 1;
        } else {
            count += 2 * parts_of(grid);
        }
    }
    return count + grid.team.count - 1;
}

static int stages(const avxplus_plan_key_t *key, int participants) { return 2 * key->sides; }

/* A row's ranges are whole slices. If those were few, some participant would have far more than its
 * share to send to all the others. */
static int slices(const avxplus_plan_key_t *key, int participants)
{
    enum { LEAST_IN_RANGE = 32 };
    if (avxplus_is_power_of_two(participants)) {
        return participants;
    }
    grid_t row = whole_grid(key, participants);
    while (row.sides > 1) {
        row = part_of(row, 0);
    }
    return (int) avxplus_round_up(LEAST_IN_RANGE * (size_t) row.team.count, (size_t) participants);
}

static int blocks(const avxplus_plan_key_t *key, int participants) { return participants; }

static int slice_of_block(const avxplus_plan_key_t *key, int participants, int participant)
{
    return place_of(whole_grid(key, participants), participant);
}

const avxplus_algorithm_t avxplus_grid = {.name = "grid",
                                          .suits = suits,
                                          .cost = cost,
                                          .peers = peers,
                                          .stages = stages,
                                          .slices = slices,
                                          .build = build};

const avxplus_algorithm_t avxplus_grid_blocks = {.name = "grid",
                                                 .suits = suits_blocks,
                                                 .cost = cost_of_blocks,
                                                 .peers = peers,
                                                 .stages = stages,
                                                 .slices = blocks,
                                                 .build = reduce_own_slice,
                                                 .slice_of_block = slice_of_block};
