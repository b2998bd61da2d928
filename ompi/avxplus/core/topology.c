#include "ompi/avxplus/core/topology.h"

#include <stdlib.h>

/* What is too many for one group becomes groups of about this many. */
enum { BUNCH = AVXPLUS_GROUP_SIZE / 2 };

/* Renumbers the nodes in the order of their first ranks. */
static int number_nodes(int *ids, int ranks)
{
    int highest = 0, nodes = 0;
    for (int rank = 0; rank < ranks; rank++) {
        highest = ids[rank] > highest ? ids[rank] : highest;
    }
    int *seen = calloc((size_t) highest + 1, sizeof *seen);
    for (int rank = 0; seen && rank < ranks; rank++) {
        seen[ids[rank]] = seen[ids[rank]] ? seen[ids[rank]] : ++nodes;
        ids[rank] = seen[ids[rank]] - 1;
    }
    free(seen);
    return nodes;
}

bool avxplus_find_nodes(avxplus_topology_t *t, int *node_ids)
{
    int nodes = number_nodes(node_ids, t->ranks);
    t->node_of = node_ids;
    t->by_node = calloc((size_t) t->ranks + (size_t) nodes + 2, sizeof(int));
    if (!nodes || !t->by_node) {
        return false;
    }
    int *start = t->node_start = t->by_node + t->ranks;
    for (int rank = 0; rank < t->ranks; rank++) {
        start[node_ids[rank] + 2]++;
    }
    for (int node = 0; node < nodes; node++) {
        start[node + 2] += start[node + 1];
    }
    for (int rank = 0; rank < t->ranks; rank++) {
        t->by_node[start[node_ids[rank] + 1]++] = rank;
    }
    int home = node_ids[t->rank];
    t->nodes = nodes;
    t->member_ranks = t->by_node + start[home];
    t->members = start[home + 1] - start[home];
    t->member = avxplus_member_of(t, t->rank);
    t->seats = calloc((size_t) t->members, sizeof *t->seats);
    return t->seats != NULL;
}

static int compare_seats(const void *left, const void *right)
{
    const avxplus_seat_t *a = left, *b = right;
    for (int level = 0; level < AVXPLUS_PLACE_LEVELS; level++) {
        if (a->place.label[level] != b->place.label[level]) {
            return a->place.label[level] < b->place.label[level] ? -1 : 1;
        }
    }
    return a->rank - b->rank;
}

void avxplus_sort_seats(avxplus_topology_t *t)
{
    qsort(t->seats, (size_t) t->members, sizeof *t->seats, compare_seats);
}

void avxplus_free_topology(avxplus_topology_t *t)
{
    free(t->node_of);
    free(t->by_node);
    free(t->seats);
    *t = (avxplus_topology_t){.rank = t->rank, .ranks = t->ranks, .remote_ranks = t->remote_ranks};
}

static int compare_ranks(const void *a, const void *b)
{
    return *(const int *) a - *(const int *) b;
}

int avxplus_member_of(const avxplus_topology_t *t, int rank)
{
    const int *found =
        t->nodes ? bsearch(&rank, t->member_ranks, (size_t) t->members, sizeof rank, compare_ranks)
                 : NULL;
    return found ? (int) (found - t->member_ranks) : -1;
}

static bool spans_nodes(const avxplus_topology_t *t, avxplus_group_t group)
{
    bool spans = group.unit == AVXPLUS_OF_NODES || !t->nodes;
    for (int i = 1; !spans && i < group.count; i++) {
        spans = t->node_of[group.first + i] != t->node_of[group.first];
    }
    return spans;
}

static int split_in_order(const avxplus_topology_t *t, avxplus_group_t group, avxplus_cut_t cut,
                          avxplus_group_t *parts)
{
    bool wide = cut == AVXPLUS_WIDE || (cut == AVXPLUS_WIDE_IN_NODES && !spans_nodes(t, group));
    bool singly = wide && group.count <= AVXPLUS_GROUP_SIZE;
    int count = singly ? group.count : wide ? avxplus_leaves(group.count) / BUNCH : 2;
    count = count < AVXPLUS_GROUP_SIZE ? count : AVXPLUS_GROUP_SIZE;
    for (int i = 0, start = 0, end; i < count; i++, start = end) {
        end = singly ? i + 1 : avxplus_part_start(group.count, count, i + 1);
        parts[i] = (avxplus_group_t){group.unit, group.first + start, end - start};
    }
    return count;
}

/* Past the last level, every seat differs from its neighbour. */
static bool starts_run(const avxplus_seat_t *seats, int index, int level)
{
    return index == 0 || level == AVXPLUS_PLACE_LEVELS
           || seats[index].place.label[level] != seats[index - 1].place.label[level];
}

/* Splits at the highest level of the machine at which the seats differ. */
static int split_seats(const avxplus_topology_t *t, avxplus_group_t group, avxplus_cut_t cut,
                       avxplus_group_t *parts)
{
    const avxplus_seat_t *seats = t->seats + group.first;
    int level = -1, runs = 0;
    while (runs < 2 && level < AVXPLUS_PLACE_LEVELS) {
        level++;
        runs = 0;
        for (int i = 0; i < group.count; i++) {
            runs += starts_run(seats, i, level);
        }
    }
    int count = cut == AVXPLUS_IN_HALVES     ? 2
                : runs <= AVXPLUS_GROUP_SIZE ? runs
                                             : (runs + BUNCH - 1) / BUNCH;
    count = count < AVXPLUS_GROUP_SIZE ? count : AVXPLUS_GROUP_SIZE;
    for (int i = 0, run = 0, part = -1; i < group.count; i++) {
        if (starts_run(seats, i, level) && run++ * count / runs > part) {
            parts[++part] = (avxplus_group_t){AVXPLUS_OF_SEATS, group.first + i, 0};
        }
        parts[part].count++;
    }
    return count;
}

int avxplus_split(const avxplus_topology_t *t, avxplus_group_t group, avxplus_cut_t cut,
                  avxplus_group_t parts[AVXPLUS_GROUP_SIZE])
{
    if (group.unit == AVXPLUS_OF_NODES && group.count == 1) {
        group = (avxplus_group_t){AVXPLUS_OF_SEATS, 0, t->members};
    }
    return (group.unit == AVXPLUS_OF_SEATS ? split_seats : split_in_order)(t, group, cut, parts);
}

int avxplus_ranks_in(const avxplus_topology_t *t, avxplus_group_t group)
{
    return group.unit == AVXPLUS_OF_NODES
               ? t->node_start[group.first + group.count] - t->node_start[group.first]
               : group.count;
}

int avxplus_rank_at(const avxplus_topology_t *t, avxplus_group_t group, int index)
{
    return group.unit == AVXPLUS_OF_NODES   ? t->by_node[t->node_start[group.first] + index]
           : group.unit == AVXPLUS_OF_SEATS ? t->seats[group.first + index].rank
                                            : group.first + index;
}

bool avxplus_contains(const avxplus_topology_t *t, avxplus_group_t group, int rank)
{
    if (group.unit != AVXPLUS_OF_SEATS) {
        int unit = group.unit == AVXPLUS_OF_NODES ? t->node_of[rank] : rank;
        return unit >= group.first && unit < group.first + group.count;
    }
    bool found = false;
    for (int i = 0; !found && i < group.count; i++) {
        found = t->seats[group.first + i].rank == rank;
    }
    return found;
}

/* Spreads the lanes evenly over the choices. The remainder keeps them from all landing on one
 * socket when ranks are dealt round-robin. */
static int spread(int lane, int lanes, int choices)
{
    return (int) ((long) lane * choices / lanes) + (choices > lanes ? lane % (choices / lanes) : 0);
}

int avxplus_pick(const avxplus_topology_t *t, avxplus_group_t group, int lane, int lanes)
{
    if (group.unit == AVXPLUS_OF_NODES) {
        group.first += group.count < lanes ? lane % group.count : spread(lane, lanes, group.count);
        group.count = 1;
    }
    return avxplus_rank_at(t, group, spread(lane, lanes, avxplus_ranks_in(t, group)));
}
