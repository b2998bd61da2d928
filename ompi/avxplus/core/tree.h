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

#include "ompi/avxplus/core/args.h"

static inline int avxplus_leaves(int values)
{
    return 1 << (31 - __builtin_clz((unsigned) values));
}

static inline bool avxplus_is_power_of_two(int values) { return values == avxplus_leaves(values); }

/* Where a part starts, if the tree is cut into `parts` subtrees: a power of two, up to its
 * leaves. */
static inline int avxplus_part_start(int values, int parts, int part)
{
    int leaves = avxplus_leaves(values);
    assert(parts <= leaves && leaves % parts == 0);
    int pairs = values - leaves;
    int leaf = leaves / parts * part;
    return leaf + avxplus_min(leaf, pairs);
}

static inline int avxplus_left_half(int values) { return avxplus_part_start(values, 2, 1); }

/* The joins on the longest way from a value to the result. */
static inline int avxplus_height(int values)
{
    if (values <= 1) {
        return 0;
    }
    return 32 - __builtin_clz((unsigned) values - 1);
}

/* The whole tree's path is 1, and the halves of path p have 2p and 2p + 1. */
typedef struct avxplus_subtree {
    uint32_t path;
    int first, count;
} avxplus_subtree_t;

static inline avxplus_subtree_t avxplus_left_subtree(avxplus_subtree_t tree)
{
    return (avxplus_subtree_t){2 * tree.path, tree.first, avxplus_left_half(tree.count)};
}

static inline avxplus_subtree_t avxplus_right_subtree(avxplus_subtree_t tree)
{
    int half = avxplus_left_half(tree.count);
    return (avxplus_subtree_t){2 * tree.path + 1, tree.first + half, tree.count - half};
}

/* There must be a subtree of just those values. */
static inline avxplus_subtree_t avxplus_find_subtree(int values, int first, int count)
{
    avxplus_subtree_t tree = {1, 0, values};
    while (tree.count > count) {
        avxplus_subtree_t right = avxplus_right_subtree(tree);
        if (first >= right.first) {
            tree = right;
        } else {
            tree = avxplus_left_subtree(tree);
        }
    }
    assert(tree.first == first && tree.count == count);
    return tree;
}

static inline bool avxplus_are_halves(avxplus_subtree_t left, avxplus_subtree_t right)
{
    return left.path % 2 == 0 && right.path == left.path + 1;
}

/* Adds a later subtree to a list, and joins halves that are both there. Returns the new length. */
static inline int avxplus_push_subtree(avxplus_subtree_t *list, int length, avxplus_subtree_t next)
{
    while (length > 0 && avxplus_are_halves(list[length - 1], next)) {
        length--;
        avxplus_subtree_t left = list[length];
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
