/* Where a communicator's ranks are, and the groups that they form. */
#ifndef AVXPLUS_CORE_TOPOLOGY_H
#define AVXPLUS_CORE_TOPOLOGY_H

#include <stdbool.h>
#include <stdint.h>

#include "ompi/avxplus/core/tree.h"

/* Labels for the socket, NUMA node and L3 cache that a rank is bound to. Only equality matters. */
enum { AVXPLUS_PLACE_LEVELS = 3 };
typedef struct {
    uint32_t label[AVXPLUS_PLACE_LEVELS];
} avxplus_place_t;

typedef struct {
    avxplus_place_t place;
    int rank;
} avxplus_seat_t;

/* The ranks on this rank's node are its members, and are numbered in rank order. */
typedef struct {
    int rank, ranks;
    int remote_ranks; /* 0 but for an intercommunicator */
    int nodes;        /* 0 if they are not known; then the rest is unset */
    int *node_of;
    int *by_node, *node_start; /* the ranks, node after node */
    int member, members;
    const int *member_ranks;
    avxplus_seat_t *seats; /* the members, with neighbours side by side; set by the first link */
} avxplus_topology_t;

/* Takes over `node_ids`, which has a small number for each rank. False if out of memory. */
bool avxplus_find_nodes(avxplus_topology_t *topology, int *node_ids);
void avxplus_sort_seats(avxplus_topology_t *topology);
void avxplus_free_topology(avxplus_topology_t *topology);

/* -1 for a rank on another node. */
int avxplus_member_of(const avxplus_topology_t *topology, int rank);

/* A run of ranks, of nodes, or of seats on this node. */
typedef struct {
    enum { AVXPLUS_OF_RANKS, AVXPLUS_OF_NODES, AVXPLUS_OF_SEATS } unit;
    int first, count;
} avxplus_group_t;

/* How finely to split groups. It moves work between ranks, and never changes the order in which a
 * group of ranks or of nodes is combined. */
typedef enum {
    AVXPLUS_IN_HALVES,
    AVXPLUS_WIDE_IN_NODES, /* in halves while a group spans nodes */
    AVXPLUS_WIDE
} avxplus_cut_t;

/* Splits a group of several ranks, one of which is this one. Returns the number of parts. */
int avxplus_split(const avxplus_topology_t *topology, avxplus_group_t group, avxplus_cut_t cut,
                  avxplus_group_t parts[AVXPLUS_GROUP_SIZE]);

int avxplus_ranks_in(const avxplus_topology_t *topology, avxplus_group_t group);
int avxplus_rank_at(const avxplus_topology_t *topology, avxplus_group_t group, int index);
bool avxplus_contains(const avxplus_topology_t *topology, avxplus_group_t group, int rank);

/* The rank that works for a group on one of several lanes. Every node picks the same. */
int avxplus_pick(const avxplus_topology_t *topology, avxplus_group_t group, int lane, int lanes);

#endif
