/* What the programs of this folder share. They are plain MPI, so that one binary runs on stock Open
 * MPI and on any release. Usage of each: PROGRAM [--session] SCENARIO [ARGUMENT]... */
#ifndef FIELD_SCENARIO_H
#define FIELD_SCENARIO_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) ((int) (sizeof(array) / sizeof *(array)))
#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)

typedef struct {
    const char *name;
    void (*run)(void);
    bool has_threads;
} scenario_t;

/* MPI_COMM_WORLD, or its like in a session. */
extern MPI_Comm world;
extern int rank, size;
extern const char *program;

int run_scenario(int argc, char **argv, const scenario_t *scenarios, int count);
/* Counts from 0, after the scenario's name. A missing one is empty. */
const char *argument(int index);
/* With the argument "everywhere", a scenario also tries the functions in which stock fails it. */
bool is_everywhere(void);

/* Says what is being tried, for the next failure to print. */
__attribute__((format(printf, 1, 2))) void describe(const char *format, ...);
/* A failure stops the job, since the other ranks might wait for this one for ever. */
void expect(bool holds, const char *text, const char *file, int line);

void *zeroed(size_t count, size_t bytes);
/* All ranks of these tests read one machine's clock. */
double now(void);
long peak_kib(void);
MPI_Comm deterministic_dup(MPI_Comm comm);

#endif
