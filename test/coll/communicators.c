/* A communicator's first calls, and its end. */
#include "test/common/reduction.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void sum_ones(int function, int count, MPI_Comm comm)
{
    reduction_t call = reduction_of(function, count, MPI_INT, MPI_SUM, comm);
    int *in = zeroed((size_t) count, sizeof *in), *out = zeroed((size_t) count, sizeof *out);
    for (int i = 0; i < count; i++) {
        in[i] = i + 1;
    }
    EXPECT(reduction_run(&call, in, out) == MPI_SUCCESS);
    for (int i = 0; call.terms && i < count; i++) {
        EXPECT(out[i] == call.terms * (i + 1));
    }
    free(in);
    free(out);
}

/* A rank makes its calls only after the rank before it has finished its own. The last is the root.
 */
static void sum_in_turn(int function, int count, int calls, MPI_Comm comm)
{
    if (rank > 0) {
        MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, world, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < calls; i++) {
        sum_ones(function, count, comm);
    }
    if (rank + 1 < size) {
        MPI_Send(NULL, 0, MPI_INT, rank + 1, 0, world);
    }
}

/* MPI lets these calls wait for all ranks. But later ones do not, so programs rely on that. */
static void first_calls(void)
{
    static const struct {
        int count, calls, turns;
    } cases[] = {{1, 1, 1}, {4000, 1, 1}, {1, 100, 1}, {1, 1, 200}};
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        for (int i = 0; is_one_way(kind_of(function)) && i < COUNT_OF(cases); i++) {
            MPI_Comm comm;
            MPI_Comm_dup(world, &comm);
            for (int turn = 0; turn < cases[i].turns; turn++) {
                sum_in_turn(function, cases[i].count, cases[i].calls, comm);
            }
            MPI_Comm_free(&comm);
        }
    }
}

/* A communicator that is still there keeps its Fortran handle, and the next gets a higher one. */
static void expect_released(void (*use)(int function, MPI_Comm comm), int function)
{
    enum { ROUNDS = 12, LINGERING = 3 };
    int first_handle = 0;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm comm;
        MPI_Comm_dup(world, &comm);
        first_handle = round ? first_handle : MPI_Comm_c2f(comm);
        EXPECT(MPI_Comm_c2f(comm) <= first_handle + LINGERING);
        use(function, comm);
        MPI_Comm_free(&comm);
    }
}

/* Enough for a sender to ask for an ack. */
static void run_ahead(int function, MPI_Comm comm)
{
    for (int i = 0; i < 80; i++) {
        sum_ones(function, 4000, comm);
    }
}

static jmp_buf way_out;

static void leave(void *in, void *inout, int *count, MPI_Datatype *type) { longjmp(way_out, 1); }

static void leave_an_op(int function, MPI_Comm comm)
{
    static int in[500], out[500];
    static MPI_Op op;
    MPI_Op_create(leave, true, &op);
    reduction_t call = reduction_of(function, COUNT_OF(in), MPI_INT, op, comm);
    if (!setjmp(way_out)) {
        reduction_run(&call, in, out);
    }
    MPI_Op_free(&op);
}

/* On two ranks. */
static void released(void)
{
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        if (is_one_way(kind_of(function))) {
            expect_released(run_ahead, function);
        }
    }
    expect_released(leave_an_op, ALLREDUCE);
    expect_released(leave_an_op, REDUCE);
    expect_sum(ALLREDUCE, 1, world);
}

static atomic_bool is_over;

/* Stops a thread wherever it is, as a busy machine does. */
static void doze(int signal) { nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL); }

static void *probe(void *unused)
{
    for (int found; !is_over;) {
        MPI_Iprobe(MPI_ANY_SOURCE, 0, world, &found, MPI_STATUS_IGNORE);
    }
    return NULL;
}

static void freed_beside_probes(void)
{
    pthread_t thread;
    EXPECT(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = doze}, NULL) == 0);
    EXPECT(pthread_create(&thread, NULL, probe, NULL) == 0);
    for (int round = 0; round < 2000; round++) {
        MPI_Comm comm;
        MPI_Comm_dup(world, &comm);
        usleep(50);
        pthread_kill(thread, SIGUSR1);
        MPI_Comm_free(&comm);
    }
    is_over = true;
    pthread_join(thread, NULL);
    expect_sum(ALLREDUCE, 1, world);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"first-calls", first_calls},
                                           {"released", released},
                                           {"freed-beside-probes", freed_beside_probes}};
    set_thread_level("freed-beside-probes", MPI_THREAD_MULTIPLE);
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
