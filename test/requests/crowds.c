/* More calls in flight than shared memory holds. The arguments are their number, and their doubles.
 */
#include "test/common/scenario.h"

typedef struct {
    size_t calls, count;
    double *in, *out;
    MPI_Request *requests;
} crowd_t;

static double term_at(size_t index) { return (double) (index % 1000003); }

static crowd_t start_crowd(void)
{
    crowd_t crowd = {.calls = strtoul(argument(0), NULL, 10),
                     .count = strtoul(argument(1), NULL, 10)};
    crowd.in = zeroed(crowd.calls * crowd.count, sizeof(double));
    crowd.out = zeroed(crowd.calls * crowd.count, sizeof(double));
    crowd.requests = zeroed(crowd.calls, sizeof(MPI_Request));
    for (size_t i = 0; i < crowd.calls * crowd.count; i++) {
        crowd.in[i] = term_at(i) + rank;
    }
    for (size_t call = 0; call < crowd.calls; call++) {
        size_t first = call * crowd.count;
        MPI_Iallreduce(crowd.in + first, crowd.out + first, (int) crowd.count, MPI_DOUBLE, MPI_SUM,
                       world, &crowd.requests[call]);
    }
    return crowd;
}

static void finish_crowd(crowd_t *crowd)
{
    int sum_of_ranks = size * (size - 1) / 2;
    MPI_Waitall((int) crowd->calls, crowd->requests, MPI_STATUSES_IGNORE);
    for (size_t i = 0; i < crowd->calls * crowd->count; i++) {
        EXPECT(crowd->out[i] == size * term_at(i) + sum_of_ranks);
    }
    free(crowd->in);
    free(crowd->out);
    free(crowd->requests);
}

static void together(void)
{
    crowd_t crowd = start_crowd();
    finish_crowd(&crowd);
}

/* Rank 0 starts all its calls before the others start any, and each rank waits for its last first.
 */
static void last_first(void)
{
    if (rank != 0) {
        MPI_Barrier(world);
    }
    crowd_t crowd = start_crowd();
    if (rank == 0) {
        MPI_Barrier(world);
    }
    MPI_Wait(&crowd.requests[crowd.calls - 1], MPI_STATUS_IGNORE);
    finish_crowd(&crowd);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"together", together}, {"last-first", last_first}};
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
