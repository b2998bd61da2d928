/* Stacks the node's algorithm on the network's. For each stripe, a node's ranks reduce to one of
 * them, its carrier. The carriers run the network's algorithm, and hand the result back down. */
#include "ompi/avxplus/core/plans/builder.h"

static avxplus_group_t whole_node(const avxplus_builder_t *b)
{
    return (avxplus_group_t){true, 0, b->topology->members};
}

static int owner_of(const avxplus_builder_t *b, avxplus_subtree_t subtree, int carrier)
{
    return avxplus_plays_in((avxplus_team_t){subtree.first, subtree.count}, carrier)
               ? carrier
               : subtree.first + avxplus_spread(b, subtree.count);
}

/* The carrier comes to hold each subtree of the fixed tree that lies on this node. */
static void gather_subtrees(avxplus_builder_t *b, int carrier)
{
    const avxplus_topology_t *t = b->topology;
    const avxplus_subtree_t *first = t->subtrees + t->subtree_start[b->player], *own = first;
    while (t->rank >= own->first + own->count) {
        own++;
    }
    int value = avxplus_reduce_group(b, (avxplus_group_t){false, own->first, own->count},
                                     owner_of(b, *own, carrier));
    if (t->rank != carrier) {
        if (value != AVXPLUS_NONE) {
            avxplus_give(b, value, carrier, b->slices);
        }
        return;
    }
    for (const avxplus_subtree_t *at = first; at < t->subtrees + t->subtree_start[b->player + 1];
         at++) {
        avxplus_content_t content = at->count == 1 ? AVXPLUS_RAW : AVXPLUS_PARTIAL;
        avxplus_hold(b, *at,
                     at == own ? value
                               : avxplus_take(b, owner_of(b, *at, carrier), b->slices, content));
    }
}

/* A vector that travels whole takes the fixed tree's way even where its order is free. So ranks
 * that give different counts still meet, and find out. */
static void gather_node(avxplus_builder_t *b, int carrier)
{
    const avxplus_topology_t *t = b->topology;
    bool by_subtrees = b->key.fixed || !b->key.stripes;
    int value = AVXPLUS_NONE;
    if (by_subtrees) {
        gather_subtrees(b, carrier);
    } else {
        value = avxplus_reduce_group(b, whole_node(b), carrier);
    }
    b->stage = 1;
    if (t->rank != carrier) {
        return;
    }
    if (b->key.fixed) {
        for (int i = 0; i < b->held_count; i++) {
            bool is_taken = b->plan->values[b->held[i].value].origin == AVXPLUS_INBOUND;
            b->held[i].value = is_taken ? avxplus_add_copy(b, b->held[i].value) : b->held[i].value;
        }
        return;
    }
    for (int i = 0; i < b->held_count; i++) {
        avxplus_add_source(b, b->held[i].value, 1);
    }
    value = by_subtrees ? avxplus_add_sum(b, b->slices, b->held_count) : value;
    b->held_count = 0;
    avxplus_hold(b, avxplus_find_subtree(t->nodes, b->player, 1), value);
}

static int pass_to_root(avxplus_builder_t *b, int carrier, int total)
{
    int rank = b->topology->rank, root = b->key.root;
    if (b->player != b->root_player || carrier == root) {
        return total;
    }
    if (rank == carrier) {
        avxplus_give(b, total, root, b->slices);
    }
    total = rank == root ? avxplus_take(b, carrier, b->slices, AVXPLUS_FINAL) : AVXPLUS_NONE;
    b->stage++;
    return total;
}

/* The carrier has the total of the earlier nodes, if there are any. */
static int scan_node(avxplus_builder_t *b, int carrier, int earlier)
{
    const avxplus_topology_t *t = b->topology;
    int stage = b->stage;
    if (b->player > 0) {
        earlier = avxplus_broadcast(b, whole_node(b), carrier, earlier,
                                    avxplus_content_of(b, (avxplus_team_t){0, b->player}));
    }
    int arrival = b->stage;
    b->stage = stage;
    int own = avxplus_scan_ranks(b, t->member_ranks[0], t->members);
    b->stage = arrival > b->stage ? arrival : b->stage;
    if (earlier == AVXPLUS_NONE || own == AVXPLUS_NONE) {
        return own == AVXPLUS_NONE ? earlier : own;
    }
    avxplus_add_source(b, earlier, 1);
    avxplus_add_source(b, own, 1);
    return avxplus_add_sum(b, b->slices, 2);
}

static int play_by_node(avxplus_builder_t *b)
{
    const avxplus_algorithm_t *algorithm = b->key.algorithm;
    int carrier = avxplus_rank_of(b, b->player);
    gather_node(b, carrier);
    b->slot = AVXPLUS_NO_SLOT;
    int result = b->topology->rank == carrier ? algorithm->build(b) : AVXPLUS_NONE;
    /* On one node, the total goes back down at the stage that made it. */
    b->stage = b->players > 1 ? 1 + algorithm->stages(b->players) : 0;
    if (algorithm->by_block) {
        return result;
    }
    if (avxplus_scans(b->key.kind)) {
        return scan_node(b, carrier, result);
    }
    return b->key.kind == AVXPLUS_REDUCE
               ? pass_to_root(b, carrier, result)
               : avxplus_broadcast(b, whole_node(b), carrier, result, AVXPLUS_FINAL);
}

static int play_by_rank(avxplus_builder_t *b)
{
    /* There the plan is the one that flat.h follows. */
    b->slot = avxplus_is_flat(b->topology) ? AVXPLUS_FIRST_SLOT : AVXPLUS_NO_SLOT;
    avxplus_hold(b, avxplus_find_subtree(b->players, b->player, 1), b->input);
    return b->key.algorithm->build(b);
}

void avxplus_build_stripe(avxplus_builder_t *b)
{
    const avxplus_topology_t *t = b->topology;
    bool by_rank = b->key.by_rank, rooted = b->key.kind == AVXPLUS_REDUCE && !t->remote_ranks;
    b->player = by_rank ? t->rank : t->node_of[t->rank];
    b->root_player = !rooted ? AVXPLUS_NONE : by_rank ? b->key.root : t->node_of[b->key.root];
    b->stage = b->held_count = 0;
    avxplus_add_input(b);
    avxplus_deliver(b, by_rank ? play_by_rank(b) : play_by_node(b));
}
