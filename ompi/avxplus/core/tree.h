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

#include <stdint.h>

/* The most ranks that all read each other. */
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

static inline int avxplus_left_half(int values) { return avxplus_part_start(values, 2, 1); }

/* The joins on the longest way from a value to the result. */
static inline int avxplus_height(int values)
{
    return values > 1 ? 32 - __builtin_clz((unsigned) values - 1) : 0;
}

/* The whole tree's path is 1, and the halves of path p have 2p and 2p + 1. */
typedef struct {
    uint32_t path;
    int first, count;
} avxplus_subtree_t;

/* There must be a subtree of just those values. */
static inline avxplus_subtree_t avxplus_find_subtree(int values, int first, int count)
{
    avxplus_subtree_t at = {1, 0, values};
    while (at.count > count) {
        int half = avxplus_left_half(at.count);
        at = first < at.first + half
                 ? (avxplus_subtree_t){2 * at.path, at.first, half}
                 : (avxplus_subtree_t){2 * at.path + 1, at.first + half, at.count - half};
    }
    return at;
}

/* Adds a later subtree to a list, and joins halves that are both there. Returns the new length. */
static inline int avxplus_push_subtree(avxplus_subtree_t *list, int length, avxplus_subtree_t next)
{
    while (length && next.path % 2 && list[length - 1].path == next.path - 1) {
        avxplus_subtree_t left = list[--length];
        next = (avxplus_subtree_t){next.path / 2, left.first, left.count + next.count};
    }
    list[length] = next;
    return length + 1;
}

/* For qsort, on anything that starts with a subtree. */
static inline int avxplus_compare_subtrees(const void *a, const void *b)
{
    return ((const avxplus_subtree_t *) a)->first - ((const avxplus_subtree_t *) b)->first;
}

#endif
