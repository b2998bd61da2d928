/* What calls cost a rank on several hosts, in memory, sockets and the transport's queue. */
#include "test/common/reduction.h"

#include <dirent.h>
#include <malloc.h>
#include <unistd.h>

static int number_at(int index) { return (int) strtol(argument(index), NULL, 10); }

/* A field of /proc/self/status, such as VmPeak. */
static long status_kib(const char *field)
{
    FILE *file = fopen("/proc/self/status", "r");
    EXPECT(file);
    long kib = -1;
    for (char line[200]; fgets(line, sizeof line, file);) {
        if (strncmp(line, field, strlen(field)) == 0) {
            kib = strtol(line + strlen(field) + 1, NULL, 10);
        }
    }
    fclose(file);
    EXPECT(kib >= 0);
    return kib;
}

static void print_most(const char *what, long own)
{
    long *all = zeroed((size_t) size, sizeof *all);
    MPI_Gather(&own, 1, MPI_LONG, all, 1, MPI_LONG, 0, world);
    for (int i = 0; i < size; i++) {
        own = all[i] > own ? all[i] : own;
    }
    if (rank == 0) {
        printf("%s %ld\n", what, own);
    }
    free(all);
}

/* The argument is the number of Iallreduces, each of one double. */
static void in_flight(void)
{
    int calls = number_at(0);
    double *sums = zeroed((size_t) calls, sizeof *sums);
    MPI_Request *requests = zeroed((size_t) calls, sizeof(MPI_Request));
    expect_sum(ALLREDUCE, 1, world);
    long memory = status_kib("VmRSS");
    long address_space = status_kib("VmPeak");
    for (int i = 0; i < calls; i++) {
        sums[i] = i + rank;
        MPI_Iallreduce(MPI_IN_PLACE, &sums[i], 1, MPI_DOUBLE, MPI_SUM, world, &requests[i]);
    }
    MPI_Waitall(calls, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < calls; i++) {
        EXPECT(sums[i] == (double) i * size + size * (size - 1) / 2.0);
    }
    print_most("memory", status_kib("VmHWM") - memory);
    print_most("addresses", status_kib("VmPeak") - address_space);
    free(requests);
    free(sums);
}

/* Rank 0 starts all requests, from the first on. The others run one at a time, from the last on. */
static void opposite_orders(void)
{
    enum { CALLS = 300 };
    static double in[CALLS], out[CALLS];
    static MPI_Request requests[CALLS];
    for (int i = 0; i < CALLS; i++) {
        in[i] = i;
        PERSISTENT_FORM(Allreduce)
        (&in[i], &out[i], 1, MPI_DOUBLE, MPI_SUM, world, MPI_INFO_NULL, &requests[i]);
    }
    if (rank == 0) {
        MPI_Startall(CALLS, requests);
    }
    for (int i = CALLS - 1; i >= 0; i--) {
        if (rank != 0) {
            MPI_Start(&requests[i]);
        }
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        EXPECT(out[i] == (double) i * size);
        MPI_Request_free(&requests[i]);
    }
}

/* The arguments are a function and a count of doubles. */
static void one_call(void) { expect_sum(function_named(argument(0)), number_at(1), world); }

static long count_sockets(void)
{
    DIR *folder = opendir("/proc/self/fd");
    EXPECT(folder);
    long sockets = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char target[16] = "";
        sockets += readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0
                   && strncmp(target, "socket:", strlen("socket:")) == 0;
    }
    closedir(folder);
    return sockets;
}

/* As one_call. Nothing else talks, so each rank prints for itself. */
static void sockets(void)
{
    long before = count_sockets();
    one_call();
    printf("sockets %ld\n", count_sockets() - before);
}

/* A rank that has finalized sends its report to rank 0, which must have counted by then. */
static void sockets_of_all(void)
{
    sockets();
    MPI_Barrier(world);
}

static long allocated_kib(void)
{
    struct mallinfo2 info = mallinfo2();
    return (long) ((info.uordblks + info.hblkhd) >> 10);
}

static void make_used_comms(MPI_Comm *comms, int count)
{
    enum { DOUBLES = (512 << 10) / sizeof(double) };
    for (int i = 0; i < count; i++) {
        MPI_Comm_dup(world, &comms[i]);
        expect_sum(function_named("Allreduce"), DOUBLES, comms[i]);
        expect_sum(function_named("Iallreduce"), DOUBLES, comms[i]);
    }
}

/* The first communicators fill what the process keeps for all. */
static void idle(void)
{
    enum { FIRST = 20, MEASURED = 200 };
    MPI_Comm comms[FIRST + MEASURED];
    make_used_comms(comms, FIRST);
    long before = allocated_kib();
    make_used_comms(comms + FIRST, MEASURED);
    print_most("each", (allocated_kib() - before) / MEASURED);
    for (int i = 0; i < COUNT_OF(comms); i++) {
        MPI_Comm_free(&comms[i]);
    }
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"in-flight", in_flight}, {"opposite-orders", opposite_orders}, {"one-call", one_call},
        {"sockets", sockets},     {"sockets-of-all", sockets_of_all},   {"idle", idle}};
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
