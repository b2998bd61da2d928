#include "scenario.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

MPI_Comm world;
int rank, size;
const char *program;

static char **arguments;
static int argument_count;
static _Thread_local char description[200];

const char *argument(int index) { return index < argument_count ? arguments[index] : ""; }

void describe(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(description, sizeof description, format, values);
    va_end(values);
}

void expect(bool holds, const char *text, const char *file, int line)
{
    if (!holds) {
        fprintf(stderr, "FAILED on rank %d, %s:%d: %s (%s)\n", rank, file, line, text, description);
        _Exit(1);
    }
}

void *zeroed(size_t count, size_t bytes)
{
    void *memory = calloc(count ? count : 1, bytes);
    if (!memory) {
        abort();
    }
    return memory;
}

double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double) time.tv_sec + 1e-9 * (double) time.tv_nsec;
}

long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

MPI_Comm deterministic_dup(MPI_Comm comm)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpix_deterministic", "true");
    MPI_Comm_dup_with_info(comm, info, &comm);
    MPI_Info_free(&info);
    return comm;
}

static void run_on_world(const scenario_t *scenario)
{
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &size);
    scenario->run();
}

static void run_after_init(const scenario_t *scenario)
{
    int wanted = scenario->has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, given;
    MPI_Init_thread(NULL, NULL, wanted, &given);
    EXPECT(given >= wanted);
    world = MPI_COMM_WORLD;
    run_on_world(scenario);
    MPI_Finalize();
}

static void run_in_session(const scenario_t *scenario)
{
#ifdef MPI_SESSION_NULL
    MPI_Session session;
    MPI_Group group;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "field", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &world);
    MPI_Group_free(&group);
    run_on_world(scenario);
    MPI_Comm_free(&world);
    MPI_Session_finalize(&session);
#else
    EXPECT(!"this MPI has sessions");
#endif
}

bool is_everywhere(void) { return strcmp(argument(0), "everywhere") == 0; }

int run_scenario(int argc, char **argv, const scenario_t *scenarios, int count)
{
    bool in_session = argc > 1 && strcmp(argv[1], "--session") == 0;
    int name = 1 + in_session;
    program = argv[0];
    for (int i = 0; name < argc && i < count; i++) {
        if (strcmp(argv[name], scenarios[i].name) == 0) {
            arguments = argv + name + 1;
            argument_count = argc - name - 1;
            (in_session ? run_in_session : run_after_init)(&scenarios[i]);
            return 0;
        }
    }
    fprintf(stderr, "Usage: %s [--session] SCENARIO [ARGUMENT]...\nThe scenarios:", program);
    for (int i = 0; i < count; i++) {
        fprintf(stderr, " %s", scenarios[i].name);
    }
    fputc('\n', stderr);
    return 2;
}
