/* What an algorithm writes a plan with. Values are known by their numbers.
 *
 * At each stage an algorithm first sends and then receives. Two ranks must name their sends to each
 * other in the same order. */
#ifndef AVXPLUS_CORE_BUILDER_H
#define AVXPLUS_CORE_BUILDER_H

#include <math.h>

#include "ompi/avxplus/core/plans/plan.h"

typedef struct {
    avxplus_subtree_t subtree;
    int value;
} avxplus_held_t;

typedef struct avxplus_builder {
    const avxplus_topology_t *topology;
    avxplus_plan_key_t key;
    avxplus_plan_t *plan;

    /* The values and sends that are added next get these. */
    int stage;
    avxplus_which_slot_t slot;

    /* The stripe at hand, and its team. */
    int stripe, input;
    avxplus_slices_t slices;
    int participants, participant, root_participant;
    int carrier; /* which of its participant's this rank is, or AVXPLUS_NONE */

    /* This participant's partial results, each of a subtree. Where the fixed tree does not follow
     * the nodes there are several, and they travel together until their other halves meet them. */
    avxplus_held_t *held;
    int held_count;
    avxplus_subtree_t *subtrees; /* scratch, with room for all ranks */

    int pending_sources;
} avxplus_builder_t;

/* builder.c */
void *avxplus_grow(void *array, int count, size_t size);
int avxplus_add_input(avxplus_builder_t *builder);
int avxplus_add_receive(avxplus_builder_t *builder, int rank, avxplus_slices_t slices,
                        avxplus_content_t content);
void avxplus_add_send(avxplus_builder_t *builder, int value, int rank, avxplus_slices_t slices);
/* Adds the next step's next source, which stands for `count` of its tree's values. AVXPLUS_NONE
 * adds nothing. */
void avxplus_add_source(avxplus_builder_t *builder, int value, int count);
/* These make a step of those sources. A sum joins them as a tree of `count` values, and an assembly
 * lays them side by side. */
int avxplus_add_sum(avxplus_builder_t *builder, avxplus_slices_t slices, int count);
int avxplus_add_assembly(avxplus_builder_t *builder, avxplus_slices_t slices);
/* Only a step or the input can be sent, or kept past the next stage. */
int avxplus_add_copy(avxplus_builder_t *builder, int value);
int avxplus_copy_if_received(avxplus_builder_t *builder, int value);
/* Lays `own`, if any, beside all that was received from value `first` on, at the next stage. */
int avxplus_assemble_received(avxplus_builder_t *builder, int own, int first,
                              avxplus_slices_t slices);
/* Returns a value with the same total, as the user gets it. */
int avxplus_finish(avxplus_builder_t *builder, int value);
void avxplus_deliver(avxplus_builder_t *builder, int value);

/* team.c */
typedef struct {
    int first, count;
} avxplus_team_t;

static inline bool avxplus_is_in_team(avxplus_team_t team, int participant)
{
    return participant >= team.first && participant < team.first + team.count;
}

static inline avxplus_slices_t avxplus_slice(const avxplus_builder_t *builder, int index)
{
    return (avxplus_slices_t){builder->slices.first + index, builder->slices.first + index + 1};
}

static inline avxplus_team_t avxplus_everyone(const avxplus_builder_t *builder)
{
    return (avxplus_team_t){0, builder->participants};
}

static inline avxplus_team_t avxplus_team_of_one(int participant)
{
    return (avxplus_team_t){participant, 1};
}

/* The participant so many places after this one, going round. */
static inline int avxplus_peer_after(const avxplus_builder_t *builder, int places)
{
    return (builder->participant + places) % builder->participants;
}

/* One rank's value is its input as it stands. */
static inline avxplus_content_t avxplus_content_of_ranks(int ranks)
{
    return ranks == 1 ? AVXPLUS_RAW : AVXPLUS_PARTIAL;
}

/* The ranks that send and receive for a participant are its carriers: its leader, and then the
 * helpers of a short call. */
enum { AVXPLUS_LEADER };
int avxplus_carrier_rank(const avxplus_builder_t *builder, int participant, int carrier);

static inline int avxplus_rank_of(const avxplus_builder_t *builder, int participant)
{
    return avxplus_carrier_rank(builder, participant, AVXPLUS_LEADER);
}

/* One of so many subtrees of a team. */
avxplus_team_t avxplus_team_part(avxplus_team_t team, int parts, int part);
int avxplus_part_with(avxplus_team_t team, int parts, int participant);
/* When all participants of a team have its result, the one that sends it to a participant of
 * another. */
int avxplus_sender_in(avxplus_team_t senders, avxplus_team_t receivers, int receiver);
avxplus_content_t avxplus_content_of(const avxplus_builder_t *builder, avxplus_team_t team);

void avxplus_hold(avxplus_builder_t *builder, avxplus_subtree_t subtree, int value);
/* Makes all held values fit to be sent. */
void avxplus_copy_held(avxplus_builder_t *builder);
void avxplus_send_held_to_rank(avxplus_builder_t *builder, int rank, avxplus_slices_t slices);
/* Receives and holds a team's partial results, which the sender has joined as far as they go. */
void avxplus_receive_held_from_rank(avxplus_builder_t *builder, int rank, avxplus_team_t team,
                                    avxplus_slices_t slices);

static inline void avxplus_send_held(avxplus_builder_t *builder, int participant,
                                     avxplus_slices_t slices)
{
    avxplus_send_held_to_rank(builder, avxplus_rank_of(builder, participant), slices);
}

static inline void avxplus_receive_held(avxplus_builder_t *builder, int participant,
                                        avxplus_team_t team, avxplus_slices_t slices)
{
    avxplus_receive_held_from_rank(builder, avxplus_rank_of(builder, participant), team, slices);
}

/* Joins what can be joined. Returns the finished total if that is all, or else AVXPLUS_NONE. */
int avxplus_join_held(avxplus_builder_t *builder, avxplus_slices_t slices);

/* groups.c: a run of ranks, or of this node's members by place. */
typedef struct {
    bool by_place;
    int first, count;
} avxplus_group_t;

int avxplus_split(const avxplus_builder_t *builder, avxplus_group_t group, bool wide,
                  avxplus_group_t parts[AVXPLUS_GROUP_SIZE]);
/* One of so many choices for the stripe at hand, such that the stripes spread evenly. */
int avxplus_spread(const avxplus_builder_t *builder, int choices);
/* The group's partial result reaches its owner by stage 0. The others get AVXPLUS_NONE. */
int avxplus_reduce_group(avxplus_builder_t *builder, avxplus_group_t group, int owner);
/* The owner has `value` at the present stage. Returns each rank's copy. */
int avxplus_broadcast(avxplus_builder_t *builder, avxplus_group_t group, int owner, int value,
                      avxplus_content_t content);

/* hypercube.c: this rank's partial result in a scan of a run of ranks, if it has one. */
int avxplus_scan_ranks(avxplus_builder_t *builder, int first, int count);

/* stack.c */
void avxplus_build_stripe(avxplus_builder_t *builder);

#endif
