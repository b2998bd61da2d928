#include "ompi/avxplus/core/topology.h"

#include <stdlib.h>
#include <string.h>

#include "ompi/avxplus/core/memory.h"

/* Numbers the nodes in the order of their first ranks. */
static void number_nodes(avxplus_topology_t *t, const uint64_t *ids)
{
    size_t places = 2 * (size_t) t->ranks;
    int *firsts =
        avxplus_calloc(places, sizeof *firsts); /* a hash table of first ranks, plus one */
    for (int rank = 0; rank < t->ranks; rank++) {
        size_t at = (ids ? ids[rank] : (size_t) rank) % places;
        while (firsts[at] && (!ids || ids[firsts[at] - 1] != ids[rank])) {
            at = (at + 1) % places;
        }
        t->node_of[rank] = firsts[at] ? t->node_of[firsts[at] - 1] : t->nodes++;
        firsts[at] = firsts[at] ? firsts[at] : rank + 1;
        t->digest = t->digest * 0x9e3779b1 + (uint32_t) t->node_of[rank];
    }
    avxplus_free(firsts);
}

/* Takes the nodes' counts, from the third place on. Afterwards start[node + 1]++ hands out a node's
 * places, and once all are taken, start[node] is its first. */
static void add_up(int *start, int nodes)
{
    for (int node = 0; node < nodes; node++) {
        start[node + 2] += start[node + 1];
    }
}

static void sort_ranks(avxplus_topology_t *t)
{
    int *start = t->node_start, home = t->node_of[t->rank];
    for (int rank = 0; rank < t->ranks; rank++) {
        int count = ++start[t->node_of[rank] + 2];
        t->most_members = count > t->most_members ? count : t->most_members;
    }
    add_up(start, t->nodes);
    t->in_blocks = true;
    for (int rank = 0; rank < t->ranks; rank++) {
        int at = start[t->node_of[rank] + 1]++;
        t->by_node[at] = rank;
        t->in_blocks = t->in_blocks && at == rank;
    }
    t->member_ranks = t->by_node + start[home];
    t->members = avxplus_ranks_on(t, home, 1);
    t->member = avxplus_member_of(t, t->rank);
}

/* Appends the largest parts of a subtree that lie within one node. Returns the list's length. */
static int cut_at_nodes(const int *node_of, avxplus_subtree_t at, avxplus_subtree_t *list,
                        int length)
{
    if (at.count > 1) {
        int half = avxplus_left_half(at.count);
        avxplus_subtree_t left = {2 * at.path, at.first, half};
        avxplus_subtree_t right = {2 * at.path + 1, at.first + half, at.count - half};
        int end = cut_at_nodes(node_of, right, list, cut_at_nodes(node_of, left, list, length));
        if (end > length + 2 || node_of[left.first] != node_of[right.first]) {
            return end;
        }
    }
    list[length] = at;
    return length + 1;
}

int avxplus_cover(const avxplus_topology_t *t, int first, int nodes, avxplus_subtree_t *list)
{
    int count = t->subtree_start[first + nodes] - t->subtree_start[first], length = 0;
    memcpy(list, t->subtrees + t->subtree_start[first], (size_t) count * sizeof *list);
    if (!t->in_blocks) {
        qsort(list, (size_t) count, sizeof *list, avxplus_compare_subtrees);
    }
    for (int i = 0; i < count; i++) {
        length = avxplus_push_subtree(list, length, list[i]);
    }
    return length;
}

static void count_covers(avxplus_topology_t *t, int first, int nodes, avxplus_subtree_t *list)
{
    int count = avxplus_cover(t, first, nodes, list);
    t->most_in_nodes = count > t->most_in_nodes ? count : t->most_in_nodes;
    if (nodes == 1) {
        t->most_in_a_node = count > t->most_in_a_node ? count : t->most_in_a_node;
        return;
    }
    int half = avxplus_left_half(nodes);
    count_covers(t, first, half, list);
    count_covers(t, first + half, nodes - half, list);
}

static void find_subtrees(avxplus_topology_t *t)
{
    avxplus_subtree_t *list = avxplus_malloc((size_t) t->ranks * sizeof *list);
    int count = cut_at_nodes(t->node_of, (avxplus_subtree_t){1, 0, t->ranks}, list, 0);
    t->subtrees = avxplus_malloc((size_t) count * sizeof *list);
    for (int i = 0; i < count; i++) {
        t->subtree_start[t->node_of[list[i].first] + 2]++;
    }
    add_up(t->subtree_start, t->nodes);
    for (int i = 0; i < count; i++) {
        t->subtrees[t->subtree_start[t->node_of[list[i].first] + 1]++] = list[i];
    }
    count_covers(t, 0, t->nodes, list);
    avxplus_free(list);
}

void avxplus_find_nodes(avxplus_topology_t *t, const uint64_t *node_ids)
{
    t->node_of = avxplus_calloc(2 * (size_t) t->ranks, sizeof(int));
    t->by_node = t->node_of + t->ranks;
    number_nodes(t, node_ids);
    t->node_start = avxplus_calloc(2 * ((size_t) t->nodes + 2), sizeof(int));
    t->subtree_start = t->node_start + t->nodes + 2;
    sort_ranks(t);
    t->in_blocks = t->in_blocks && node_ids;
    t->by_place = avxplus_calloc((size_t) t->members, sizeof *t->by_place);
    t->by_place[t->member].rank = t->rank;
    find_subtrees(t);
}

static int compare_places(const void *left, const void *right)
{
    const avxplus_placed_t *a = left, *b = right;
    for (int level = 0; level < AVXPLUS_PLACE_LEVELS; level++) {
        if (a->place.label[level] != b->place.label[level]) {
            return a->place.label[level] < b->place.label[level] ? -1 : 1;
        }
    }
    return a->rank - b->rank;
}

void avxplus_sort_by_place(avxplus_topology_t *t)
{
    qsort(t->by_place, (size_t) t->members, sizeof *t->by_place, compare_places);
}

void avxplus_free_topology(avxplus_topology_t *t)
{
    avxplus_free(t->node_of);
    avxplus_free(t->node_start);
    avxplus_free(t->by_place);
    avxplus_free(t->subtrees);
    *t = (avxplus_topology_t){.rank = t->rank, .ranks = t->ranks, .remote_ranks = t->remote_ranks};
}

static int compare_ranks(const void *a, const void *b)
{
    return *(const int *) a - *(const int *) b;
}

int avxplus_member_of(const avxplus_topology_t *t, int rank)
{
    const int *found =
        bsearch(&rank, t->member_ranks, (size_t) t->members, sizeof rank, compare_ranks);
    return found ? (int) (found - t->member_ranks) : -1;
}
