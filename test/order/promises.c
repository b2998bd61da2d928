/* Float sums whose bits show their order. */
#include "test/common/watched.h"

#include <dlfcn.h>

#include "test/common/call.h"
#include "test/common/constructors.h"
#include "ompi/tools/verify/properties.h"
#include "ompi/tools/verify/trial.h"
#include "ompi/tools/verify/values.h"

/* With WRONG_HOST set, Open MPI seems to have been replaced since avxplus was built. */
__attribute__((visibility("default"))) int PMPI_Get_library_version(char *text, int *length)
{
    int (*real)(char *, int *) = dlsym(RTLD_NEXT, "PMPI_Get_library_version");
    if (!getenv("WRONG_HOST")) {
        return real(text, length);
    }
    *length = sprintf(text, "Open MPI v3.1.6, package: make-believe");
    return MPI_SUCCESS;
}

static const int counts[] = {1, 67, 3000, 40001};

/* Runs a sum of ill-conditioned floats. Returns a digest of this rank's result, and notes whether
 * that is off the documented order. */
static uint64_t run_sum(MPI_Comm comm, int function, int count, bool *off_order)
{
    trial_t t;
    const collective_t *collective = &reductions[kind_of(function)];
    trial_open(&t, comm);
    t.pattern = (pattern_t){1, OP_AVX_SUM, mpi_type_named("FLOAT"), true};
    t.form = form_of(function);
    t.count = is_scatter(kind_of(function)) ? count / size + 1 : count;
    t.root = count % size;
    trial_work_out(&t, collective);
    collective->prepare(&t);
    EXPECT(collective->call(&t) == MPI_SUCCESS);
    if (t.form == PERSISTENT) {
        MPI_Start(&t.request);
    }
    EXPECT(call_end(&(call_t){.request = t.request}) == MPI_SUCCESS);
    *off_order = *off_order || trial_verify(&t);
    uint64_t digest = digest_of(t.receive, t.checked_count * sizeof(float));
    trial_close(&t);
    return digest;
}

/* A rank whose call another component takes may return before the job stops, so nothing is judged
 * until all are through. */
static void expect_order(MPI_Comm comm)
{
    follower_t follower;
    bool off_order = false;
    probe_follow(&follower, comm);
    for (int i = 0; i < FUNCTION_COUNT * COUNT_OF(counts); i++) {
        run_sum(comm, i, counts[i / FUNCTION_COUNT], &off_order);
    }
    MPI_Barrier(comm);
    EXPECT(!off_order);
    sighting_t seen = probe_take(&follower);
    EXPECT(took_only(seen, AVXPLUS_PATH_FUSED) || took_only(seen, AVXPLUS_PATH_ORDERED));
    probe_unfollow(&follower);
}

static void by_parameter(void) { expect_order(MPI_COMM_WORLD); }

/* The argument, if there is one, is the host's key for preferring components. */
static void by_key(bool at_creation)
{
    MPI_Comm comm;
    MPI_Info info = info_with(at_creation ? DETERMINISTIC_KEY : "unrelated", "true");
    if (*argument(0)) {
        MPI_Info_set(info, "ompi_comm_coll_preference", argument(0));
    }
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm);
    MPI_Info_free(&info);
    if (!at_creation) {
        set_key(comm, DETERMINISTIC_KEY, "true");
    }
    expect_order(comm);
    MPI_Comm_free(&comm);
}

static void by_creation(void) { by_key(true); }
static void by_set_info(void) { by_key(false); }

/* With an argument, each communicator is given the key. */
static void every_constructor(void)
{
    for (int i = 0; i < CONGRUENT_CONSTRUCTORS; i++) {
        describe("constructor %d", i);
        MPI_Comm comm = construct((constructor_t) i, 1);
        if (*argument(0)) {
            set_key(comm, DETERMINISTIC_KEY, "true");
        }
        expect_order(comm);
        MPI_Comm_free(&comm);
    }
}

/* For jobs that promise no order. */
static void plain_sums(void)
{
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        EXPECT(sum_once(MPI_COMM_WORLD, function, 67, function));
    }
}

/* A communicator's first call gives the bits of its later ones, and an Allreduce the same on every
 * rank. Prints a digest of all results, to compare between jobs. The argument is the path, or "any"
 * where it varies. */
static void digest(void)
{
    uint64_t all[MAX_RANKS], own = 0;
    avxplus_path_t path = own_path_named(argument(0));
    bool off_order = false;
    follower_t follower;
    for (int i = 0; i<FUNCTION_COUNT * COUNT_OF(counts); i += size> 16 ? 5 : 1) {
        MPI_Comm comm = construct(BY_DUP, 0);
        probe_follow(&follower, comm);
        int count = counts[i / FUNCTION_COUNT];
        uint64_t first = run_sum(comm, i, count, &off_order);
        EXPECT(sum_once(comm, ALLREDUCE, 20000, 1) && run_sum(comm, i, count, &off_order) == first);
        MPI_Allgather(&first, 1, MPI_UINT64_T, all, 1, MPI_UINT64_T, comm);
        EXPECT(kind_of(i) != ALLREDUCE || all[0] == first);
        own = own * 31 + digest_of(all, (size_t) size * sizeof *all);
        EXPECT(strcmp(argument(0), "any") == 0 || took_only(probe_take(&follower), path));
        probe_unfollow(&follower);
        MPI_Comm_free(&comm);
    }
    if (rank == 0) {
        printf("digest %016llx\n", (unsigned long long) own);
    }
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"by-parameter", by_parameter}, {"by-creation", by_creation},
        {"by-set-info", by_set_info},   {"every-constructor", every_constructor},
        {"plain-sums", plain_sums},     {"digest", digest}};
    return run_watched_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
