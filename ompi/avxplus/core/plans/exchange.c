/* One step of `doubling` or `tree`: the parts of a team pass their results to each other.
 *
 * A message costs its sender's core and its receiver's. So where a team has many parts, the leader
 * of a node shares the messages with other ranks of that node, its helpers. Each carries those of
 * three parts, and only the leader combines. */
#include "ompi/avxplus/core/plans/exchange.h"

/* Up to so many parts, a leader does without helpers. */
enum { MOST_PARTS_ALONE = 2 * AVXPLUS_LEADERS_RADIX - 1 };

int avxplus_steps(int participants, int radix)
{
    assert(radix > 1);
    int levels = avxplus_height(radix);
    return (avxplus_height(participants) + levels - 1) / levels;
}

/* A small uneven team needs no more messages in one step than in two. A large team's levels are
 * spread evenly over its steps. */
int avxplus_parts_in_step(int participants, int radix)
{
    int most_at_once = avxplus_max(radix, avxplus_min(2 * radix - 1, MOST_PARTS_ALONE));
    if (participants <= most_at_once) {
        return participants;
    }
    int steps = avxplus_steps(participants, radix);
    return 1 << ((avxplus_height(participants) + steps - 1) / steps);
}

int avxplus_team_parts(const avxplus_builder_t *builder, avxplus_team_t team)
{
    bool all_read_all =
        builder->key.shared && avxplus_is_flat(builder->topology) && !builder->key.pairwise;
    if (all_read_all) {
        return team.count;
    }
    return avxplus_parts_in_step(team.count, builder->key.radix);
}

/* With helpers: down to them, across, and up to the leader. */
int avxplus_stages_in_step(const avxplus_plan_key_t *key)
{
    return avxplus_has_helpers(key) ? 3 : 1;
}

int avxplus_stages_of_steps(const avxplus_plan_key_t *key, int participants)
{
    return avxplus_steps(participants, key->radix) * avxplus_stages_in_step(key);
}

int avxplus_last_crossing(const avxplus_plan_key_t *key, int participants)
{
    int stages_from_there = avxplus_has_helpers(key) ? 2 : 1;
    return avxplus_stages_of_steps(key, participants) - stages_from_there;
}

int avxplus_carrier_for(const avxplus_builder_t *builder, int parts, int from, int to)
{
    if (!avxplus_has_helpers(&builder->key) || parts <= MOST_PARTS_ALONE) {
        return AVXPLUS_LEADER;
    }
    int places = (to - from + parts) % parts;
    return (places - 1) / AVXPLUS_PARTS_OF_A_CARRIER;
}

static int own_rank_of(const avxplus_builder_t *builder, int carrier)
{
    return avxplus_carrier_rank(builder, builder->participant, carrier);
}

static bool has_sends(const avxplus_exchange_t *exchange, int carrier)
{
    for (int i = 0; i < exchange->send_count; i++) {
        if (exchange->sends[i].carrier == carrier) {
            return true;
        }
    }
    return false;
}

static void send_across(avxplus_builder_t *builder, const avxplus_exchange_t *exchange, int carrier)
{
    for (int i = 0; i < exchange->send_count; i++) {
        if (exchange->sends[i].carrier == carrier) {
            avxplus_send_held_to_rank(builder, exchange->sends[i].rank, builder->slices);
        }
    }
}

static void receive_across(avxplus_builder_t *builder, const avxplus_exchange_t *exchange,
                           int carrier)
{
    for (int i = 0; i < exchange->receive_count; i++) {
        const avxplus_crossing_t *receive = &exchange->receives[i];
        if (receive->carrier == carrier) {
            avxplus_receive_held_from_rank(builder, receive->rank, receive->part, builder->slices);
        }
    }
}

static void send_to_helpers(avxplus_builder_t *builder, const avxplus_exchange_t *exchange)
{
    for (int helper = AVXPLUS_LEADER + 1; helper < AVXPLUS_MOST_CARRIERS; helper++) {
        if (has_sends(exchange, helper)) {
            avxplus_send_held_to_rank(builder, own_rank_of(builder, helper), builder->slices);
        }
    }
}

static void receive_from_helpers(avxplus_builder_t *builder, const avxplus_exchange_t *exchange)
{
    for (int helper = AVXPLUS_LEADER + 1; helper < AVXPLUS_MOST_CARRIERS; helper++) {
        for (int i = 0; i < exchange->receive_count; i++) {
            if (exchange->receives[i].carrier == helper) {
                avxplus_receive_held_from_rank(builder, own_rank_of(builder, helper),
                                               exchange->receives[i].part, builder->slices);
            }
        }
    }
}

static int lead(avxplus_builder_t *builder, const avxplus_exchange_t *exchange)
{
    bool has_helpers = avxplus_has_helpers(&builder->key);
    if (has_helpers) {
        send_to_helpers(builder, exchange);
        builder->stage++;
    }
    send_across(builder, exchange, AVXPLUS_LEADER);
    if (exchange->receive_count == 0) {
        return AVXPLUS_NONE;
    }
    receive_across(builder, exchange, AVXPLUS_LEADER);
    builder->stage++;
    if (has_helpers) {
        receive_from_helpers(builder, exchange);
        builder->stage++;
    }
    return avxplus_join_held(builder, builder->slices);
}

static void help(avxplus_builder_t *builder, const avxplus_exchange_t *exchange, int helper)
{
    int leader = own_rank_of(builder, AVXPLUS_LEADER);
    builder->held_count = 0;
    if (has_sends(exchange, helper)) {
        avxplus_receive_held_from_rank(builder, leader, exchange->own_part, builder->slices);
    }
    builder->stage++;
    avxplus_copy_held(builder);
    send_across(builder, exchange, helper);
    builder->held_count = 0;
    receive_across(builder, exchange, helper);
    builder->stage++;
    avxplus_copy_held(builder);
    avxplus_send_held_to_rank(builder, leader, builder->slices);
}

int avxplus_exchange(avxplus_builder_t *builder, const avxplus_exchange_t *exchange)
{
    if (builder->carrier == AVXPLUS_LEADER) {
        return lead(builder, exchange);
    }
    help(builder, exchange, builder->carrier);
    return AVXPLUS_NONE;
}

double avxplus_cost_of_steps(const avxplus_shape_t *shape)
{
    double cost = 0;
    avxplus_team_t team = {0, shape->participants};
    while (team.count > 1) {
        int parts = avxplus_parts_in_step(team.count, shape->key->radix);
        int partials = parts == team.count ? shape->node_partials : shape->team_partials;
        bool sends_blocks = shape->key->ends_in_blocks && team.count == shape->participants;
        double share = sends_blocks ? 1.0 / team.count : 1;
        cost += shape->latency + (parts - 1) * avxplus_sending(shape, share, partials)
                + avxplus_combining(shape, (parts - 1) * share);
        team = avxplus_team_part(team, parts, 0);
    }
    return cost;
}

int avxplus_peers_of_steps(const avxplus_plan_key_t *key, int participants)
{
    return 2 * (key->radix - 1) * avxplus_steps(participants, key->radix);
}
