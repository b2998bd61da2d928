#include "ompi/avxplus/core/choose.h"

#include "ompi/avxplus/core/choose_network.h"
#include "ompi/avxplus/core/plans/plan.h"

enum {
    /* Up to here, a vector follows the fixed tree wherever its ranks are. Beyond, the copies that a
     * user's function needs would cost more than the host's way. */
    FIXED_BYTES = 8 << 10,
    /* In a flat group, a vector goes whole while a receiver reads at most this much. Where only one
     * receives, or few, that also lets the others go on without waiting. */
    PAIR_BYTES = 32 << 10,
    ALL_READ_BYTES = 8 << 10,
    FEW_READ_BYTES = 128 << 10,
    /* A call that does not block needs only one turn if it goes whole, and several in slices. */
    ALL_READ_BYTES_OF_REQUEST = 32 << 10,
    /* On a larger node, while it is at most this long. */
    NODE_BYTES = 2 << 10,
    /* Stripes shorter than these are not worth their waits. */
    NODE_STRIPE_BYTES = 1 << 10,
    LONG_STRIPE_BYTES = 256 << 10,
    /* A round is one piece of every slice. On a node it stays in the L2 cache. */
    PAIR_PIECE_BYTES = 32 << 10,
    NODE_ROUND_BYTES = 128 << 10,
    /* The ranks of a pair's Allreduce both work from the start, so they gain from fewer turns. */
    PAIR_ALLREDUCE_PIECE_BYTES = 128 << 10,
    /* Within a node, the host's transport copies a message once, at a fixed cost for each. */
    NODE_MESSAGE_BYTES = 256 << 10,
    /* Above this, calling a user's function for every rank in turn could cost more than a tree. */
    FLAT_USER_RANKS = 4
};

/* The longest vector that goes whole; between nodes, the longest that can. */
static size_t whole_limit(const avxplus_question_t *call, const avxplus_topology_t *topology,
                          const avxplus_settings_t *settings)
{
    avxplus_kind_t kind = call->args->kind;
    bool hears_all = avxplus_hears_all(kind);
    if (!call->reducer->kernel && topology->nodes > 1) {
        return AVXPLUS_MESSAGE_BYTES;
    }
    if (!call->reducer->kernel) {
        return FIXED_BYTES;
    }
    if (settings->whole_bytes) {
        return settings->whole_bytes;
    }
    if (topology->nodes > 1 || topology->remote_ranks) {
        return AVXPLUS_MESSAGE_BYTES;
    }
    if (topology->ranks <= 2) {
        /* A rank that only sends can leave at once, while the other combines. */
        bool one_only_sends = !hears_all && kind != AVXPLUS_SCAN && call->form == AVXPLUS_BLOCKING;
        return one_only_sends ? AVXPLUS_MOST_WHOLE_BYTES : PAIR_BYTES;
    }
    if (topology->ranks <= AVXPLUS_GROUP_SIZE) {
        /* A receiver reads every rank's vector. */
        size_t most_read = FEW_READ_BYTES;
        if (hears_all) {
            most_read = call->form == AVXPLUS_BLOCKING ? ALL_READ_BYTES : ALL_READ_BYTES_OF_REQUEST;
        }
        return avxplus_smaller(PAIR_BYTES, most_read / (size_t) topology->ranks);
    }
    if (hears_all) {
        return NODE_BYTES;
    }
    /* A receiver reads one group's vectors. */
    return FEW_READ_BYTES / AVXPLUS_GROUP_SIZE;
}

/* Of the call's rules that reach `bytes` or beyond, the one that starts lowest. */
static const avxplus_rule_t *first_rule_from(const avxplus_question_t *call, size_t bytes,
                                             const avxplus_settings_t *settings)
{
    const avxplus_rule_t *first = NULL;
    for (int i = 0; i < settings->rule_count; i++) {
        const avxplus_rule_t *rule = &settings->rules[i];
        if (rule->kind != call->args->kind || rule->form != call->form || rule->to < bytes) {
            continue;
        }
        if (!first || rule->from < first->from) {
            first = rule;
        }
    }
    return first;
}

/* Two ranks have only one order, so the host can serve them wherever its way is the quicker. */
static bool is_pair(const avxplus_topology_t *topology)
{
    return topology->ranks == 2 && topology->nodes == 1;
}

avxplus_reason_t avxplus_reason_to_decline(avxplus_kind_t kind, avxplus_form_t form,
                                           const avxplus_topology_t *topology,
                                           const avxplus_settings_t *settings)
{
    if (avxplus_declines_all(settings)) {
        return settings->obstacle;
    }
    if (form != AVXPLUS_BLOCKING) {
        return AVXPLUS_OURS;
    }
    if (settings->pinned_kinds & (1U << kind)) {
        return AVXPLUS_PINNED;
    }
    if (settings->is_unshared && is_pair(topology)) {
        return AVXPLUS_NO_SHARED_MEMORY;
    }
    return AVXPLUS_OURS;
}

unsigned avxplus_declined_calls(const avxplus_topology_t *topology,
                                const avxplus_settings_t *settings)
{
    unsigned calls = 0;
    for (avxplus_form_t form = 0; form < AVXPLUS_FORM_COUNT; form++) {
        for (avxplus_kind_t kind = 0; kind < AVXPLUS_KIND_COUNT; kind++) {
            if (avxplus_reason_to_decline(kind, form, topology, settings) != AVXPLUS_OURS) {
                calls |= avxplus_bit_of(kind, form);
            }
        }
    }
    return calls;
}

static avxplus_reason_t reason_for(const avxplus_question_t *call,
                                   const avxplus_topology_t *topology,
                                   const avxplus_settings_t *settings)
{
    if (call->only_ours || (call->deterministic && topology->ranks + topology->remote_ranks > 1)) {
        return AVXPLUS_OURS;
    }
    avxplus_reason_t reason =
        avxplus_reason_to_decline(call->args->kind, call->form, topology, settings);
    if (reason) {
        return reason;
    }
    if (!call->reducer->kernel && avxplus_bytes_of(call) > FIXED_BYTES) {
        return AVXPLUS_LONG_USER_VECTOR;
    }
    const avxplus_rule_t *rule = first_rule_from(call, avxplus_bytes_of(call), settings);
    if (rule && rule->from <= avxplus_bytes_of(call)) {
        return AVXPLUS_TUNED_AWAY;
    }
    return AVXPLUS_OURS;
}

static const avxplus_algorithm_t *short_algorithm(avxplus_kind_t kind)
{
    if (avxplus_scans(kind)) {
        return &avxplus_hypercube;
    }
    if (kind == AVXPLUS_REDUCE) {
        return &avxplus_tree;
    }
    return &avxplus_doubling;
}

static int stripes_on_node(const avxplus_question_t *call, const avxplus_topology_t *topology)
{
    if (avxplus_is_flat(topology)) {
        return avxplus_clamp(
            avxplus_larger(call->args->count, avxplus_bytes_of(call) / LONG_STRIPE_BYTES),
            topology->ranks);
    }
    size_t worthwhile =
        avxplus_smaller(avxplus_bytes_of(call) / NODE_STRIPE_BYTES, AVXPLUS_GROUP_SIZE);
    return avxplus_clamp(avxplus_larger(worthwhile, avxplus_bytes_of(call) / LONG_STRIPE_BYTES),
                         topology->ranks);
}

static void choose_on_node(const avxplus_question_t *call, const avxplus_topology_t *topology,
                           avxplus_choice_t *choice)
{
    avxplus_kind_t kind = call->args->kind;
    avxplus_plan_key_t *key = &choice->sliced_key;
    bool is_flat = avxplus_is_flat(topology);
    bool blocks_are_long = avxplus_bytes_of(call) / NODE_STRIPE_BYTES >= (size_t) topology->ranks;
    if (is_flat) {
        key->fixed = true;
    }
    if (avxplus_scans(kind)) {
        key->algorithm = &avxplus_hypercube;
        key->by_rank = true;
        key->stripes = 1;
    } else if (topology->ranks == 2 && kind == AVXPLUS_REDUCE) {
        key->algorithm = &avxplus_groups;
        key->pairwise = true;
        key->stripes = 1;
    } else if (avxplus_has_even_blocks(call, topology) && (is_flat || blocks_are_long)) {
        key->algorithm = &avxplus_direct_blocks;
        key->stripes = topology->ranks;
    } else {
        key->algorithm = &avxplus_groups;
        key->stripes = stripes_on_node(call, topology);
    }
    choice->piece_bytes = PAIR_PIECE_BYTES;
    if (key->stripes > 2) {
        choice->piece_bytes = NODE_ROUND_BYTES / (size_t) key->stripes;
    } else if (topology->ranks == 2 && kind == AVXPLUS_ALLREDUCE) {
        choice->piece_bytes = PAIR_ALLREDUCE_PIECE_BYTES;
    }
}

static bool combines_pairwise(const avxplus_question_t *call, const avxplus_topology_t *topology)
{
    if (call->reducer->kernel || topology->most_members <= FLAT_USER_RANKS
        || avxplus_scans(call->args->kind)) {
        return false;
    }
    /* A short call that does not block must not depend on another rank's combining. */
    return call->form == AVXPLUS_BLOCKING || !avxplus_is_flat(topology);
}

/* The whole plan takes one way whatever the count, so that ranks with different counts find out. */
static void choose_whole_plan(const avxplus_question_t *call, const avxplus_topology_t *topology,
                              avxplus_plan_key_t *key)
{
    if (avxplus_scatters(key->kind)) {
        key->kind = AVXPLUS_ALLREDUCE;
    }
    if (topology->remote_ranks) {
        key->algorithm = &avxplus_across;
        key->pairwise = true;
        key->by_rank = true;
        key->fixed = true;
        return;
    }
    key->pairwise = combines_pairwise(call, topology);
    bool all_read_all = topology->ranks > 1 && avxplus_is_flat(topology) && !key->pairwise;
    key->by_rank = avxplus_scans(key->kind) || all_read_all;
    if (key->by_rank || topology->nodes == 1) {
        key->fixed = true;
    }
    if (key->by_rank || topology->nodes > 1) {
        key->algorithm = short_algorithm(key->kind);
    } else {
        key->algorithm = &avxplus_groups;
    }
    if (!key->by_rank && topology->nodes > 1) {
        key->radix = avxplus_radix_across_nodes(call, topology);
        key->ends_in_blocks =
            avxplus_scatters(call->args->kind) && call->reducer->kernel && topology->in_blocks;
    }
}

/* The most that avxplus_run_flat may take of calls like this one. */
static size_t flat_limit(const avxplus_question_t *call, const avxplus_topology_t *topology,
                         const avxplus_settings_t *settings, const avxplus_choice_t *choice)
{
    if (call->form != AVXPLUS_BLOCKING || !avxplus_is_flat(topology)
        || !choice->whole_key.by_rank) {
        return 0;
    }
    /* The limit serves later calls with other ops. If this call is ours only because of its op,
     * those calls are the host's. */
    if (avxplus_reason_to_decline(call->args->kind, call->form, topology, settings)
        != AVXPLUS_OURS) {
        return 0;
    }
    const avxplus_rule_t *rule = first_rule_from(call, 1, settings);
    if (!rule) {
        return choice->room;
    }
    if (rule->from == 0) {
        return 0;
    }
    return avxplus_smaller(choice->room, rule->from - 1);
}

static bool follows_fixed_tree(const avxplus_question_t *call, const avxplus_topology_t *topology)
{
    /* A scan can join nodes' totals only if each node's ranks are consecutive. */
    bool scans_mixed_nodes = avxplus_scans(call->args->kind) && !topology->in_blocks;
    return call->deterministic || avxplus_bytes_of(call) <= FIXED_BYTES || scans_mixed_nodes;
}

void avxplus_choose(const avxplus_question_t *call, const avxplus_topology_t *topology,
                    const avxplus_settings_t *settings, avxplus_choice_t *choice)
{
    choice->room = whole_limit(call, topology, settings);
    choice->reason = reason_for(call, topology, settings);
    choice->flat_bytes = 0;
    choice->least_piece_bytes = 0;
    if (choice->reason != AVXPLUS_OURS) {
        return;
    }
    assert(topology->nodes > 0);
    avxplus_plan_key_t key = {.kind = call->args->kind,
                              .radix = 2,
                              .fixed = follows_fixed_tree(call, topology),
                              .shared = true};
    if (key.kind == AVXPLUS_REDUCE) {
        key.root = call->args->root;
    }
    choice->whole_key = key;
    choice->sliced_key = key;
    choose_whole_plan(call, topology, &choice->whole_key);
    choice->flat_bytes = flat_limit(call, topology, settings, choice);

    if (!call->reducer->kernel) {
        choice->is_long =
            avxplus_bytes_of(call) > FIXED_BYTES || !avxplus_fits_whole(call, topology, choice);
    } else if (topology->nodes > 1 && !topology->remote_ranks) {
        choice->is_long = !avxplus_goes_whole_across_nodes(call, topology, settings, choice);
    } else {
        choice->is_long = avxplus_partial_bytes_of(call) > choice->room;
    }

    if (!choice->is_long || !call->reducer->kernel) {
        choice->sliced_key.stripes = 0;
    } else if (topology->remote_ranks) {
        choice->sliced_key = choice->whole_key;
        choice->sliced_key.stripes = 1;
        choice->piece_bytes = AVXPLUS_MESSAGE_BYTES;
    } else if (topology->nodes == 1) {
        choose_on_node(call, topology, choice);
    }
}

static bool is_one_node(const avxplus_topology_t *topology)
{
    return topology->nodes == 1 && topology->ranks > 1 && !topology->remote_ranks;
}

avxplus_plan_key_t avxplus_whole_key_by_messages(const avxplus_topology_t *topology,
                                                 const avxplus_choice_t *choice)
{
    avxplus_plan_key_t key = choice->whole_key;
    key.shared = false;
    if (is_one_node(topology)) {
        key.by_rank = true;
        key.algorithm = short_algorithm(key.kind);
    }
    return key;
}

void avxplus_slice_by_messages(const avxplus_topology_t *topology, avxplus_choice_t *choice)
{
    choice->sliced_key.shared = false;
    if (is_one_node(topology)) {
        choice->piece_bytes =
            avxplus_smaller(NODE_MESSAGE_BYTES,
                            AVXPLUS_NETWORK_ROUND_BYTES / 2 / (size_t) choice->sliced_key.stripes);
    }
}
