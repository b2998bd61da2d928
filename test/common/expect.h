/* For test programs that are a list of named scenarios. Usage: PROGRAM SCENARIO [ARGUMENT] */
#ifndef COLL_EXPECT_H
#define COLL_EXPECT_H

#include "ompi/tools/verify/probe.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static int rank, size;
static const char *argument = "";
/* Set before run_scenarios by a program that needs more. */
static int thread_level = MPI_THREAD_SINGLE;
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

#define DESCRIBE(...) snprintf(context, sizeof context, __VA_ARGS__)

/* Whether a path has been taken since the last time of asking. */
#define TOOK(path) (probe_take_paths() >> AVXPLUS_PATH_##path & 1)

typedef struct {
    const char *name;
    void (*run)(void);
} scenario_t;

static void say_where(int signal)
{
    static const char start[] = "still at work ";
    (void) !(write(STDOUT_FILENO, start, sizeof start - 1)
             + write(STDOUT_FILENO, context, strlen(context)) + write(STDOUT_FILENO, "\n", 1));
}

/* A job that hangs names its case before its time is up. */
static void watch_the_clock(void)
{
    const char *seconds = getenv("AVXPLUS_TEST_TIMEOUT");
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = say_where, .sa_flags = SA_RESTART}, NULL);
    alarm(seconds ? (unsigned) strtoul(seconds, NULL, 10) * 3 / 4 : 0);
}

static int run_scenarios(int argc, char **argv, const scenario_t *scenarios, int count)
{
    int ran = 0, provided;
    MPI_Init_thread(&argc, &argv, thread_level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    EXPECT(provided >= thread_level);
    probe_watch();
    watch_the_clock();
    argument = argc > 2 ? argv[2] : argument;
    for (int i = 0; argc >= 2 && i < count; i++) {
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
