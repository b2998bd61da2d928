/* The order in which any number of values are combined.
 *
 * The tree is a perfect binary tree over as many leaves as the largest power of two that the values
 * can fill. The first leaves hold two neighbours each, so that all fit; the others hold one. The
 * earlier value is always the left operand. Six values: ((0 + 1) + (2 + 3)) + (4 + 5).
 *
 * Every subtree is again this tree, for its own number of values. So it can be cut into groups
 * anywhere, and each group combined by another rank, without a change in the result. */
#ifndef AVXPLUS_CORE_TREE_H
#define AVXPLUS_CORE_TREE_H

/* The most values that one rank combines in one step. */
enum { AVXPLUS_GROUP_SIZE = 16 };

static inline int avxplus_leaves(int values)
{
    return 1 << (31 - __builtin_clz((unsigned) values));
}

/* Where a part starts, if the tree is cut into `parts` subtrees: a power of two, up to its leaves.
 */
static inline int avxplus_part_start(int values, int parts, int part)
{
    int leaves = avxplus_leaves(values), pairs = values - leaves, leaf = leaves / parts * part;
    return leaf + (leaf < pairs ? leaf : pairs);
}

#endif
