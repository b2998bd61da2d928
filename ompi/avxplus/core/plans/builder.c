#include "ompi/avxplus/core/plans/builder.h"

/* Makes room for one more than `count`. An array grows whenever its count is a power of two. */
void *avxplus_grow(void *array, int count, size_t size)
{
    bool is_full = (count & (count - 1)) == 0;
    if (!is_full) {
        return array;
    }
    return avxplus_realloc(array, (size_t) count * size, (2 * (size_t) count + 1) * size);
}

static inline bool contains(avxplus_slices_t outer, avxplus_slices_t inner)
{
    return outer.first <= inner.first && inner.end <= outer.end;
}

static inline bool is_peer(const avxplus_builder_t *builder, int rank)
{
    const avxplus_topology_t *topology = builder->topology;
    return rank >= 0 && rank < topology->ranks + topology->remote_ranks && rank != topology->rank;
}

static int add_value(avxplus_builder_t *builder, avxplus_plan_value_t value)
{
    avxplus_plan_t *plan = builder->plan;
    assert(contains(builder->slices, value.slices));
    value.stage = builder->stage;
    value.last_stage = builder->stage;
    value.input = builder->input;
    value.first_use = AVXPLUS_NONE;
    value.first_send = AVXPLUS_NONE;
    plan->values = avxplus_grow(plan->values, plan->value_count, sizeof value);
    plan->values[plan->value_count] = value;
    return plan->value_count++;
}

static avxplus_plan_value_t *need_until(avxplus_builder_t *builder, int number, int stage)
{
    assert(number >= 0 && number < builder->plan->value_count);
    avxplus_plan_value_t *value = &builder->plan->values[number];
    /* An input is loaded at the stage that first needs it. */
    if (value->origin == AVXPLUS_INPUT && !avxplus_is_used(value)) {
        value->stage = builder->stage;
        value->last_stage = builder->stage;
    }
    value->last_stage = avxplus_max(value->last_stage, stage);
    return value;
}

int avxplus_add_input(avxplus_builder_t *builder)
{
    builder->input = builder->plan->value_count;
    return add_value(builder, (avxplus_plan_value_t){.origin = AVXPLUS_INPUT,
                                                     .slices = builder->slices,
                                                     .content = AVXPLUS_RAW});
}

/* `previous` is the edge just before this one at the same stage, or NULL. */
static avxplus_edge_t edge_to(const avxplus_builder_t *builder, int rank,
                              const avxplus_edge_t *previous)
{
    assert(is_peer(builder, rank));
    avxplus_edge_t edge = {.rank = rank, .member = AVXPLUS_NONE, .slot = builder->slot};
    if (builder->key.shared && (builder->key.stripes || builder->slot != AVXPLUS_NO_SLOT)) {
        edge.member = avxplus_member_of(builder->topology, rank);
    }
    edge.joins = edge.member == AVXPLUS_NONE && previous && previous->rank == rank;
    return edge;
}

int avxplus_add_receive(avxplus_builder_t *builder, int rank, avxplus_slices_t slices,
                        avxplus_content_t content)
{
    avxplus_plan_t *plan = builder->plan;
    const avxplus_plan_value_t *last = &plan->values[plan->value_count - 1];
    const avxplus_edge_t *previous = NULL;
    if (last->origin == AVXPLUS_RECEIVED && last->stage == builder->stage) {
        previous = &last->sender;
    }
    avxplus_edge_t sender = edge_to(builder, rank, previous);
    plan->receive_count++;
    return add_value(builder, (avxplus_plan_value_t){.origin = AVXPLUS_RECEIVED,
                                                     .slices = slices,
                                                     .content = content,
                                                     .sender = sender});
}

/* A Reduce's parent is its last receiver, and a scan's is its highest. */
static bool is_better_parent(const avxplus_builder_t *builder, int receiver)
{
    if (avxplus_scans(builder->key.kind)) {
        return receiver > builder->topology->rank && receiver > builder->plan->parent;
    }
    return builder->key.kind == AVXPLUS_REDUCE;
}

void avxplus_add_send(avxplus_builder_t *builder, int value, int rank, avxplus_slices_t slices)
{
    avxplus_plan_t *plan = builder->plan;
    avxplus_plan_value_t *sent = need_until(builder, value, builder->stage + 1);
    assert(sent->origin != AVXPLUS_RECEIVED);
    assert(contains(sent->slices, slices));
    plan->sends = avxplus_grow(plan->sends, plan->send_count, sizeof *plan->sends);
    int index = plan->send_count;
    const avxplus_edge_t *previous = NULL;
    if (index > 0 && plan->sends[index - 1].stage == builder->stage) {
        previous = &plan->sends[index - 1].receiver;
    }
    plan->sends[index] = (avxplus_send_t){.value = value,
                                          .slices = slices,
                                          .receiver = edge_to(builder, rank, previous),
                                          .stage = builder->stage,
                                          .after = plan->value_count,
                                          .next_send = sent->first_send};
    sent->first_send = index;
    plan->send_count++;
    if (is_better_parent(builder, rank)) {
        plan->parent = rank;
    }
}

void avxplus_add_source(avxplus_builder_t *builder, int value, int count)
{
    if (value == AVXPLUS_NONE) {
        return;
    }
    avxplus_plan_t *plan = builder->plan;
    avxplus_plan_value_t *used = need_until(builder, value, builder->stage);
    plan->sources = avxplus_grow(plan->sources, plan->source_count, sizeof *plan->sources);
    plan->sources[plan->source_count] =
        (avxplus_source_t){.value = value, .count = count, .next_use = used->first_use};
    used->first_use = plan->source_count;
    plan->source_count++;
    builder->pending_sources++;
}

int avxplus_add_sum(avxplus_builder_t *builder, avxplus_slices_t slices, int count)
{
    avxplus_plan_t *plan = builder->plan;
    int sources = builder->pending_sources;
    int first = plan->source_count - sources;
    assert(sources > 0);
    for (int i = first; i < plan->source_count; i++) {
        assert(count == 0 || contains(plan->values[plan->sources[i].value].slices, slices));
        plan->sources[i].step = plan->value_count;
    }
    builder->pending_sources = 0;
    plan->most_sources = avxplus_max(plan->most_sources, sources);
    /* Two operands need no more scratch in a large tree than in the smallest. */
    int tree_size = sources > 2 ? count : sources;
    plan->most_count = avxplus_max(plan->most_count, tree_size);
    avxplus_content_t content = plan->values[plan->sources[first].value].content;
    if (count > 0 && sources > 1) {
        content = AVXPLUS_PARTIAL;
    }
    return add_value(builder, (avxplus_plan_value_t){.origin = AVXPLUS_STEP,
                                                     .slices = slices,
                                                     .content = content,
                                                     .first_source = first,
                                                     .sources = sources,
                                                     .count = count});
}

int avxplus_add_assembly(avxplus_builder_t *builder, avxplus_slices_t slices)
{
    return avxplus_add_sum(builder, slices, 0);
}

int avxplus_add_copy(avxplus_builder_t *builder, int value)
{
    avxplus_add_source(builder, value, 1);
    return avxplus_add_assembly(builder, builder->plan->values[value].slices);
}

int avxplus_copy_if_received(avxplus_builder_t *builder, int value)
{
    if (builder->plan->values[value].origin == AVXPLUS_RECEIVED) {
        return avxplus_add_copy(builder, value);
    }
    return value;
}

int avxplus_assemble_received(avxplus_builder_t *builder, int own, int first,
                              avxplus_slices_t slices)
{
    int end = builder->plan->value_count;
    builder->stage++;
    avxplus_add_source(builder, own, 1);
    for (int received = first; received < end; received++) {
        avxplus_add_source(builder, received, 1);
    }
    return avxplus_add_assembly(builder, slices);
}

int avxplus_finish(avxplus_builder_t *builder, int value)
{
    const avxplus_plan_value_t *total = &builder->plan->values[value];
    bool is_unused_sum = total->count > 0 && !avxplus_is_used(total);
    if (total->content != AVXPLUS_FINAL && !is_unused_sum) {
        avxplus_add_source(builder, value, 1);
        value = avxplus_add_sum(builder, total->slices, 1);
    }
    builder->plan->values[value].content = AVXPLUS_FINAL;
    return value;
}

void avxplus_deliver(avxplus_builder_t *builder, int value)
{
    if (value == AVXPLUS_NONE) {
        return;
    }
    value = avxplus_finish(builder, value);
    if (builder->plan->values[value].origin != AVXPLUS_STEP) {
        value = avxplus_add_copy(builder, value);
    }
    builder->plan->values[value].delivers = true;
}

/* Both ends then start their messages in one order. */
static void order_by_stage(avxplus_plan_t *plan)
{
    int stage = 0;
    for (int i = 0; i < plan->value_count; i++) {
        stage = avxplus_min(stage, plan->values[i].stage);
    }
    int receives = 0;
    int sends = 0;
    for (; receives < plan->receive_count || sends < plan->send_count; stage++) {
        for (int i = 0; i < plan->value_count; i++) {
            if (plan->values[i].origin == AVXPLUS_RECEIVED && plan->values[i].stage == stage) {
                plan->receive_order[receives++] = i;
            }
        }
        for (int i = 0; i < plan->send_count; i++) {
            if (plan->sends[i].stage == stage) {
                plan->send_order[sends++] = i;
            }
        }
    }
}

/* A sender lays its handovers out member after member, each member's in the order of the stages. */
static void number_handovers(avxplus_plan_t *plan, size_t members)
{
    for (int i = 0; i < plan->send_count; i++) {
        int member = plan->sends[i].receiver.member;
        if (member != AVXPLUS_NONE) {
            plan->first_handover[member + 1]++;
        }
    }
    for (size_t member = 0; member < members; member++) {
        plan->first_handover[member + 1] += plan->first_handover[member];
    }
    int *sent = avxplus_calloc(2 * members, sizeof *sent);
    int *received = sent + members;
    for (int i = 0; i < plan->send_count; i++) {
        avxplus_edge_t *receiver = &plan->sends[plan->send_order[i]].receiver;
        if (receiver->member != AVXPLUS_NONE) {
            receiver->handover = plan->first_handover[receiver->member] + sent[receiver->member];
            sent[receiver->member]++;
        }
    }
    for (int i = 0; i < plan->receive_count; i++) {
        avxplus_edge_t *sender = &plan->values[plan->receive_order[i]].sender;
        if (sender->member != AVXPLUS_NONE) {
            sender->handover = received[sender->member];
            received[sender->member]++;
        }
    }
    avxplus_free(sent);
}

/* Messages between two ranks then leave and arrive in the same order, and so do handovers. */
static void order_edges(avxplus_plan_t *plan, size_t members)
{
    size_t edges = (size_t) plan->receive_count + (size_t) plan->send_count;
    plan->receive_order = avxplus_calloc(edges + members + 1, sizeof(int));
    plan->send_order = plan->receive_order + plan->receive_count;
    plan->first_handover = plan->send_order + plan->send_count;
    order_by_stage(plan);
    number_handovers(plan, members);
}

static void list_block_owners(avxplus_plan_t *plan, int participants)
{
    const avxplus_plan_key_t *key = &plan->key;
    plan->block_owners = avxplus_malloc((size_t) participants * sizeof *plan->block_owners);
    for (int participant = 0; participant < participants; participant++) {
        int slice = key->algorithm->slice_of_block(key, participants, participant);
        assert((slice == 0) == (participant == 0));
        plan->block_owners[slice] = participant;
    }
}

avxplus_plan_t *avxplus_make_plan(const avxplus_topology_t *topology, const avxplus_plan_key_t *key)
{
    avxplus_plan_t *plan = avxplus_malloc(sizeof *plan);
    *plan = (avxplus_plan_t){.key = *key, .users = 1, .parent = AVXPLUS_NONE};
    avxplus_builder_t builder = {.topology = topology, .key = *key, .plan = plan};
    builder.subtrees = avxplus_malloc((size_t) topology->ranks * sizeof *builder.subtrees);
    builder.participants = key->by_rank ? topology->ranks : topology->nodes;
    int slices = avxplus_slices_in_stripe(key, builder.participants);
    int stripes = avxplus_max(key->stripes, 1);
    plan->slice_count = stripes * slices;
    plan->slices_in_stripe = slices;
    assert(key->stripes > 0 || plan->slice_count == 1);
    for (int stripe = 0; stripe < stripes; stripe++) {
        builder.stripe = stripe;
        builder.slices = (avxplus_slices_t){stripe * slices, (stripe + 1) * slices};
        avxplus_build_stripe(&builder);
        assert(builder.pending_sources == 0);
    }
    if (key->stripes) {
        order_edges(plan, (size_t) topology->members);
    }
    if (avxplus_is_by_block(key)) {
        list_block_owners(plan, builder.participants);
    }
    avxplus_free(builder.held);
    avxplus_free(builder.subtrees);
    return plan;
}
