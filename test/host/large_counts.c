/* Counts above INT_MAX, through the _c calls of MPI 4.0. Two ranks, and 9 GiB of memory. */
#include <limits.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if MPI_VERSION >= 4

/* A prime period, so that an offset that has wrapped shows. */
enum { PERIOD = 65521, TAIL = 1001 };
static const MPI_Count count = (MPI_Count) INT_MAX + TAIL;

/* The rank's own input, both ranks' sum, and what an untouched output holds. */
static uint8_t input[2][PERIOD], sum[PERIOD], blank[PERIOD];
static int rank;

static size_t run_at(MPI_Count at, MPI_Count phase, MPI_Count length)
{
    MPI_Count to_period = PERIOD - (at + phase) % PERIOD;
    return (size_t) (length - at < to_period ? length - at : to_period);
}

static void tile(uint8_t *buffer, const uint8_t *period)
{
    for (MPI_Count at = 0; at < count; at += PERIOD) {
        memcpy(buffer + at, period, run_at(at, 0, count));
    }
}

static bool holds(const char *call, const uint8_t *buffer, const uint8_t *period, MPI_Count phase,
                  MPI_Count length)
{
    bool right = true;
    for (MPI_Count at = 0; right && at < length; at += (MPI_Count) run_at(at, phase, length)) {
        right = memcmp(buffer + at, period + (at + phase) % PERIOD, run_at(at, phase, length)) == 0;
    }
    printf("rank %d, %s: %s\n", rank, call, right ? "right" : "FAILED");
    return right;
}

static void add(void *in, void *inout, MPI_Count *length, MPI_Datatype *type)
{
    for (MPI_Count i = 0; i < *length; i++) {
        ((uint8_t *) inout)[i] += ((uint8_t *) in)[i];
    }
}

static int count_failures(uint8_t *in, uint8_t *out)
{
    MPI_Comm world = MPI_COMM_WORLD;
    int failures = 0;
    tile(in, input[rank]);

    tile(out, input[1 - rank]);
    MPI_Reduce_local_c(in, out, count, MPI_UINT8_T, MPI_SUM);
    failures += !holds("MPI_Reduce_local_c", out, sum, 0, count);

    tile(out, input[rank]);
    MPI_Allreduce_c(MPI_IN_PLACE, out, count, MPI_UINT8_T, MPI_SUM, world);
    failures += !holds("MPI_Allreduce_c", out, sum, 0, count);

    MPI_Request request;
    tile(out, blank);
    MPI_Ireduce_c(in, out, count, MPI_UINT8_T, MPI_SUM, 1, world, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    failures += !holds("MPI_Ireduce_c", out, rank ? sum : blank, 0, count);

    const MPI_Count shares[] = {7, count - 7};
    tile(out, blank);
    /* Without shared memory, a pair's later blocking calls on integers would go to the host. */
    MPI_Comm fresh;
    MPI_Comm_dup(world, &fresh);
    MPI_Reduce_scatter_c(in, out, shares, MPI_UINT8_T, MPI_SUM, fresh);
    MPI_Comm_free(&fresh);
    failures += !holds("MPI_Reduce_scatter_c", out, sum, rank * shares[0], shares[rank]);

    MPI_Op own;
    MPI_Op_create_c(add, 1, &own);
    tile(out, blank);
    MPI_Scan_c(in, out, count, MPI_UINT8_T, own, world);
    failures += !holds("MPI_Scan_c with a user's op", out, rank ? sum : input[0], 0, count);
    MPI_Op_free(&own);
    return failures;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (unsigned i = 0; i < PERIOD; i++) {
        input[0][i] = (uint8_t) (i * i >> 7);
        input[1][i] = (uint8_t) (i * 37 + (i >> 8));
        sum[i] = (uint8_t) (input[0][i] + input[1][i]);
    }
    uint8_t *in = malloc((size_t) count), *out = malloc((size_t) count);
    int failures = in && out ? count_failures(in, out) : MPI_Abort(MPI_COMM_WORLD, 2);
    free(in);
    free(out);
    MPI_Finalize();
    return failures != 0;
}

#else

int main(void)
{
    fputs("This MPI has no _c calls.\n", stderr);
    return 1;
}

#endif
