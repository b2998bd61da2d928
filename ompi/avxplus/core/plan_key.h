/* Names a plan. With the topology, it is all that a plan depends on. */
#ifndef AVXPLUS_CORE_PLAN_KEY_H
#define AVXPLUS_CORE_PLAN_KEY_H

#include "ompi/avxplus/core/args.h"

typedef struct avxplus_plan_key {
    const struct avxplus_algorithm *algorithm;
    avxplus_kind_t kind;
    int root;
    /* Ranges of the vector that different ranks of a node work on; 0 if it travels whole. */
    int stripes;
    int radix;     /* the most parts of an even team that `doubling` and `tree` join in one step */
    int sides;     /* of a `grid` */
    bool fixed;    /* the tree is over the ranks in order, not over the topology */
    bool by_rank;  /* the algorithm runs among the ranks, not among one leader from each node */
    bool pairwise; /* a group of ranks is combined two values at a time */
    /* In a whole plan for a scatter: from the last step between nodes on, only the blocks of the
     * receiver's node travel. */
    bool ends_in_blocks;
    bool shared; /* this node's ranks have shared memory */
} avxplus_plan_key_t;

static inline bool avxplus_same_key(const avxplus_plan_key_t *a, const avxplus_plan_key_t *b)
{
    return a->algorithm == b->algorithm && a->kind == b->kind && a->root == b->root
           && a->stripes == b->stripes && a->radix == b->radix && a->sides == b->sides
           && a->fixed == b->fixed && a->by_rank == b->by_rank && a->pairwise == b->pairwise
           && a->ends_in_blocks == b->ends_in_blocks && a->shared == b->shared;
}

#endif
