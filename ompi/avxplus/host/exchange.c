/* The ranks gather their nodes up a binomial tree, and broadcast them back down. An edge counts
 * only between ranks that are alike and that reach each other. If the tree falls apart, each
 * fragment touches a missing edge, and so learns why. */
#include "ompi/avxplus/host/exchange.h"

#include "ompi/mca/coll/base/coll_tags.h"
#include "ompi/mca/pml/pml.h"

/* UNREACHED takes the place of the incompatible rank, and is less than any rank. */
enum { TAG = MCA_COLL_BASE_TAG_GATHER, UNREACHED = -1 };

static bool has_succeeded(avxplus_roster_t *roster, int error)
{
    if (error != OMPI_SUCCESS) {
        roster->incompatible_rank = UNREACHED;
    }
    return error == OMPI_SUCCESS;
}

static bool send_bytes(avxplus_roster_t *roster, int rank, const void *data, size_t bytes)
{
    int error = MCA_PML_CALL(
        send(data, bytes, MPI_BYTE, rank, TAG, MCA_PML_BASE_SEND_STANDARD, MPI_COMM_WORLD));
    return has_succeeded(roster, error);
}

static bool receive_bytes(avxplus_roster_t *roster, int rank, void *data, size_t bytes)
{
    int error =
        MCA_PML_CALL(recv(data, bytes, MPI_BYTE, rank, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    return has_succeeded(roster, error);
}

static bool send_nodes(avxplus_roster_t *roster, int rank, int first, int count)
{
    if (!send_bytes(roster, rank, &roster->incompatible_rank, sizeof roster->incompatible_rank)) {
        return false;
    }
    return send_bytes(roster, rank, roster->nodes + first, (size_t) count * sizeof(uint64_t));
}

static void receive_nodes(avxplus_roster_t *roster, int rank, int first, int count)
{
    int incompatible_rank;
    if (!receive_bytes(roster, rank, &incompatible_rank, sizeof incompatible_rank)) {
        return;
    }
    if (!receive_bytes(roster, rank, roster->nodes + first, (size_t) count * sizeof(uint64_t))) {
        return;
    }
    roster->incompatible_rank = avxplus_min(roster->incompatible_rank, incompatible_rank);
}

/* The ranks in the subtree that starts at `first`, and has room for `span`. */
static int ranks_under(int first, int span)
{
    return avxplus_min(span, ompi_comm_size(MPI_COMM_WORLD) - first);
}

/* False if the edge to the child is missing. */
static bool gather_from_child(avxplus_roster_t *roster, avxplus_meet_fn *meet, int child, int span)
{
    if (!meet(child)) {
        return false;
    }
    /* Only a send finds out that a rank is out of reach. A receive would wait for ever. */
    if (!send_bytes(roster, child, NULL, 0)) {
        return false;
    }
    receive_nodes(roster, child, child, ranks_under(child, span));
    return true;
}

static void exchange_with_parent(avxplus_roster_t *roster, avxplus_meet_fn *meet, int rank,
                                 int span)
{
    int parent = rank - span;
    if (!meet(parent)) {
        return;
    }
    if (!send_nodes(roster, parent, rank, ranks_under(rank, span))) {
        return;
    }
    if (receive_bytes(roster, parent, NULL, 0)) {
        receive_nodes(roster, parent, 0, ompi_comm_size(MPI_COMM_WORLD));
    }
}

bool avxplus_exchange_records(avxplus_roster_t *roster, avxplus_meet_fn *meet)
{
    int rank = ompi_comm_rank(MPI_COMM_WORLD);
    int ranks = ompi_comm_size(MPI_COMM_WORLD);
    unsigned children = 0; /* a bit for each, which is its distance */
    int span = 1;
    meet(rank);
    while (span < ranks && (rank & span) == 0) {
        if (rank + span < ranks && gather_from_child(roster, meet, rank + span, span)) {
            children |= (unsigned) span;
        }
        span *= 2;
    }
    if (rank > 0) {
        exchange_with_parent(roster, meet, rank, span);
    }
    for (int distance = span / 2; distance > 0; distance /= 2) {
        if (children & (unsigned) distance) {
            send_nodes(roster, rank + distance, 0, ranks);
        }
    }
    return roster->incompatible_rank != UNREACHED;
}
