/* The algorithm within a node: a tree of groups. In each group one rank, its owner, combines the
 * parts' results, and later hands the total back to them. Each stripe has other owners, which
 * spreads the work and the traffic. */
#include "ompi/avxplus/core/plans/builder.h"

/* What is too many for one group becomes groups of about this many. */
enum { BUNCH = AVXPLUS_GROUP_SIZE / 2 };

/* Past the last level, every rank differs from its neighbour. */
static bool starts_run(const avxplus_placed_t *ranks, int index, int level)
{
    return index == 0 || level == AVXPLUS_PLACE_LEVELS
           || ranks[index].place.label[level] != ranks[index - 1].place.label[level];
}

static int count_runs(const avxplus_placed_t *ranks, int count, int level)
{
    int runs = 0;
    for (int i = 0; i < count; i++) {
        if (starts_run(ranks, i, level)) {
            runs++;
        }
    }
    return runs;
}

/* At the highest level of the machine at which the places differ. */
static int split_by_place(const avxplus_topology_t *topology, avxplus_group_t group,
                          avxplus_group_t *parts)
{
    const avxplus_placed_t *ranks = topology->by_place + group.first;
    int level = 0;
    while (level < AVXPLUS_PLACE_LEVELS && count_runs(ranks, group.count, level) < 2) {
        level++;
    }
    int runs = count_runs(ranks, group.count, level);
    assert(runs > 1);
    int count = runs;
    if (runs > AVXPLUS_GROUP_SIZE) {
        count = avxplus_min((runs + BUNCH - 1) / BUNCH, AVXPLUS_GROUP_SIZE);
    }
    int run = -1;
    int part = -1;
    for (int i = 0; i < group.count; i++) {
        if (starts_run(ranks, i, level)) {
            run++;
        }
        if (run * count / runs > part) {
            part++;
            parts[part] = (avxplus_group_t){.by_place = true, .first = group.first + i};
        }
        parts[part].count++;
    }
    return count;
}

static int count_wide_parts(const avxplus_builder_t *builder, int ranks)
{
    if (ranks <= AVXPLUS_GROUP_SIZE) {
        return ranks;
    }
    int leaves = avxplus_leaves(ranks);
    int part_size = BUNCH;
    /* A third level keeps most reads within a socket, but a scan has slots for only two. */
    if (leaves > BUNCH * BUNCH && !avxplus_scans(builder->key.kind)) {
        part_size = BUNCH * BUNCH;
    }
    return avxplus_min(leaves / part_size, AVXPLUS_GROUP_SIZE);
}

/* A run of ranks splits into subtrees, so `wide` moves work but changes no result. */
int avxplus_split(const avxplus_builder_t *builder, avxplus_group_t group, bool wide,
                  avxplus_group_t parts[AVXPLUS_GROUP_SIZE])
{
    assert(group.count > 1);
    if (group.by_place) {
        return split_by_place(builder->topology, group, parts);
    }
    int count = 2;
    if (wide) {
        count = count_wide_parts(builder, group.count);
    }
    for (int i = 0; i < count; i++) {
        avxplus_team_t part =
            avxplus_team_part((avxplus_team_t){group.first, group.count}, count, i);
        parts[i] = (avxplus_group_t){.first = part.first, .count = part.count};
    }
    return count;
}

/* The remainder keeps the stripes off a single socket when ranks are dealt round-robin. */
int avxplus_spread(const avxplus_builder_t *builder, int choices)
{
    int stripes = avxplus_max(builder->key.stripes, 1);
    int choice = (int) ((long) builder->stripe * choices / stripes);
    if (choices > stripes) {
        choice += builder->stripe % (choices / stripes);
    }
    return choice;
}

static int rank_at(const avxplus_builder_t *builder, avxplus_group_t group, int index)
{
    if (group.by_place) {
        return builder->topology->by_place[group.first + index].rank;
    }
    return group.first + index;
}

static bool contains(const avxplus_builder_t *builder, avxplus_group_t group, int rank)
{
    if (!group.by_place) {
        return rank >= group.first && rank < group.first + group.count;
    }
    for (int i = 0; i < group.count; i++) {
        if (rank_at(builder, group, i) == rank) {
            return true;
        }
    }
    return false;
}

/* One level of the tree, as this rank sees it. */
typedef struct {
    int count, mine;
    int owners[AVXPLUS_GROUP_SIZE];
    bool is_one_rank[AVXPLUS_GROUP_SIZE];
    avxplus_group_t own_part;
} level_t;

/* A group's owner also owns the part that it is in, which saves a transfer. Its frame is kept out
 * of the recursion, for the sake of threads with small stacks. */
static __attribute__((noinline)) void find_level(const avxplus_builder_t *builder,
                                                 avxplus_group_t group, int owner, level_t *level)
{
    avxplus_group_t parts[AVXPLUS_GROUP_SIZE];
    *level = (level_t){.count = avxplus_split(builder, group, !builder->key.pairwise, parts)};
    for (int i = 0; i < level->count; i++) {
        if (contains(builder, parts[i], owner)) {
            level->owners[i] = owner;
        } else {
            level->owners[i] = rank_at(builder, parts[i], avxplus_spread(builder, parts[i].count));
        }
        level->is_one_rank[i] = parts[i].count == 1;
        if (contains(builder, parts[i], builder->topology->rank)) {
            level->mine = i;
            level->own_part = parts[i];
        }
    }
}

/* For the group's owner, whose own part has the result `own`. It is not inlined, as above. */
static __attribute__((noinline)) int join_parts(avxplus_builder_t *builder, const level_t *level,
                                                int own)
{
    int results[AVXPLUS_GROUP_SIZE];
    int count = level->count;
    for (int part = 0; part < count; part++) {
        if (part == level->mine) {
            results[part] = own;
        } else {
            avxplus_content_t content = level->is_one_rank[part] ? AVXPLUS_RAW : AVXPLUS_PARTIAL;
            results[part] =
                avxplus_add_receive(builder, level->owners[part], builder->slices, content);
        }
    }
    builder->stage++;
    for (int part = 0; part < count; part++) {
        avxplus_add_source(builder, results[part], 1);
    }
    return avxplus_add_sum(builder, builder->slices, count);
}

static int gather(avxplus_builder_t *builder, avxplus_group_t group, int owner, int depth)
{
    level_t level;
    if (group.count == 1) {
        return builder->input;
    }
    find_level(builder, group, owner, &level);
    int own = gather(builder, level.own_part, level.owners[level.mine], depth + 1);
    builder->stage = -depth - 1;
    if (builder->topology->rank != owner) {
        if (own != AVXPLUS_NONE) {
            avxplus_add_send(builder, own, owner, builder->slices);
        }
        return AVXPLUS_NONE;
    }
    return join_parts(builder, &level, own);
}

int avxplus_reduce_group(avxplus_builder_t *builder, avxplus_group_t group, int owner)
{
    builder->slot = AVXPLUS_FIRST_SLOT;
    int value = gather(builder, group, owner, 0);
    builder->stage = 0;
    return value;
}

static void send_to_parts(avxplus_builder_t *builder, const level_t *level, int value)
{
    for (int part = 0; part < level->count; part++) {
        if (part != level->mine) {
            avxplus_add_send(builder, value, level->owners[part], builder->slices);
        }
    }
}

int avxplus_broadcast(avxplus_builder_t *builder, avxplus_group_t group, int owner, int value,
                      avxplus_content_t content)
{
    int rank = builder->topology->rank;
    builder->slot = AVXPLUS_SECOND_SLOT;
    while (group.count > 1) {
        level_t level;
        find_level(builder, group, owner, &level);
        int part_owner = level.owners[level.mine];
        if (rank == owner) {
            send_to_parts(builder, &level, value);
        } else if (rank == part_owner) {
            int received = avxplus_add_receive(builder, owner, builder->slices, content);
            builder->stage++;
            value = avxplus_add_copy(builder, received);
        } else if (part_owner != owner) {
            builder->stage++;
        }
        group = level.own_part;
        owner = part_owner;
    }
    return value;
}

/* On one node, the tree leaves nothing to do between nodes. */
static int build(avxplus_builder_t *builder) { return avxplus_join_held(builder, builder->slices); }

const avxplus_algorithm_t avxplus_groups = {.name = "groups", .build = build};
