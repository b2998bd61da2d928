/* The bounds on the engine's shared memory, and doing without. */
#include "test/common/watched.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include "test/common/constructors.h"
#include "ompi/tools/verify/trial.h"
#include "test/common/segments.h"

enum { LONG_COUNT = 70001, DEFAULT_BUDGET = 4 << 20 };

static MPI_Comm alive[2000];
static segments_t segments;

/* Runs a checked sum. Returns the path that it took, once it was no early call. */
static avxplus_path_t path_of_sum(MPI_Comm comm, int function, int count)
{
    follower_t follower;
    call_t sum = sum_make(comm, function, count, function + count);
    if (is_one_way(sum.kind)) {
        EXPECT(sum_once(comm, ALLREDUCE, 1, 1));
    }
    probe_follow(&follower, comm);
    EXPECT(call_begin(&sum) == MPI_SUCCESS);
    if (sum.form == PERSISTENT) {
        EXPECT(MPI_Wait(&sum.request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
        sum_fill(&sum, function + count);
        MPI_Start(&sum.request);
    }
    EXPECT(call_end(&sum) == MPI_SUCCESS && sum_is_right(&sum, function + count));
    sum_free(&sum);
    sighting_t seen = probe_take(&follower);
    probe_unfollow(&follower);
    return took_only(seen, AVXPLUS_PATH_FUSED)     ? AVXPLUS_PATH_FUSED
           : took_only(seen, AVXPLUS_PATH_ORDERED) ? AVXPLUS_PATH_ORDERED
                                                   : AVXPLUS_PATH_HOST;
}

static bool is_fused(MPI_Comm comm, int function, int count)
{
    return path_of_sum(comm, function, count) == AVXPLUS_PATH_FUSED;
}

static void free_alive(int count)
{
    for (int i = 0; i < count; i++) {
        MPI_Comm_free(&alive[i]);
    }
}

static void expect_one_nameless_segment_each(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    find_segments(&segments);
    EXPECT(segments.count == size);
    for (int i = 0; i < segments.count; i++) {
        EXPECT(!segments.each[i].named);
        EXPECT(segments.each[i].end - segments.each[i].start <= DEFAULT_BUDGET);
    }
}

static void many_communicators(void)
{
    for (int i = 0; i < COUNT_OF(alive); i++) {
        alive[i] = construct(BY_DUP, 0);
        avxplus_path_t path = path_of_sum(alive[i], i, i % 20 ? 33 : LONG_COUNT);
        describe("with %d alive", i);
        EXPECT(path == AVXPLUS_PATH_FUSED || (i > 1000 && path == AVXPLUS_PATH_ORDERED));
    }
    for (int i = 0; i < COUNT_OF(alive); i++) {
        EXPECT(sum_once(alive[i], REDUCE, 3, i));
    }
    free_alive(COUNT_OF(alive));
    /* Far more than the budget holds, unless what was freed is used again. */
    for (int i = 0; i < 10000; i++) {
        MPI_Comm comm =
            construct(i % 10 ? BY_DUP : (constructor_t) (i / 10 % CONGRUENT_CONSTRUCTORS), 0);
        describe("after %d were freed", i);
        EXPECT(is_fused(comm, i, i % 101 ? 1 : LONG_COUNT));
        MPI_Comm_free(&comm);
    }
    expect_one_nameless_segment_each();
}

/* For a small coll_fused_memory. */
static void past_the_budget(void)
{
    int count = 0;
    do {
        EXPECT(count < COUNT_OF(alive));
        alive[count] = construct(BY_DUP, 0);
    } while (is_fused(alive[count++], ALLREDUCE, 33));
    EXPECT(count > 1);
    for (int i = 0; i < 2 * FUNCTION_COUNT; i++) {
        int length = i < FUNCTION_COUNT ? 3 : LONG_COUNT;
        EXPECT(path_of_sum(alive[count - 1], i, length) == AVXPLUS_PATH_ORDERED);
        EXPECT(path_of_sum(alive[0], i, length) != AVXPLUS_PATH_HOST);
    }
    free_alive(count);
    MPI_Barrier(MPI_COMM_WORLD);
    alive[0] = construct(BY_DUP, 0);
    EXPECT(is_fused(alive[0], ALLREDUCE, 33));
    free_alive(1);
}

/* The scenarios that call this run only where /dev/shm is a small tmpfs of the test's own. */
static struct statvfs private_space(void)
{
    struct statvfs space;
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(statvfs("/dev/shm", &space) == 0 && space.f_blocks * space.f_frsize <= 256 << 20);
    MPI_Barrier(MPI_COMM_WORLD);
    return space;
}

/* The argument is the most that all ranks together may hold, in KiB. Nothing else may use /dev/shm.
 */
static void bounded(void)
{
    enum { COMMUNICATORS = 60 };
    static call_t sums[COMMUNICATORS];
    for (int i = 0; i < COMMUNICATORS; i++) {
        alive[i] = construct(BY_DUP, 0);
        EXPECT(sum_once(alive[i], ALLREDUCE, LONG_COUNT, i));
    }
    for (int i = 0; i < COMMUNICATORS; i++) {
        sums[i] = sum_make(alive[i], KIND_COUNT + i % (2 * KIND_COUNT), LONG_COUNT / 2, i);
        EXPECT(call_begin(&sums[i]) == MPI_SUCCESS);
    }
    for (int i = 0; i < COMMUNICATORS; i++) {
        EXPECT(call_end(&sums[i]) == MPI_SUCCESS && sum_is_right(&sums[i], i));
        sum_free(&sums[i]);
    }
    struct statvfs space = private_space();
    long held_kib = (long) ((space.f_blocks - space.f_bfree) * space.f_frsize >> 10);
    describe("%ld KiB", held_kib);
    EXPECT(held_kib > 0 && held_kib <= strtol(argument(0), NULL, 10));
    EXPECT(is_fused(alive[0], ALLREDUCE, 1));
    free_alive(COMMUNICATORS);
}

/* The host's transport takes its pages of /dev/shm only when it first touches them. */
static void leaves_room_for_the_host(void)
{
    enum { COMMUNICATORS = 60, MESSAGES = 400, BYTES = 4000 };
    static char messages[MESSAGES][BYTES], received[BYTES];
    MPI_Request requests[MESSAGES];
    private_space();
    for (int i = 0; i < COMMUNICATORS; i++) {
        alive[i] = construct(BY_DUP, 0);
        EXPECT(sum_once(alive[i], ALLREDUCE, 33, i) && sum_once(alive[i], ALLREDUCE, 1, i));
    }
    EXPECT(sum_once(alive[0], ALLREDUCE, 1 << 20, 1));
    for (int i = 0; i < MESSAGES; i++) {
        memset(messages[i], i % 100, BYTES);
        MPI_Isend(messages[i], BYTES, MPI_BYTE, (rank + 1) % size, 0, MPI_COMM_WORLD, &requests[i]);
    }
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Recv(received, BYTES, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EXPECT(received[BYTES - 1] == i % 100);
    }
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    EXPECT(is_fused(alive[COMMUNICATORS - 1], ALLREDUCE, 33));
    free_alive(COMMUNICATORS);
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

static void fill_shared_memory(void)
{
    struct statvfs space = private_space();
    if (rank == 0) {
        int file = open("/dev/shm/filler", O_CREAT | O_RDWR, 0600);
        EXPECT(posix_fallocate(file, 0, (off_t) (space.f_bavail * space.f_frsize)) == 0);
        close(file);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void expect_point_to_point(MPI_Comm comm)
{
    for (int i = 0; i < 2 * FUNCTION_COUNT; i++) {
        EXPECT(path_of_sum(comm, i, i < FUNCTION_COUNT ? 1 : LONG_COUNT) == AVXPLUS_PATH_ORDERED);
    }
}

static void full_shm(void)
{
    fill_shared_memory();
    expect_point_to_point(MPI_COMM_WORLD);
}

static void shm_fills_after_the_check(void)
{
    fill_shared_memory();
    overstate_space = true;
    expect_point_to_point(MPI_COMM_WORLD);
}

/* Pages are reserved as they are needed, so later calls and communicators must do without. */
static void shm_fills_after_first_use(void)
{
    enum { COMMUNICATORS = 200 };
    EXPECT(is_fused(MPI_COMM_WORLD, ALLREDUCE, 1));
    fill_shared_memory();
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        EXPECT(path_of_sum(MPI_COMM_WORLD, function, LONG_COUNT) != AVXPLUS_PATH_HOST);
    }
    for (int i = 0; i < COMMUNICATORS; i++) {
        alive[i] = construct(BY_DUP, 0);
        EXPECT(path_of_sum(alive[i], i, 33) != AVXPLUS_PATH_HOST);
    }
    expect_point_to_point(alive[COMMUNICATORS - 1]);
    free_alive(COMMUNICATORS);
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
    EXPECT(path_of_sum(MPI_COMM_WORLD, ALLREDUCE, 1) == AVXPLUS_PATH_ORDERED);
    setrlimit(RLIMIT_NOFILE, &usual);
    expect_point_to_point(MPI_COMM_WORLD);
}

static void (*on_attach)(void);

void *opal_shmem_segment_attach(void *segment) __attribute__((visibility("default")));
void *opal_shmem_segment_attach(void *segment)
{
    void *(*real)(void *) = dlsym(RTLD_NEXT, "opal_shmem_segment_attach");
    if (on_attach) {
        on_attach();
    }
    return real(segment);
}

static int files_inspected;

static void inspect_own_file(void)
{
    char pattern[64];
    glob_t found;
    struct stat status;
    snprintf(pattern, sizeof pattern, SEGMENT_PREFIX "%d.*", (int) getpid());
    if (glob(pattern, 0, NULL, &found) == 0 && stat(found.gl_pathv[0], &status) == 0) {
        EXPECT(found.gl_pathc == 1 && (status.st_mode & 077) == 0);
        files_inspected++;
    }
    globfree(&found);
}

static void private_to_the_user(void)
{
    umask(0);
    find_segments(&segments);
    EXPECT(segments.count == 0);
    on_attach = inspect_own_file;
    EXPECT(is_fused(MPI_COMM_WORLD, ALLREDUCE, 1) && files_inspected > 0);
    EXPECT(is_fused(MPI_COMM_WORLD, ALLREDUCE, 1));
    expect_one_nameless_segment_each();
}

static void die(void) { raise(SIGKILL); }

/* The worst moment to die is while the segments' files have names. */
static void killed_rank(bool while_attaching)
{
    printf("process %d\n", (int) getpid());
    fflush(stdout);
    MPI_Barrier(MPI_COMM_WORLD);
    on_attach = while_attaching && rank == 1 ? die : NULL;
    for (int i = 0;; i++) {
        if (i == 50 && rank == 1) {
            EXPECT(!while_attaching);
            die();
        }
        EXPECT(is_fused(MPI_COMM_WORLD, ALLREDUCE, 4096));
    }
}

static void killed_reducing(void) { killed_rank(false); }
static void killed_attaching(void) { killed_rank(true); }

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"many-communicators", many_communicators},
                                           {"past-the-budget", past_the_budget},
                                           {"bounded", bounded},
                                           {"leaves-room-for-the-host", leaves_room_for_the_host},
                                           {"full-shm", full_shm},
                                           {"shm-fills-after-the-check", shm_fills_after_the_check},
                                           {"shm-fills-after-first-use", shm_fills_after_first_use},
                                           {"one-rank-cannot-attach", one_rank_cannot_attach},
                                           {"private-to-the-user", private_to_the_user},
                                           {"killed-reducing", killed_reducing},
                                           {"killed-attaching", killed_attaching}};
    return run_watched_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
