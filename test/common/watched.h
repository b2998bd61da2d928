/* Scenarios that look inside the process, to see which path each call takes. */
#ifndef TEST_WATCHED_H
#define TEST_WATCHED_H

#include "ompi/tools/verify/probe.h"

#include "scenario.h"

/* As run_scenario, with the probe watching. */
int run_watched_scenario(int argc, char **argv, const scenario_t *scenarios, int count);

/* Whether a path has been taken since the last time of asking. */
#define TOOK(path) (probe_take_paths() >> AVXPLUS_PATH_##path & 1)

/* Whether some calls were seen, and all took this path. */
bool took_only(sighting_t seen, avxplus_path_t path);

/* AVXPLUS_PATH_COUNT if there is none of that name. */
avxplus_path_t path_named(const char *name);

/* The same for MPI_COMM_WORLD, where a rank alone on its node shares no memory. Collective. */
avxplus_path_t own_path_named(const char *name);

#endif
