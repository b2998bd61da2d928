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
    "each node's flavor. Exits with 1 if a result is wrong or avxplus does not serve the calls.\n\n"
    "It loads nothing by itself, so that it tests what any other job would get. To test an\n"
    "installation that is not switched on, use: mpirun -n N avxplus run avxplus check\n"
    "With --mca coll_ordered_enable 1 it checks the deterministic order too.\n";

typedef struct {
    char node[MPI_MAX_PROCESSOR_NAME];
    char flavor[16]; /* empty if the host serves some pair */
    char rival[64];  /* empty if there is none */
} rank_report_t;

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

typedef enum { SERVED, OUTRANKED, NOT_LOADED } verdict_t;

static verdict_t report_node(const rank_report_t *report, int ranks)
{
    printf("%s: %d rank%s, %s%s\n", report->node, ranks, ranks > 1 ? "s" : "",
           *report->flavor ? "flavor " : "avxplus does NOT serve the calls", report->flavor);
    if (*report->rival) {
        printf("  coll/%s outranks avxplus: %s\n", report->rival, advice_on_rival(report->rival));
    }
    return !*report->flavor ? NOT_LOADED : *report->rival ? OUTRANKED : SERVED;
}

static verdict_t report_nodes(int rank, int size)
{
    rank_report_t own = {"", "", ""},
                  *all = checked_realloc(NULL, rank == 0 ? (size_t) size * sizeof own : 0);
    int length, worst = SERVED;
    const char *rival = rival_in_this_job();
    snprintf(own.rival, sizeof own.rival, "%s", rival ? rival : "");
    MPI_Get_processor_name(own.node, &length);
    snprintf(own.flavor, sizeof own.flavor, "%s", flavor_of_all_pairs());
    MPI_Gather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, 0, MPI_COMM_WORLD);
    qsort(all, rank == 0 ? (size_t) size : 0, sizeof own, compare_reports);
    for (int i = 0, alike = 1; rank == 0 && i < size; i++, alike++) {
        if (i + 1 == size || compare_reports(&all[i], &all[i + 1]) != 0) {
            int verdict = (int) report_node(&all[i], alike);
            worst = verdict > worst ? verdict : worst;
            alike = 0;
        }
    }
    free(all);
    MPI_Bcast(&worst, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return (verdict_t) worst;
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
    probe_watch();
    static const char *const failures[] = {
        [SERVED] = "wrong results",
        [OUTRANKED] = "another coll component takes the reductions",
        [NOT_LOADED] =
            "the op component is not loaded, or is outranked; \"avxplus info\" says what to do"};
    verdict_t verdict = report_nodes(rank, size);
    bool passed = verdict == SERVED && run_campaigns(seed, rank, size) == 0;
    if (rank == 0) {
        printf("%s%s\n", passed ? "PASSED" : "FAILED: ", passed ? "" : failures[verdict]);
        fflush(stdout);
    }
    MPI_Finalize();
    return !passed;
}
