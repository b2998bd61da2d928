/* MPIX_Alloc_shared and MPIX_Free_shared. Usage: shared SCENARIO */
#include "ompi/mpiext/reduce/mpix_reduce.h"

#include <signal.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "test/coll/expect.h"

#define WORLD MPI_COMM_WORLD

enum { MIB = 1 << 20, MAX_RANKS = 16 };

/* Stands between the library and the engine, to see what the engine is told. */
static const avxplus_engine_t *real_engine;
static avxplus_share_t last_shares[MAX_RANKS];
static int shares_made, shares_known;
static bool engine_is_full, saw_direct;

static bool spy_share(MPI_Comm node, const avxplus_share_t *shares)
{
    int ranks;
    MPI_Comm_size(node, &ranks);
    EXPECT(ranks <= MAX_RANKS);
    if (engine_is_full) {
        return false;
    }
    memcpy(last_shares, shares, (size_t) ranks * sizeof *shares);
    shares_made++;
    shares_known++;
    return !real_engine || real_engine->share(node, shares);
}

static void spy_unshare(const void *address)
{
    shares_known--;
    if (real_engine) {
        real_engine->unshare(address);
    }
}

static void note_direct(const avxplus_event_t *event) { saw_direct |= event->direct; }

static void spy_on_engine(void)
{
    static const avxplus_engine_t spy = {.share = spy_share, .unshare = spy_unshare};
    avxplus_service_t *service = probe_service();
    EXPECT(service);
    real_engine = service->engine;
    service->engine = &spy;
    service->observer = note_direct;
}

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
    spy_on_engine();
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &ranks_here);
    MPI_Allgather(&rank, 1, MPI_INT, members, 1, MPI_INT, node);
    MPI_Comm_dup(WORLD, &comm);
    char *mine = allocate(5000 * (MPI_Aint) rank, comm);
    MPI_Comm_free(&comm);
    MPI_Barrier(node);
    EXPECT(shares_made == (ranks_here > 1));
    for (int i = 0; shares_made && i < ranks_here; i++) {
        size_t bytes = 5000 * (size_t) members[i];
        const avxplus_share_t *share = &last_shares[i];
        EXPECT(share->bytes >= bytes);
        EXPECT(!bytes
               || (share->here[0] == members[i] + 1 && share->here[bytes - 1] == members[i] + 1));
        EXPECT(members[i] != rank || (share->here == mine && share->address == (uintptr_t) mine));
    }
    MPI_Barrier(node);
    EXPECT(MPIX_Free_shared(mine) == MPI_SUCCESS);
    MPI_Comm_free(&node);
}

/* Addresses get reused, and each time the peers must reach the new memory. */
static void reused(void)
{
    spy_on_engine();
    for (int i = 0; i < 20; i++) {
        char *memory = allocate(MIB, WORLD);
        saw_direct = false;
        expect_right_sum(memory, MIB / (int) sizeof(int));
        EXPECT(saw_direct);
        MPIX_Free_shared(memory);
        EXPECT(shares_known == 1);
    }
}

static void ordinary(void)
{
    char *memory = allocate(MIB, WORLD);
    expect_right_sum(memory, MIB / (int) sizeof(int));
    EXPECT(MPIX_Free_shared(memory) == MPI_SUCCESS);
}

static void engine_full_on_one_rank(void)
{
    spy_on_engine();
    engine_is_full = rank == size - 1;
    ordinary();
    EXPECT(shares_known == 0 && !saw_direct);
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
    spy_on_engine();
    for (int i = 0; i < BUFFERS; i++) {
        buffers[i] = allocate(2 * (MPI_Aint) MIB, WORLD);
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
        {"ordinary", ordinary},   {"engine-full-on-one-rank", engine_full_on_one_rank},
        {"refusals", refusals},   {"crowded", crowded},
        {"killed", killed}};
    return run_scenarios(argc, argv, scenarios, sizeof scenarios / sizeof *scenarios);
}
