#include "scenario.h"

#include <signal.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

MPI_Comm world;
int rank, size;
const char *program;
void (*before_scenario)(void);

static char **arguments;
static int argument_count;
static const char *threaded_scenario = "";
static int its_thread_level;
static _Thread_local char description[200];

void set_thread_level(const char *scenario, int level)
{
    threaded_scenario = scenario;
    its_thread_level = level;
}

const char *argument(int index) { return index < argument_count ? arguments[index] : ""; }

void describe(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(description, sizeof description, format, values);
    va_end(values);
}

/* MPI_Abort needs a communicator, and a session's or a dead rank's job may have none that works. */
void fail_scenario(const char *condition, const char *file, int line)
{
    fflush(stdout);
    fprintf(stderr, "FAILED on rank %d, %s:%d: %s (%s)\n", rank, file, line, condition,
            description);
    _Exit(1);
}

static void write_error(const char *text) { (void) !write(STDERR_FILENO, text, strlen(text)); }

static void say_where(int signal)
{
    write_error("still at work: ");
    write_error(description);
    write_error("\n");
}

/* A job that hangs names its case before its time is up. */
static void watch_the_clock(void)
{
    const char *seconds = getenv("AVXPLUS_TEST_TIMEOUT");
    if (seconds) {
        struct sigaction action = {.sa_handler = say_where, .sa_flags = SA_RESTART};
        sigaction(SIGALRM, &action, NULL);
        alarm((unsigned) strtoul(seconds, NULL, 10) * 3 / 4);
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
    if (before_scenario) {
        before_scenario();
    }
    watch_the_clock();
    scenario->run();
}

static void run_after_init(const scenario_t *scenario)
{
    bool has_threads = strcmp(scenario->name, threaded_scenario) == 0;
    int wanted = has_threads ? its_thread_level : MPI_THREAD_SINGLE, given;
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
    MPI_Info info;
    MPI_Info_create(&info);
    if (strcmp(scenario->name, threaded_scenario) == 0 && its_thread_level == MPI_THREAD_MULTIPLE) {
        MPI_Info_set(info, "thread_level", "MPI_THREAD_MULTIPLE");
    }
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Info_free(&info);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &world);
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
