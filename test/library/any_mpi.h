/* As test/common/expect.h, for programs that need only mpi.h. Usage: PROGRAM SCENARIO */
#ifndef TEST_ANY_MPI_H
#define TEST_ANY_MPI_H

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, size;
/* What a failure says of the case at hand. */
static char context[128];

#define EXPECT(condition)                                                                       \
    do {                                                                                        \
        if (!(condition)) {                                                                     \
            printf("FAILED on rank %d, line %d: %s %s\n", rank, __LINE__, #condition, context); \
            fflush(stdout);                                                                     \
            MPI_Abort(MPI_COMM_WORLD, 1);                                                       \
            abort();                                                                            \
        }                                                                                       \
    } while (0)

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
