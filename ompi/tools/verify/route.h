/* Which path a reduction must take, stated anew: it shares no code with the engine's choice. */
#ifndef HARNESS_ROUTE_H
#define HARNESS_ROUTE_H

#include "probe.h"

typedef enum {
    FUSED_SERVES,
    FUSED_DECLINES, /* switched off, or capped below the communicator's size */
    FUSED_STARVED   /* on, but this node has no shared memory */
} fused_state_t;

/* From "yes", "no" or "starved". Exits on any other word. */
fused_state_t fused_state_named(const char *word);

typedef struct {
    fused_state_t fused;
    bool deterministic, inter;
    int size, nodes, node_ranks;
    const char *algorithm; /* if set, the engine's calls must take it */
} route_t;

typedef struct {
    bool mpix, blocking;
    bool any_order;    /* a predefined op on integers */
    size_t user_bytes; /* of the vector, if the op is a user's */
    int early_calls;   /* the most that may send messages, though there is shared memory */
} demand_t;

/* Collective, but makes no reduction, so that a communicator's first is still to come. */
route_t route_of(MPI_Comm comm, fused_state_t fused, bool deterministic);

/* A lone rank has nothing to combine, and so no path. */
static inline bool route_is_alone(const route_t *route)
{
    return !route->inter && route->size == 1;
}

avxplus_path_t route_expected(const route_t *route, demand_t demand);

/* Two ranks' first blocking call finds that they have no shared memory, and the host gets the rest.
 */
bool route_may_hand_over(const route_t *route, demand_t demand);

/* NULL if the sighting is of calls that took just that path, or else what is wrong. */
const char *route_verify(const route_t *route, demand_t demand, const sighting_t *seen);

#endif
