/* Measures coll_fused_latency, between rank 0 and the first rank of another node. */
#include "tune.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum {
    FIRST_BYTES = 64 << 10,
    MOST_BYTES = 64 << 20,
    EMPTY_TRIPS = 15,
    LONG_TRIPS = 3,
    /* A message's bytes must take this many round trips, so that they stand out from the noise. */
    CLEAR_TRIPS = 8,
    MOST_LATENCY = 1 << 30
};

typedef struct {
    int peer;
    bool leads;
    char *buffer;
} pair_t;

/* So many bytes go, and an empty answer comes. */
static double time_trip(const pair_t *pair, int bytes)
{
    double start = timing_now();
    if (pair->leads) {
        MPI_Send(pair->buffer, bytes, MPI_BYTE, pair->peer, 0, MPI_COMM_WORLD);
        MPI_Recv(NULL, 0, MPI_BYTE, pair->peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(pair->buffer, bytes, MPI_BYTE, pair->peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(NULL, 0, MPI_BYTE, pair->peer, 0, MPI_COMM_WORLD);
    }
    return timing_now() - start;
}

/* The least of several, since noise only adds. Both ranks get the leader's. */
static double seconds_for(const pair_t *pair, int bytes, int trips)
{
    double least = INFINITY;
    for (int trip = 0; trip < trips; trip++) {
        least = fmin(least, time_trip(pair, bytes));
    }
    double theirs;
    MPI_Sendrecv(&least, 1, MPI_DOUBLE, pair->peer, 0, &theirs, 1, MPI_DOUBLE, pair->peer, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return pair->leads ? least : theirs;
}

/* The rate comes from two long messages, so that their handshakes cancel. */
static double measure_pair(const pair_t *pair)
{
    double round_trip = seconds_for(pair, 0, EMPTY_TRIPS);
    double shorter = seconds_for(pair, FIRST_BYTES, LONG_TRIPS);
    for (int bytes = FIRST_BYTES;; bytes *= 2) {
        double longer = seconds_for(pair, 2 * bytes, LONG_TRIPS);
        double extra = longer - shorter;
        if (extra > CLEAR_TRIPS * round_trip || 2 * bytes == MOST_BYTES) {
            return extra > 0 ? round_trip / 2 * bytes / extra : 0;
        }
        shorter = longer;
    }
}

static int first_rank_of_another_node(int rank)
{
    MPI_Comm node;
    int node_leader = rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
    MPI_Bcast(&node_leader, 1, MPI_INT, 0, node);
    MPI_Comm_free(&node);
    int first = node_leader == 0 ? INT_MAX : rank;
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    return first;
}

size_t measure_latency(void)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int far_rank = first_rank_of_another_node(rank);
    double latency = 0;
    if (rank == 0 || rank == far_rank) {
        pair_t pair = {rank == 0 ? far_rank : 0, rank == 0, timing_buffer(MOST_BYTES)};
        latency = measure_pair(&pair);
        free(pair.buffer);
    }
    MPI_Bcast(&latency, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return (size_t) fmin(ceil(latency), MOST_LATENCY);
}
