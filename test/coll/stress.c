/* The engine under strain. */
#include "test/common/watched.h"

#include <limits.h>
#include <pthread.h>
#include <unistd.h>

#include "test/common/call.h"
#include "test/common/constructors.h"
#include "ompi/tools/verify/trial.h"
#include "ompi/tools/verify/values.h"

static follower_t follower;

static void expect_all_fused(void)
{
    EXPECT(took_only(probe_take(&follower), AVXPLUS_PATH_FUSED));
    probe_unfollow(&follower);
}

/* The argument is the number of calls. */
static void mixed(void)
{
    rng_t together = {1}, alone = {(uint64_t) rank + 2};
    MPI_Comm comms[2] = {MPI_COMM_WORLD, construct(BY_DUP, 0)};
    probe_follow(&follower, MPI_COMM_NULL);
    for (long i = 0, calls = strtol(argument(0), NULL, 10), function = 0, root = 0; i < calls;
         i++) {
        uint64_t draw = next_random(&together);
        int bits = draw % 64 == 0 ? 17 : (int) (draw >> 8 & 0xff) % 13;
        /* Long runs of one call let some ranks get a whole ring ahead. */
        if ((draw >> 16) % (i / 1000 % 2 ? 100 : 1) == 0) {
            function = (long) (draw >> 24 & 0xff) % FUNCTION_COUNT;
            root = (long) (draw >> 32 & 0xff) % size;
        }
        if (next_random(&alone) % 200 == 0) {
            usleep((useconds_t) (next_random(&alone) % 500));
        }
        bool scatters = is_scatter(kind_of((int) function));
        int count = 1 + (int) (draw >> 40) % (1 << bits) / (scatters ? size : 1);
        EXPECT(sum_once(comms[i / 7 % 2], (int) function, count, i * size + root));
    }
    expect_all_fused();
    MPI_Comm_free(&comms[1]);
}

/* For counting packets. The argument is the number of calls. */
static void short_calls(void)
{
    probe_follow(&follower, MPI_COMM_WORLD);
    for (long i = strtol(argument(0), NULL, 10); i > 0; i--) {
        EXPECT(sum_once(MPI_COMM_WORLD, ALLREDUCE, 1, i));
    }
    expect_all_fused();
}

/* Rank 1 joins the Allreduce only after a receive and a get that need rank 0's progress. */
static void pending_transfers(void)
{
    enum { BYTES = 32 << 20 };
    char *message = memset(checked_realloc(NULL, BYTES), rank, BYTES), fetched = 9;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Win window;
    MPI_Win_create(message, BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    probe_follow(&follower, MPI_COMM_WORLD);
    EXPECT(sum_once(MPI_COMM_WORLD, ALLREDUCE, 1, 1));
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
    EXPECT(sum_once(MPI_COMM_WORLD, ALLREDUCE, 1, 2));
    expect_all_fused();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_free(&window);
    free(message);
}

static void *reduce_in_every_shape(void *unused)
{
    static const int counts[] = {1, 33, 1000, 20000};
    for (int i = 0; i < FUNCTION_COUNT * COUNT_OF(counts); i++) {
        EXPECT(sum_once(MPI_COMM_WORLD, i, counts[i / FUNCTION_COUNT], i));
    }
    return NULL;
}

static void small_stack(void)
{
    size_t bytes = 16 << 10, least = (size_t) PTHREAD_STACK_MIN;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    EXPECT(pthread_attr_setstacksize(&attributes, bytes > least ? bytes : least) == 0);
    probe_follow(&follower, MPI_COMM_WORLD);
    EXPECT(pthread_create(&thread, &attributes, reduce_in_every_shape, NULL) == 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    expect_all_fused();
}

/* On a deterministic intercommunicator the host keeps the sum of integers, and we take that of
 * doubles. Both send within each group, and their messages must not match each other's. */
static void overlap_once(int trial)
{
    enum { LONG_BLOCK = 100000 };
    static long tens[LONG_BLOCK + MAX_RANKS], sums[LONG_BLOCK + MAX_RANKS];
    MPI_Comm inter = construct(BY_INTERCOMM, (uint64_t) size / 2 - 1);
    MPI_Request requests[2];
    int own, local, remote, counts[MAX_RANKS];
    MPI_Comm_rank(inter, &own);
    MPI_Comm_size(inter, &local);
    MPI_Comm_remote_size(inter, &remote);
    for (int i = 0; i < local; i++) {
        counts[i] = i ? 1 : LONG_BLOCK + 2 - local;
    }
    for (int i = 0; i < COUNT_OF(tens); i++) {
        tens[i] = 10;
    }
    double in[MAX_RANKS], out[MAX_RANKS];
    for (int i = 0; i < MAX_RANKS; i++) {
        in[i] = 1.5;
    }
    /* Most trials are the plain case. The others vary our call, and which of the two comes first.
     */
    call_t ours = {.kind = trial % 4 == 3 ? SCATTER_BLOCK : ALLREDUCE,
                   .form = trial % 8 == 5 ? PERSISTENT : NONBLOCKING,
                   .comm = inter,
                   .count = trial % 4 == 3 ? remote : 1,
                   .type = MPI_DOUBLE,
                   .op = MPI_SUM,
                   .in = in,
                   .out = out};
    probe_follow(&follower, inter);
    for (int turn = 0; turn < 2; turn++) {
        if (turn == (trial % 5 == 4)) {
            MPI_Ireduce_scatter(tens, sums, counts, MPI_LONG, MPI_SUM, inter, &requests[0]);
        } else {
            EXPECT(call_begin(&ours) == MPI_SUCCESS);
        }
    }
    requests[1] = ours.request;
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    EXPECT(sums[0] == 10 * remote && sums[counts[own] - 1] == 10 * remote
           && out[0] == 1.5 * remote);
    if (ours.form == PERSISTENT) {
        MPI_Request_free(&requests[1]);
    }
    MPI_Comm_free(&inter);
}

static void inter_overlaps(void)
{
    enum { TRIALS = 200 };
    long ordered = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        overlap_once(trial);
        ordered += probe_take(&follower).calls[AVXPLUS_PATH_ORDERED] > 0;
        probe_unfollow(&follower);
    }
    EXPECT(ordered == TRIALS);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"mixed", mixed},
                                           {"short-calls", short_calls},
                                           {"pending-transfers", pending_transfers},
                                           {"small-stack", small_stack},
                                           {"inter-overlaps", inter_overlaps}};
    set_thread_level("small-stack", MPI_THREAD_SERIALIZED);
    return run_watched_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
