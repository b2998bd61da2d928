/* The one order of combination, which coll/ordered and coll/fused both follow.
 *
 * The tree is a perfect binary tree over as many leaves as the largest power of two that the ranks
 * can fill. The first leaves hold two neighbouring ranks each, so that all ranks fit; the others
 * hold one. Lower ranks are always the left operand. Six ranks: ((0 + 1) + (2 + 3)) + (4 + 5).
 *
 * Open MPI's recursive doubling, Rabenseifner and butterfly algorithms combine in this order. */
#ifndef AVXPLUS_TREE_H
#define AVXPLUS_TREE_H

typedef struct {
    int leaves;
    int pairs; /* leaves that hold two ranks */
} avxplus_tree_t;

static inline avxplus_tree_t avxplus_tree(int ranks)
{
    int leaves = 1 << (31 - __builtin_clz((unsigned) ranks));
    return (avxplus_tree_t){leaves, ranks - leaves};
}

static inline int avxplus_leaf_of(avxplus_tree_t tree, int rank)
{
    return rank < 2 * tree.pairs ? rank / 2 : rank - tree.pairs;
}

static inline int avxplus_first_rank(avxplus_tree_t tree, int leaf)
{
    return leaf < tree.pairs ? 2 * leaf : leaf + tree.pairs;
}

static inline int avxplus_last_rank(avxplus_tree_t tree, int leaf)
{
    return avxplus_first_rank(tree, leaf + 1) - 1;
}

#endif
