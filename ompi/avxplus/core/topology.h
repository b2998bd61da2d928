/* Where a communicator's ranks are. */
#ifndef AVXPLUS_CORE_TOPOLOGY_H
#define AVXPLUS_CORE_TOPOLOGY_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "ompi/avxplus/core/args.h"

struct avxplus_subtree;

/* The most ranks that all read each other. */
enum { AVXPLUS_GROUP_SIZE = 16 };

/* Labels for the socket, NUMA node and L3 cache that a rank is bound to. Only equality matters. */
enum { AVXPLUS_PLACE_LEVELS = 3 };
typedef struct {
    uint32_t label[AVXPLUS_PLACE_LEVELS];
} avxplus_place_t;

typedef struct {
    avxplus_place_t place;
    int rank;
} avxplus_placed_t;

/* The ranks on this rank's node are its members, and are numbered in rank order. */
typedef struct {
    int rank, ranks;
    int remote_ranks; /* 0 but for an intercommunicator */
    int nodes;
    int *node_of, *by_node, *node_start; /* by_node has the ranks, node after node */
    int member, members;
    int least_members, most_members; /* of any node */
    const int *member_ranks;
    avxplus_placed_t *by_place; /* the members, with neighbours side by side; set by the link */
    bool in_blocks;             /* each node's ranks are known to be consecutive */
    uint32_t digest;            /* of node_of */

    /* The largest subtrees of the ranks' tree that lie within one node, node after node. */
    struct avxplus_subtree *subtrees;
    int *subtree_start;
    /* The most subtrees that one node has, and that a team of nodes has once it has joined its
     * own. */
    int most_in_a_node, most_in_nodes;

    struct avxplus_shared_topology *shared; /* it owns all arrays but by_place */
} avxplus_topology_t;

/* Those that a process's communicators have. All that are placed alike share one. */
typedef struct {
    pthread_mutex_t lock;
    struct avxplus_shared_topology *first;
} avxplus_topologies_t;

/* After the first three fields are set. `node_ids` has a number for each rank's node; without it,
 * each rank counts as a node. */
void avxplus_open_topology(avxplus_topology_t *topology, const uint64_t *node_ids,
                           avxplus_topologies_t *topologies);
void avxplus_sort_by_place(avxplus_topology_t *topology);
void avxplus_close_topology(avxplus_topology_t *topology, avxplus_topologies_t *topologies);

/* -1 for a rank on another node. */
int avxplus_member_of(const avxplus_topology_t *topology, int rank);

/* Lists the largest subtrees that lie within a run of nodes, and returns their number. The list
 * needs room for those of the single nodes. */
int avxplus_cover(const avxplus_topology_t *topology, int first, int nodes,
                  struct avxplus_subtree *list);

static inline int avxplus_ranks_on(const avxplus_topology_t *topology, int first, int nodes)
{
    return topology->node_start[first + nodes] - topology->node_start[first];
}

/* Whether the ranks can all read each other's shared memory, and are few enough to. */
static inline bool avxplus_is_flat(const avxplus_topology_t *topology)
{
    return topology->nodes == 1 && topology->ranks <= AVXPLUS_GROUP_SIZE && !topology->remote_ranks;
}

#endif
