/* Ranks that disagree about a call's length. The argument is the path that the calls take. */
#include "test/common/watched.h"

#include "test/common/call.h"

typedef struct {
    int count, odd_count;
    bool odd_is_float;
} mistake_t;

static const mistake_t mistakes[] = {{5, 6, false},     {33, 32, false},   {1000, 1001, false},
                                     {5, 40000, false}, {40000, 5, false}, {40001, 40000, false},
                                     {5, 5, true},      {3, 6, true},      {40000, 40000, true}};

static int class_of(int error)
{
    MPI_Error_class(error, &error);
    return error;
}

static void expect_reported(int function, const mistake_t *mistake, int odd_rank, bool first_call)
{
    MPI_Comm comm;
    int errors[MAX_RANKS], reports = 0;
    bool odd = rank == odd_rank;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    EXPECT(first_call || sum_once(comm, function, mistake->count, 1));
    call_t sum = sum_make(comm, function, odd ? mistake->odd_count : mistake->count, 1);
    sum.type = odd && mistake->odd_is_float ? MPI_FLOAT : MPI_DOUBLE;
    describe("%s of %d; %d%s on rank %d", function_name(sum.kind, sum.form), mistake->count,
             mistake->odd_count, mistake->odd_is_float ? " floats" : "", odd_rank);

    int error = class_of(call_run(&sum));
    MPI_Allgather(&error, 1, MPI_INT, errors, 1, MPI_INT, MPI_COMM_WORLD);
    for (int i = 0; i < size; i++) {
        reports += errors[i] == MPI_ERR_TRUNCATE;
    }
    EXPECT(reports >= (sum.kind == ALLREDUCE ? size : 1));
    /* A rank may succeed only if nothing of the odd rank's goes into its result, or the reverse. */
    share_t share = call_share(&sum);
    bool untouched = share.results == 0 || share.ranks <= odd_rank || share.ranks + rank == 1;
    EXPECT(error == MPI_ERR_TRUNCATE || (error == MPI_SUCCESS && untouched));
    EXPECT(error || odd || sum_is_right(&sum, 1));
    sum_free(&sum);
    MPI_Comm_free(&comm);
}

static void expect_path(void)
{
    follower_t follower;
    probe_follow(&follower, MPI_COMM_WORLD);
    EXPECT(sum_once(MPI_COMM_WORLD, ALLREDUCE, 5, 1));
    EXPECT(took_only(probe_take(&follower), own_path_named(argument(0))));
    probe_unfollow(&follower);
}

static void unequal(void)
{
    for (int function = 0, serial = 0; function < FUNCTION_COUNT; function++) {
        for (int i = 0; i < COUNT_OF(mistakes); i++, serial++) {
            expect_reported(function, &mistakes[i], (serial + function) % size, serial / 3 % 2);
        }
    }
    expect_path();
}

/* Under the default handler. The argument is rank 0's count; the others give one more. */
static void fatal(void)
{
    int count = (int) strtol(argument(0), NULL, 10) + (rank > 0);
    EXPECT(sum_once(MPI_COMM_WORLD, ALLREDUCE, 1, 1)
           && sum_once(MPI_COMM_WORLD, ALLREDUCE, 1000, 1));
    call_t sum = sum_make(MPI_COMM_WORLD, ALLREDUCE, count, 1);
    call_run(&sum);
    sum_free(&sum);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"unequal", unequal}, {"fatal", fatal}};
    return run_watched_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
