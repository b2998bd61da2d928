#include "watched.h"

#include "ompi/tools/verify/route.h"

int run_watched_scenario(int argc, char **argv, const scenario_t *scenarios, int count)
{
    before_scenario = probe_watch;
    return run_scenario(argc, argv, scenarios, count);
}

bool took_only(sighting_t seen, avxplus_path_t path)
{
    long all = seen.calls[AVXPLUS_PATH_FUSED] + seen.calls[AVXPLUS_PATH_ORDERED]
               + seen.calls[AVXPLUS_PATH_HOST];
    return path < AVXPLUS_PATH_COUNT && all > 0 && seen.calls[path] == all;
}

avxplus_path_t path_named(const char *name)
{
    avxplus_path_t path = AVXPLUS_PATH_KERNEL;
    while (path < AVXPLUS_PATH_COUNT && strcmp(avxplus_path_name(path), name) != 0) {
        path++;
    }
    return path;
}

avxplus_path_t own_path_named(const char *name)
{
    bool is_alone = route_of(MPI_COMM_WORLD, FUSED_SERVES, false).node_ranks == 1;
    avxplus_path_t path = path_named(name);
    return path == AVXPLUS_PATH_FUSED && is_alone ? AVXPLUS_PATH_ORDERED : path;
}
