/* avxplus check: a short form of the test suite's collective harness. */
#include "tool.h"

#include <stdio.h>
#include <stdlib.h>

#include "ompi/tools/verify/properties.h"
#include "ompi/tools/verify/campaign.h"
#include "ompi/tools/verify/trial.h"

static const char help[] =
    "Usage: mpirun -n N avxplus check [--seed NUMBER]\n"
    "Checks a sample of every collective, op and type against exact results, and prints\n"
    "each node's flavor. Exits with 1, and says why, if a result is wrong, avxplus does not serve\n"
    "the calls, or the launcher is not this Open MPI's.\n\n"
    "It loads nothing by itself, so that it tests what any other job would get. To test an\n"
    "installation that is not switched on, use: mpirun -n N avxplus run avxplus check\n"
    "With --mca coll_ordered_enable 1 it checks the deterministic order too.\n";

typedef struct {
    char node[MPI_MAX_PROCESSOR_NAME];
    char flavor[16];  /* empty if the host serves some pair */
    char cause[1024]; /* why avxplus does not serve this rank; empty if it does */
} rank_report_t;

/* This rank's collective calls that went to the host. */
static long calls_for_host[AVXPLUS_REASON_COUNT];
static avxplus_observer_fn *next_observer;

static void count_call(const avxplus_event_t *event)
{
    if (event->comm == MPI_COMM_WORLD && event->path == AVXPLUS_PATH_HOST) {
        calls_for_host[event->reason]++;
    }
    if (next_observer) {
        next_observer(event);
    }
}

static const char *flavor_of_all_pairs(void)
{
    int type_count;
    const char *flavor = "";
    const mpi_type_t *types = mpi_types(&type_count);
    for (int i = 0; flavor && i < OP_AVX_OP_COUNT * type_count; i++) {
        const mpi_type_t *type = &types[i % type_count];
        flavor =
            probe_host_accepts(i / type_count, type) ? probe_flavor(i / type_count, type) : flavor;
    }
    return flavor ? flavor : "";
}

static int compare_reports(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(rank_report_t));
}

static const char *missing_coll_component(void)
{
#ifdef AVXPLUS_HAVE_COLL
    static const char *const names[] = {"fused", "ordered", "mpix"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        if (!probe_has_coll(names[i])) {
            return names[i];
        }
    }
#endif
    return NULL;
}

static void describe_rank(rank_report_t *own, int size)
{
    int length;
    MPI_Get_processor_name(own->node, &length);
    snprintf(own->flavor, sizeof own->flavor, "%s", flavor_of_all_pairs());
    const char *rival = rival_in_this_job(), *missing = size > 1 ? missing_coll_component() : NULL;
    avxplus_reason_t reason = size > 1 ? why_the_host_gets_all(MPI_COMM_WORLD) : AVXPLUS_OURS;
    if (!*own->flavor) {
        snprintf(own->cause, sizeof own->cause, "%s", why_kernels_do_not_serve());
    } else if (rival) {
        snprintf(own->cause, sizeof own->cause, "coll/%s outranks avxplus: %s", rival,
                 advice_on_rival(rival));
    } else if (missing) {
        snprintf(own->cause, sizeof own->cause,
                 "coll/%s is not running; see --mca coll and coll_%s_priority", missing, missing);
    } else if (reason != AVXPLUS_OURS) {
        snprintf(own->cause, sizeof own->cause, "%s", explained(reason));
    }
}

static void print_node(const rank_report_t *report, int ranks)
{
    printf("%s: %d rank%s, %s%s\n", report->node, ranks, ranks > 1 ? "s" : "",
           *report->cause ? "avxplus does NOT serve the calls: " : "flavor ",
           *report->cause ? report->cause : report->flavor);
}

/* Returns whether we serve every rank. */
static bool report_nodes(int rank, int size)
{
    rank_report_t own = {"", "", ""},
                  *all = checked_realloc(NULL, rank == 0 ? (size_t) size * sizeof own : 0);
    int served = true;
    describe_rank(&own, size);
    MPI_Gather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, 0, MPI_COMM_WORLD);
    qsort(all, rank == 0 ? (size_t) size : 0, sizeof own, compare_reports);
    for (int i = 0, alike = 1; rank == 0 && i < size; i++, alike++) {
        if (i + 1 == size || compare_reports(&all[i], &all[i + 1]) != 0) {
            print_node(&all[i], alike);
            served = served && !*all[i].cause;
            alike = 0;
        }
    }
    free(all);
    MPI_Bcast(&served, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return served;
}

static void add_run(tally_t *total, const campaign_t *campaign, MPI_Comm comm)
{
    tally_t tally = campaign_run(campaign, comm);
    total->calls += tally.calls;
    total->failures += tally.failures;
    for (int path = 0; path < AVXPLUS_PATH_COUNT; path++) {
        total->by_path[path] += tally.by_path[path];
    }
}

/* Working out a result costs each rank time in proportion to the job, so larger jobs sample less.
 * Every rank checks all of its own kernels even so. */
static long run_campaigns(uint64_t seed, int rank, int size)
{
    static const char shared[] = "allreduce,reduce,reduce_scatter,reduce_scatter_block,scan,exscan";
    tally_t total = {0};
    int thinning = 1 + size / 4;
    add_run(&total,
            &(campaign_t){.collectives = "reduce_local", .counts = "1,7,67,1100", .seed = seed},
            MPI_COMM_SELF);
    if (size == 1) {
        return campaign_conclude(total);
    }
    /* Most programs make little else, so none of these is left to the sample. */
    add_run(&total,
            &(campaign_t){.collectives = shared,
                          .ops = "SUM,MAX",
                          .types = "DOUBLE,INT",
                          .forms = "blocking",
                          .counts = "1,3,9",
                          .roots = "0,1",
                          .seed = seed},
            MPI_COMM_WORLD);
    add_run(&total,
            &(campaign_t){.collectives = shared,
                          .counts = "1,67,700",
                          .roots = "0,1",
                          .seed = seed,
                          .one_in = 8 * thinning},
            MPI_COMM_WORLD);
    add_run(&total,
            &(campaign_t){.collectives = "allreduce,reduce",
                          .ops = "SUM,AVG",
                          .types = "DOUBLE,INT",
                          .roots = "0",
                          .counts = "100003",
                          .seed = seed,
                          .one_in = 2},
            MPI_COMM_WORLD);
    /* Asking for determinism would stop the job on a site that ranks another component above ours.
     */
    if (shows_key(MPI_COMM_WORLD, DETERMINISTIC_KEY)) {
        if (rank == 0) {
            printf("Checking the deterministic order too.\n");
        }
        add_run(&total,
                &(campaign_t){.collectives = shared,
                              .ops = "SUM",
                              .types = "FLOAT,DOUBLE",
                              .counts = "3,5000",
                              .roots = "0",
                              .seed = seed,
                              .one_in = thinning,
                              .order_matters = true},
                MPI_COMM_WORLD);
    }
    return campaign_conclude(total);
}

static void print_verdict(bool served, bool right, int size)
{
    for (avxplus_reason_t reason = 0; served && reason < AVXPLUS_REASON_COUNT; reason++) {
        if (calls_for_host[reason]) {
            printf("%ld calls went to the host: %s\n", calls_for_host[reason], explained(reason));
        }
    }
    puts(!served     ? "FAILED: avxplus does not serve this job"
         : !right    ? "FAILED: wrong results"
         : size == 1 ? "PASSED for the kernels. No collective was checked: that takes mpirun, and "
                       "2 ranks or more."
                     : "PASSED");
    fflush(stdout);
}

int check_main(int argc, char **argv)
{
    const char *seed_text = "1";
    char *end;
    parse_options(argc, argv, (option_t[]){{"seed", &seed_text, NULL}, {0}}, help);
    uint64_t seed = strtoull(seed_text, &end, 0);
    if (*end || !*seed_text) {
        usage_error("check", "--seed needs a number, not \"%s\"", seed_text);
    }
    require_own_host();

    int rank, size;
    start_mpi(MPI_THREAD_SINGLE);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (probe_service()) {
        next_observer = probe_service()->observer;
        probe_service()->observer = count_call;
    }
    probe_watch();
    bool served = report_nodes(rank, size);
    bool passed = served && run_campaigns(seed, rank, size) == 0;
    if (rank == 0) {
        print_verdict(served, passed, size);
    }
    MPI_Finalize();
    return !passed;
}
