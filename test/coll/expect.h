/* For test programs that are a list of named scenarios. Usage: PROGRAM SCENARIO */
#ifndef COLL_EXPECT_H
#define COLL_EXPECT_H

#include "ompi/avxplus/verify/probe.h"

#include <stdio.h>

static int rank, size;

#define EXPECT(condition)                                                           \
    do {                                                                            \
        if (!(condition)) {                                                         \
            printf("FAILED on rank %d, line %d: %s\n", rank, __LINE__, #condition); \
            fflush(stdout);                                                         \
            MPI_Abort(MPI_COMM_WORLD, 1);                                           \
            abort();                                                                \
        }                                                                           \
    } while (0)

/* Whether a path has been taken since the last time of asking. */
#define TOOK(path) (probe_take_paths() >> AVXPLUS_PATH_##path & 1)

typedef struct {
    const char *name;
    void (*run)(void);
} scenario_t;

static int run_scenarios(int argc, char **argv, const scenario_t *scenarios, int count)
{
    int ran = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    probe_watch();
    for (int i = 0; argc == 2 && i < count; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            ran++;
        }
    }
    EXPECT(ran == 1);
    MPI_Finalize();
    return 0;
}

#endif
