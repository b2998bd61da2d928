#include "ompi/avxplus/core/topology.h"

#include <stdlib.h>
#include <string.h>

#include "ompi/avxplus/core/memory.h"
#include "ompi/avxplus/core/tree.h"

/* An open hash table of each node's first rank, by the node's id. */
typedef struct {
    const uint64_t *node_ids;
    size_t size;
    int *entries; /* a rank plus one, or 0 */
} first_ranks_t;

/* Enters `rank` if it is the first. */
static int first_rank_on_node(first_ranks_t *table, int rank)
{
    uint64_t id = table->node_ids[rank];
    size_t index = id % table->size;
    while (table->entries[index]) {
        int first = table->entries[index] - 1;
        if (table->node_ids[first] == id) {
            return first;
        }
        index = (index + 1) % table->size;
    }
    table->entries[index] = rank + 1;
    return rank;
}

/* Numbers the nodes in the order of their first ranks. */
static void number_nodes(avxplus_topology_t *topology, const uint64_t *node_ids)
{
    first_ranks_t table = {.node_ids = node_ids, .size = 2 * (size_t) topology->ranks};
    table.entries = avxplus_calloc(table.size, sizeof *table.entries);
    for (int rank = 0; rank < topology->ranks; rank++) {
        int first = rank;
        if (node_ids) {
            first = first_rank_on_node(&table, rank);
        }
        if (first == rank) {
            topology->node_of[rank] = topology->nodes;
            topology->nodes++;
        } else {
            topology->node_of[rank] = topology->node_of[first];
        }
        topology->digest = topology->digest * 0x9e3779b1 + (uint32_t) topology->node_of[rank];
    }
    avxplus_free(table.entries);
}

/* A counting sort by node: count each item, add up, and then ask for each item's index. `start` has
 * two more entries than there are nodes, and ends up with each node's first index. */
static int count_item(int *start, int node)
{
    start[node + 2]++;
    return start[node + 2];
}

static void add_up(int *start, int nodes)
{
    for (int node = 0; node < nodes; node++) {
        start[node + 2] += start[node + 1];
    }
}

static int next_index(int *start, int node) { return start[node + 1]++; }

static void sort_ranks(avxplus_topology_t *topology)
{
    int *start = topology->node_start;
    for (int rank = 0; rank < topology->ranks; rank++) {
        int members = count_item(start, topology->node_of[rank]);
        topology->most_members = avxplus_max(topology->most_members, members);
    }
    add_up(start, topology->nodes);
    topology->in_blocks = true;
    for (int rank = 0; rank < topology->ranks; rank++) {
        int index = next_index(start, topology->node_of[rank]);
        topology->by_node[index] = rank;
        if (index != rank) {
            topology->in_blocks = false;
        }
    }
    topology->least_members = topology->most_members;
    for (int node = 0; node < topology->nodes; node++) {
        int members = avxplus_ranks_on(topology, node, 1);
        topology->least_members = avxplus_min(topology->least_members, members);
    }
    int own_node = topology->node_of[topology->rank];
    topology->member_ranks = topology->by_node + start[own_node];
    topology->members = avxplus_ranks_on(topology, own_node, 1);
    topology->member = avxplus_member_of(topology, topology->rank);
}

/* Appends the largest subtrees of `tree` that lie within one node. Returns the list's length. */
static int cut_at_nodes(const int *node_of, avxplus_subtree_t tree, avxplus_subtree_t *list,
                        int length)
{
    if (tree.count > 1) {
        avxplus_subtree_t left = avxplus_left_subtree(tree);
        avxplus_subtree_t right = avxplus_right_subtree(tree);
        int middle = cut_at_nodes(node_of, left, list, length);
        int end = cut_at_nodes(node_of, right, list, middle);
        bool a_half_is_cut = end > length + 2;
        if (a_half_is_cut || node_of[left.first] != node_of[right.first]) {
            return end;
        }
    }
    list[length] = tree;
    return length + 1;
}

int avxplus_cover(const avxplus_topology_t *topology, int first, int nodes, avxplus_subtree_t *list)
{
    int count = topology->subtree_start[first + nodes] - topology->subtree_start[first];
    int length = 0;
    memcpy(list, topology->subtrees + topology->subtree_start[first],
           (size_t) count * sizeof *list);
    if (!topology->in_blocks) {
        qsort(list, (size_t) count, sizeof *list, avxplus_compare_subtrees);
    }
    for (int i = 0; i < count; i++) {
        length = avxplus_push_subtree(list, length, list[i]);
    }
    return length;
}

static void count_covers(avxplus_topology_t *topology, int first, int nodes,
                         avxplus_subtree_t *list)
{
    int count = avxplus_cover(topology, first, nodes, list);
    topology->most_in_nodes = avxplus_max(topology->most_in_nodes, count);
    if (nodes == 1) {
        topology->most_in_a_node = avxplus_max(topology->most_in_a_node, count);
        return;
    }
    int half = avxplus_left_half(nodes);
    count_covers(topology, first, half, list);
    count_covers(topology, first + half, nodes - half, list);
}

static void find_subtrees(avxplus_topology_t *topology)
{
    avxplus_subtree_t *list = avxplus_malloc((size_t) topology->ranks * sizeof *list);
    int count =
        cut_at_nodes(topology->node_of, (avxplus_subtree_t){1, 0, topology->ranks}, list, 0);
    topology->subtrees = avxplus_malloc((size_t) count * sizeof *list);
    for (int i = 0; i < count; i++) {
        count_item(topology->subtree_start, topology->node_of[list[i].first]);
    }
    add_up(topology->subtree_start, topology->nodes);
    for (int i = 0; i < count; i++) {
        int index = next_index(topology->subtree_start, topology->node_of[list[i].first]);
        topology->subtrees[index] = list[i];
    }
    count_covers(topology, 0, topology->nodes, list);
    avxplus_free(list);
}

typedef struct avxplus_shared_topology {
    struct avxplus_shared_topology *next;
    int users;
    bool knows_nodes;
    avxplus_topology_t topology;
} shared_t;

static bool is_placed_alike(const shared_t *shared, const avxplus_topology_t *topology,
                            bool knows_nodes)
{
    const avxplus_topology_t *other = &shared->topology;
    if (other->digest != topology->digest || shared->knows_nodes != knows_nodes) {
        return false;
    }
    if (other->rank != topology->rank || other->ranks != topology->ranks
        || other->remote_ranks != topology->remote_ranks) {
        return false;
    }
    size_t bytes = (size_t) topology->ranks * sizeof *topology->node_of;
    return memcmp(other->node_of, topology->node_of, bytes) == 0;
}

/* Takes over a topology whose nodes are numbered, and works out the rest. */
static shared_t *make_shared(const avxplus_topology_t *numbered, bool knows_nodes)
{
    shared_t *shared = avxplus_malloc(sizeof *shared);
    *shared = (shared_t){.knows_nodes = knows_nodes, .topology = *numbered};
    avxplus_topology_t *topology = &shared->topology;
    topology->shared = shared;
    topology->by_node = avxplus_malloc((size_t) topology->ranks * sizeof *topology->by_node);
    topology->node_start = avxplus_calloc(2 * ((size_t) topology->nodes + 2), sizeof(int));
    topology->subtree_start = topology->node_start + topology->nodes + 2;
    sort_ranks(topology);
    topology->in_blocks = topology->in_blocks && knows_nodes;
    find_subtrees(topology);
    return shared;
}

void avxplus_open_topology(avxplus_topology_t *topology, const uint64_t *node_ids,
                           avxplus_topologies_t *topologies)
{
    assert(topology->rank >= 0 && topology->rank < topology->ranks && topology->nodes == 0);
    topology->node_of = avxplus_malloc((size_t) topology->ranks * sizeof *topology->node_of);
    number_nodes(topology, node_ids);

    pthread_mutex_lock(&topologies->lock);
    shared_t *shared = topologies->first;
    while (shared && !is_placed_alike(shared, topology, node_ids != NULL)) {
        shared = shared->next;
    }
    if (shared) {
        avxplus_free(topology->node_of);
    } else {
        shared = make_shared(topology, node_ids != NULL);
        shared->next = topologies->first;
        topologies->first = shared;
    }
    shared->users++;
    pthread_mutex_unlock(&topologies->lock);

    *topology = shared->topology;
    topology->by_place = avxplus_calloc((size_t) topology->members, sizeof *topology->by_place);
    topology->by_place[topology->member].rank = topology->rank;
}

static int compare_places(const void *left, const void *right)
{
    const avxplus_placed_t *a = left;
    const avxplus_placed_t *b = right;
    for (int level = 0; level < AVXPLUS_PLACE_LEVELS; level++) {
        if (a->place.label[level] != b->place.label[level]) {
            return a->place.label[level] < b->place.label[level] ? -1 : 1;
        }
    }
    return a->rank - b->rank;
}

void avxplus_sort_by_place(avxplus_topology_t *topology)
{
    qsort(topology->by_place, (size_t) topology->members, sizeof *topology->by_place,
          compare_places);
}

static void free_shared(shared_t *shared, avxplus_topologies_t *topologies)
{
    shared_t **link = &topologies->first;
    while (*link != shared) {
        link = &(*link)->next;
    }
    *link = shared->next;
    avxplus_free(shared->topology.node_of);
    avxplus_free(shared->topology.by_node);
    avxplus_free(shared->topology.node_start);
    avxplus_free(shared->topology.subtrees);
    avxplus_free(shared);
}

void avxplus_close_topology(avxplus_topology_t *topology, avxplus_topologies_t *topologies)
{
    pthread_mutex_lock(&topologies->lock);
    topology->shared->users--;
    if (topology->shared->users == 0) {
        free_shared(topology->shared, topologies);
    }
    pthread_mutex_unlock(&topologies->lock);
    avxplus_free(topology->by_place);
    *topology = (avxplus_topology_t){
        .rank = topology->rank, .ranks = topology->ranks, .remote_ranks = topology->remote_ranks};
}

static int compare_ranks(const void *a, const void *b)
{
    return *(const int *) a - *(const int *) b;
}

int avxplus_member_of(const avxplus_topology_t *topology, int rank)
{
    const int *found = bsearch(&rank, topology->member_ranks, (size_t) topology->members,
                               sizeof rank, compare_ranks);
    if (found) {
        return (int) (found - topology->member_ranks);
    }
    return -1;
}
