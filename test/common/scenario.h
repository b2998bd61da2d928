/* Runs a test program that is a list of named scenarios. It needs only mpi.h, so that a script can
 * compile it for any MPI. Usage of each program: PROGRAM [--session] SCENARIO [ARGUMENT]... */
#ifndef TEST_SCENARIO_H
#define TEST_SCENARIO_H

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) ((int) (sizeof(array) / sizeof *(array)))
#define EXPECT(condition) ((condition) ? (void) 0 : fail_scenario(#condition, __FILE__, __LINE__))

typedef struct {
    const char *name;
    void (*run)(void);
} scenario_t;

/* MPI_COMM_WORLD, or its like in a session. */
extern MPI_Comm world;
extern int rank, size;
extern const char *program;

int run_scenario(int argc, char **argv, const scenario_t *scenarios, int count);
/* Before run_scenario. The other scenarios get MPI_THREAD_SINGLE. */
void set_thread_level(const char *scenario, int level);
/* If set, it is called once MPI runs. */
extern void (*before_scenario)(void);

/* Counts from 0, after the scenario's name. A missing one is empty. */
const char *argument(int index);
/* With the argument "everywhere", a scenario also tries the functions in which stock fails it. */
bool is_everywhere(void);

/* Says what is being tried, for this thread's next failure to print. */
__attribute__((format(printf, 1, 2))) void describe(const char *format, ...);
/* A failure stops the job, since the other ranks might wait for this one for ever. */
__attribute__((noreturn)) void fail_scenario(const char *condition, const char *file, int line);

void *zeroed(size_t count, size_t bytes);
/* All ranks of these tests read one machine's clock. */
double now(void);
long peak_kib(void);
MPI_Comm deterministic_dup(MPI_Comm comm);

#endif
