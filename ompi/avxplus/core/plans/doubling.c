/* Recursive doubling of any radix, for a short Allreduce: the parts of each team swap their
 * results. Where they are uneven, some participants of the smaller send twice, so N of them take at
 * most ceil(log N) steps, to the base of the radix. */
#include "ompi/avxplus/core/plans/exchange.h"

static bool suits(const avxplus_shape_t *shape) { return avxplus_hears_all(shape->key->kind); }

static double cost(const avxplus_shape_t *shape)
{
    double cost = avxplus_cost_of_steps(shape);
    int parts = avxplus_parts_in_step(shape->participants, shape->key->radix);
    bool some_send_twice =
        parts < shape->participants && !avxplus_is_power_of_two(shape->participants);
    if (some_send_twice && !shape->key->ends_in_blocks) {
        cost += parts * avxplus_sending(shape, 1, shape->team_partials) / 2;
    }
    return cost;
}

static void add_sends(const avxplus_builder_t *builder, avxplus_exchange_t *exchange,
                      avxplus_team_t other, int carrier)
{
    for (int receiver = other.first; receiver < other.first + other.count; receiver++) {
        if (avxplus_sender_in(exchange->own_part, other, receiver) == builder->participant) {
            exchange->sends[exchange->send_count] = (avxplus_crossing_t){
                .carrier = carrier, .rank = avxplus_carrier_rank(builder, receiver, carrier)};
            exchange->send_count++;
        }
    }
}

static void add_receive(const avxplus_builder_t *builder, avxplus_exchange_t *exchange,
                        avxplus_team_t other, int carrier)
{
    int sender = avxplus_sender_in(other, exchange->own_part, builder->participant);
    exchange->receives[exchange->receive_count] =
        (avxplus_crossing_t){carrier, avxplus_carrier_rank(builder, sender, carrier), other};
    exchange->receive_count++;
}

/* Its frame is kept out of the recursion, for the sake of threads with small stacks. */
static __attribute__((noinline)) int swap(avxplus_builder_t *builder, avxplus_team_t team,
                                          int parts, int mine)
{
    avxplus_exchange_t exchange = {.own_part = avxplus_team_part(team, parts, mine)};
    for (int places = 1; places < parts; places++) {
        int later = (mine + places) % parts;
        int earlier = (mine - places + parts) % parts;
        add_sends(builder, &exchange, avxplus_team_part(team, parts, later),
                  avxplus_carrier_for(builder, parts, mine, later));
        add_receive(builder, &exchange, avxplus_team_part(team, parts, earlier),
                    avxplus_carrier_for(builder, parts, earlier, mine));
    }
    return avxplus_exchange(builder, &exchange);
}

/* The team has its result at stage `end`. */
static int reduce_team(avxplus_builder_t *builder, avxplus_team_t team, int end)
{
    int parts = avxplus_team_parts(builder, team);
    int mine = avxplus_part_with(team, parts, builder->participant);
    int start = end - avxplus_stages_in_step(&builder->key);
    avxplus_team_t own = avxplus_team_part(team, parts, mine);
    if (own.count > 1) {
        reduce_team(builder, own, start);
    }
    builder->stage = start;
    return swap(builder, team, parts, mine);
}

static int build(avxplus_builder_t *builder)
{
    if (builder->participants == 1) {
        return avxplus_join_held(builder, builder->slices);
    }
    int end = builder->stage + avxplus_stages_of_steps(&builder->key, builder->participants);
    return reduce_team(builder, avxplus_everyone(builder), end);
}

const avxplus_algorithm_t avxplus_doubling = {.name = "doubling",
                                              .suits = suits,
                                              .cost = cost,
                                              .peers = avxplus_peers_of_steps,
                                              .stages = avxplus_stages_of_steps,
                                              .build = build,
                                              .overtakes_input = true};
