/* MPIX_Alloc_shared and MPIX_Free_shared. Usage: shared SCENARIO */
#include "ompi/mpiext/reduce/mpix_reduce.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "test/common/watched.h"

#define WORLD MPI_COMM_WORLD

enum { MIB = 1 << 20, MAX_RANKS = 16 };

static bool saw_direct;

static void note_direct(const avxplus_event_t *event) { saw_direct |= event->direct; }

static void watch_engine(void)
{
    EXPECT(probe_service());
    probe_service()->observer = note_direct;
}

/* This process's mappings of our files in /dev/shm, and the one that holds some memory. */
typedef struct {
    int count;
    const char *start, *end;
    bool named;
} mappings_t;

static mappings_t mappings_around(const char *memory)
{
    mappings_t found = {0};
    FILE *maps = fopen("/proc/self/maps", "r");
    EXPECT(maps);
    for (char line[512], *rest; fgets(line, sizeof line, maps);) {
        const char *start = (const char *) strtoul(line, &rest, 16);
        const char *end = (const char *) strtoul(rest + 1, NULL, 16);
        bool ours = strstr(line, "/dev/shm/avxplus.");
        found.count += ours;
        if (ours && start <= memory && memory < end) {
            found = (mappings_t){found.count, start, end, !strstr(line, "(deleted)")};
        }
    }
    fclose(maps);
    return found;
}

static bool is_shared(const char *memory) { return mappings_around(memory).start != NULL; }

static char *allocate(MPI_Aint bytes, MPI_Comm comm)
{
    char *memory = NULL;
    EXPECT(MPIX_Alloc_shared(bytes, comm, &memory) == MPI_SUCCESS);
    EXPECT(memory && (uintptr_t) memory % 64 == 0);
    return memset(memory, rank + 1, (size_t) bytes);
}

static void expect_right_sum(char *memory, int count)
{
    int *values = (int *) (void *) memory;
    for (int i = 0; i < count; i++) {
        values[i] = i + rank;
    }
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, WORLD);
    for (int i = 0; i < count; i++) {
        EXPECT(values[i] == i * size + size * (size - 1) / 2);
    }
}

static size_t used_in_shm(void)
{
    struct statvfs space;
    MPI_Barrier(WORLD);
    EXPECT(statvfs("/dev/shm", &space) == 0);
    MPI_Barrier(WORLD);
    return (space.f_blocks - space.f_bfree) * space.f_frsize;
}

/* Uneven sizes, the first of them zero, on a communicator that goes before the memory. */
static void reachable(void)
{
    MPI_Comm comm, node;
    int ranks_here, members[MAX_RANKS];
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &ranks_here);
    MPI_Allgather(&rank, 1, MPI_INT, members, 1, MPI_INT, node);
    MPI_Comm_dup(WORLD, &comm);
    char *mine = allocate(5000 * (MPI_Aint) rank, comm);
    MPI_Comm_free(&comm);
    MPI_Barrier(node);
    mappings_t mapping = mappings_around(mine);
    EXPECT(is_shared(mine) == (ranks_here > 1) && !mapping.named);
    for (int i = 0; mapping.start && i < ranks_here; i++) {
        int marks = 0;
        for (const char *byte = mapping.start; byte < mapping.end; byte++) {
            marks += *byte == members[i] + 1;
        }
        EXPECT(marks >= 5000 * members[i]);
    }
    MPI_Barrier(node);
    EXPECT(MPIX_Free_shared(mine) == MPI_SUCCESS);
    MPI_Comm_free(&node);
}

/* Addresses get reused, and each time the peers must reach the new memory. */
static void reused(void)
{
    watch_engine();
    for (int i = 0; i < 20; i++) {
        char *memory = allocate(MIB, WORLD);
        saw_direct = false;
        expect_right_sum(memory, MIB / (int) sizeof(int));
        EXPECT(saw_direct);
        MPIX_Free_shared(memory);
        /* Each rank's heap, this allocation, and the one before. */
        EXPECT(mappings_around(NULL).count <= size + 2);
    }
}

static void ordinary(void)
{
    char *memory = allocate(MIB, WORLD);
    expect_right_sum(memory, MIB / (int) sizeof(int));
    EXPECT(MPIX_Free_shared(memory) == MPI_SUCCESS);
}

static void one_rank_cannot_map(void)
{
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    ordinary(); /* by now the ranks are connected */
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){rank == 1 ? 3 : usual.rlim_cur, usual.rlim_max});
    char *memory = allocate(MIB, WORLD);
    setrlimit(RLIMIT_NOFILE, &usual);
    EXPECT(!is_shared(memory));
    expect_right_sum(memory, MIB / (int) sizeof(int));
    MPIX_Free_shared(memory);
}

static void refusals(void)
{
    char *memory = NULL;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    EXPECT(MPIX_Alloc_shared(rank ? 8 : -8, WORLD, &memory) == MPI_ERR_SIZE);
    EXPECT(MPIX_Alloc_shared(8, WORLD, NULL) == MPI_ERR_ARG);
    EXPECT(MPIX_Alloc_shared(8, MPI_COMM_NULL, &memory) == MPI_ERR_COMM);
    EXPECT(MPIX_Alloc_shared(rank ? PTRDIFF_MAX / 2 : 8, WORLD, &memory) == MPI_ERR_NO_MEM);
    EXPECT(memory == NULL);
    memory = allocate(100, WORLD);
    EXPECT(MPIX_Free_shared(memory + 64) == MPI_ERR_BASE && MPIX_Free_shared(NULL) == MPI_ERR_BASE);
    EXPECT(MPIX_Free_shared(memory) == MPI_SUCCESS);
    EXPECT(MPIX_Free_shared(memory) == MPI_ERR_BASE);
}

/* The rest run where /dev/shm is the test's own, of 64 MiB. */

static void crowded(void)
{
    enum { BUFFERS = 40, MESSAGES = 400, MESSAGE_BYTES = 4000 };
    char *buffers[BUFFERS];
    MPI_Request requests[2 * MESSAGES];
    int shares_made = 0;
    for (int i = 0; i < BUFFERS; i++) {
        buffers[i] = allocate(2 * (MPI_Aint) MIB, WORLD);
        shares_made += is_shared(buffers[i]);
    }
    EXPECT(shares_made > 0 && shares_made < BUFFERS);
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Isend(buffers[0], MESSAGE_BYTES, MPI_CHAR, !rank, 0, WORLD, &requests[i]);
    }
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Irecv(buffers[1] + i * MESSAGE_BYTES, MESSAGE_BYTES, MPI_CHAR, !rank, 0, WORLD,
                  &requests[MESSAGES + i]);
    }
    MPI_Waitall(2 * MESSAGES, requests, MPI_STATUSES_IGNORE);
    expect_right_sum(buffers[0], 100000);
    expect_right_sum(buffers[BUFFERS - 1], 100000);
    size_t before = used_in_shm();
    for (int i = 0; i < BUFFERS; i++) {
        MPIX_Free_shared(buffers[i]);
    }
    EXPECT(used_in_shm() + (size_t) shares_made * 3 * MIB < before);
}

static void killed(void)
{
    size_t before = used_in_shm();
    allocate(4 * (MPI_Aint) MIB, WORLD);
    EXPECT(used_in_shm() >= before + 8 * (size_t) MIB);
    puts("holding shared memory");
    fflush(stdout);
    MPI_Barrier(WORLD);
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"reachable", reachable}, {"reused", reused},
        {"ordinary", ordinary},   {"one-rank-cannot-map", one_rank_cannot_map},
        {"refusals", refusals},   {"crowded", crowded},
        {"killed", killed}};
    return run_watched_scenario(argc, argv, scenarios, sizeof scenarios / sizeof *scenarios);
}
