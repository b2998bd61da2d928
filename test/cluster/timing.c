/* Times sums of doubles across the slow network, and checks them. All ranks start at one instant of
 * the machine's clock, and a call lasts until its last rank is done.
 *
 * Usage: cluster_timing time FILE FUNCTION,... BYTES,... SECONDS
 *
 * BYTES are those of a rank's input. The ranks meet in FILE, which must not exist yet. Rank 0
 * prints "timed,FUNCTION,BYTES,BYTES USED,TIME"; a reduce-scatter uses a multiple of the ranks.
 */
#include "test/common/reduction.h"

#include <fcntl.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_RANKS = 1024 };
/* Time for every rank to learn of the start, and for the last call's acknowledgements to land. */
static const double lead_seconds = 0.015;

/* Meeting over the network would take longer than most of the calls. */
static struct {
    atomic_int arrivals;
    double times[2][MOST_RANKS];
} * meeting;

static void open_meeting(const char *path)
{
    int file = open(path, O_RDWR | O_CREAT, 0600);
    EXPECT(size <= MOST_RANKS && file >= 0 && ftruncate(file, sizeof *meeting) == 0);
    meeting = mmap(NULL, sizeof *meeting, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    EXPECT(meeting != MAP_FAILED);
    close(file);
}

/* Returns when the last rank came. Others may still need this one's progress to get there. */
static double meet(void)
{
    static int meetings;
    double *times = meeting->times[meetings++ % 2], last = 0;
    times[rank] = now();
    meeting->arrivals++;
    for (int found; meeting->arrivals < meetings * size; usleep(500)) {
        MPI_Iprobe(MPI_ANY_SOURCE, 0, world, &found, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < size; i++) {
        last = fmax(last, times[i]);
    }
    return last;
}

static double time_once(const reduction_t *call, int round)
{
    double *in = zeroed((size_t) call->inputs, sizeof *in);
    double *out = zeroed((size_t) call->count, sizeof *out);
    for (int i = 0; i < call->inputs; i++) {
        in[i] = (rank + 1.0) * (i + round + 1);
    }
    memset(out, 0xff, (size_t) call->count * sizeof *out);
    double start = meet() + lead_seconds;
    usleep((useconds_t) (1e6 * fmax(start - now(), 0)));
    EXPECT(reduction_run(call, in, out) == MPI_SUCCESS);
    double seconds = meet() - start;
    for (int i = 0; call->terms && i < call->count; i++) {
        EXPECT(out[i] == 0.5 * call->terms * (call->terms + 1) * (call->first + i + round + 1));
    }
    free(in);
    free(out);
    return seconds;
}

static reduction_t sum_of(int function, long bytes)
{
    long parts = reduction_of(function, 1, MPI_DOUBLE, MPI_SUM, world).inputs;
    long count = bytes / (long) sizeof(double) / parts;
    reduction_t call = reduction_of(function, count ? (int) count : 1, MPI_DOUBLE, MPI_SUM, world);
    if (call.kind == REDUCE) {
        call.root = 0;
        call.terms = rank ? 0 : size;
    }
    return call;
}

static double median_seconds(const reduction_t *call)
{
    double a = time_once(call, 0);
    if (a > strtod(argument(3), NULL)) {
        return a;
    }
    double b = time_once(call, 1), c = time_once(call, 2);
    return fmax(fmin(a, b), fmin(fmax(a, b), c));
}

/* Open MPI connects two ranks at their first message, which no timed call should pay for. */
static void connect_all(void)
{
    MPI_Request *requests = zeroed((size_t) size, sizeof *requests);
    for (int peer = 0; peer < size; peer++) {
        MPI_Request *request = &requests[peer];
        if (peer < rank) {
            MPI_Irecv(NULL, 0, MPI_BYTE, peer, 1, world, request);
        } else {
            MPI_Isend(NULL, 0, MPI_BYTE, peer == rank ? MPI_PROC_NULL : peer, 1, world, request);
        }
    }
    MPI_Waitall(size, requests, MPI_STATUSES_IGNORE);
    free(requests);
}

static void time_function(const char *name, const char *sizes)
{
    int function = function_named(name);
    /* A function's first call may set things up. */
    reduction_t call = sum_of(function, 1024);
    time_once(&call, 0);
    for (char *end; *sizes; sizes = end + (*end == ',')) {
        long bytes = strtol(sizes, &end, 10);
        EXPECT(bytes > 0);
        call = sum_of(function, bytes);
        double seconds = median_seconds(&call);
        if (rank == 0) {
            printf("timed,%s,%ld,%zu,%.6f\n", name, bytes, (size_t) call.inputs * sizeof(double),
                   seconds);
            fflush(stdout);
        }
    }
}

static void time_all(void)
{
    char *names = strdup(argument(1)), *rest = names;
    open_meeting(argument(0));
    connect_all();
    for (const char *name; (name = strsep(&rest, ","));) {
        time_function(name, argument(2));
    }
    free(names);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"time", time_all}};
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
