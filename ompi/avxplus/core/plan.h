/* One rank's steps through a reduction. A plan knows nothing of lengths, data or transport.
 *
 * The ranks form a tree of groups. In each group one rank, its owner, combines the parts' results,
 * and later hands the total back to them. A long vector is cut into lanes that have different
 * owners, which spreads the work and the traffic.
 *
 * Every step has a stage, and reads only what steps of the stage before it made, on any rank. As
 * all ranks take their steps in order of stage, no two can wait for each other. */
#ifndef AVXPLUS_CORE_PLAN_H
#define AVXPLUS_CORE_PLAN_H

#include "ompi/avxplus/core/reducer.h"
#include "ompi/avxplus/core/topology.h"

/* The root's stage is 0. Those on the way up to it are negative. */
enum { AVXPLUS_MAX_LANES = 16, AVXPLUS_MAX_DEPTH = 60 };

/* On each lane, a rank gives its own node at most one value on the way up, and one on the way down.
 */
typedef enum { AVXPLUS_UP, AVXPLUS_DOWN } avxplus_way_t;

typedef struct {
    avxplus_kind_t kind;
    int root;
    int lanes;   /* 0 for a vector that travels whole */
    bool fixed;  /* the tree is over the ranks in order, not over the topology */
    bool binary; /* no rank combines more than two values at a time */
    bool shared; /* this node's ranks have shared memory */
} avxplus_plan_key_t;

/* The other end of a transfer. */
typedef struct {
    int rank;
    int member;    /* -1 unless it shares memory with this rank */
    int low, high; /* of a scatter's result, only the blocks of these ranks travel */
} avxplus_peer_t;

typedef struct {
    avxplus_peer_t peer;
    int stage, lane; /* of the peer's step */
    avxplus_way_t way;
    avxplus_form_t form;
    bool asks; /* see `verdict` */
} avxplus_inbound_t;

typedef struct {
    enum { AVXPLUS_NOTHING, AVXPLUS_INPUT, AVXPLUS_OWN_STEP, AVXPLUS_INBOUND } from;
    int index;
} avxplus_source_t;

/* Combines the first `taken` of `values` sources, and gives the result to its readers. */
typedef struct {
    int stage, lane;
    avxplus_way_t way;
    avxplus_form_t form;
    int first_source, taken, values;
    int first_reader, readers, near_readers; /* near ones are members */
    bool copies;                             /* its one source already has the right form */
    bool is_source;                          /* of another of this rank's steps */
    bool delivers;                           /* to this rank's output */
} avxplus_step_t;

/* A step, or the moment at which an inbound value is sent. */
typedef struct {
    int stage, lane, index;
    /* Within a stage. An input waits for nobody, so it goes first. */
    enum { AVXPLUS_GIVE_INPUT, AVXPLUS_EXPECT, AVXPLUS_TAKE_STEP } action;
    bool ends_stage; /* it is the stage's last step */
} avxplus_entry_t;

typedef struct {
    avxplus_plan_key_t key;
    int users;
    int levels; /* of groups on this node */
    int widest; /* the most sources of any step */
    bool posts; /* some step has near readers */
    /* In a Reduce or a scan, one rank alone hears from all. The headers form a tree that leads to
     * it, and its verdict comes back down that tree to the ranks that have a long vector. This is
     * the inbound that brings it, or -1; it is passed on to those that ask. */
    int verdict;
    int step_count, source_count, inbound_count, reader_count;
    avxplus_step_t *steps; /* on each lane, in order of stage */
    avxplus_source_t *sources;
    avxplus_inbound_t *inbounds;
    avxplus_peer_t *readers;
    avxplus_entry_t *agenda; /* with lanes: all steps and inbounds, by stage and then by lane */
} avxplus_plan_t;

/* Whether a step's result is its one source as it stands. */
static inline bool avxplus_only_copies(const avxplus_step_t *step, const avxplus_reducer_t *reducer)
{
    return step->copies || (step->taken == 1 && !reducer->average);
}

/* Whether every rank of a communicator reads all the others directly. */
static inline bool avxplus_is_flat(const avxplus_topology_t *topology, bool binary)
{
    return topology->nodes == 1 && topology->ranks <= AVXPLUS_GROUP_SIZE && !binary;
}

/* The plans last used. */
enum { AVXPLUS_KEPT_PLANS = 8 };
typedef struct {
    avxplus_plan_t *plans[AVXPLUS_KEPT_PLANS];
    unsigned made;
} avxplus_plan_cache_t;

/* Both give NULL when out of memory. The first leaves the agenda empty. */
avxplus_plan_t *avxplus_make_plan(const avxplus_topology_t *topology,
                                  const avxplus_plan_key_t *key);
avxplus_plan_t *avxplus_get_plan(avxplus_plan_cache_t *cache, const avxplus_topology_t *topology,
                                 const avxplus_plan_key_t *key);
void avxplus_put_plan(avxplus_plan_t *plan);
void avxplus_forget_plans(avxplus_plan_cache_t *cache);

#endif
