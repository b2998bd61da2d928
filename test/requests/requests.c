/* Non-blocking and persistent calls. The argument is the path that they must all take. */
#include "test/common/watched.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "test/common/call.h"
#include "ompi/tools/verify/values.h"
#include "ompi/mpiext/reduce/mpix_reduce.h"

enum { IN_FLIGHT = 400, LONG_COUNT = 30000, THREADS = 4, EARLY_CALLS = 160 };

static call_t sums[IN_FLIGHT];
static MPI_Request requests[IN_FLIGHT];
static follower_t follower;

static int nth_function(form_t form, int serial) { return FUNCTION_OF(kind_of(serial), form); }

/* Mostly short, with each kind at each length. */
static int count_of(int serial)
{
    return serial % 41 == 40 ? LONG_COUNT : serial % 7 == 6 ? 900 : 1 + serial % 5;
}

static MPI_Comm followed_dup(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    probe_follow(&follower, comm);
    return comm;
}

/* Every call was told of once, by the path named, but for at most so many early ones. */
static void expect_served(MPI_Comm *comm, long calls, long most_early)
{
    sighting_t seen = probe_take(&follower);
    describe("of %ld calls, fused %ld, ordered %ld, host %ld", calls,
             seen.calls[AVXPLUS_PATH_FUSED], seen.calls[AVXPLUS_PATH_ORDERED],
             seen.calls[AVXPLUS_PATH_HOST]);
    EXPECT(seen.early <= most_early);
    seen.calls[path_named(argument(0))] += seen.early;
    EXPECT(took_only(seen, path_named(argument(0)))
           && seen.calls[path_named(argument(0))] == calls);
    probe_unfollow(&follower);
    MPI_Comm_free(comm);
}

static void begin(MPI_Comm comm, int i, long salt)
{
    sums[i] = sum_make(comm, nth_function(NONBLOCKING, i), count_of(i), salt + i);
    EXPECT(call_begin(&sums[i]) == MPI_SUCCESS);
    requests[i] = sums[i].request;
}

static void verify_and_free(int count, long salt)
{
    for (int i = 0; i < count; i++) {
        EXPECT(requests[i] == MPI_REQUEST_NULL && sum_is_right(&sums[i], salt + i));
        sum_free(&sums[i]);
    }
}

/* The ranks complete them in different ways, with blocking calls in between. */
static void hundreds(void)
{
    MPI_Comm comm = followed_dup();
    long calls = 0;
    for (int round = 0; round < WAY_COUNT; round++) {
        for (int i = 0; i < IN_FLIGHT; i++, calls++) {
            begin(comm, i, round);
            if (round % 2 && i % 97 == 96) {
                EXPECT(
                    sum_once(comm, nth_function(BLOCKING, i + round), i < 200 ? 3 : LONG_COUNT, i));
                calls++;
            }
        }
        EXPECT(complete_requests(IN_FLIGHT, requests, (way_t) ((round + rank) % WAY_COUNT))
               == MPI_SUCCESS);
        verify_and_free(IN_FLIGHT, round);
    }
    expect_served(&comm, calls, 2 * EARLY_CALLS);
}

static void shuffle(int *order, int count, rng_t *rng)
{
    for (int i = 0; i < count; i++) {
        int other = (int) (next_random(rng) % (uint64_t) (i + 1));
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}

static void persistent_orders(void)
{
    enum { COUNT = 6 * 41, ROUNDS = WAY_COUNT };
    MPI_Comm comm = followed_dup();
    rng_t own = {(uint64_t) rank};
    int order[COUNT];
    for (int i = 0; i < COUNT; i++) {
        sums[i] = sum_make(comm, nth_function(PERSISTENT, i), count_of(i), i);
        EXPECT(call_issue(&sums[i]) == MPI_SUCCESS);
    }
    for (int round = 0; round < ROUNDS; round++) {
        shuffle(order, COUNT, &own);
        for (int i = 0; i < COUNT; i++) {
            sum_fill(&sums[order[i]], round + order[i]);
            requests[i] = sums[order[i]].request;
        }
        /* A blocking call need not fall between the same starts on every rank. */
        int early = (int) (next_random(&own) % COUNT);
        MPI_Startall(early, requests);
        EXPECT(sum_once(comm, nth_function(BLOCKING, round), round % 2 ? 3 : LONG_COUNT, round));
        for (int i = early; i < COUNT; i++) {
            MPI_Start(&requests[i]);
        }
        EXPECT(complete_requests(COUNT, requests, (way_t) ((round + rank) % WAY_COUNT))
               == MPI_SUCCESS);
        for (int i = 0; i < COUNT; i++) {
            EXPECT(sum_is_right(&sums[i], round + i));
        }
    }
    for (int i = 0; i < COUNT; i++) {
        MPI_Request_free(&sums[i].request);
        sum_free(&sums[i]);
    }
    expect_served(&comm, ROUNDS * (COUNT + 1), COUNT / 2 + 1);
}

/* A rank makes its call only after the rank before it has returned from its own. */
static void begin_in_turn(call_t *sum)
{
    if (rank > 0) {
        MPI_Recv(NULL, 0, MPI_BYTE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    EXPECT(call_begin(sum) == MPI_SUCCESS);
    if (rank + 1 < size) {
        MPI_Ssend(NULL, 0, MPI_BYTE, rank + 1, 0, MPI_COMM_WORLD);
    }
}

static void first_call_in_turn(MPI_Comm comm, int serial, int count)
{
    call_t sum = sum_make(comm, nth_function(NONBLOCKING, serial), count, serial);
    begin_in_turn(&sum);
    EXPECT(call_end(&sum) == MPI_SUCCESS && sum_is_right(&sum, serial));
    sum_free(&sum);
}

/* Odd ranks start the two communicators' first calls in the other order. */
static void first_calls_crossed(void)
{
    MPI_Comm comms[2] = {followed_dup()};
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
    double values[2] = {rank, 2 * rank};
    for (int i = 0, which = rank % 2; i < 2; i++, which = !which) {
        MPI_Iallreduce(MPI_IN_PLACE, &values[which], 1, MPI_DOUBLE, MPIX_AVG, comms[which],
                       &requests[i]);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    EXPECT(values[0] == (size - 1) / 2.0 && values[1] == size - 1);
    MPI_Comm_free(&comms[1]);
    expect_served(&comms[0], 1, 0);
}

static void never_blocks(void)
{
    first_call_in_turn(MPI_COMM_WORLD, 0, LONG_COUNT); /* the process's first */
    for (int i = 0; i < 2 * KIND_COUNT; i++) {
        MPI_Comm comm = followed_dup();
        first_call_in_turn(comm, i, i < KIND_COUNT ? 1 : LONG_COUNT);
        expect_served(&comm, 1, is_one_way(kind_of(i)));
    }
    first_calls_crossed();
}

/* One rank waits for the request. The others stay out of MPI until it is done. */
static void finishes_alone(void)
{
    enum { PATIENCE_MS = 30000 };
    MPI_Win window;
    MPI_Aint bytes;
    atomic_int *finished;
    int unit, serial = 0;
    MPI_Win_allocate_shared(sizeof *finished, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &finished, &window);
    atomic_store(finished, 0);
    MPI_Win_shared_query(window, 0, &bytes, &unit, &finished);
    MPI_Comm comm = followed_dup();
    EXPECT(sum_once(comm, ALLREDUCE, 1, 1));
    for (int function = KIND_COUNT; function < FUNCTION_COUNT; function++) {
        for (int i = 0; i < 3; i++) {
            int waiter = i * (size - 1) / 2;
            call_t sum = sum_make(comm, function, 1 + i, ++serial);
            describe("%s, rank %d waits", function_name(sum.kind, sum.form), waiter);
            EXPECT(call_issue(&sum) == MPI_SUCCESS);
            /* The first run of a persistent request may have its slots to arrange. */
            if (sum.form == PERSISTENT) {
                MPI_Start(&sum.request);
                MPI_Wait(&sum.request, MPI_STATUS_IGNORE);
                sum_fill(&sum, serial);
                MPI_Start(&sum.request);
            }
            for (int ms = 0; rank != waiter && atomic_load(finished) < serial; ms++) {
                EXPECT(ms < PATIENCE_MS);
                usleep(1000);
            }
            EXPECT(call_end(&sum) == MPI_SUCCESS && sum_is_right(&sum, serial));
            if (rank == waiter) {
                atomic_store(finished, serial);
            }
            sum_free(&sum);
            MPI_Barrier(MPI_COMM_WORLD);
        }
    }
    expect_served(&comm, 1 + serial + serial / 2, serial / 4);
    MPI_Win_free(&window);
}

/* The host's own reductions for MPI_Comm_idup start from its progress engine, so each rank slips
 * them in between different calls of the program's. */
static void idup_overlaps(void)
{
    MPI_Comm comm = followed_dup();
    rng_t own = {(uint64_t) rank};
    for (int round = 0; round < 100; round++) {
        MPI_Comm copy;
        MPI_Request request;
        int done;
        MPI_Comm_idup(comm, &copy, &request);
        for (int i = 0; i < 8; i++) {
            for (uint64_t polls = next_random(&own) % 4; polls > 0; polls--) {
                MPI_Test(&request, &done, MPI_STATUS_IGNORE);
            }
            EXPECT(sum_once(comm, nth_function(BLOCKING, round + i), count_of(round * 8 + i), i));
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT(sum_once(copy, round, 3, round));
        MPI_Comm_free(&copy);
    }
    EXPECT(probe_take(&follower).calls[path_named(argument(0))] >= 100 * 8);
    probe_unfollow(&follower);
    MPI_Comm_free(&comm);
}

typedef struct {
    int index;
    MPI_Comm comm;
} helper_t;

/* Waits for a share of the main thread's requests, between calls on a communicator of its own. */
static void *help(void *data)
{
    enum { SHARE = IN_FLIGHT / THREADS };
    const helper_t *helper = data;
    for (int i = 0; i < FUNCTION_COUNT; i++) {
        EXPECT(sum_once(helper->comm, i, count_of(i + 35), i));
        if (i == helper->index) {
            way_t way = (way_t) ((rank + 2 * helper->index) % WAY_COUNT);
            EXPECT(complete_requests(SHARE, &requests[helper->index * SHARE], way) == MPI_SUCCESS);
        }
    }
    return NULL;
}

static void threads(void)
{
    enum { ROUNDS = 4 };
    MPI_Comm comm = followed_dup();
    for (int round = 0; round < ROUNDS; round++) {
        helper_t helpers[THREADS];
        pthread_t ids[THREADS];
        for (int i = 0; i < THREADS; i++) {
            helpers[i].index = i;
            MPI_Comm_dup(MPI_COMM_WORLD, &helpers[i].comm);
        }
        for (int i = 0; i < IN_FLIGHT; i++) {
            begin(comm, i, round);
        }
        for (int i = 0; i < THREADS; i++) {
            EXPECT(pthread_create(&ids[i], NULL, help, &helpers[i]) == 0);
        }
        EXPECT(sum_once(comm, ALLREDUCE, LONG_COUNT, round));
        for (int i = 0; i < THREADS; i++) {
            pthread_join(ids[i], NULL);
            MPI_Comm_free(&helpers[i].comm);
        }
        verify_and_free(IN_FLIGHT, round);
    }
    expect_served(&comm, ROUNDS * (IN_FLIGHT + 1), EARLY_CALLS);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"hundreds", hundreds},           {"persistent-orders", persistent_orders},
        {"never-blocks", never_blocks},   {"finishes-alone", finishes_alone},
        {"idup-overlaps", idup_overlaps}, {"threads", threads}};
    set_thread_level("threads", MPI_THREAD_MULTIPLE);
    return run_watched_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
