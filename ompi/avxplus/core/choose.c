#include "ompi/avxplus/core/choose.h"

#include <math.h>

/* Between nodes, the cheapest of these serves. */
static const avxplus_algorithm_t *const algorithms[] = {
    &avxplus_doubling, &avxplus_tree,      &avxplus_direct,    &avxplus_direct_blocks,
    &avxplus_grid,     &avxplus_hypercube, &avxplus_transpose,
};

enum {
    /* Up to here, a vector follows the fixed tree wherever its ranks are. Beyond, the copies that a
     * user's function needs would cost more than the host's way. */
    FIXED_BYTES = 8 << 10,
    /* In a flat group, a vector goes whole while a receiver reads at most this much. Where only one
     * receives, or few, that also lets the others go on without waiting. */
    PAIR_BYTES = 32 << 10,
    ALL_READ_BYTES = 8 << 10,
    FEW_READ_BYTES = 128 << 10,
    /* On a larger node, while it is at most this long. */
    NODE_BYTES = 2 << 10,
    /* Stripes and slices shorter than these are not worth their waits, or their messages. */
    NODE_STRIPE_BYTES = 1 << 10,
    LONG_STRIPE_BYTES = 256 << 10,
    NETWORK_SLICE_BYTES = 32 << 10,
    /* A round is one piece of every slice. On a node it stays in the L2 cache. */
    PAIR_PIECE_BYTES = 32 << 10,
    NODE_ROUND_BYTES = 128 << 10,
    NETWORK_ROUND_BYTES = 2 << 20,
    /* TCP sends so much without first asking the receiver. */
    MESSAGE_BYTES = 60 << 10,
    /* Within a node, the host's transport copies a message once, at a fixed cost for each. */
    NODE_MESSAGE_BYTES = 256 << 10,
    /* The totals of a Reduce overlap with its inputs only if there are several rounds. */
    REDUCE_ROUNDS = 4,
    LEAST_MESSAGE_BYTES = 12 << 10,
    /* A poll can rely on only one round, so a very long call that is polled has long ones. */
    POLLED_ROUND_BYTES = 1 << 20,
    /* Above this, calling a user's function for every rank in turn could cost more than a tree. */
    FLAT_USER_RANKS = 4
};

enum { ALGORITHM_COUNT = sizeof algorithms / sizeof(void *) };

bool avxplus_is_algorithm(const char *name)
{
    bool found = false;
    for (int i = 0; i < ALGORITHM_COUNT; i++) {
        found = found || strcmp(algorithms[i]->name, name) == 0;
    }
    return found;
}

static size_t bytes_of(const avxplus_question_t *call)
{
    return call->job->count * call->reducer->size;
}

static size_t partial_bytes_of(const avxplus_question_t *call)
{
    return call->job->count * call->reducer->partial_size;
}

static int clamp(size_t wanted, int most)
{
    return (int) avxplus_larger(1, avxplus_smaller(wanted, (size_t) most));
}

/* The longest vector that goes whole; between nodes, the longest that can. */
static size_t whole_limit(const avxplus_question_t *call, const avxplus_topology_t *t,
                          const avxplus_settings_t *settings)
{
    if (!call->reducer->kernel) {
        return t->nodes > 1 ? MESSAGE_BYTES : FIXED_BYTES;
    }
    bool hears_all = avxplus_hears_all(call->job->kind);
    unsigned read = hears_all ? ALL_READ_BYTES : FEW_READ_BYTES;
    /* A rank that only gives can then leave at once, while the other combines. */
    bool only_gives =
        !hears_all && call->job->kind != AVXPLUS_SCAN && call->form == AVXPLUS_BLOCKING;
    return settings->whole_bytes             ? settings->whole_bytes
           : t->nodes > 1 || t->remote_ranks ? MESSAGE_BYTES
           : t->ranks <= 2                   ? (only_gives ? AVXPLUS_MOST_WHOLE_BYTES : PAIR_BYTES)
           : t->ranks <= AVXPLUS_GROUP_SIZE
               ? avxplus_smaller(PAIR_BYTES, read / (unsigned) t->ranks)
           : hears_all ? NODE_BYTES
                       : FEW_READ_BYTES / AVXPLUS_GROUP_SIZE;
}

static const avxplus_rule_t *first_rule_from(const avxplus_question_t *call, size_t bytes,
                                             const avxplus_settings_t *settings)
{
    const avxplus_rule_t *first = NULL;
    for (int i = 0; i < settings->rule_count; i++) {
        const avxplus_rule_t *rule = &settings->rules[i];
        if (rule->kind == call->job->kind && rule->form == call->form && bytes <= rule->to
            && (!first || rule->from < first->from)) {
            first = rule;
        }
    }
    return first;
}

/* Two ranks have only one order, so the host can serve them wherever its way is the quicker. */
static bool is_pair(const avxplus_topology_t *t) { return t->ranks == 2 && t->nodes == 1; }

static avxplus_reason_t reason_for_all(avxplus_kind_t kind, avxplus_form_t form,
                                       const avxplus_topology_t *t,
                                       const avxplus_settings_t *settings)
{
    return avxplus_declines_all(settings) || form != AVXPLUS_BLOCKING ? settings->obstacle
           : settings->pinned_kinds >> kind & 1                       ? AVXPLUS_PINNED
           : settings->is_unshared && is_pair(t)                      ? AVXPLUS_NO_SHARED_MEMORY
                                                                      : AVXPLUS_OURS;
}

unsigned avxplus_declined_calls(const avxplus_topology_t *t, const avxplus_settings_t *settings)
{
    unsigned calls = 0;
    for (avxplus_form_t form = 0; form < AVXPLUS_FORM_COUNT; form++) {
        for (avxplus_kind_t kind = 0; kind < AVXPLUS_KIND_COUNT; kind++) {
            calls |= reason_for_all(kind, form, t, settings) ? avxplus_bit_of(kind, form) : 0;
        }
    }
    return calls;
}

static avxplus_reason_t reason_for(const avxplus_question_t *call, const avxplus_topology_t *t,
                                   const avxplus_settings_t *settings)
{
    if (call->only_ours || (call->deterministic && t->ranks + t->remote_ranks > 1)) {
        return AVXPLUS_OURS;
    }
    avxplus_reason_t reason = reason_for_all(call->job->kind, call->form, t, settings);
    if (reason) {
        return reason;
    }
    if (!call->reducer->kernel && bytes_of(call) > FIXED_BYTES) {
        return AVXPLUS_LONG_USER_VECTOR;
    }
    const avxplus_rule_t *rule = first_rule_from(call, bytes_of(call), settings);
    return rule && rule->from <= bytes_of(call) ? AVXPLUS_TUNED_AWAY : AVXPLUS_OURS;
}

static const avxplus_algorithm_t *short_algorithm(avxplus_kind_t kind)
{
    return avxplus_scans(kind)      ? &avxplus_hypercube
           : kind == AVXPLUS_REDUCE ? &avxplus_tree
                                    : &avxplus_doubling;
}

static bool has_even_blocks(const avxplus_question_t *call, const avxplus_topology_t *t)
{
    return avxplus_scatters(call->job->kind)
           && avxplus_longest_window(call->job, t->ranks)
                  <= 2 * call->job->count / (size_t) t->ranks + 1;
}

static void choose_on_node(const avxplus_question_t *call, const avxplus_topology_t *t,
                           avxplus_choice_t *choice)
{
    avxplus_kind_t kind = call->job->kind;
    avxplus_plan_key_t *key = &choice->slicing;
    size_t bytes = bytes_of(call), worthwhile = bytes / NODE_STRIPE_BYTES;
    bool flat = avxplus_is_flat(t), one_way = t->ranks == 2 && !avxplus_hears_all(kind);
    key->fixed = key->fixed || flat;
    key->by_rank = avxplus_scans(kind);
    key->algorithm = key->by_rank ? &avxplus_hypercube : &avxplus_groups;
    if (avxplus_scans(kind) || one_way) {
        key->stripes = 1;
        key->pairwise = !key->by_rank;
    } else if (has_even_blocks(call, t) && (flat || worthwhile >= (size_t) t->ranks)) {
        key->stripes = t->ranks;
        key->algorithm = &avxplus_direct_blocks;
    } else {
        size_t stripes = flat ? call->job->count : avxplus_smaller(worthwhile, AVXPLUS_GROUP_SIZE);
        key->stripes = clamp(avxplus_larger(stripes, bytes / LONG_STRIPE_BYTES), t->ranks);
    }
    choice->piece_bytes =
        key->stripes <= 2 ? PAIR_PIECE_BYTES : NODE_ROUND_BYTES / (size_t) key->stripes;
}

static avxplus_shape_t shape_of(const avxplus_question_t *call, const avxplus_topology_t *t,
                                const avxplus_plan_key_t *key)
{
    return (avxplus_shape_t){.kind = key->kind,
                             .players = key->by_rank ? t->ranks : t->nodes,
                             .by_rank = key->by_rank,
                             .whole = !key->stripes,
                             .fixed = key->fixed,
                             .even_blocks = has_even_blocks(call, t),
                             .bytes = (double) partial_bytes_of(call),
                             .rounds = 1,
                             .most_members = t->most_members,
                             .node_partials = key->by_rank ? t->most_members
                                              : key->fixed ? t->most_in_a_node
                                                           : 1,
                             .team_partials = key->by_rank ? t->most_members
                                              : key->fixed ? t->most_in_nodes
                                                           : 1};
}

/* Sets the key's stripes, and returns the length of a piece. */
static size_t cut_for_network(const avxplus_question_t *call, const avxplus_topology_t *t,
                              avxplus_plan_key_t *key, avxplus_shape_t *shape)
{
    const avxplus_algorithm_t *algorithm = key->algorithm;
    size_t slices = algorithm->slices ? (size_t) algorithm->slices(key->kind, shape->players) : 1;
    size_t bytes = bytes_of(call);
    size_t worthwhile = avxplus_smaller(bytes, NETWORK_ROUND_BYTES) / slices / NETWORK_SLICE_BYTES;
    key->stripes = key->by_rank || avxplus_scans(key->kind) ? 1
                   : algorithm->by_block                    ? t->most_members
                                                            : clamp(worthwhile, t->most_members);
    slices *= (size_t) key->stripes;
    size_t slice = bytes / slices + 1, piece = MESSAGE_BYTES;
    if (key->kind == AVXPLUS_REDUCE && algorithm->slices) {
        size_t rounds = (size_t) clamp(slice / LEAST_MESSAGE_BYTES, REDUCE_ROUNDS);
        piece = avxplus_smaller(piece, slice / rounds + 2 * (size_t) AVXPLUS_LINE);
    }
    if (call->form != AVXPLUS_BLOCKING && bytes > NETWORK_ROUND_BYTES) {
        piece = avxplus_larger(piece, POLLED_ROUND_BYTES / slices);
    }
    piece = avxplus_larger(NODE_STRIPE_BYTES, avxplus_smaller(piece, NETWORK_ROUND_BYTES / slices));
    shape->rounds = (double) avxplus_divide_up(slice, piece);
    return piece;
}

/* Returns the cost. */
static double choose_across_nodes(const avxplus_question_t *call, const avxplus_topology_t *t,
                                  const avxplus_settings_t *settings, avxplus_choice_t *choice)
{
    avxplus_plan_key_t key = choice->slicing;
    double least = INFINITY;
    /* Ranks play for themselves only where nodes cannot combine much of the fixed tree. */
    bool may_play_by_rank = avxplus_scans(key.kind) || (key.fixed && t->most_in_nodes > 1);
    for (int i = 0; i < 2 * ALGORITHM_COUNT; i++) {
        key.algorithm = algorithms[i / 2];
        key.by_rank = i % 2;
        if (key.by_rank && !may_play_by_rank) {
            continue;
        }
        key.stripes = 1;
        avxplus_shape_t shape = shape_of(call, t, &key);
        size_t piece = cut_for_network(call, t, &key, &shape);
        double cost = key.algorithm->cost(&shape);
        bool is_named =
            settings->algorithm && strcmp(key.algorithm->name, settings->algorithm) == 0;
        cost = is_named && cost < INFINITY ? -1 / cost : cost;
        if (cost < least) {
            least = cost;
            choice->slicing = key;
            choice->piece_bytes = piece;
        }
    }
    return least;
}

/* Between nodes, one message of an opening may carry several partial results. */
static size_t longest_message(const avxplus_question_t *call, const avxplus_topology_t *t,
                              const avxplus_plan_key_t *opening)
{
    int partials = opening->fixed && !opening->by_rank ? t->most_in_nodes : 1;
    return partial_bytes_of(call) * (size_t) partials;
}

/* A sliced call first takes the short one's way with no data, and a verdict's way back. */
static bool goes_whole_across_nodes(const avxplus_question_t *call, const avxplus_topology_t *t,
                                    const avxplus_settings_t *settings, avxplus_choice_t *choice)
{
    const avxplus_plan_key_t *key = &choice->opening;
    avxplus_shape_t shape = shape_of(call, t, key);
    bool fits = longest_message(call, t, key) <= choice->room;
    if (fits
        && (settings->whole_bytes || shape.bytes * shape.team_partials <= AVXPLUS_LEAST_MESSAGE)) {
        return true;
    }
    double whole = key->algorithm->cost(&shape),
           slicing = choose_across_nodes(call, t, settings, choice);
    shape.bytes = 0;
    return fits
           && whole <= slicing
                           + (avxplus_hears_all(key->kind) ? 1 : 2) * key->algorithm->cost(&shape);
}

/* Whatever the count, it takes the same way, so that ranks which disagree on that find out. */
static void choose_opening(const avxplus_question_t *call, const avxplus_topology_t *t,
                           avxplus_plan_key_t *key)
{
    bool scans = avxplus_scans(key->kind), flat = avxplus_is_flat(t);
    key->kind = avxplus_scatters(key->kind) ? AVXPLUS_ALLREDUCE : key->kind;
    /* A short call that does not block must not depend on another rank's combining. */
    key->pairwise = t->remote_ranks
                    || (!call->reducer->kernel && t->most_members > FLAT_USER_RANKS && !scans
                        && (call->form == AVXPLUS_BLOCKING || !flat));
    key->by_rank = t->remote_ranks || scans || (t->ranks > 1 && flat && !key->pairwise);
    key->fixed = key->fixed || t->nodes == 1 || key->by_rank;
    key->algorithm = t->remote_ranks                ? &avxplus_across
                     : key->by_rank || t->nodes > 1 ? short_algorithm(key->kind)
                                                    : &avxplus_groups;
}

/* The most that avxplus_run_flat may take of calls like this one. */
static size_t flat_limit(const avxplus_question_t *call, const avxplus_topology_t *t,
                         const avxplus_settings_t *settings, const avxplus_choice_t *choice)
{
    const avxplus_rule_t *rule = first_rule_from(call, 1, settings);
    /* What the op alone makes ours, another op would not. */
    if (call->form != AVXPLUS_BLOCKING || !avxplus_is_flat(t) || !choice->opening.by_rank
        || reason_for_all(call->job->kind, call->form, t, settings)) {
        return 0;
    }
    return rule ? avxplus_smaller(choice->room, rule->from ? rule->from - 1 : 0) : choice->room;
}

void avxplus_choose(const avxplus_question_t *call, const avxplus_topology_t *t,
                    const avxplus_settings_t *settings, avxplus_choice_t *choice)
{
    const avxplus_job_t *job = call->job;
    choice->room = whole_limit(call, t, settings);
    choice->reason = reason_for(call, t, settings);
    choice->flat_bytes = 0;
    if (choice->reason != AVXPLUS_OURS) {
        return;
    }
    choice->opening = choice->slicing =
        (avxplus_plan_key_t){.kind = job->kind,
                             .root = job->kind == AVXPLUS_REDUCE ? job->root : 0,
                             .fixed = call->deterministic || bytes_of(call) <= FIXED_BYTES
                                      || (avxplus_scans(job->kind) && !t->in_blocks),
                             .shared = true};
    choose_opening(call, t, &choice->opening);
    choice->flat_bytes = flat_limit(call, t, settings, choice);
    if (!call->reducer->kernel) {
        choice->is_long = bytes_of(call) > FIXED_BYTES
                          || longest_message(call, t, &choice->opening) > choice->room;
    } else if (t->nodes > 1 && !t->remote_ranks) {
        choice->is_long = !goes_whole_across_nodes(call, t, settings, choice);
    } else {
        choice->is_long = partial_bytes_of(call) > choice->room;
    }
    if (!choice->is_long || !call->reducer->kernel) {
        choice->slicing.stripes = 0;
    } else if (t->remote_ranks) {
        choice->slicing = choice->opening;
        choice->slicing.stripes = 1;
        choice->piece_bytes = MESSAGE_BYTES;
    } else if (t->nodes == 1) {
        choose_on_node(call, t, choice);
    }
}

static bool is_one_node(const avxplus_topology_t *t)
{
    return t->nodes == 1 && t->ranks > 1 && !t->remote_ranks;
}

avxplus_plan_key_t avxplus_opening_by_messages(const avxplus_topology_t *t,
                                               const avxplus_choice_t *choice)
{
    avxplus_plan_key_t key = choice->opening;
    key.shared = false;
    if (is_one_node(t)) {
        key.by_rank = true;
        key.algorithm = short_algorithm(key.kind);
    }
    return key;
}

void avxplus_slice_by_messages(const avxplus_topology_t *t, avxplus_choice_t *choice)
{
    choice->slicing.shared = false;
    if (is_one_node(t)) {
        choice->piece_bytes = avxplus_smaller(
            NODE_MESSAGE_BYTES, NETWORK_ROUND_BYTES / 2 / (size_t) choice->slicing.stripes);
    }
}
