/* A scan on a hypercube, for short vectors and within a node. In each group of ranks, every rank
 * gets the totals of the parts before its own, and joins them to its result. If a larger group will
 * need this one's total, it gets the later parts' too. That is the fixed tree without the later
 * ranks.
 *
 * Neighbours on a node need the same totals. So a total from another node goes to the first of a
 * few such ranks, a bunch, which passes it on. And there a later part's total goes only to ranks
 * that have a use for it. */
#include "ompi/avxplus/core/plans/builder.h"

/* A group with up to this many leaves has parts that all read each other. */
enum { TWO_LEVELS = AVXPLUS_GROUP_SIZE * AVXPLUS_GROUP_SIZE / 2 };

enum { BUNCH_SIZE = AVXPLUS_PARTS_OF_A_CARRIER + 1, MOST_PARTS_ACROSS = 3 };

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
    bool wide = shares_memory(builder, team) || team.count == MOST_PARTS_ACROSS;
    return avxplus_split(builder, group, wide, parts);
}

/* One level of the tree, as this rank sees it. */
typedef struct level {
    const struct level *above;
    avxplus_team_t team, own;
    int parts, mine;
    bool wants_total;
} level_t;

static avxplus_team_t part_at(const level_t *level, int part)
{
    return avxplus_team_part(level->team, level->parts, part);
}

/* Whether a part's total goes to another part. */
static bool goes(const level_t *level, int from, int to)
{
    return from < to || (from > to && level->wants_total);
}

static bool share_a_node(const avxplus_builder_t *builder, int rank, int other)
{
    return builder->topology->node_of[rank] == builder->topology->node_of[other];
}

static avxplus_team_t bunch_with(const avxplus_builder_t *builder, avxplus_team_t part, int rank)
{
    int least = rank - (rank - part.first) % BUNCH_SIZE;
    int limit = avxplus_min(least + BUNCH_SIZE, part.first + part.count);
    int first = rank;
    while (first > least && share_a_node(builder, rank, first - 1)) {
        first--;
    }
    int end = rank + 1;
    while (end < limit && share_a_node(builder, rank, end)) {
        end++;
    }
    return (avxplus_team_t){first, end - first};
}

/* The rank from which a receiver gets another part's total. */
static int source_for(const avxplus_builder_t *builder, const level_t *level,
                      avxplus_team_t senders, avxplus_team_t receivers, int receiver)
{
    if (lies_in_one_node(builder->topology, level->team)) {
        return avxplus_sender_in(senders, receivers, receiver);
    }
    avxplus_team_t bunch = bunch_with(builder, receivers, receiver);
    int sender = avxplus_sender_in(senders, receivers, bunch.first + bunch.count - 1);
    /* A node may straddle the border between two parts. */
    if (bunch.first == senders.first + senders.count
        && share_a_node(builder, bunch.first - 1, receiver)) {
        sender = bunch.first - 1;
    }
    if (receiver == bunch.first || share_a_node(builder, sender, receiver)) {
        return sender;
    }
    return bunch.first;
}

/* Whether a rank of this rank's part sends that part's total to another. It can serve only the
 * other's first bunch, and those with the ranks that avxplus_sender_in gives it. */
static bool is_source_for(const avxplus_builder_t *builder, const level_t *level,
                          avxplus_team_t other, int rank)
{
    avxplus_team_t own = level->own;
    int from_end = own.first + own.count - rank;
    for (int receiver = other.first + other.count - from_end; receiver >= other.first;
         receiver -= own.count) {
        int first = bunch_with(builder, other, receiver).first;
        if (source_for(builder, level, own, other, first) == rank) {
            return true;
        }
    }
    return source_for(builder, level, own, other, other.first) == rank;
}

static bool is_source(const avxplus_builder_t *builder, const level_t *level, int rank)
{
    for (int part = 0; part < level->parts; part++) {
        if (goes(level, level->mine, part)
            && is_source_for(builder, level, part_at(level, part), rank)) {
            return true;
        }
    }
    return false;
}

/* Whether a rank of the level's team makes the team's total. */
static bool makes_total(const avxplus_builder_t *builder, const level_t *level, int rank)
{
    if (!level->wants_total || lies_in_one_node(builder->topology, level->team)) {
        return level->wants_total;
    }
    return is_source(builder, level->above, rank) || makes_total(builder, level->above, rank);
}

/* Whether a receiver needs the total of part `from`, for itself or for its bunch. */
static bool needs(const avxplus_builder_t *builder, const level_t *level, int from, int to,
                  int receiver, int source)
{
    if (from < to) {
        return true;
    }
    avxplus_team_t served = avxplus_team_of_one(receiver);
    if (!share_a_node(builder, source, receiver)) {
        served = bunch_with(builder, part_at(level, to), receiver);
    }
    for (int rank = served.first; rank < served.first + served.count; rank++) {
        if (makes_total(builder, level, rank)) {
            return true;
        }
    }
    return false;
}

/* Sends the total of part `from` wherever this rank is its source: either on other nodes, or on its
 * own. */
static void send_total(avxplus_builder_t *builder, const level_t *level, int *totals, int from,
                       int to, bool is_near)
{
    int rank = builder->topology->rank;
    avxplus_team_t senders = part_at(level, from);
    avxplus_team_t receivers = part_at(level, to);
    for (int receiver = receivers.first; receiver < receivers.first + receivers.count; receiver++) {
        if (receiver != rank && share_a_node(builder, rank, receiver) == is_near
            && source_for(builder, level, senders, receivers, receiver) == rank
            && needs(builder, level, from, to, receiver, rank)) {
            totals[from] = avxplus_copy_if_received(builder, totals[from]);
            avxplus_add_send(builder, totals[from], receiver, builder->slices);
        }
    }
}

/* `totals` is by part, and has this rank's own. The others' are added as they are received. */
static void swap_totals(avxplus_builder_t *builder, const level_t *level, int *totals, bool is_near)
{
    int rank = builder->topology->rank;
    for (int part = level->parts - 1; part >= 0; part--) {
        if (goes(level, level->mine, part)) {
            send_total(builder, level, totals, level->mine, part, is_near);
        }
    }
    for (int part = 0; part < level->parts; part++) {
        if (!goes(level, part, level->mine)) {
            continue;
        }
        avxplus_team_t other = part_at(level, part);
        int source = source_for(builder, level, other, level->own, rank);
        if (share_a_node(builder, rank, source) == is_near
            && needs(builder, level, part, level->mine, rank, source)) {
            totals[part] = avxplus_add_receive(builder, source, builder->slices,
                                               avxplus_content_of_ranks(other.count));
        }
    }
}

/* Passes what has come from other nodes on to the rest of this rank's bunch. */
static void pass_on(avxplus_builder_t *builder, const level_t *level, int *totals)
{
    for (int part = 0; part < level->parts; part++) {
        if (part != level->mine && totals[part] != AVXPLUS_NONE) {
            send_total(builder, level, totals, part, level->mine, true);
        }
    }
}

/* Joins the totals of the first so many parts, with `own` for that of this rank's part. */
static int join(avxplus_builder_t *builder, const level_t *level, const int *totals, int own,
                int parts)
{
    for (int part = 0; part < parts; part++) {
        avxplus_add_source(builder, part == level->mine ? own : totals[part], 1);
    }
    return avxplus_add_sum(builder, builder->slices, level->parts);
}

/* A level that may have bunches takes one stage between nodes, and one within them. */
static int stages_in_level(const avxplus_builder_t *builder)
{
    const avxplus_topology_t *topology = builder->topology;
    bool has_bunches = builder->key.by_rank && topology->nodes > 1 && topology->most_members > 1;
    return has_bunches ? 2 : 1;
}

/* Its frame is kept out of the recursion, as above. */
static __attribute__((noinline)) sums_t scan_level(avxplus_builder_t *builder, const level_t *level,
                                                   sums_t in_part)
{
    int totals[AVXPLUS_GROUP_SIZE];
    for (int part = 0; part < AVXPLUS_GROUP_SIZE; part++) {
        totals[part] = AVXPLUS_NONE;
    }
    totals[level->mine] = in_part.total;
    builder->slot = slot_for(builder, level->team);
    swap_totals(builder, level, totals, false);
    if (stages_in_level(builder) > 1) {
        builder->stage++;
        pass_on(builder, level, totals);
    }
    swap_totals(builder, level, totals, true);

    builder->stage++;
    sums_t in_team = {.prefix = in_part.prefix, .total = AVXPLUS_NONE};
    bool has_total = makes_total(builder, level, builder->topology->rank);
    if (has_total) {
        in_team.total = join(builder, level, totals, in_part.total, level->parts);
    }
    bool is_last_part = level->mine == level->parts - 1;
    if (has_total && is_last_part && in_part.prefix == in_part.total) {
        in_team.prefix = in_team.total;
    } else if (level->mine > 0) {
        in_team.prefix = join(builder, level, totals, in_part.prefix, level->mine + 1);
    }
    return in_team;
}

/* The team has its sums at stage `end`. */
static sums_t scan(avxplus_builder_t *builder, avxplus_team_t team, const level_t *above, int end)
{
    if (team.count == 1) {
        int prefix = AVXPLUS_NONE;
        if (builder->key.kind == AVXPLUS_SCAN) {
            prefix = builder->input;
        }
        return (sums_t){.prefix = prefix, .total = builder->input};
    }
    level_t level = {.above = above, .team = team, .parts = count_parts(builder, team)};
    level.wants_total = above && (above->wants_total || above->mine < above->parts - 1);
    level.mine = avxplus_part_with(team, level.parts, builder->topology->rank);
    level.own = part_at(&level, level.mine);
    int start = end - stages_in_level(builder);
    sums_t in_part = scan(builder, level.own, &level, start);
    builder->stage = start;
    return scan_level(builder, &level, in_part);
}

int avxplus_scan_ranks(avxplus_builder_t *builder, int first, int count)
{
    int end = builder->stage + avxplus_height(count) * stages_in_level(builder);
    return scan(builder, (avxplus_team_t){first, count}, NULL, end).prefix;
}

static int build(avxplus_builder_t *builder)
{
    return avxplus_scan_ranks(builder, 0, builder->participants);
}

static bool suits(const avxplus_shape_t *shape)
{
    return avxplus_scans(shape->key->kind) && shape->key->by_rank;
}

static double cost(const avxplus_shape_t *shape)
{
    int nodes = (shape->participants - 1) / shape->most_members + 1;
    int messages = shape->most_members;
    if (shape->in_blocks) {
        messages = (messages + BUNCH_SIZE - 1) / BUNCH_SIZE;
    }
    double hop = shape->latency + messages * avxplus_sending(shape, 1, 1);
    return avxplus_height(nodes) * hop
           + avxplus_combining(shape, avxplus_height(shape->participants));
}

/* They are those of the whole plan. */
static int peers(const avxplus_plan_key_t *key, int participants) { return 1; }

const avxplus_algorithm_t avxplus_hypercube = {.name = "hypercube",
                                               .suits = suits,
                                               .cost = cost,
                                               .peers = peers,
                                               .build = build,
                                               .overtakes_input = true};
