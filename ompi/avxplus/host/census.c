/* Up and down a binomial tree, whose edges count only between ranks that are alike and that reach
 * each other. If the tree falls apart, every part of it touches a missing edge, and so learns why.
 */
#include "ompi/avxplus/host/census.h"

#include "ompi/mca/coll/base/coll_tags.h"
#include "ompi/mca/pml/pml.h"

/* UNREACHED stands in for the stranger, and is less than any. */
enum { TAG = MCA_COLL_BASE_TAG_GATHER, UNREACHED = -1 };

static bool note(avxplus_roster_t *roster, int error)
{
    if (error != OMPI_SUCCESS) {
        roster->stranger = UNREACHED;
    }
    return error == OMPI_SUCCESS;
}

static bool send_bytes(avxplus_roster_t *roster, int rank, const void *data, size_t bytes)
{
    return note(roster, MCA_PML_CALL(send(data, bytes, MPI_BYTE, rank, TAG,
                                          MCA_PML_BASE_SEND_STANDARD, MPI_COMM_WORLD)));
}

static bool receive_bytes(avxplus_roster_t *roster, int rank, void *data, size_t bytes)
{
    return note(roster, MCA_PML_CALL(recv(data, bytes, MPI_BYTE, rank, TAG, MPI_COMM_WORLD,
                                          MPI_STATUS_IGNORE)));
}

static bool pass(avxplus_roster_t *roster, int rank, int first, int count)
{
    return send_bytes(roster, rank, &roster->stranger, sizeof roster->stranger)
           && send_bytes(roster, rank, roster->nodes + first, (size_t) count * sizeof(uint64_t));
}

static void learn(avxplus_roster_t *roster, int rank, int first, int count)
{
    int stranger;
    if (receive_bytes(roster, rank, &stranger, sizeof stranger)
        && receive_bytes(roster, rank, roster->nodes + first, (size_t) count * sizeof(uint64_t))
        && stranger < roster->stranger) {
        roster->stranger = stranger;
    }
}

/* Of the subtree that starts at a rank. */
static int ranks_under(int first, int span, int ranks)
{
    return span < ranks - first ? span : ranks - first;
}

bool avxplus_take_census(avxplus_roster_t *roster, avxplus_meet_fn *meet)
{
    int rank = ompi_comm_rank(MPI_COMM_WORLD), ranks = ompi_comm_size(MPI_COMM_WORLD), span = 1;
    unsigned children = 0;
    meet(rank);
    for (; span < ranks && !(rank & span); span *= 2) {
        int child = rank + span;
        /* Only a send finds out that a rank is out of reach. A receive would wait for ever. */
        if (child < ranks && meet(child) && send_bytes(roster, child, NULL, 0)) {
            children |= (unsigned) span;
            learn(roster, child, child, ranks_under(child, span, ranks));
        }
    }
    int parent = rank - span;
    if (rank > 0 && meet(parent) && pass(roster, parent, rank, ranks_under(rank, span, ranks))
        && receive_bytes(roster, parent, NULL, 0)) {
        learn(roster, parent, 0, ranks);
    }
    while (span /= 2) {
        if (children & (unsigned) span) {
            pass(roster, rank + span, 0, ranks);
        }
    }
    return roster->stranger != UNREACHED;
}
