/* The algorithm within a node: a tree of groups. In each group one rank, its owner, combines the
 * parts' results, and later hands the total back to them. Each stripe has other owners, which
 * spreads the work and the traffic. */
#include "ompi/avxplus/core/plans/builder.h"

/* What is too many for one group becomes groups of about this many. */
enum { BUNCH = AVXPLUS_GROUP_SIZE / 2 };

static int at_most_a_group(int parts)
{
    return parts < AVXPLUS_GROUP_SIZE ? parts : AVXPLUS_GROUP_SIZE;
}

/* Past the last level, every rank differs from its neighbour. */
static bool starts_run(const avxplus_placed_t *ranks, int index, int level)
{
    return index == 0 || level == AVXPLUS_PLACE_LEVELS
           || ranks[index].place.label[level] != ranks[index - 1].place.label[level];
}

/* At the highest level of the machine at which the places differ. */
static int split_by_place(const avxplus_topology_t *t, avxplus_group_t group,
                          avxplus_group_t *parts)
{
    const avxplus_placed_t *ranks = t->by_place + group.first;
    int level = -1, runs = 0;
    while (runs < 2 && level < AVXPLUS_PLACE_LEVELS) {
        level++;
        runs = 0;
        for (int i = 0; i < group.count; i++) {
            runs += starts_run(ranks, i, level);
        }
    }
    int count = at_most_a_group(runs <= AVXPLUS_GROUP_SIZE ? runs : (runs + BUNCH - 1) / BUNCH);
    for (int i = 0, run = 0, part = -1; i < group.count; i++) {
        if (starts_run(ranks, i, level) && run++ * count / runs > part) {
            parts[++part] = (avxplus_group_t){true, group.first + i, 0};
        }
        parts[part].count++;
    }
    return count;
}

/* A run of ranks splits into subtrees, so `wide` moves work but changes no result. */
int avxplus_split(const avxplus_builder_t *b, avxplus_group_t group, bool wide,
                  avxplus_group_t parts[AVXPLUS_GROUP_SIZE])
{
    if (group.by_place) {
        return split_by_place(b->topology, group, parts);
    }
    /* A third level keeps most reads within a socket, but a scan has slots for only two. */
    int leaves = avxplus_leaves(group.count);
    int part_size = leaves > BUNCH * BUNCH && !avxplus_scans(b->key.kind) ? BUNCH * BUNCH : BUNCH;
    int count = !wide                               ? 2
                : group.count <= AVXPLUS_GROUP_SIZE ? group.count
                                                    : at_most_a_group(leaves / part_size);
    for (int i = 0; i < count; i++) {
        avxplus_team_t part =
            avxplus_team_part((avxplus_team_t){group.first, group.count}, count, i);
        parts[i] = (avxplus_group_t){false, part.first, part.count};
    }
    return count;
}

/* The remainder keeps the stripes from all landing on one socket when ranks are dealt round-robin.
 */
int avxplus_spread(const avxplus_builder_t *b, int choices)
{
    int stripes = b->key.stripes ? b->key.stripes : 1;
    return (int) ((long) b->stripe * choices / stripes)
           + (choices > stripes ? b->stripe % (choices / stripes) : 0);
}

static int rank_at(const avxplus_builder_t *b, avxplus_group_t group, int index)
{
    return group.by_place ? b->topology->by_place[group.first + index].rank : group.first + index;
}

static bool contains(const avxplus_builder_t *b, avxplus_group_t group, int rank)
{
    bool found = !group.by_place && rank >= group.first && rank < group.first + group.count;
    for (int i = 0; group.by_place && !found && i < group.count; i++) {
        found = rank_at(b, group, i) == rank;
    }
    return found;
}

/* One level of the tree, as this rank sees it. */
typedef struct {
    int count, mine;
    int owners[AVXPLUS_GROUP_SIZE];
    uint32_t lone_parts; /* a bit for each that has one rank */
    avxplus_group_t own_part;
} level_t;

/* A group's owner also owns the part that it is in, which saves a transfer. Its frame is kept out
 * of the recursion, for the sake of threads with small stacks. */
static __attribute__((noinline)) void find_level(const avxplus_builder_t *b, avxplus_group_t group,
                                                 int owner, level_t *level)
{
    avxplus_group_t parts[AVXPLUS_GROUP_SIZE];
    *level = (level_t){.count = avxplus_split(b, group, !b->key.pairwise, parts)};
    for (int i = 0; i < level->count; i++) {
        level->owners[i] = contains(b, parts[i], owner)
                               ? owner
                               : rank_at(b, parts[i], avxplus_spread(b, parts[i].count));
        level->lone_parts |= (uint32_t) (parts[i].count == 1) << i;
        if (contains(b, parts[i], b->topology->rank)) {
            level->mine = i;
            level->own_part = parts[i];
        }
    }
}

static int gather(avxplus_builder_t *b, avxplus_group_t group, int owner, int depth)
{
    level_t level;
    if (group.count == 1) {
        return b->input;
    }
    find_level(b, group, owner, &level);
    int own = gather(b, level.own_part, level.owners[level.mine], depth + 1);
    b->stage = -depth - 1;
    if (b->topology->rank != owner) {
        if (own != AVXPLUS_NONE) {
            avxplus_give(b, own, owner, b->slices);
        }
        return AVXPLUS_NONE;
    }
    for (int i = 0; i < level.count; i++) {
        avxplus_content_t content = level.lone_parts >> i & 1 ? AVXPLUS_RAW : AVXPLUS_PARTIAL;
        level.owners[i] =
            i == level.mine ? own : avxplus_take(b, level.owners[i], b->slices, content);
    }
    b->stage++;
    for (int i = 0; i < level.count; i++) {
        avxplus_add_source(b, level.owners[i], 1);
    }
    return avxplus_add_sum(b, b->slices, level.count);
}

int avxplus_reduce_group(avxplus_builder_t *b, avxplus_group_t group, int owner)
{
    b->slot = AVXPLUS_FIRST_SLOT;
    int value = gather(b, group, owner, 0);
    b->stage = 0;
    return value;
}

int avxplus_broadcast(avxplus_builder_t *b, avxplus_group_t group, int owner, int value,
                      avxplus_content_t content)
{
    int rank = b->topology->rank;
    b->slot = AVXPLUS_SECOND_SLOT;
    for (level_t level; group.count > 1; group = level.own_part, owner = level.owners[level.mine]) {
        find_level(b, group, owner, &level);
        for (int i = 0; rank == owner && i < level.count; i++) {
            if (i != level.mine) {
                avxplus_give(b, value, level.owners[i], b->slices);
            }
        }
        bool passes_on = level.owners[level.mine] != owner;
        bool takes = passes_on && level.owners[level.mine] == rank;
        value = takes ? avxplus_take(b, owner, b->slices, content) : value;
        b->stage += passes_on;
        value = takes ? avxplus_add_copy(b, value) : value;
    }
    return value;
}

static int stages(int players) { return 0; }

/* On one node, the tree leaves nothing to do between nodes. */
static int build(avxplus_builder_t *b) { return avxplus_join_held(b, b->slices); }

const avxplus_algorithm_t avxplus_groups = {"groups", NULL, stages, .build = build};
