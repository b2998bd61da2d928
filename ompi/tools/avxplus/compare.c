/* avxplus compare: runs a launch command in turn with and without avxplus. The sides differ only in
 * OMPI_MCA_ variables, which mpirun and srun pass on, and which outrank every parameter file. */
#include "compare.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ompi/tools/verify/timing.h"
#include "settings.h"
#include "tool.h"

static const char help[] =
    "Usage: avxplus compare [--runs N] [--json] -- COMMAND...\n"
    "Runs a whole launch command, such as \"mpirun -n 8 ./app\", in turn with and without "
    "avxplus.\n"
    "Prints each side's wall time, its time in reductions, and a verdict. The job's own output\n"
    "goes to standard error. It gets standard input only if that is a file.\n\n"
    "  --runs N  timed runs on each side; the default is 10, or up to 40 if they fit in 75 "
    "seconds.\n"
    "            One more on each side counts the reductions.\n"
    "  --json    print JSON\n";

/* A short job is the noisiest, and the cheapest to repeat. */
enum { USUAL_RUNS = 10, MOST_USUAL_RUNS = 40, USUAL_SECONDS = 75 };

static const char *const side_names[] = {"without avxplus", "with avxplus"};

typedef struct {
    char **command;
    int done, total; /* the total is 0 while it is not known */
    off_t input_at;  /* negative if the input cannot be read again */
} runner_t;

static volatile sig_atomic_t running, interrupted;

/* The terminal interrupts the job by itself, and mpirun skips its clean-up if told twice. */
static void pass_on(int signal_number)
{
    interrupted = true;
    if (running > 0 && signal_number != SIGINT) {
        kill(running, signal_number);
    }
}

/* To time stock's reductions, our components must be there, but hand every call down. */
static void set_environment(side_t side, const char *report)
{
    setenv("OMPI_MCA_" SWITCH_PARAMETER, side == WITH || report ? "1" : "0", 1);
    setenv("OMPI_MCA_op_avx_report", "off", 1);
    setenv("OMPI_MCA_op_avx_report_file", report ? report : "", 1);
    if (side == WITH || report) {
        load_components();
    }
    if (side == WITHOUT) {
        setenv("OMPI_MCA_coll_ordered_enable", "0", 1);
        setenv("OMPI_MCA_coll_ordered_priority", "-1", 1);
        setenv("OMPI_MCA_coll_fused_priority", "-1", 1);
        setenv("OMPI_MCA_op_avx_priority", "-1", 1);
    }
}

static void become_job(const runner_t *r, side_t side, const char *report)
{
    set_environment(side, report);
    if (r->input_at < 0 || lseek(STDIN_FILENO, r->input_at, SEEK_SET) < 0) {
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    }
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execvp(*r->command, r->command);
    fprintf(stderr, "avxplus compare: cannot run %s: %s\n", *r->command, strerror(errno));
    _exit(127);
}

/* Returns the wall time, or says why not and returns a negative number. */
static double run_once(runner_t *r, side_t side, const char *report)
{
    int status = 0;
    fprintf(stderr, "avxplus compare: run %d%s%.0d, %s%s\n", ++r->done, r->total ? " of " : "",
            r->total, side_names[side], report ? ", counting the reductions" : "");
    double start = timing_now();
    pid_t job = fork();
    if (job == 0) {
        become_job(r, side, report);
    }
    running = job;
    if (job < 0 || waitpid(job, &status, 0) < 0) {
        perror("avxplus compare");
        return -1;
    }
    running = 0;
    if (interrupted) {
        fputs("avxplus compare: interrupted\n", stderr);
    } else if (status != 0) {
        fprintf(stderr, "avxplus compare: run %d failed %s: %s %d\n", r->done, side_names[side],
                WIFEXITED(status) ? "exit status" : "signal",
                WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    }
    return interrupted || status != 0 ? -1 : timing_now() - start;
}

/* In the working folder if possible, since the job's first rank may run on another node. */
static bool make_report_folder(char folder[PATH_MAX])
{
    const char *temporary = getenv("TMPDIR");
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s/avxplus-compare.XXXXXX",
             access(".", W_OK) == 0    ? "."
             : temporary && *temporary ? temporary
                                       : "/tmp");
    if (!mkdtemp(draft) || !realpath(draft, folder)) {
        fprintf(stderr, "avxplus compare: cannot create %s: %s\n", draft, strerror(errno));
        return false;
    }
    return true;
}

/* The report costs a little, so these runs are not timed. They come first, to warm the caches and
 * to prove that the command loads avxplus at all. */
static bool count_reductions(runner_t *r, comparison_t *comparison)
{
    char folder[PATH_MAX], report[PATH_MAX + 16];
    if (!make_report_folder(folder)) {
        return false;
    }
    snprintf(report, sizeof report, "%s/report.csv", folder);
    bool counted = true;
    for (side_t side = WITHOUT; counted && side < SIDE_COUNT; side++) {
        comparison->counted_seconds[side] = run_once(r, side, report);
        bool ran = comparison->counted_seconds[side] >= 0;
        counted = take_reports(comparison, side, folder) > 0 && ran;
        if (ran && !counted) {
            fprintf(stderr,
                    "avxplus compare: the command left no report in %s. It must run an MPI program "
                    "to its MPI_Finalize, on the Open MPI that avxplus was built for, pass on the "
                    "OMPI_MCA_ variables, and see that folder.\n",
                    folder);
        }
    }
    rmdir(folder);
    return counted;
}

/* Each side goes first in every other pair, so that a drift favours neither. */
static bool time_pairs(runner_t *r, comparison_t *comparison)
{
    for (int run = 0; run < SIDE_COUNT * comparison->runs; run++) {
        int pair = run / SIDE_COUNT;
        side_t side = (side_t) ((run + pair) % SIDE_COUNT);
        comparison->seconds[side][pair] = run_once(r, side, NULL);
        if (comparison->seconds[side][pair] < 0) {
            return false;
        }
    }
    return true;
}

static void refuse_own_settings(char **command)
{
    static const char *const names[] = {SWITCH_PARAMETER, "op_avx_report_file"};
    for (; *command; command++) {
        for (int i = 0; i < COUNT_OF(names); i++) {
            if (strstr(*command, names[i])) {
                usage_error("compare", "it sets %s itself; leave that out of the command",
                            names[i]);
            }
        }
    }
}

static int read_runs(const char *text)
{
    char *end;
    long runs = strtol(text, &end, 10);
    if (*end || runs < 2 || runs > MOST_RUNS) {
        usage_error("compare", "--runs needs a number from 2 to %d, not \"%s\"", MOST_RUNS, text);
    }
    return (int) runs;
}

static void announce(runner_t *r, int runs)
{
    if (runs) {
        r->total = SIDE_COUNT * (runs + 1);
        fprintf(stderr,
                "avxplus compare: the command will run %d times in all: on each side, once to "
                "count the "
                "reductions and %d times to be timed.\n",
                r->total, runs);
    } else {
        fprintf(stderr,
                "avxplus compare: the command will run %d times, or up to %d if they fit in %d "
                "seconds.\n",
                SIDE_COUNT * (USUAL_RUNS + 1), SIDE_COUNT * (MOST_USUAL_RUNS + 1), USUAL_SECONDS);
    }
}

int compare_main(int argc, char **argv)
{
    static comparison_t comparison;
    const char *runs = NULL;
    bool json = false;
    runner_t r = {
        .command = parse_options_and_command(
            argc, argv, (option_t[]){{"runs", &runs, NULL}, {"json", NULL, &json}, {0}}, help),
        .input_at = isatty(STDIN_FILENO) ? -1 : lseek(STDIN_FILENO, 0, SEEK_CUR)};
    comparison.runs = runs ? read_runs(runs) : 0;
    if (!*r.command) {
        usage_error("compare", "no command given, such as: -- mpirun -n 8 ./app");
    }
    refuse_own_settings(r.command);
    require_own_host();
    host_facts(); /* now, so that no run pays for it */
    expose_python_module();
    signal(SIGINT, pass_on);
    signal(SIGTERM, pass_on);

    double start = timing_now();
    announce(&r, comparison.runs);
    if (!count_reductions(&r, &comparison)) {
        return 1;
    }
    if (!comparison.runs) {
        comparison.runs =
            (int) fmax(USUAL_RUNS, fmin(MOST_USUAL_RUNS, USUAL_SECONDS / (timing_now() - start)));
        announce(&r, comparison.runs);
    }
    if (!time_pairs(&r, &comparison)) {
        return 1;
    }
    (json ? print_comparison_as_json : print_comparison)(&comparison);
    return 0;
}
