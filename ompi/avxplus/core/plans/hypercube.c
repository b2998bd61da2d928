/* A scan on a hypercube, for short vectors and within a node. In each group of ranks, every rank
 * gets the totals of the parts before its own, and joins them to its result. If a larger group will
 * need this one's total, it gets the later parts' too. That is the fixed tree without the later
 * ranks. */
#include "ompi/avxplus/core/plans/builder.h"

/* A group with up to this many leaves has parts that all read each other. */
enum { TWO_LEVELS = AVXPLUS_GROUP_SIZE * AVXPLUS_GROUP_SIZE / 2 };

typedef struct {
    int prefix, total;
} sums_t;

static bool lies_in_one_node(const avxplus_topology_t *topology, avxplus_team_t team)
{
    int first_member = avxplus_member_of(topology, team.first);
    if (first_member < 0) {
        return false;
    }
    int last_member = first_member + team.count - 1;
    return last_member < topology->members
           && topology->member_ranks[last_member] == team.first + team.count - 1;
}

static bool shares_memory(const avxplus_builder_t *builder, avxplus_team_t team)
{
    return builder->key.shared && lies_in_one_node(builder->topology, team);
}

/* Where the team's ranks post their parts' totals. */
static avxplus_which_slot_t slot_for(const avxplus_builder_t *builder, avxplus_team_t team)
{
    if (!shares_memory(builder, team) || avxplus_leaves(team.count) > TWO_LEVELS) {
        return AVXPLUS_NO_SLOT;
    }
    if (team.count <= AVXPLUS_GROUP_SIZE) {
        return AVXPLUS_FIRST_SLOT;
    }
    return AVXPLUS_SECOND_SLOT;
}

/* Its frame is kept out of the recursion, for the sake of threads with small stacks. */
static __attribute__((noinline)) int count_parts(const avxplus_builder_t *builder,
                                                 avxplus_team_t team)
{
    avxplus_group_t parts[AVXPLUS_GROUP_SIZE];
    avxplus_group_t group = {.first = team.first, .count = team.count};
    bool wide = shares_memory(builder, team) || team.count == 3;
    return avxplus_split(builder, group, wide, parts);
}

static void send_total(avxplus_builder_t *builder, int total, avxplus_team_t own,
                       avxplus_team_t other)
{
    for (int receiver = other.first; receiver < other.first + other.count; receiver++) {
        if (avxplus_sender_in(own, other, receiver) == builder->topology->rank) {
            avxplus_add_send(builder, total, receiver, builder->slices);
        }
    }
}

/* Joins `before` received totals to this rank's own value, and `after` more to that. The totals
 * are consecutive values, from `first` on. */
static int join(avxplus_builder_t *builder, int first, int before, int own, int after, int parts)
{
    for (int i = 0; i < before; i++) {
        avxplus_add_source(builder, first + i, 1);
    }
    avxplus_add_source(builder, own, 1);
    for (int i = 0; i < after; i++) {
        avxplus_add_source(builder, first + before + i, 1);
    }
    return avxplus_add_sum(builder, builder->slices, parts);
}

static sums_t scan(avxplus_builder_t *builder, avxplus_team_t team, bool wants_total, int stage)
{
    if (team.count == 1) {
        int prefix = AVXPLUS_NONE;
        if (builder->key.kind == AVXPLUS_SCAN) {
            prefix = builder->input;
        }
        return (sums_t){.prefix = prefix, .total = builder->input};
    }
    int rank = builder->topology->rank;
    int parts = count_parts(builder, team);
    int mine = avxplus_part_with(team, parts, rank);
    int later_parts = parts - 1 - mine;
    avxplus_team_t own = avxplus_team_part(team, parts, mine);
    sums_t in_part = scan(builder, own, wants_total || later_parts > 0, stage - 1);

    builder->stage = stage;
    builder->slot = slot_for(builder, team);
    for (int part = parts - 1; part >= 0; part--) {
        if (part > mine || (part < mine && wants_total)) {
            send_total(builder, in_part.total, own, avxplus_team_part(team, parts, part));
        }
    }
    int first_received = builder->plan->value_count;
    for (int part = 0; part < parts; part++) {
        if (part < mine || (part > mine && wants_total)) {
            avxplus_team_t other = avxplus_team_part(team, parts, part);
            avxplus_add_receive(builder, avxplus_sender_in(other, own, rank), builder->slices,
                                avxplus_content_of_ranks(other.count));
        }
    }

    builder->stage++;
    sums_t in_team = {.prefix = in_part.prefix, .total = AVXPLUS_NONE};
    if (wants_total) {
        in_team.total = join(builder, first_received, mine, in_part.total, later_parts, parts);
    }
    if (wants_total && later_parts == 0 && in_part.prefix == in_part.total) {
        in_team.prefix = in_team.total;
    } else if (mine > 0) {
        in_team.prefix = join(builder, first_received, mine, in_part.prefix, 0, parts);
    }
    return in_team;
}

int avxplus_scan_ranks(avxplus_builder_t *builder, int first, int count)
{
    int last_stage = builder->stage + avxplus_height(count) - 1;
    return scan(builder, (avxplus_team_t){first, count}, false, last_stage).prefix;
}

static int build(avxplus_builder_t *builder)
{
    return avxplus_scan_ranks(builder, 0, builder->participants);
}

static double cost(const avxplus_shape_t *shape)
{
    if (!avxplus_scans(shape->kind) || !shape->by_rank) {
        return INFINITY;
    }
    int nodes = (shape->participants - 1) / shape->most_members + 1;
    double hop = AVXPLUS_LATENCY + shape->most_members * avxplus_sending(shape, 1, 1);
    return avxplus_height(nodes) * hop
           + avxplus_combining(shape, avxplus_height(shape->participants));
}

const avxplus_algorithm_t avxplus_hypercube = {.name = "hypercube",
                                               .cost = cost,
                                               .stages = avxplus_height,
                                               .build = build,
                                               .overtakes_input = true};
