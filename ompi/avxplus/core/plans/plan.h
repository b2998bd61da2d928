/* One rank's way through a reduction: the values that it makes or receives, and those that it
 * sends. A plan knows nothing of lengths, data or transport.
 *
 * The vector is cut into slices, and each value covers a range of them. Every value and send has a
 * stage. Both ends of a send name the same one, and the value is used at the next. */
#ifndef AVXPLUS_CORE_PLAN_H
#define AVXPLUS_CORE_PLAN_H

#include "ompi/avxplus/core/plan_key.h"
#include "ompi/avxplus/core/reducer.h"
#include "ompi/avxplus/core/tree.h"
#include "ompi/avxplus/core/topology.h"

enum { AVXPLUS_NONE = -1 };

/* Of a vector that travels whole, a rank posts at most two values on its node. */
typedef enum { AVXPLUS_FIRST_SLOT, AVXPLUS_SECOND_SLOT, AVXPLUS_NO_SLOT } avxplus_which_slot_t;

typedef struct {
    int first, end;
} avxplus_slices_t;

static inline int avxplus_slice_count(avxplus_slices_t slices) { return slices.end - slices.first; }

static inline avxplus_slices_t avxplus_common_slices(avxplus_slices_t a, avxplus_slices_t b)
{
    int first = avxplus_max(a.first, b.first);
    return (avxplus_slices_t){first, avxplus_max(first, avxplus_min(a.end, b.end))};
}

enum {
    /* A message takes a fifth of the latency from its sender's core. So in one step, a rank carries
     * the messages of so many parts of its team. */
    AVXPLUS_PARTS_OF_A_CARRIER = 3,
    AVXPLUS_LEADERS_RADIX = AVXPLUS_PARTS_OF_A_CARRIER + 1,
    AVXPLUS_MOST_CARRIERS = (AVXPLUS_GROUP_SIZE - 1) / AVXPLUS_PARTS_OF_A_CARRIER
};

/* Whether other ranks of a node carry messages for its leader. */
static inline bool avxplus_has_helpers(const avxplus_plan_key_t *key)
{
    return key->radix > AVXPLUS_LEADERS_RADIX;
}

/* One end's view of a send. */
typedef struct {
    int rank;   /* the other end */
    int member; /* AVXPLUS_NONE unless it goes through shared memory */
    avxplus_which_slot_t slot;
    bool joins;   /* in a whole plan: it shares the previous edge's message */
    int handover; /* sliced and near: its number among the sender's, or those from that sender */
} avxplus_edge_t;

typedef struct {
    enum { AVXPLUS_INPUT, AVXPLUS_RECEIVED, AVXPLUS_STEP } origin;
    avxplus_slices_t slices;
    avxplus_content_t content;
    int stage, last_stage; /* at which it is made, and last needed */
    avxplus_edge_t sender; /* of a receive */
    /* A step joins its sources as a tree of `count` values. With 0, it lays them side by side. */
    int first_source, sources, count;
    int input;                 /* the input of its stripe */
    int first_use, first_send; /* heads of the lists of its uses as a source, and of its sends */
    bool delivers;             /* to this rank's output */
} avxplus_plan_value_t;

typedef struct {
    int value, count; /* as in avxplus_operand_t */
    int step, next_use;
} avxplus_source_t;

typedef struct {
    int value;
    avxplus_slices_t slices;
    avxplus_edge_t receiver;
    int stage;
    int after; /* so many values come before it */
    int next_send;
} avxplus_send_t;

typedef struct avxplus_plan {
    avxplus_plan_key_t key;
    int users;
    int slice_count, slices_in_stripe;
    int most_sources, most_count; /* of any step */
    /* In a Reduce or a scan, one rank alone hears from all. The parent is the receiver on the
     * way to that rank, and passes its reply back. */
    int parent;
    int block_stage; /* if the key ends in blocks: the first stage at which only those travel */
    int value_count, source_count, send_count, receive_count;
    avxplus_plan_value_t *values;
    avxplus_source_t *sources;
    avxplus_send_t *sends;
    /* Sliced: the receives and the sends by stage, and where each member's handovers start. */
    int *receive_order, *send_order, *first_handover;
    int *block_owners; /* by slice of a stripe: the participant whose block that is, if it is one */
} avxplus_plan_t;

/* A call, as an algorithm's cost sees it. */
typedef struct {
    const avxplus_plan_key_t *key;
    int participants;
    double latency; /* as the bytes that a port carries in that time */
    bool in_blocks;
    bool even_blocks; /* it scatters, and no rank's block is much longer than the mean */
    /* The bytes go in so many rounds, each of which takes its own messages. */
    double bytes, rounds;
    int most_members;
    int participants_on_node; /* which share its port */
    /* Partial results that pass a node's port for one value of a participant's, and of a team's. */
    int node_partials, team_partials;
} avxplus_shape_t;

struct avxplus_builder;

/* How a team of participants reduces one stripe. The participants are the ranks, or one from each
 * node. */
typedef struct avxplus_algorithm {
    const char *name;
    bool (*suits)(const avxplus_shape_t *shape);
    /* The time, as the bytes that a port carries in it. */
    double (*cost)(const avxplus_shape_t *shape);
    /* About the most other participants that one sends to or receives from. */
    int (*peers)(const avxplus_plan_key_t *key, int participants);
    int (*stages)(const avxplus_plan_key_t *key, int participants);
    int (*slices)(const avxplus_plan_key_t *key, int participants); /* of a stripe; NULL for one */
    /* Starts from the partial results that the builder holds. Returns the participant's result,
     * or AVXPLUS_NONE. */
    int (*build)(struct avxplus_builder *builder);
    /* Set if the slices are the blocks of a scatter, and only their ranks get them. Participant 0
     * has slice 0. */
    int (*slice_of_block)(const avxplus_plan_key_t *key, int participants, int participant);
    /* A result can be ready before all have read the input that it replaces. */
    bool overtakes_input;
} avxplus_algorithm_t;

extern const avxplus_algorithm_t avxplus_groups, avxplus_across, avxplus_doubling, avxplus_tree,
    avxplus_direct, avxplus_direct_blocks, avxplus_grid, avxplus_grid_blocks, avxplus_hypercube,
    avxplus_transpose, avxplus_inorder;

static inline bool avxplus_is_by_block(const avxplus_plan_key_t *key)
{
    return key->algorithm->slice_of_block != NULL;
}

static inline int avxplus_slices_in_stripe(const avxplus_plan_key_t *key, int participants)
{
    if (!key->algorithm->slices) {
        return 1;
    }
    return key->algorithm->slices(key, participants);
}

/* The shortest message holds a port for an eighth of the latency. */
static inline double avxplus_least_message(const avxplus_shape_t *shape)
{
    return shape->latency / 8;
}

/* The cost of sending a share of the vector to one participant, as so many partial results. */
static inline double avxplus_sending(const avxplus_shape_t *shape, double share, int partials)
{
    double messages = shape->key->stripes ? partials * shape->rounds : 1;
    double bytes = shape->bytes * share * partials;
    double least = messages * avxplus_least_message(shape);
    return bytes > least ? bytes : least;
}

static inline double avxplus_combining(const avxplus_shape_t *shape, double vectors)
{
    return shape->bytes * vectors / 10;
}

/* Whether a step's result is its sources as they stand. */
static inline bool avxplus_only_copies(const avxplus_plan_t *plan, const avxplus_plan_value_t *step,
                                       const avxplus_reducer_t *reducer)
{
    if (step->count == 0) {
        return true;
    }
    if (step->sources > 1) {
        return false;
    }
    const avxplus_plan_value_t *source = &plan->values[plan->sources[step->first_source].value];
    return !reducer->average || source->content == step->content;
}

/* Whether any step or send needs the value. */
static inline bool avxplus_is_used(const avxplus_plan_value_t *value)
{
    return value->first_use != AVXPLUS_NONE || value->first_send != AVXPLUS_NONE;
}

/* The plans last used. */
enum { AVXPLUS_KEPT_PLANS = 8 };
typedef struct avxplus_plan_cache {
    avxplus_plan_t *plans[AVXPLUS_KEPT_PLANS];
    unsigned made;
} avxplus_plan_cache_t;

avxplus_plan_t *avxplus_make_plan(const avxplus_topology_t *topology,
                                  const avxplus_plan_key_t *key);
avxplus_plan_t *avxplus_get_plan(avxplus_plan_cache_t *cache, const avxplus_topology_t *topology,
                                 const avxplus_plan_key_t *key);
void avxplus_put_plan(avxplus_plan_t *plan);
void avxplus_forget_plans(avxplus_plan_cache_t *cache);

#endif
