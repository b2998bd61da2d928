/* A seeded random program: every reduction, form, op and type on every kind of communicator, with
 * several calls in flight. Usage: random yes|no|starved SEED STEPS; the first is as collectives'
 * --fused. */
#include "ompi/tools/verify/campaign.h"

#include <stdio.h>

#include "test/common/constructors.h"
#include "ompi/tools/verify/properties.h"
#include "ompi/tools/verify/values.h"

enum { VENUES = 5, FLIGHTS = 12, REDUCTIONS = 6, MAX_TREE_RANKS = 16 };

typedef struct {
    MPI_Comm comm;
    constructor_t constructor;
    route_t route;
    follower_t follower;
    long owed[AVXPLUS_PATH_COUNT]; /* calls that each path must tell of */
} venue_t;

typedef struct {
    venue_t *venue; /* NULL while it is free */
    const collective_t *collective;
    trial_t trial;
    long step;
    bool running;
} flight_t;

static venue_t venues[VENUES];
static flight_t flights[FLIGHTS];
static fused_state_t fused;
static int world_rank;
static long calls, failures;
/* Every rank draws from `together` alike, whichever communicators it is in. */
static rng_t together, alone;

static int below(rng_t *rng, int limit) { return (int) (next_random(rng) % (uint64_t) limit); }

static void land(flight_t *flight)
{
    trial_t *t = &flight->trial;
    if (!flight->running) {
        return;
    }
    flight->running = false;
    int error = complete_requests(1, &t->request, (way_t) below(&alone, WAY_COUNT));
    const char *problem = error ? "the call returned an error" : trial_verify(t);
    if (problem && failures++ < 3) {
        printf("FAILED on rank %d, step %ld: %s %s of %d %s with %s, root %d, in place %d, on "
               "constructor %d's %d ranks, deterministic %d: %s\n",
               world_rank, flight->step, form_names[t->form], flight->collective->name, t->count,
               t->pattern.type->name, op_names[t->pattern.op], t->root, t->in_place,
               flight->venue->constructor, t->size, flight->venue->route.deterministic, problem);
    }
}

static void clear(flight_t *flight)
{
    land(flight);
    if (flight->venue) {
        if (flight->trial.request != MPI_REQUEST_NULL) {
            MPI_Request_free(&flight->trial.request);
        }
        trial_close(&flight->trial);
        flight->venue = NULL;
    }
}

static void take_off(flight_t *flight, long step)
{
    trial_t *t = &flight->trial;
    venue_t *venue = flight->venue;
    t->phase = (int) (step % PERIOD);
    flight->collective->prepare(t);
    bool is_new = t->request == MPI_REQUEST_NULL;
    if (is_new) {
        flight->collective->call(t);
    }
    if (t->form == PERSISTENT) {
        MPI_Start(&t->request);
    }
    flight->step = step;
    flight->running = true;
    calls++;
    /* We see the making of a request that is the host's, but not its starts. */
    demand_t demand = campaign_demand(t, flight->collective);
    avxplus_path_t path = route_expected(&venue->route, demand);
    if (t->count > 0 && !route_is_alone(&venue->route)
        && !route_may_hand_over(&venue->route, demand) && (is_new || path != AVXPLUS_PATH_HOST)) {
        venue->owed[path]++;
    }
}

static bool follows_the_tree(const route_t *route)
{
    return route->deterministic
           || (!route->inter && route->fused != FUSED_DECLINES && route->nodes == 1
               && route->size <= MAX_TREE_RANKS);
}

/* Half of the calls are float sums, where the order shows. */
static pattern_t draw_pattern(const route_t *route)
{
    int type_count;
    const mpi_type_t *types = mpi_types(&type_count);
    pattern_t pattern = {next_random(&together) >> 16, OP_AVX_SUM, mpi_type_named("FLOAT"),
                         follows_the_tree(route)};
    for (bool found = below(&together, 2); !found;) {
        pattern.op = below(&together, OP_COUNT);
        pattern.type = &types[below(&together, type_count)];
        found = is_standard_pair(pattern.op, pattern.type)
                && (pattern.op >= OP_AVG || probe_host_accepts(pattern.op, pattern.type));
    }
    return pattern;
}

static void begin_call(flight_t *flight, venue_t *venue, long step)
{
    trial_t *t = &flight->trial;
    clear(flight);
    trial_open(t, venue->comm);
    flight->venue = venue;
    do {
        flight->collective = &reductions[below(&together, REDUCTIONS)];
    } while (t->inter && !flight->collective->takes_inter);
    t->pattern = draw_pattern(&venue->route);
    t->form = (form_t) below(&together, FORM_COUNT);
    t->count = below(&together, 2 << below(&together, below(&together, 8) ? 10 : 16));
    t->root = below(&together, t->size + (t->inter ? t->peer_size : 0));
    t->in_place = below(&together, 2) && !t->inter;
    trial_work_out(t, flight->collective);
    take_off(flight, step);
    if (t->form == BLOCKING) {
        clear(flight);
    }
}

static void open_venue(venue_t *venue)
{
    bool is_world = venue == venues, deterministic = !is_world && below(&together, 2);
    *venue = (venue_t){.constructor = (constructor_t) below(&together, CONSTRUCTOR_COUNT)};
    venue->comm = is_world ? MPI_COMM_WORLD : construct(venue->constructor, next_random(&together));
    if (deterministic) {
        set_key(venue->comm, DETERMINISTIC_KEY, "true");
    }
    venue->route = route_of(venue->comm, fused, deterministic);
    probe_follow(&venue->follower, venue->comm);
}

/* The host's own reductions may add to those that are owed. */
static void close_venue(venue_t *venue)
{
    for (flight_t *flight = flights; flight < flights + FLIGHTS; flight++) {
        if (flight->venue == venue) {
            clear(flight);
        }
    }
    sighting_t seen = probe_take(&venue->follower);
    probe_unfollow(&venue->follower);
    seen.calls[route_expected(&venue->route, (demand_t){.mpix = true})] += seen.early;
    for (avxplus_path_t path = AVXPLUS_PATH_FUSED; path < AVXPLUS_PATH_COUNT; path++) {
        if (seen.calls[path] < venue->owed[path] && failures++ < 3) {
            printf("FAILED on rank %d: %ld calls went by %s on constructor %d's, not %ld\n",
                   world_rank, seen.calls[path], avxplus_path_name(path), venue->constructor,
                   venue->owed[path]);
        }
    }
    if (venue->comm != MPI_COMM_WORLD) {
        MPI_Comm_free(&venue->comm);
    }
}

static void take_step(long step)
{
    flight_t *flight = &flights[below(&together, FLIGHTS)];
    venue_t *venue = &venues[below(&together, VENUES)];
    int action = below(&together, 20);
    if (action == 0 && venue != venues) {
        close_venue(venue);
        open_venue(venue);
    } else if (action < 8 && flight->venue && flight->trial.form == PERSISTENT) {
        land(flight);
        take_off(flight, step);
    } else {
        begin_call(flight, venue, step);
    }
    if (below(&alone, 4) == 0) {
        land(&flights[below(&alone, FLIGHTS)]);
    }
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fprintf(stderr, "Usage: random yes|no|starved SEED STEPS\n");
        return 2;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    probe_watch();
    fused = fused_state_named(argv[1]);
    together.state = strtoull(argv[2], NULL, 0);
    alone.state = next_random(&together) + (uint64_t) world_rank;
    for (int i = 0; i < VENUES; i++) {
        open_venue(&venues[i]);
    }
    for (long step = 0, steps = strtol(argv[3], NULL, 0); step < steps; step++) {
        take_step(step);
    }
    for (int i = 0; i < VENUES; i++) {
        close_venue(&venues[i]);
    }
    if (world_rank == 0 || failures) {
        printf("rank %d, seed %s: %ld calls, %ld wrong\n", world_rank, argv[2], calls, failures);
    }
    MPI_Finalize();
    return failures || !calls;
}
