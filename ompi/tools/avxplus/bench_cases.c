/* The rows of `avxplus bench` under mpirun. */
#include "bench_cases.h"

#include "ompi/tools/verify/probe.h"

static avxplus_service_t *service;
static avxplus_observer_fn *report;

void suspend_report(void)
{
    service = probe_service();
    report = service->observer;
    service->observer = NULL;
}

static int call_reported(const workload_t *w)
{
    service->observer = report;
    int error = call_allreduce(w);
    service->observer = NULL;
    return error;
}

static const timed_call_t timed_reported = {.call = call_reported};

/* clang-format off */
const bench_case_t bench_cases[] = {
    {"allreduce", "MPI_Allreduce; on one node also its limit, the bare copies and adds",
     OVER_STOCK(&timed_allreduce), .limit = {OURS, &timed_bare_allreduce}},
    {"reduce", "MPI_Reduce", OVER_STOCK(TIMED_REDUCTION(REDUCE, BLOCKING))},
    {"iallreduce", "MPI_Iallreduce and MPI_Wait", OVER_STOCK(TIMED_REDUCTION(ALLREDUCE, NONBLOCKING))},
    {"persistent", "MPI_Start and MPI_Wait of a persistent Allreduce",
     OVER_STOCK(TIMED_REDUCTION(ALLREDUCE, PERSISTENT))},
    {"user-op", "MPI_Allreduce with a user's op, compiled with -O3", OVER_STOCK(&timed_user_op),
     .scope = REAL_SUM},
    {"scan", "MPI_Scan", OVER_STOCK(TIMED_REDUCTION(SCAN, BLOCKING))},
    {"exscan", "MPI_Exscan", OVER_STOCK(TIMED_REDUCTION(EXSCAN, BLOCKING))},
    {"reduce-scatter-block", "MPI_Reduce_scatter_block; the size is each rank's input",
     OVER_STOCK(TIMED_REDUCTION(SCATTER_BLOCK, BLOCKING))},
    {"deterministic", "MPI_Allreduce with mpix_deterministic", "ordered",
     .baseline = {STOCK, &timed_allreduce}, .ours = {ORDERED, &timed_allreduce}},
    {"deterministic-unfused", "the same without coll/fused", "ordered",
     .baseline = {STOCK, &timed_allreduce}, .ours = {ORDERED_NO_FUSED, &timed_allreduce}},
    {"report", "MPI_Allreduce with the report on, against ours with it off; it runs alone", "fused",
     .baseline = {OURS, &timed_allreduce}, .ours = {OURS, &timed_reported}, .sizes = "8",
     .times_report = true},
};
/* clang-format on */

const int bench_case_count = COUNT_OF(bench_cases);
