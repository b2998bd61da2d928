#include "ompi/avxplus/core/plan.h"

#include <stdlib.h>

/* One of the groups that this rank is in. */
typedef struct {
    avxplus_group_t parts[AVXPLUS_GROUP_SIZE];
    int count, mine;
} level_t;

/* A plan is written twice: once with no arrays, to count, and once into them. */
typedef struct {
    const avxplus_topology_t *topology;
    avxplus_plan_key_t key;
    avxplus_plan_t *plan;
    avxplus_step_t unkept_step;
    int lane, lanes;
    int depth;
    int swaps;      /* in so many top levels there is no owner: the parts swap their results */
    bool butterfly; /* and there each rank, or each node, swaps for itself */
    avxplus_group_t whole;
    level_t levels[AVXPLUS_MAX_DEPTH];
    int owners[AVXPLUS_MAX_DEPTH + 1];
} planner_t;

static const avxplus_source_t input = {AVXPLUS_INPUT, 0};

#define APPEND(plan, array, counter, ...)                                                \
    ((plan)->array ? (void) ((plan)->array[(plan)->counter] = (__VA_ARGS__)) : (void) 0, \
     (plan)->counter++)

static avxplus_step_t *step_of(planner_t *p, avxplus_source_t value)
{
    return p->plan->steps ? &p->plan->steps[value.index] : &p->unkept_step;
}

static avxplus_peer_t peer(const planner_t *p, int rank, const avxplus_group_t *wanting)
{
    const avxplus_topology_t *t = p->topology;
    avxplus_peer_t made = {rank, p->key.shared ? avxplus_member_of(t, rank) : -1, t->ranks, 0};
    for (int i = 0; wanting && avxplus_scatters(p->key.kind) && i < avxplus_ranks_in(t, *wanting);
         i++) {
        int other = avxplus_rank_at(t, *wanting, i);
        made.low = other < made.low ? other : made.low;
        made.high = other > made.high ? other : made.high;
    }
    return made;
}

static avxplus_source_t add_inbound(planner_t *p, avxplus_peer_t from, int stage,
                                    avxplus_form_t form, bool asks)
{
    avxplus_way_t way = form == AVXPLUS_FINAL ? AVXPLUS_DOWN : AVXPLUS_UP;
    return (avxplus_source_t){AVXPLUS_INBOUND,
                              APPEND(p->plan, inbounds, inbound_count,
                                     (avxplus_inbound_t){from, stage, p->lane, way, form, asks})};
}

/* The result of one part of a level, from the rank that has it. */
static avxplus_source_t part_from(planner_t *p, int level, int part, int rank, bool asks)
{
    bool single = avxplus_ranks_in(p->topology, p->levels[level].parts[part]) == 1;
    return add_inbound(p, peer(p, rank, NULL), -level - 1, single ? AVXPLUS_RAW : AVXPLUS_PARTIAL,
                       asks);
}

static avxplus_source_t add_step(planner_t *p, int stage, avxplus_form_t form,
                                 const avxplus_source_t *sources, int taken, int values)
{
    avxplus_plan_t *plan = p->plan;
    avxplus_step_t step = {.stage = stage,
                           .lane = p->lane,
                           .way = form == AVXPLUS_FINAL ? AVXPLUS_DOWN : AVXPLUS_UP,
                           .form = form,
                           .first_source = plan->source_count,
                           .taken = taken,
                           .values = values};
    for (int i = 0; i < taken; i++) {
        APPEND(plan, sources, source_count, sources[i]);
        if (sources[i].from == AVXPLUS_OWN_STEP) {
            step_of(p, sources[i])->is_source = true;
        }
    }
    plan->widest = taken > plan->widest ? taken : plan->widest;
    return (avxplus_source_t){AVXPLUS_OWN_STEP, APPEND(plan, steps, step_count, step)};
}

static avxplus_source_t add_copy(planner_t *p, int stage, avxplus_form_t form,
                                 avxplus_source_t source)
{
    avxplus_source_t copy = add_step(p, stage, form, &source, 1, 1);
    step_of(p, copy)->copies = true;
    return copy;
}

/* A step's readers must be added one after another. */
static void add_reader(planner_t *p, avxplus_source_t value, avxplus_peer_t reader)
{
    avxplus_step_t *step = step_of(p, value);
    int index = APPEND(p->plan, readers, reader_count, reader);
    step->first_reader = index - step->readers++;
    step->near_readers += reader.member >= 0;
    p->plan->posts = p->plan->posts || reader.member >= 0;
}

static void expect_verdict(planner_t *p, int rank)
{
    if (!p->key.lanes && !avxplus_hears_all(p->key.kind)) {
        p->plan->verdict = add_inbound(p, peer(p, rank, NULL), 0, AVXPLUS_FINAL, false).index;
    }
}

/* Only a step can have readers. */
static avxplus_source_t as_step(planner_t *p, avxplus_source_t value)
{
    return value.from == AVXPLUS_INPUT ? add_copy(p, -p->depth, AVXPLUS_RAW, value) : value;
}

static avxplus_source_t as_final(planner_t *p, avxplus_source_t value, int stage)
{
    return add_step(p, stage, AVXPLUS_FINAL, &value, 1, 1);
}

static avxplus_group_t group_at(const planner_t *p, int depth)
{
    return depth ? p->levels[depth - 1].parts[p->levels[depth - 1].mine] : p->whole;
}

/* A group's owner also owns the part that it is in, which saves a transfer. */
static int owner_of(const planner_t *p, int level, int part)
{
    avxplus_group_t group = p->levels[level].parts[part];
    return avxplus_contains(p->topology, group, p->owners[level])
               ? p->owners[level]
               : avxplus_pick(p->topology, group, p->lane, p->lanes);
}

static avxplus_source_t combine_level(planner_t *p, int level, const avxplus_source_t *sources)
{
    int count = p->levels[level].count;
    return add_step(p, -level, level ? AVXPLUS_PARTIAL : AVXPLUS_FINAL, sources, count, count);
}

static avxplus_source_t gather(planner_t *p, int level, avxplus_source_t own)
{
    avxplus_source_t sources[AVXPLUS_GROUP_SIZE];
    for (int part = 0; part < p->levels[level].count; part++) {
        sources[part] = part == p->levels[level].mine
                            ? own
                            : part_from(p, level, part, owner_of(p, level, part),
                                        p->key.kind == AVXPLUS_REDUCE);
    }
    return combine_level(p, level, sources);
}

/* After a swap, several ranks of a part hold its result. */
static int holders_in(const planner_t *p, avxplus_group_t part)
{
    return p->butterfly ? part.count : 1;
}

static int holder(const planner_t *p, avxplus_group_t part, int index)
{
    if (p->butterfly) {
        part = (avxplus_group_t){part.unit, part.first + index, 1};
    }
    return avxplus_pick(p->topology, part, 0, 1);
}

static avxplus_source_t swap(planner_t *p, int level, avxplus_source_t own)
{
    const level_t *l = &p->levels[level];
    avxplus_source_t sources[AVXPLUS_GROUP_SIZE], given = as_step(p, own);
    avxplus_group_t mine = l->parts[l->mine];
    int index = p->butterfly ? group_at(p, p->swaps).first - mine.first : 0;
    for (int part = 0; part < l->count; part++) {
        avxplus_group_t other = l->parts[part];
        int holders = holders_in(p, other);
        for (int i = index; part != l->mine && i < holders; i += holders_in(p, mine)) {
            add_reader(p, given, peer(p, holder(p, other, i), NULL));
        }
        sources[part] = part == l->mine
                            ? own
                            : part_from(p, level, part, holder(p, other, index % holders), false);
    }
    return combine_level(p, level, sources);
}

/* Returns the highest level that this rank owns. */
static int find_owners(planner_t *p, int top_owner)
{
    int top = p->depth;
    p->owners[p->swaps] = top_owner;
    for (int level = p->swaps; level < p->depth; level++) {
        p->owners[level + 1] = owner_of(p, level, p->levels[level].mine);
    }
    while (top > p->swaps && p->owners[top - 1] == p->topology->rank) {
        top--;
    }
    return top;
}

/* Returns the total, if this rank comes to have it. */
static avxplus_source_t climb(planner_t *p, int top)
{
    avxplus_source_t value = input;
    for (int level = p->depth - 1; level >= top; level--) {
        value = gather(p, level, value);
    }
    if (top > p->swaps) {
        add_reader(p, as_step(p, value), peer(p, p->owners[top - 1], NULL));
        expect_verdict(p, p->owners[top - 1]);
        return (avxplus_source_t){AVXPLUS_NOTHING, 0};
    }
    for (int level = p->swaps - 1; level >= 0; level--) {
        value = swap(p, level, value);
    }
    return p->depth ? value : as_final(p, value, 0);
}

static avxplus_source_t relay(planner_t *p, avxplus_peer_t from, int stage)
{
    return add_copy(p, stage + 1, AVXPLUS_FINAL,
                    add_inbound(p, from, stage, AVXPLUS_FINAL, p->key.kind == AVXPLUS_REDUCE));
}

/* The top owner has the total at `stage`. */
static void descend(planner_t *p, int top, avxplus_source_t total, int stage)
{
    if (top > p->swaps) {
        avxplus_group_t mine = group_at(p, top);
        for (int level = p->swaps + 1; level < top; level++) {
            stage += p->owners[level] != p->owners[level - 1];
        }
        total = relay(p, peer(p, p->owners[top - 1], &mine), stage);
    }
    step_of(p, total)->delivers = true;
    for (int level = top; level < p->depth; level++) {
        const level_t *l = &p->levels[level];
        for (int part = 0; part < l->count; part++) {
            if (part != l->mine) {
                add_reader(p, total, peer(p, owner_of(p, level, part), &l->parts[part]));
            }
        }
    }
}

static void plan_allreduce(planner_t *p)
{
    int top = find_owners(p, avxplus_pick(p->topology, group_at(p, p->swaps), p->lane, p->lanes));
    descend(p, top, climb(p, top), 0);
}

static void plan_reduce(planner_t *p)
{
    int root = p->key.root, rank = p->topology->rank;
    int owner = p->lanes > 1 ? avxplus_pick(p->topology, p->whole, p->lane, p->lanes) : root;
    avxplus_source_t total = climb(p, find_owners(p, owner));
    if (rank == root) {
        step_of(p, rank == owner ? total : relay(p, peer(p, owner, NULL), 0))->delivers = true;
    } else if (rank == owner) {
        add_reader(p, total, peer(p, root, NULL));
    }
}

/* Each group of an intercommunicator reduces to its rank 0, which sends the total across. */
static void plan_across(planner_t *p)
{
    const avxplus_topology_t *t = p->topology;
    bool rooted = p->key.kind == AVXPLUS_REDUCE;
    avxplus_peer_t across =
        peer(p, rooted && p->key.root >= t->ranks ? p->key.root : t->ranks, NULL);
    if (rooted && p->key.root == AVXPLUS_BYSTANDER) {
        return;
    }
    if (rooted && p->key.root == t->rank) {
        step_of(p, relay(p, across, 0))->delivers = true;
        return;
    }
    int top = find_owners(p, 0);
    avxplus_source_t total = climb(p, top);
    if (top == 0) {
        add_reader(p, total, across);
        expect_verdict(p, across.rank);
    }
    if (!rooted) {
        descend(p, top, top == 0 ? relay(p, across, 0) : total, 1);
    }
}

/* Joins the parts to the left of this rank's, if any, to what it has. Without them, a copy keeps
 * the value within reach of the next stage. */
static avxplus_source_t extend(planner_t *p, int level, avxplus_source_t *left,
                               avxplus_source_t own, avxplus_form_t form)
{
    const level_t *l = &p->levels[level];
    if (l->mine == 0) {
        return own.from == AVXPLUS_OWN_STEP ? add_copy(p, -level, AVXPLUS_PARTIAL, own) : own;
    }
    left[l->mine] = own;
    return add_step(p, -level, form, left, l->mine + (own.from != AVXPLUS_NOTHING), l->count);
}

/* The prefix of a group's last rank is that group's total, which the later ranks need. */
static void share_total(planner_t *p, int level, avxplus_source_t total)
{
    avxplus_group_t group = group_at(p, level);
    total = as_step(p, total);
    expect_verdict(p, group.first + group.count - 1);
    for (int rank = p->topology->rank + 1; rank < group.first + group.count; rank++) {
        add_reader(p, total, peer(p, rank, NULL));
    }
}

/* A rank's result is the tree without the later ranks. */
static void plan_scan(planner_t *p)
{
    int top = 0, shared = p->depth - 1;
    while (top < p->depth && p->levels[top].mine == 0) {
        top++;
    }
    while (shared >= 0 && p->levels[shared].mine == p->levels[shared].count - 1) {
        shared--;
    }
    bool inclusive = p->key.kind == AVXPLUS_SCAN;
    avxplus_source_t total = input, result = {inclusive ? AVXPLUS_INPUT : AVXPLUS_NOTHING, 0};
    for (int level = p->depth - 1; level >= 0; level--) {
        const level_t *l = &p->levels[level];
        avxplus_source_t left[AVXPLUS_GROUP_SIZE];
        if (level == shared) {
            share_total(p, level, total);
        }
        for (int part = 0; part < l->mine; part++) {
            left[part] = part_from(p, level, part, l->parts[part].first + l->parts[part].count - 1,
                                   level > shared);
        }
        bool totals = shared >= 0 && level > shared;
        if (totals) {
            total = extend(p, level, left, total, AVXPLUS_PARTIAL);
        }
        if (totals && inclusive && level > top) {
            result = total;
        } else if (level >= top) {
            result = extend(p, level, left, result, level > top ? AVXPLUS_PARTIAL : AVXPLUS_FINAL);
        }
    }
    if (result.from != AVXPLUS_NOTHING) {
        step_of(p, result.from == AVXPLUS_INPUT ? as_final(p, result, 0) : result)->delivers = true;
    }
}

static avxplus_cut_t cut_for(const planner_t *p)
{
    const avxplus_plan_key_t *key = &p->key;
    bool grouped = p->topology->nodes > 1 || key->shared || !key->fixed;
    if (key->binary || (!grouped && p->lanes == 1)) {
        return AVXPLUS_IN_HALVES;
    }
    return p->lanes == 1 || (key->fixed && grouped) ? AVXPLUS_WIDE_IN_NODES : AVXPLUS_WIDE;
}

/* Finds the groups that this rank is in, from the whole communicator down. */
static int find_levels(planner_t *p)
{
    const avxplus_topology_t *t = p->topology;
    int near_levels = 0;
    p->whole = p->key.fixed ? (avxplus_group_t){AVXPLUS_OF_RANKS, 0, t->ranks}
                            : (avxplus_group_t){AVXPLUS_OF_NODES, 0, t->nodes};
    p->butterfly = p->key.fixed ? t->nodes <= 1 && !p->key.shared : t->nodes > 1;
    p->depth = p->swaps = 0;
    bool may_swap = !p->key.lanes && avxplus_hears_all(p->key.kind) && !t->remote_ranks;
    for (avxplus_group_t group; avxplus_ranks_in(t, group = group_at(p, p->depth)) > 1;
         p->depth++) {
        level_t *l = &p->levels[p->depth];
        l->count = avxplus_split(t, group, cut_for(p), l->parts);
        for (l->mine = 0; !avxplus_contains(t, l->parts[l->mine], t->rank);) {
            l->mine++;
        }
        bool swaps = p->butterfly ? l->parts[0].unit != AVXPLUS_OF_SEATS
                                  : !p->depth && (l->count == 2 || l->count == t->ranks);
        p->swaps += may_swap && swaps;
        near_levels += avxplus_member_of(t, avxplus_rank_at(t, l->parts[!l->mine], 0)) >= 0;
    }
    return near_levels;
}

static void write_plan(planner_t *p)
{
    for (p->lane = 0; p->lane < p->lanes; p->lane++) {
        if (p->topology->remote_ranks) {
            plan_across(p);
        } else if (avxplus_scans(p->key.kind)) {
            plan_scan(p);
        } else if (p->key.kind == AVXPLUS_REDUCE) {
            plan_reduce(p);
        } else {
            plan_allreduce(p);
        }
    }
}

static avxplus_plan_t *allocate_like(const avxplus_plan_t *n, bool agenda)
{
    size_t entries = agenda ? (size_t) n->step_count + (size_t) n->inbound_count : 0;
    avxplus_plan_t *plan =
        malloc(sizeof *plan + (size_t) n->step_count * sizeof *n->steps
               + (size_t) n->source_count * sizeof *n->sources
               + (size_t) n->inbound_count * sizeof *n->inbounds
               + (size_t) n->reader_count * sizeof *n->readers + entries * sizeof *n->agenda);
    if (plan) {
        *plan = (avxplus_plan_t){.verdict = -1, .steps = (void *) (plan + 1)};
        plan->sources = (void *) (plan->steps + n->step_count);
        plan->inbounds = (void *) (plan->sources + n->source_count);
        plan->readers = (void *) (plan->inbounds + n->inbound_count);
        plan->agenda = (void *) (plan->readers + n->reader_count);
    }
    return plan;
}

avxplus_plan_t *avxplus_make_plan(const avxplus_topology_t *topology, const avxplus_plan_key_t *key)
{
    /* Too large for the stack of a small thread. */
    planner_t *p = malloc(sizeof *p);
    if (!p) {
        return NULL;
    }
    avxplus_plan_t counts = {0};
    p->topology = topology;
    p->key = *key;
    p->lanes = key->lanes ? key->lanes : 1;
    p->plan = &counts;
    p->unkept_step = (avxplus_step_t){0};
    int levels = find_levels(p);
    write_plan(p);
    avxplus_plan_t *plan = p->plan = allocate_like(&counts, key->lanes);
    if (plan) {
        write_plan(p);
        plan->key = *key;
        plan->levels = levels ? levels : 1;
        plan->users = 1;
    }
    free(p);
    return plan;
}
