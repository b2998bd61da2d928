/* For algorithms that take several levels of the tree in one step. The key's radix is a power of
 * two, so a team's parts are subtrees, and the result has the fixed tree's bits. */
#ifndef AVXPLUS_CORE_EXCHANGE_H
#define AVXPLUS_CORE_EXCHANGE_H

#include "ompi/avxplus/core/plans/builder.h"

/* A message between two participants, as one of them sees it. */
typedef struct {
    int carrier;         /* the rank of this participant that sends or receives it */
    int rank;            /* the other end */
    avxplus_team_t part; /* of a receive: whose result it brings */
} avxplus_crossing_t;

/* No part is more than twice another, so a participant sends at most twice to each. */
typedef struct {
    avxplus_team_t own_part;
    int send_count, receive_count;
    avxplus_crossing_t sends[2 * AVXPLUS_GROUP_SIZE], receives[AVXPLUS_GROUP_SIZE];
} avxplus_exchange_t;

/* The most steps that a team takes, and the parts that its last step joins. */
int avxplus_steps(int participants, int radix);
int avxplus_parts_in_step(int participants, int radix);
int avxplus_team_parts(const avxplus_builder_t *builder, avxplus_team_t team);
int avxplus_stages_in_step(const avxplus_plan_key_t *key);
/* The stage at which the last step's messages cross, counted from the first step's start. */
int avxplus_last_crossing(const avxplus_plan_key_t *key, int participants);

/* Who carries the messages from one part of a team to another, on either side. */
int avxplus_carrier_for(const avxplus_builder_t *builder, int parts, int from, int to);

/* Adds this rank's share of a step. Returns as avxplus_join_held. */
int avxplus_exchange(avxplus_builder_t *builder, const avxplus_exchange_t *exchange);

/* As in avxplus_algorithm_t, for a participant that hears each other part of each of its teams. */
int avxplus_stages_of_steps(const avxplus_plan_key_t *key, int participants);
int avxplus_peers_of_steps(const avxplus_plan_key_t *key, int participants);
double avxplus_cost_of_steps(const avxplus_shape_t *shape);

#endif
