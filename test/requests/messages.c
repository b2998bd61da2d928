/* Calls never take each other's messages. */
#include "test/common/reduction.h"

#include <stdlib.h>

typedef struct {
    reduction_t call;
    double *in, *out;
    MPI_Request request;
    int runs;
} persistent_t;

static void fill(persistent_t *sum)
{
    sum->runs++;
    for (int i = 0; i < sum->call.inputs; i++) {
        sum->in[i] = i + sum->runs;
    }
}

static void start(persistent_t *sum)
{
    fill(sum);
    EXPECT(MPI_Start(&sum->request) == MPI_SUCCESS);
}

static void finish(persistent_t *sum)
{
    EXPECT(MPI_Wait(&sum->request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    for (int i = 0; sum->call.terms && i < sum->call.count; i++) {
        EXPECT(sum->out[i] == sum->call.terms * (double) (sum->call.first + i + sum->runs));
    }
}

static void run(persistent_t *sum, int times)
{
    for (int i = 0; i < times; i++) {
        start(sum);
        finish(sum);
    }
}

/* It has run once. */
static persistent_t make_persistent(int kind, int count, MPI_Comm comm)
{
    persistent_t sum = {
        .call = reduction_of(FUNCTION_OF(kind, PERSISTENT), count, MPI_DOUBLE, MPI_SUM, comm)};
    sum.in = zeroed((size_t) sum.call.inputs, sizeof *sum.in);
    sum.out = zeroed((size_t) count, sizeof *sum.out);
    fill(&sum);
    EXPECT(reduction_start(&sum.call, sum.in, sum.out, &sum.request) == MPI_SUCCESS);
    finish(&sum);
    return sum;
}

static void free_persistent(persistent_t *sum)
{
    MPI_Request_free(&sum->request);
    free(sum->in);
    free(sum->out);
}

static void cross_two_requests(int kind, int runs_alone)
{
    enum { DOUBLES = 4096, RUNS = 100 };
    persistent_t a = make_persistent(kind, DOUBLES, world),
                 b = make_persistent(kind, DOUBLES, world);
    run(&a, runs_alone - 1);
    if (rank < size - 1) {
        start(&a);
    }
    run(&b, RUNS);
    if (rank == size - 1) {
        start(&a);
    }
    finish(&a);
    free_persistent(&a);
    free_persistent(&b);
}

/* On two ranks. After one of these numbers of runs, the sender of A asks for an ack. */
static void persistent_orders(void)
{
    for (int runs_alone = 30; runs_alone <= 33; runs_alone++) {
        cross_two_requests(REDUCE, runs_alone);
        cross_two_requests(SCAN, runs_alone);
    }
}

/* The script gives each pair of hosts two wires, so that messages do overtake. */
static void overtaking(void)
{
    MPI_Info info;
    MPI_Comm usual = world;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_allow_overtaking", "true");
    MPI_Comm_dup_with_info(usual, info, &world);
    MPI_Info_free(&info);
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        for (int i = 0; i < 100; i++) {
            expect_sum(function, 1 + i % 3, world);
        }
        expect_sum(function, 200000, world);
    }
    persistent_t sum = make_persistent(REDUCE, 2, world);
    run(&sum, 1000);
    free_persistent(&sum);
    MPI_Comm_free(&world);
    world = usual;
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"persistent-orders", persistent_orders},
                                           {"overtaking", overtaking}};
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
