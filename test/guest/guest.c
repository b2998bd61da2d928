/* What else goes on in the host keeps going on: other traffic, other jobs, other components. */
#include "test/common/reduction.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DOUBLES = 1 << 17, PATIENCE_SECONDS = 10 };

static double sent[2 * DOUBLES], received[DOUBLES];

/* On two ranks. Rank 0 votes on whether its request is complete. Rank 1 comes last to each vote,
 * and calls nothing else. */
static void vote_until_complete(int function, MPI_Request *request)
{
    reduction_t call = reduction_of(function, 1, MPI_INT, MPI_SUM, world);
    double start = now();
    for (int complete = 0; !complete;) {
        usleep(rank ? 600 : 300);
        if (rank == 0) {
            MPI_Test(request, &complete, MPI_STATUS_IGNORE);
            EXPECT(complete || now() - start < PATIENCE_SECONDS);
        }
        int votes[2] = {complete, complete}, result = 0;
        reduction_run(&call, votes, &result);
        complete = rank ? result : complete;
    }
}

static MPI_Datatype every_other_double(void)
{
    MPI_Datatype type;
    MPI_Type_vector(DOUBLES, 1, 2, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
}

static void fill_sent(int serial)
{
    for (int i = 0; i < DOUBLES; i++) {
        sent[2 * i] = i + serial;
    }
}

static void expect_received(int serial)
{
    for (int i = 0; rank == 0 && i < DOUBLES; i++) {
        EXPECT(received[i] == i + serial);
    }
}

/* A strided message moves only while its sender drives the host's progress. */
static void pending_send(void)
{
    MPI_Datatype strided = every_other_double();
    expect_sums(world);
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        MPI_Request request;
        fill_sent(function);
        if (rank == 0) {
            MPI_Irecv(received, DOUBLES, MPI_DOUBLE, 1, 0, world, &request);
        } else {
            MPI_Isend(sent, 1, strided, 0, 0, world, &request);
        }
        vote_until_complete(function, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect_received(function);
    }
    MPI_Type_free(&strided);
}

/* The script picks an osc component that needs the target's help. */
static void pending_rma(void)
{
    MPI_Win window;
    MPI_Win_create(sent, sizeof sent, sizeof *sent, MPI_INFO_NULL, world, &window);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    expect_sums(world);
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        MPI_Request request = MPI_REQUEST_NULL;
        sent[0] = function + 1;
        MPI_Win_sync(window);
        MPI_Barrier(world);
        /* Rank 1 has left the barrier when the request comes, and is still last at the vote. */
        usleep(rank ? 10000 : 3000);
        if (rank == 0) {
            MPI_Rget(received, 1, MPI_DOUBLE, 1, 0, 1, MPI_DOUBLE, window, &request);
        }
        vote_until_complete(function, &request);
        EXPECT(rank || received[0] == function + 1);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

/* On two ranks. MPI does not promise that one probe finds the message, but on stock it does,
 * whichever rank comes last. */
static void one_probe(void)
{
    expect_sums(world);
    for (int i = 0; i < 60 * FUNCTION_COUNT; i++) {
        int found, message = i;
        if (rank == i / FUNCTION_COUNT % 3) {
            usleep(300);
        }
        if (rank == 0) {
            MPI_Send(&message, 1, MPI_INT, 1, 0, world);
        }
        expect_sum(i % FUNCTION_COUNT, 1, world);
        if (rank == 1) {
            MPI_Iprobe(0, 0, world, &found, MPI_STATUS_IGNORE);
            EXPECT(found);
            MPI_Recv(&message, 1, MPI_INT, 0, 0, world, MPI_STATUS_IGNORE);
        }
        MPI_Barrier(world);
    }
}

/* The others make five short calls of the function that is named, and end before the root begins.
 */
static void late_root(void)
{
    expect_sums(world);
    if (rank == size - 1) {
        usleep(300000);
    }
    for (int i = 0; i < 5; i++) {
        expect_sum(function_named(argument(0)), 1, world);
    }
}

/* By then the other hosts' ranks are gone. */
static void late_first_call(void)
{
    if (rank == size - 1) {
        sleep(2);
    }
    expect_sum(REDUCE, 1, world);
}

/* With a barrier from coll/sync at each call, no rank can leave before the last has come. */
static void barriers(void)
{
    static const int kinds[] = {REDUCE, SCAN, EXSCAN};
    expect_sums(world);
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        usleep(rank == size - 1 ? 50000 : 0);
        double last_came = now();
        expect_sum(kinds[i], 1, world);
        double left = now();
        MPI_Bcast(&last_came, 1, MPI_DOUBLE, size - 1, world);
        EXPECT(left >= last_came);
    }
}

/* Arguments: FUNCTION DOUBLES CALLS [early]. The root is slow, and takes in whatever is sent
 * meanwhile. Without an Allreduce before them, the first calls are early. */
static void flood(void)
{
    enum { MOST_GROWTH_KIB = 8 << 10 };
    int function = function_named(argument(0)), count = (int) strtol(argument(1), NULL, 10), found;
    expect_sum(*argument(3) ? function : ALLREDUCE, count, world);
    MPI_Barrier(world);
    long before = peak_kib();
    for (double start = now(); rank == size - 1 && now() - start < 0.5;) {
        MPI_Iprobe(MPI_ANY_SOURCE, 0, world, &found, MPI_STATUS_IGNORE);
    }
    for (long calls = strtol(argument(2), NULL, 10); calls > 0; calls--) {
        expect_sum(function, count, world);
    }
    long growth = peak_kib() - before;
    printf("rank %d grew by %ld KiB\n", rank, growth);
    describe("it grew by %ld KiB", growth);
    EXPECT(growth < MOST_GROWTH_KIB);
}

static void work_with_other_job(MPI_Comm inter, bool is_child)
{
    MPI_Comm merged, copy;
    MPI_Request request;
    int one = 1, others = 0, remote_size;
    MPI_Comm_remote_size(inter, &remote_size);
    MPI_Ibarrier(inter, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Iallreduce(&one, &others, 1, MPI_INT, MPI_SUM, inter, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(others == remote_size);
    MPI_Intercomm_merge(inter, is_child, &merged);
    MPI_Comm_dup(merged, &copy);
    expect_sums(copy);
    expect_sums(merged);
    expect_sums(world);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&inter);
}

static void spawn(void)
{
    MPI_Comm inter;
    char *command[] = {"-u",
                       "OMPI_MCA_opal_mca_base_component_path",
                       "-u",
                       "OMPI_MCA_op_avx_report_file",
                       "OMPI_MCA_mpi_avxplus_enable=0",
                       (char *) program,
                       "spawned",
                       NULL};
    /* With an argument, the other job keeps avxplus, and drops only the report. */
    char *alike[] = {"-u", "OMPI_MCA_op_avx_report_file", (char *) program, "spawned", NULL};
    MPI_Comm_spawn("env", *argument(0) ? alike : command, size, MPI_INFO_NULL, 0, world, &inter,
                   MPI_ERRCODES_IGNORE);
    work_with_other_job(inter, false);
}

static void spawned(void)
{
    MPI_Comm inter;
    MPI_Comm_get_parent(&inter);
    work_with_other_job(inter, true);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"pending-send", pending_send},
                                           {"pending-rma", pending_rma},
                                           {"one-probe", one_probe},
                                           {"late-root", late_root},
                                           {"late-first-call", late_first_call},
                                           {"barriers", barriers},
                                           {"flood", flood},
                                           {"spawn", spawn},
                                           {"spawned", spawned}};
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
