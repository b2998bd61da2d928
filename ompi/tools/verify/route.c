#include "route.h"

#include <stdio.h>
#include <stdlib.h>

#include "trial.h"

enum { MAX_USER_BYTES = 8 << 10, MAX_FLAT_RANKS = 16 };

fused_state_t fused_state_named(const char *word)
{
    static const char *const words[] = {"yes", "no", "starved"};
    for (int i = 0; i < COUNT_OF(words); i++) {
        if (strcmp(word, words[i]) == 0) {
            return (fused_state_t) i;
        }
    }
    fprintf(stderr, "\"%s\" is not yes, no or starved\n", word);
    exit(2);
}

typedef char node_name_t[MPI_MAX_PROCESSOR_NAME];

static int compare_names(const void *a, const void *b) { return strcmp(a, b); }

static void count_nodes(route_t *route, MPI_Comm comm)
{
    node_name_t own = "", *names = checked_realloc(NULL, (size_t) route->size * sizeof own);
    int length;
    MPI_Get_processor_name(own, &length);
    MPI_Allgather(own, sizeof own, MPI_CHAR, names, sizeof own, MPI_CHAR, comm);
    qsort(names, (size_t) route->size, sizeof own, compare_names);
    for (int i = 0; i < route->size; i++) {
        route->nodes += i == 0 || strcmp(names[i], names[i - 1]) != 0;
        route->node_ranks += strcmp(names[i], own) == 0;
    }
    free(names);
}

route_t route_of(MPI_Comm comm, fused_state_t fused, bool deterministic)
{
    route_t route = {.fused = fused, .deterministic = deterministic};
    int inter;
    MPI_Comm_test_inter(comm, &inter);
    MPI_Comm_size(comm, &route.size);
    route.inter = inter;
    if (!inter) {
        count_nodes(&route, comm);
    }
    return route;
}

static bool is_only_ours(const route_t *route, demand_t demand)
{
    return demand.mpix || (route->deterministic && !demand.any_order);
}

static bool is_pair(const route_t *route) { return route->size == 2 && route->nodes == 1; }

bool route_may_hand_over(const route_t *route, demand_t demand)
{
    return route->fused == FUSED_STARVED && is_pair(route) && demand.blocking
           && !is_only_ours(route, demand);
}

avxplus_path_t route_expected(const route_t *route, demand_t demand)
{
    bool engine_is_on = route->fused != FUSED_DECLINES && !route->inter;
    bool host_is_better = demand.user_bytes > MAX_USER_BYTES;
    if (!is_only_ours(route, demand) && (!engine_is_on || host_is_better)) {
        return AVXPLUS_PATH_HOST;
    }
    return engine_is_on && route->fused == FUSED_SERVES && route->node_ranks > 1
               ? AVXPLUS_PATH_FUSED
               : AVXPLUS_PATH_ORDERED;
}

/* Only the ranks of a small node all read each other, and only nodes need a network's algorithm. */
static bool suits(const route_t *route, const char *algorithm)
{
    return strcmp(algorithm, "flat") == 0 ? route->nodes == 1 && route->size <= MAX_FLAT_RANKS
           : strcmp(algorithm, "groups") == 0
               ? route->nodes == 1
               : route->nodes > 1 || strcmp(algorithm, "direct") == 0
                     || strcmp(algorithm, "hypercube") == 0 || strcmp(algorithm, "uncut") == 0;
}

const char *route_verify(const route_t *route, demand_t demand, const sighting_t *seen)
{
    static _Thread_local char text[80];
    if (demand.mpix && !seen->calls[AVXPLUS_PATH_MPIX]) {
        return "coll/mpix did not serve it";
    }
    if (route_is_alone(route)) {
        return seen->calls[AVXPLUS_PATH_FUSED] ? "coll/fused served a lone rank" : NULL;
    }
    if (seen->early > demand.early_calls) {
        return "it did not use the shared memory that its communicator has";
    }
    avxplus_path_t expected = route_may_hand_over(route, demand) && seen->calls[AVXPLUS_PATH_HOST]
                                  ? AVXPLUS_PATH_HOST
                                  : route_expected(route, demand);
    for (avxplus_path_t path = AVXPLUS_PATH_FUSED; path < AVXPLUS_PATH_COUNT; path++) {
        if (path != expected && seen->calls[path]) {
            snprintf(text, sizeof text, "its path was %s, not %s", avxplus_path_name(path),
                     avxplus_path_name(expected));
            return text;
        }
    }
    /* With all of our coll components off, nobody tells of the host's calls. */
    if (!seen->calls[expected] && (expected != AVXPLUS_PATH_HOST || probe_has_coll("ordered"))) {
        return "no component told of it";
    }
    bool knows_nodes =
        expected != AVXPLUS_PATH_HOST && route->fused != FUSED_DECLINES && !route->inter;
    if (knows_nodes
        && (seen->nodes != route->nodes
            || (route->algorithm && strcmp(route->algorithm, seen->algorithm) != 0)
            || (expected == AVXPLUS_PATH_FUSED && !suits(route, seen->algorithm)))) {
        snprintf(text, sizeof text, "coll/fused saw %d nodes, and chose %s", seen->nodes,
                 seen->algorithm);
        return text;
    }
    return NULL;
}
