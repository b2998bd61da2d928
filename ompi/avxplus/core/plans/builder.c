#include "ompi/avxplus/core/plans/builder.h"

/* Makes room for one more than `count`. */
void *avxplus_grow(void *array, int count, size_t size)
{
    if (count & (count - 1)) {
        return array;
    }
    return avxplus_realloc(array, (size_t) count * size, (2 * (size_t) count + 1) * size);
}

static int add_value(avxplus_builder_t *b, avxplus_plan_value_t value)
{
    avxplus_plan_t *plan = b->plan;
    value.stage = value.last_stage = b->stage;
    value.input = b->input;
    value.first_use = value.first_gift = AVXPLUS_NONE;
    plan->values = avxplus_grow(plan->values, plan->value_count, sizeof value);
    plan->values[plan->value_count] = value;
    return plan->value_count++;
}

static avxplus_plan_value_t *need_until(avxplus_builder_t *b, int number, int stage)
{
    avxplus_plan_value_t *value = &b->plan->values[number];
    if (value->origin == AVXPLUS_INPUT && value->first_use < 0 && value->first_gift < 0) {
        value->stage = value->last_stage = b->stage;
    }
    value->last_stage = stage > value->last_stage ? stage : value->last_stage;
    return value;
}

int avxplus_add_input(avxplus_builder_t *b)
{
    b->input = b->plan->value_count;
    return add_value(b, (avxplus_plan_value_t){
                            .origin = AVXPLUS_INPUT, .slices = b->slices, .content = AVXPLUS_RAW});
}

static avxplus_edge_t edge_to(const avxplus_builder_t *b, int rank, const avxplus_edge_t *previous)
{
    bool may_post = b->key.shared && (b->key.stripes || b->slot != AVXPLUS_NO_SLOT);
    int member = may_post ? avxplus_member_of(b->topology, rank) : AVXPLUS_NONE;
    return (avxplus_edge_t){rank, member, b->slot,
                            .joins = member < 0 && previous && previous->rank == rank};
}

int avxplus_take(avxplus_builder_t *b, int rank, avxplus_slices_t slices, avxplus_content_t content)
{
    const avxplus_plan_value_t *last = &b->plan->values[b->plan->value_count - 1];
    bool follows = last->origin == AVXPLUS_INBOUND && last->stage == b->stage;
    avxplus_edge_t giver = edge_to(b, rank, follows ? &last->giver : NULL);
    b->plan->inbound_count++;
    b->plan->messages_in += giver.member < 0 && !giver.joins;
    return add_value(b, (avxplus_plan_value_t){AVXPLUS_INBOUND, slices, content, .giver = giver});
}

void avxplus_give(avxplus_builder_t *b, int value, int rank, avxplus_slices_t slices)
{
    avxplus_plan_t *plan = b->plan;
    plan->gifts = avxplus_grow(plan->gifts, plan->gift_count, sizeof *plan->gifts);
    avxplus_gift_t *gift = &plan->gifts[plan->gift_count];
    avxplus_plan_value_t *given = need_until(b, value, b->stage + 1);
    bool follows = plan->gift_count && gift[-1].stage == b->stage;
    *gift = (avxplus_gift_t){value,
                             slices,
                             edge_to(b, rank, follows ? &gift[-1].taker : NULL),
                             b->stage,
                             plan->value_count,
                             given->first_gift};
    given->first_gift = plan->gift_count++;
    bool on_the_way = avxplus_scans(b->key.kind) ? rank > b->topology->rank && rank > plan->parent
                                                 : b->key.kind == AVXPLUS_REDUCE;
    plan->parent = on_the_way ? rank : plan->parent;
}

void avxplus_add_source(avxplus_builder_t *b, int value, int count)
{
    avxplus_plan_t *plan = b->plan;
    if (value != AVXPLUS_NONE) {
        avxplus_plan_value_t *used = need_until(b, value, b->stage);
        plan->sources = avxplus_grow(plan->sources, plan->source_count, sizeof *plan->sources);
        plan->sources[plan->source_count] = (avxplus_source_t){value, count, 0, used->first_use};
        used->first_use = plan->source_count++;
        b->pending_sources++;
    }
}

int avxplus_add_sum(avxplus_builder_t *b, avxplus_slices_t slices, int count)
{
    avxplus_plan_t *plan = b->plan;
    int sources = b->pending_sources, first = plan->source_count - sources;
    for (int i = first; i < plan->source_count; i++) {
        plan->sources[i].step = plan->value_count;
    }
    b->pending_sources = 0;
    plan->most_sources = sources > plan->most_sources ? sources : plan->most_sources;
    /* Two operands need no more scratch in a large tree than in the smallest. */
    int depth = sources > 2 ? count : sources;
    plan->most_count = depth > plan->most_count ? depth : plan->most_count;
    avxplus_content_t content =
        count && sources > 1 ? AVXPLUS_PARTIAL : plan->values[plan->sources[first].value].content;
    return add_value(b, (avxplus_plan_value_t){AVXPLUS_STEP, slices, content, .first_source = first,
                                               .sources = sources, .count = count});
}

int avxplus_add_assembly(avxplus_builder_t *b, avxplus_slices_t slices)
{
    return avxplus_add_sum(b, slices, 0);
}

int avxplus_add_copy(avxplus_builder_t *b, int value)
{
    avxplus_add_source(b, value, 1);
    return avxplus_add_assembly(b, b->plan->values[value].slices);
}

int avxplus_finish(avxplus_builder_t *b, int value)
{
    const avxplus_plan_value_t *last = &b->plan->values[value];
    bool is_unused_sum = last->count && last->first_use < 0 && last->first_gift < 0;
    if (last->content != AVXPLUS_FINAL && !is_unused_sum) {
        avxplus_add_source(b, value, 1);
        value = avxplus_add_sum(b, last->slices, 1);
    }
    b->plan->values[value].content = AVXPLUS_FINAL;
    return value;
}

void avxplus_deliver(avxplus_builder_t *b, int value)
{
    if (value != AVXPLUS_NONE) {
        value = avxplus_finish(b, value);
        value = b->plan->values[value].origin == AVXPLUS_STEP ? value : avxplus_add_copy(b, value);
        b->plan->values[value].delivers = true;
    }
}

/* Messages between two ranks then leave and arrive in the same order, and so do handovers. */
static void order_edges(avxplus_builder_t *b)
{
    avxplus_plan_t *plan = b->plan;
    size_t members = (size_t) b->topology->members;
    size_t edges = (size_t) plan->inbound_count + (size_t) plan->gift_count;
    plan->inbound_order = avxplus_calloc(edges + 3 * members + 1, sizeof(int));
    plan->gift_order = plan->inbound_order + plan->inbound_count;
    plan->first_handover = plan->gift_order + plan->gift_count;
    int *taken = plan->first_handover + members + 1, *given = taken + members, lowest = 0;
    for (int i = 0; i < plan->value_count; i++) {
        lowest = plan->values[i].stage < lowest ? plan->values[i].stage : lowest;
    }
    for (int i = 0; i < plan->gift_count; i++) {
        int member = plan->gifts[i].taker.member;
        plan->first_handover[member + 1] += member >= 0;
    }
    for (size_t member = 0; member < members; member++) {
        given[member] = plan->first_handover[member];
        plan->first_handover[member + 1] += given[member];
    }
    for (int stage = lowest, inbounds = 0, gifts = 0;
         inbounds < plan->inbound_count || gifts < plan->gift_count; stage++) {
        for (int i = 0; i < plan->value_count; i++) {
            avxplus_edge_t *giver = &plan->values[i].giver;
            if (plan->values[i].origin == AVXPLUS_INBOUND && plan->values[i].stage == stage) {
                plan->inbound_order[inbounds++] = i;
                giver->handover = giver->member < 0 ? 0 : taken[giver->member]++;
            }
        }
        for (int i = 0; i < plan->gift_count; i++) {
            avxplus_edge_t *taker = &plan->gifts[i].taker;
            if (plan->gifts[i].stage == stage) {
                plan->gift_order[gifts++] = i;
                taker->handover = taker->member < 0 ? 0 : given[taker->member]++;
            }
        }
    }
}

static void write_plan(avxplus_builder_t *b)
{
    const avxplus_topology_t *t = b->topology;
    const avxplus_plan_key_t *key = &b->key;
    b->plan = avxplus_malloc(sizeof *b->plan);
    *b->plan = (avxplus_plan_t){*key, .users = 1, .parent = AVXPLUS_NONE};
    b->subtrees = avxplus_malloc((size_t) t->ranks * sizeof *b->subtrees);
    b->players = key->by_rank ? t->ranks : t->nodes;
    int slices = key->algorithm->slices ? key->algorithm->slices(key->kind, b->players) : 1;
    for (; b->stripe == 0 || b->stripe < key->stripes; b->stripe++) {
        b->slices = (avxplus_slices_t){b->stripe * slices, (b->stripe + 1) * slices};
        avxplus_build_stripe(b);
    }
    b->plan->slice_count = b->slices.end;
    if (key->stripes) {
        order_edges(b);
    }
}

avxplus_plan_t *avxplus_make_plan(const avxplus_topology_t *topology, const avxplus_plan_key_t *key)
{
    avxplus_builder_t b = {.topology = topology, .key = *key};
    write_plan(&b);
    avxplus_free(b.held);
    avxplus_free(b.subtrees);
    return b.plan;
}
