/* On an intercommunicator, each group reduces to its rank 0, which sends the total across. */
#include "ompi/avxplus/core/plans/builder.h"

static int build(avxplus_builder_t *b)
{
    const avxplus_topology_t *t = b->topology;
    avxplus_group_t group = {false, 0, t->ranks};
    bool rooted = b->key.kind == AVXPLUS_REDUCE;
    int root = b->key.root, total = AVXPLUS_NONE;
    if (!rooted || root >= t->ranks) {
        total = avxplus_reduce_group(b, group, 0);
    }
    b->stage = 0;
    if (total != AVXPLUS_NONE) {
        avxplus_give(b, avxplus_finish(b, total), rooted ? root : t->ranks, b->slices);
    }
    bool takes = t->rank == (rooted ? root : 0);
    total = takes ? avxplus_take(b, t->ranks, b->slices, AVXPLUS_FINAL) : AVXPLUS_NONE;
    b->stage++;
    total = takes ? avxplus_add_copy(b, total) : total;
    return rooted ? total : avxplus_broadcast(b, group, 0, total, AVXPLUS_FINAL);
}

const avxplus_algorithm_t avxplus_across = {"across", .build = build};
