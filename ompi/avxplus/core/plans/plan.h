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
    int slice_count;
    int most_sources, most_count; /* of any step */
    /* In a Reduce or a scan, one rank alone hears from all. The parent is the receiver on the
     * way to that rank, and passes its reply back. */
    int parent;
    int value_count, source_count, send_count, receive_count;
    int messages_in; /* whole: the receives that start a message */
    avxplus_plan_value_t *values;
    avxplus_source_t *sources;
    avxplus_send_t *sends;
    /* Sliced: the receives and the sends by stage, and where each member's handovers start. */
    int *receive_order, *send_order, *first_handover;
} avxplus_plan_t;

/* A call, as an algorithm's cost sees it. */
typedef struct {
    avxplus_kind_t kind;
    int participants;
    bool by_rank, whole, fixed;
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
    /* The time, as the bytes that a port carries in it; INFINITY if it does not suit the call. */
    double (*cost)(const avxplus_shape_t *shape);
    int (*stages)(int participants);
    int (*slices)(avxplus_kind_t kind, int participants); /* of a stripe; NULL for one */
    /* Starts from the partial results that the builder holds. Returns the participant's result,
     * or AVXPLUS_NONE. */
    int (*build)(struct avxplus_builder *builder);
    bool by_block; /* the slices are the blocks of a scatter, and only their ranks get them */
    /* A result can be ready before all have read the input that it replaces. */
    bool overtakes_input;
} avxplus_algorithm_t;

extern const avxplus_algorithm_t avxplus_groups, avxplus_across, avxplus_doubling, avxplus_tree,
    avxplus_direct, avxplus_direct_blocks, avxplus_grid, avxplus_hypercube, avxplus_transpose;

static inline int avxplus_slices_in_stripe(const avxplus_plan_key_t *key, int participants)
{
    if (!key->algorithm->slices) {
        return 1;
    }
    return key->algorithm->slices(key->kind, participants);
}

/* On fast and slow fabrics alike, a message's way takes about as long as 25 KB take to pass a port,
 * and the shortest message holds the port for an eighth of that. */
enum { AVXPLUS_LATENCY = 25000, AVXPLUS_LEAST_MESSAGE = AVXPLUS_LATENCY / 8 };

/* The cost of sending a share of the vector to one participant, as so many partial results. */
static inline double avxplus_sending(const avxplus_shape_t *shape, double share, int partials)
{
    double messages = shape->whole ? 1 : partials * shape->rounds;
    double bytes = shape->bytes * share * partials;
    double least = messages * AVXPLUS_LEAST_MESSAGE;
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
typedef struct {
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
