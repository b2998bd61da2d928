/* Writes down one rank's steps through the tree, for the calls that no algorithm of the host's
 * makes in that order: non-blocking ones, short Reduces, scans and intercommunicators. */
#include "coll_ordered.h"

#include "ompi/avxplus/tree.h"
#include "ompi/mca/coll/base/coll_tags.h"

enum { STEPS_PER_LEVEL = 6, OTHER_STEPS = 12, MAX_LEVELS = 31 };

typedef struct {
    size_t first, count;
} range_t;

typedef struct {
    coll_ordered_plan_t *plan;
    ompi_communicator_t *comm; /* the ranks that combine; the local group of an intercommunicator */
    int rank, tag;
    avxplus_tree_t tree;
    size_t count;
    ptrdiff_t extent;
    char *sum, *spare; /* what this rank has combined so far, and room to receive */
} planner_t;

static void add(planner_t *p, coll_ordered_step_t step)
{
    p->plan->steps[p->plan->step_count++] = step;
}

static char *at(const planner_t *p, char *buffer, range_t range)
{
    return buffer + (ptrdiff_t) range.first * p->extent;
}

static void exchange(planner_t *p, int peer, const char *from, size_t from_count, char *to,
                     size_t to_count)
{
    add(p, (coll_ordered_step_t){STEP_EXCHANGE, from, to, from_count, to_count, peer, p->tag,
                                 p->comm});
}

static void send_to(planner_t *p, int peer, const char *from)
{
    exchange(p, peer, from, p->count, NULL, 0);
}
static void receive_from(planner_t *p, int peer, char *to)
{
    exchange(p, peer, NULL, 0, to, p->count);
}

static void combine(planner_t *p, const char *left, char *right, size_t count)
{
    add(p, (coll_ordered_step_t){
               .action = STEP_COMBINE, .from = left, .to = right, .to_count = count});
}

static void copy(planner_t *p, const char *from, char *to, size_t count)
{
    if (from != to) {
        add(p,
            (coll_ordered_step_t){.action = STEP_COPY, .from = from, .to = to, .to_count = count});
    }
}

/* Joins what a peer sent to the sum. An op overwrites its right operand, so the two buffers change
 * roles when the peer is to the right. */
static void absorb(planner_t *p, int peer, range_t range)
{
    if (peer > p->rank) {
        char *left = p->sum;
        p->sum = p->spare;
        p->spare = left;
    }
    combine(p, at(p, p->spare, range), at(p, p->sum, range), range.count);
}

static void receive_and_absorb(planner_t *p, int peer)
{
    receive_from(p, peer, p->spare);
    absorb(p, peer, (range_t){0, p->count});
}

/* The other rank of this one's leaf, or -1. */
static int leaf_partner(const planner_t *p)
{
    return p->rank < 2 * p->tree.pairs ? p->rank ^ 1 : -1;
}

/* The rank that gathers a run of leaves: the root if it is among them. */
static int holder(const planner_t *p, int first_leaf, int leaves, int root)
{
    int root_leaf = avxplus_leaf_of(p->tree, root);
    return root_leaf >= first_leaf && root_leaf < first_leaf + leaves
               ? root
               : avxplus_last_rank(p->tree, first_leaf);
}

/* Leaves the result in the root's sum. */
static void plan_reduce(planner_t *p, int root)
{
    int leaf = avxplus_leaf_of(p->tree, p->rank);
    for (int leaves = 1; leaves <= p->tree.leaves; leaves *= 2) {
        int half = leaves / 2;
        int peer = half ? holder(p, (leaf ^ half) & -half, half, root) : leaf_partner(p);
        if (holder(p, leaf & -leaves, leaves, root) != p->rank) {
            send_to(p, peer, p->sum);
            return;
        }
        if (peer >= 0) {
            receive_and_absorb(p, peer);
        }
    }
}

/* With split, each level halves the range that a rank works on, and the way back joins them. */
static void plan_allreduce(planner_t *p, char *result, bool split)
{
    int partner = leaf_partner(p), leaf = avxplus_leaf_of(p->tree, p->rank), level = 0;
    range_t kept[MAX_LEVELS], given[MAX_LEVELS], mine = {0, p->count};
    if (partner > p->rank) {
        send_to(p, partner, p->sum);
        receive_from(p, partner, result);
        return;
    }
    if (partner >= 0) {
        receive_and_absorb(p, partner);
    }
    for (; 1 << level < p->tree.leaves; level++) {
        int peer = avxplus_last_rank(p->tree, leaf ^ 1 << level);
        range_t low = {mine.first, mine.count / 2},
                high = {mine.first + low.count, mine.count - low.count};
        given[level] = !split ? mine : peer > p->rank ? high : low;
        kept[level] = mine = !split ? mine : peer > p->rank ? low : high;
        exchange(p, peer, at(p, p->sum, given[level]), given[level].count, at(p, p->spare, mine),
                 mine.count);
        absorb(p, peer, mine);
    }
    copy(p, at(p, p->sum, mine), at(p, result, mine), mine.count);
    while (split && level-- > 0) {
        exchange(p, avxplus_last_rank(p->tree, leaf ^ 1 << level), at(p, result, kept[level]),
                 kept[level].count, at(p, result, given[level]), given[level].count);
    }
    if (partner >= 0) {
        send_to(p, partner, result);
    }
}

/* Rank r's result is the tree without the ranks above r: its own value, behind each whole subtree
 * to its left, nearest first. A leaf's last rank also works for its first, in first_result. */
static void plan_scan(planner_t *p, char *result, char *first_result)
{
    int partner = leaf_partner(p), leaf = avxplus_leaf_of(p->tree, p->rank);
    if (partner > p->rank) {
        send_to(p, partner, p->sum);
        receive_from(p, partner, result);
        return;
    }
    if (partner >= 0) {
        receive_from(p, partner, first_result);
        combine(p, first_result, p->sum, p->count);
    }
    copy(p, p->sum, result, p->count);
    for (int distance = 1; distance < p->tree.leaves; distance *= 2) {
        int peer = avxplus_last_rank(p->tree, leaf ^ distance);
        exchange(p, peer, p->sum, p->count, p->spare, p->count);
        if (peer < p->rank) {
            combine(p, p->spare, result, p->count);
            combine(p, p->spare, first_result, partner >= 0 ? p->count : 0);
        }
        absorb(p, peer, (range_t){0, p->count});
    }
    if (partner >= 0) {
        send_to(p, partner, first_result);
    }
}

/* Moves each rank's scan to the next rank. Odd ranks receive first, so that no chain forms. */
static void plan_shift(planner_t *p, const char *scanned, char *result)
{
    for (int turn = 0; turn < 2; turn++) {
        if (turn == p->rank % 2 && p->rank + 1 < ompi_comm_size(p->comm)) {
            send_to(p, p->rank + 1, scanned);
        } else if (turn != p->rank % 2 && p->rank > 0) {
            receive_from(p, p->rank - 1, result);
        }
    }
}

static void plan_broadcast(planner_t *p, char *buffer)
{
    int reach = p->rank ? p->rank & -p->rank : 2 * p->tree.leaves;
    if (p->rank) {
        receive_from(p, p->rank - reach, buffer);
    }
    while (reach /= 2) {
        if (p->rank + reach < ompi_comm_size(p->comm)) {
            send_to(p, p->rank + reach, buffer);
        }
    }
}

/* libnbc uses an intercommunicator's tags on its local communicator too, so we must do the same. */
static int tag_for(const avxplus_call_t *call)
{
    return call->mode == AVXPLUS_BLOCKING ? MCA_COLL_BASE_TAG_REDUCE
                                          : ompi_coll_base_nbc_reserve_tags(call->comm, 1);
}

/* Each group reduces to its rank 0, which sends the result across. */
static void plan_across(planner_t *p, const avxplus_call_t *call, char *result)
{
    coll_ordered_step_t across = {
        .action = STEP_EXCHANGE, .to = result, .comm = call->comm, .tag = p->tag};
    if (!avxplus_has_input(call)) {
        across.to_count = call->root == MPI_ROOT ? p->count : 0;
        add(p, across);
        return;
    }
    plan_reduce(p, 0);
    across.from = p->sum;
    across.from_count = p->count;
    if (call->kind == AVXPLUS_REDUCE) {
        across.peer = call->root;
    } else {
        across.to_count = p->count;
    }
    if (p->rank == 0) {
        add(p, across);
    }
    if (call->kind != AVXPLUS_REDUCE) {
        plan_broadcast(p, result);
    }
}

static void plan_call(planner_t *p, const avxplus_call_t *call, char *third, char *fourth)
{
    char *whole = avxplus_scatters(call) ? third : call->rbuf;
    p->tag = tag_for(call);
    if (avxplus_has_input(call)) {
        copy(p, avxplus_input(call), p->sum, p->count);
    }
    if (OMPI_COMM_IS_INTER(call->comm)) {
        plan_across(p, call, whole);
    } else if (call->kind == AVXPLUS_REDUCE) {
        plan_reduce(p, call->root);
        copy(p, p->sum, call->rbuf, p->rank == call->root ? p->count : 0);
    } else if (call->kind == AVXPLUS_SCAN) {
        plan_scan(p, call->rbuf, third);
    } else if (call->kind == AVXPLUS_EXSCAN) {
        plan_scan(p, fourth, third);
        plan_shift(p, fourth, call->rbuf);
    } else {
        plan_allreduce(p, whole, coll_ordered_worth_splitting(p->count * call->type->super.size));
    }
    if (avxplus_scatters(call)) {
        range_t block = {avxplus_offset_for(call, p->rank), avxplus_count_for(call, p->rank)};
        copy(p, at(p, whole, block), call->rbuf, block.count);
    }
}

coll_ordered_plan_t *coll_ordered_plan(const avxplus_call_t *call)
{
    ompi_communicator_t *comm =
        OMPI_COMM_IS_INTER(call->comm) ? call->comm->c_local_comm : call->comm;
    planner_t p = {.comm = comm,
                   .rank = ompi_comm_rank(comm),
                   .tree = avxplus_tree(ompi_comm_size(comm)),
                   .count = avxplus_total_count(call),
                   .extent = (ptrdiff_t) avxplus_extent(call->type)};

    ptrdiff_t gap = 0;
    size_t span =
        (size_t) opal_datatype_span(&call->type->super, (int64_t) p.count, &gap) / 64 * 64 + 64;
    size_t buffers = call->kind == AVXPLUS_EXSCAN                           ? 4
                     : call->kind == AVXPLUS_SCAN || avxplus_scatters(call) ? 3
                                                                            : 2;
    size_t steps = OTHER_STEPS + STEPS_PER_LEVEL * (size_t) __builtin_ctz((unsigned) p.tree.leaves);
    char *scratch = malloc(avxplus_has_input(call) ? buffers * span : 1);
    p.plan = malloc(sizeof *p.plan + steps * sizeof *p.plan->steps);
    if (!scratch || !p.plan) {
        free(scratch);
        free(p.plan);
        return NULL;
    }
    *p.plan = (coll_ordered_plan_t){.type = call->type, .op = call->op, .scratch = scratch};
    p.sum = scratch - gap;
    p.spare = p.sum + span;
    plan_call(&p, call, p.spare + span, p.spare + 2 * span);
    return p.plan;
}
