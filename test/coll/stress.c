/* coll/fused under strain. */
#include "expect.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "ompi/avxplus/verify/trial.h"
#include "ompi/avxplus/verify/values.h"

enum { MAX_COUNT = 1 << 17, LARGE_COUNT = 4096 };

static long in[MAX_COUNT], out[MAX_COUNT];

typedef enum { ALLREDUCE, REDUCE, SCATTER, SCATTER_BLOCK, CALL_COUNT } call_t;

/* One checked sum, whose data depends on the salt. Returns whether coll/fused served it. */
static bool reduce_once(MPI_Comm comm, call_t call, int count, int root, long salt)
{
    int block = count / size + 1, first = 0, counts[64];
    EXPECT(size <= COUNT_OF(counts));
    for (int i = 0; i < size; i++) {
        counts[i] = call == SCATTER && i == root ? block / 2 : block;
        first += call >= SCATTER && i < rank ? counts[i] : 0;
    }
    for (long i = 0; i < (long) block * size; i++) {
        in[i] = salt * (rank + 1) + i;
    }
    probe_take_paths();
    if (call == ALLREDUCE) {
        MPI_Allreduce(in, out, count, MPI_LONG, MPI_SUM, comm);
    } else if (call == REDUCE) {
        MPI_Reduce(in, out, count, MPI_LONG, MPI_SUM, root, comm);
    } else if (call == SCATTER) {
        MPI_Reduce_scatter(in, out, counts, MPI_LONG, MPI_SUM, comm);
    } else {
        MPI_Reduce_scatter_block(in, out, block, MPI_LONG, MPI_SUM, comm);
    }
    int results = call >= SCATTER ? counts[rank] : call == ALLREDUCE || rank == root ? count : 0;
    for (long i = 0; i < results; i++) {
        EXPECT(out[i] == salt * size * (size + 1) / 2 + (first + i) * size);
    }
    return TOOK(FUSED);
}

static void mixed(void)
{
    rng_t together = {1}, alone = {(uint64_t) rank + 2};
    MPI_Comm comms[2] = {MPI_COMM_WORLD};
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
    for (long i = 0, call = 0, root = 0; i < 100000; i++) {
        uint64_t draw = next_random(&together);
        int bits = draw % 64 == 0 ? 17 : (int) (draw >> 8 & 0xff) % 13;
        /* Long runs of one call let some ranks get a whole ring ahead. */
        if ((draw >> 16) % (i / 1000 % 2 ? 100 : 1) == 0) {
            call = (long) (draw >> 24 & 0xff) % CALL_COUNT;
            root = (long) (draw >> 32 & 0xff) % size;
        }
        if (next_random(&alone) % 200 == 0) {
            usleep((useconds_t) (next_random(&alone) % 500));
        }
        int count = 1 + (int) (draw >> 40) % (1 << bits) % (MAX_COUNT - 2 * size);
        EXPECT(reduce_once(comms[i / 7 % 2], (call_t) call, count, (int) root, i));
    }
    MPI_Comm_free(&comms[1]);
}

/* Rank 1 joins the Allreduce only after a receive and a get that need rank 0's progress. */
static void pending_transfers(void)
{
    enum { BYTES = 32 << 20 };
    char *message = memset(checked_realloc(NULL, BYTES), rank, BYTES), fetched = 9;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Win window;
    MPI_Win_create(message, BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    EXPECT(reduce_once(MPI_COMM_WORLD, ALLREDUCE, 1, 0, 1));
    if (rank == 0) {
        MPI_Isend(message, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
    } else if (rank == 1) {
        usleep(100000);
        MPI_Recv(message, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Get(&fetched, 1, MPI_CHAR, 0, 5, 1, MPI_CHAR, window);
        MPI_Win_unlock(0, window);
        EXPECT(message[BYTES - 1] == 0 && fetched == 0);
    }
    EXPECT(reduce_once(MPI_COMM_WORLD, ALLREDUCE, 1, 0, 2));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_free(&window);
    free(message);
}

/* Bytes of our segments that are mapped. None may still have a name. */
static size_t mapped_bytes(void)
{
    size_t total = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    EXPECT(maps);
    for (char line[512], *end; fgets(line, sizeof line, maps);) {
        if (strstr(line, "/dev/shm/avxplus.")) {
            size_t start = strtoul(line, &end, 16);
            total += strtoul(end + 1, NULL, 16) - start;
            EXPECT(rank != 0 || strstr(line, "(deleted)"));
        }
    }
    fclose(maps);
    return total;
}

static MPI_Comm used_communicator(int serial)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    EXPECT(reduce_once(comm, ALLREDUCE, 1, 0, serial));
    EXPECT(serial % 20 || reduce_once(comm, ALLREDUCE, LARGE_COUNT, 0, serial));
    return comm;
}

static void many_communicators(void)
{
    static MPI_Comm alive[2000];
    MPI_Comm_dup(MPI_COMM_WORLD, &alive[0]);
    EXPECT(mapped_bytes() == 0);
    MPI_Comm_free(&alive[0]);
    for (int i = 0; i < COUNT_OF(alive); i++) {
        alive[i] = used_communicator(i);
        EXPECT(i > 0 || (mapped_bytes() > 0 && mapped_bytes() <= (size_t) size << 20));
    }
    for (int i = 0; i < COUNT_OF(alive); i++) {
        EXPECT(reduce_once(alive[i], REDUCE, 3, i % size, i));
        MPI_Comm_free(&alive[i]);
    }
    for (int i = 0; i < 10000; i++) {
        MPI_Comm comm = used_communicator(i);
        MPI_Comm_free(&comm);
    }
    EXPECT(mapped_bytes() == 0);
}

static void expect_fallback(int count)
{
    for (call_t call = 0; call < CALL_COUNT; call++) {
        EXPECT(!reduce_once(MPI_COMM_WORLD, call, count, 0, 5));
    }
    EXPECT(mapped_bytes() == 0);
}

/* Lets the space vanish between the check and the use, as another job could make it. */
static bool overstate_space;

#define OVERSTATE(name)                                                                   \
    __attribute__((visibility("default"))) int name(const char *path, struct name *space) \
    {                                                                                     \
        int (*real)(const char *, struct name *) = dlsym(RTLD_NEXT, #name);               \
        int status = real(path, space);                                                   \
        space->f_bavail += overstate_space ? 1 << 20 : 0;                                 \
        return status;                                                                    \
    }
OVERSTATE(statvfs)
OVERSTATE(statfs)

/* Run only where /dev/shm is a small tmpfs of the test's own. */
static void fill_shared_memory(off_t spare_bytes)
{
    struct statvfs space;
    EXPECT(statvfs("/dev/shm", &space) == 0 && space.f_blocks * space.f_frsize <= 32 << 20);
    if (rank == 0) {
        int file = open("/dev/shm/filler", O_CREAT | O_RDWR, 0600);
        EXPECT(posix_fallocate(file, 0, (off_t) (space.f_bavail * space.f_frsize) - spare_bytes)
               == 0);
        close(file);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void full_shm(void)
{
    fill_shared_memory(0);
    expect_fallback(1);
    expect_fallback(LARGE_COUNT);
}

static void shm_fills_late(void)
{
    fill_shared_memory(700 << 10);
    overstate_space = true;
    expect_fallback(LARGE_COUNT);
}

static void one_rank_cannot_attach(void)
{
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    MPI_Barrier(MPI_COMM_WORLD);
    int next_file = dup(0);
    close(next_file);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){rank == 1 ? (rlim_t) next_file : usual.rlim_cur, usual.rlim_max});
    EXPECT(!reduce_once(MPI_COMM_WORLD, ALLREDUCE, 1, 0, 1));
    setrlimit(RLIMIT_NOFILE, &usual);
    expect_fallback(1);
}

static bool die_on_attach;

/* The worst moment to die is while the segment's file has a name. */
void *opal_shmem_segment_attach(void *segment) __attribute__((visibility("default")));
void *opal_shmem_segment_attach(void *segment)
{
    void *(*real)(void *) = dlsym(RTLD_NEXT, "opal_shmem_segment_attach");
    if (die_on_attach) {
        raise(SIGKILL);
    }
    return real(segment);
}

static void killed_rank(bool while_attaching)
{
    EXPECT(reduce_once(MPI_COMM_WORLD, ALLREDUCE, 1, 0, 1));
    if (rank == 0) {
        printf("leader %d\n", (int) getpid());
        fflush(stdout);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    die_on_attach = while_attaching && rank == 1;
    for (int i = 0; i < 1000; i++) {
        if (i == 500 && rank == 1) {
            raise(SIGKILL);
        }
        reduce_once(MPI_COMM_WORLD, ALLREDUCE, LARGE_COUNT, 0, i);
    }
}

static void killed_reducing(void) { killed_rank(false); }
static void killed_attaching(void) { killed_rank(true); }

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"mixed", mixed},
                                           {"pending-transfers", pending_transfers},
                                           {"many-communicators", many_communicators},
                                           {"full-shm", full_shm},
                                           {"shm-fills-late", shm_fills_late},
                                           {"one-rank-cannot-attach", one_rank_cannot_attach},
                                           {"killed-reducing", killed_reducing},
                                           {"killed-attaching", killed_attaching}};
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
