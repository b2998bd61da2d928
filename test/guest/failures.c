/* Calls that fail say so, to the right handler. */
#include "test/common/reduction.h"

#include <mpi-ext.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ompi/mpiext/reduce/mpix_reduce.h"

static MPI_Comm raised_on = MPI_COMM_NULL;

static void note_error(MPI_Comm *comm, int *error, ...) { raised_on = *comm; }

static int class_of(int error)
{
    MPI_Error_class(error, &error);
    return error;
}

static int complete(MPI_Request *request, bool by_polling)
{
    int error = MPI_SUCCESS;
    for (int done = 0; by_polling && !done && !error;) {
        error = MPI_Test(request, &done, MPI_STATUS_IGNORE);
    }
    return error ? error : reduction_finish(request);
}

/* On two ranks, of which the root gives a shorter vector. */
static void own_handler(void)
{
    static double in[2 * 20012], out[20012];
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(note_error, &handler);
    MPI_Comm_set_errhandler(world, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    for (int i = 0; i < 2 * FUNCTION_COUNT; i++) {
        MPI_Comm comm;
        MPI_Request request;
        MPI_Comm_dup(world, &comm);
        int count = (i % 2 ? 20011 : 5) + (rank == 0);
        reduction_t call = reduction_of(i / 2, count, MPI_DOUBLE, MPI_SUM, comm);
        raised_on = MPI_COMM_NULL;
        int error = reduction_start(&call, in, out, &request);
        error = error ? error : complete(&request, (i + i / 2) % 2);
        EXPECT(class_of(error) == MPI_ERR_TRUNCATE || (rank == 0 && !error));
        EXPECT(raised_on == (error ? comm : MPI_COMM_NULL));
        MPI_Comm_free(&comm);
    }
    MPI_Errhandler_free(&handler);
    expect_sums(world);
}

/* Arguments: FUNCTION DOUBLES plain|deterministic|average. Rank 1 dies in place of the call. */
static void dead_rank(void)
{
#ifdef OMPI_HAVE_MPI_EXT_FTMPI
    MPI_Comm comm = world;
    if (strcmp(argument(2), "deterministic") == 0) {
        comm = deterministic_dup(world);
    }
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    reduction_t call =
        reduction_of(function_named(argument(0)), (int) strtol(argument(1), NULL, 10), MPI_DOUBLE,
                     strcmp(argument(2), "average") == 0 ? MPIX_AVG : MPI_SUM, comm);
    double *in = zeroed((size_t) call.inputs, sizeof *in);
    double *out = zeroed((size_t) call.count, sizeof *out);
    EXPECT(reduction_run(&call, in, out) == MPI_SUCCESS);
    MPIX_Comm_agree(comm, &(int){1});
    if (rank == 1) {
        raise(SIGKILL);
    }
    int error = class_of(reduction_run(&call, in, out));
    EXPECT(error == MPIX_ERR_PROC_FAILED || error == MPIX_ERR_REVOKED
           || (!error && call.terms < 2));
    /* A rank that waits for a survivor learns of the death only in this way. */
    if (error == MPIX_ERR_PROC_FAILED) {
        puts("the call returned MPI_ERR_PROC_FAILED");
        MPIX_Comm_revoke(comm);
    }
    MPI_Comm survivors;
    MPIX_Comm_shrink(comm, &survivors);
    expect_sums(survivors);
    printf("rank %d went on\n", rank);
    fflush(stdout);
    free(in);
    free(out);
#else
    EXPECT(!"this MPI has fault tolerance");
#endif
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"own-handler", own_handler}, {"dead-rank", dead_rank}};
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
