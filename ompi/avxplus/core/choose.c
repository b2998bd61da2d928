#include "ompi/avxplus/core/choose.h"

#include "ompi/avxplus/core/plan.h"

enum {
    /* In a flat group, a vector goes whole while a receiver reads at most this much. Where only one
     * receives, or few, that also lets the others go on without waiting. */
    PAIR_BYTES = 32 << 10,
    ALL_READ_BYTES = 8 << 10,
    FEW_READ_BYTES = 128 << 10,
    /* Elsewhere, while it is at most this long. */
    NODE_BYTES = 2 << 10,
    NETWORK_BYTES = 32 << 10,
    /* Lanes shorter than these are not worth their waits, or their messages. */
    NODE_LANE_BYTES = 1 << 10,
    NETWORK_LANE_BYTES = 64 << 10,
    HUGE_ELEMENT_BYTES = 64 << 10
};

static avxplus_reason_t reason_for(const avxplus_question_t *call, const avxplus_topology_t *t,
                                   const avxplus_settings_t *settings)
{
    if (!t->nodes) {
        return settings->obstacle;
    }
    if (avxplus_scans(call->kind) && t->nodes > 1) {
        return AVXPLUS_SCAN_ACROSS_NODES;
    }
    if (call->size > HUGE_ELEMENT_BYTES) {
        return AVXPLUS_HUGE_ELEMENTS;
    }
    size_t bytes = call->count * call->size;
    for (int i = 0; i < settings->rule_count; i++) {
        const avxplus_rule_t *rule = &settings->rules[i];
        if (rule->kind == call->kind && rule->mode == call->mode && rule->from <= bytes
            && bytes <= rule->to) {
            return AVXPLUS_TUNED_AWAY;
        }
    }
    return AVXPLUS_OURS;
}

size_t avxplus_whole_bytes(avxplus_kind_t kind, const avxplus_topology_t *t,
                           const avxplus_settings_t *settings)
{
    if (settings->whole_bytes) {
        return settings->whole_bytes;
    }
    if (t->nodes != 1) {
        return NETWORK_BYTES;
    }
    if (t->ranks > AVXPLUS_GROUP_SIZE) {
        return avxplus_hears_all(kind) ? NODE_BYTES : FEW_READ_BYTES / AVXPLUS_GROUP_SIZE;
    }
    unsigned read = avxplus_hears_all(kind) ? ALL_READ_BYTES : FEW_READ_BYTES;
    return t->ranks == 2 ? PAIR_BYTES : avxplus_smaller(PAIR_BYTES, read / (unsigned) t->ranks);
}

static int clamp(size_t wanted, int most)
{
    return (int) avxplus_larger(1, avxplus_smaller(wanted, (size_t) most));
}

static int lanes_for(const avxplus_question_t *call, const avxplus_topology_t *t)
{
    size_t bytes = call->count * call->size;
    int most = clamp(avxplus_smaller(call->count, (size_t) t->ranks), AVXPLUS_MAX_LANES);
    if (avxplus_scans(call->kind) || t->remote_ranks
        || (call->kind == AVXPLUS_REDUCE && t->ranks == 2)) {
        return 1;
    }
    if (t->nodes <= 1) {
        return t->ranks <= AVXPLUS_GROUP_SIZE ? most : clamp(bytes / NODE_LANE_BYTES, most);
    }
    /* Every node gets as many lanes as the others. */
    int nodes = clamp((size_t) t->nodes, most);
    return nodes * clamp(bytes / (size_t) nodes / NETWORK_LANE_BYTES, most / nodes);
}

avxplus_choice_t avxplus_choose(const avxplus_question_t *call, const avxplus_topology_t *t,
                                const avxplus_settings_t *settings)
{
    bool alone = t->ranks + t->remote_ranks == 1;
    avxplus_choice_t choice = {.reason = call->only_ours || (call->deterministic && !alone)
                                             ? AVXPLUS_OURS
                                             : reason_for(call, t, settings)};
    if (choice.reason != AVXPLUS_OURS) {
        return choice;
    }
    choice.fixed = call->deterministic || call->in_rank_order || avxplus_scans(call->kind)
                   || !t->nodes || avxplus_is_flat(t, false);
    /* A short call that does not block must not depend on another rank's combining. */
    choice.binary = call->by_user && t->ranks > AVXPLUS_FLAT_USER_RANKS
                    && !avxplus_scans(call->kind)
                    && (call->mode == AVXPLUS_BLOCKING || !avxplus_is_flat(t, false));
    choice.whole_bytes = avxplus_larger(avxplus_whole_bytes(call->kind, t, settings),
                                        call->by_user ? AVXPLUS_USER_BYTES : 0);
    if (call->count * call->partial_size > choice.whole_bytes) {
        choice.lanes = lanes_for(call, t);
    }
    return choice;
}
