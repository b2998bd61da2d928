/* The ranks gather their nodes up a binomial tree, and broadcast them back down. An edge counts
 * only between ranks that are alike and that reach each other. If the tree falls apart, each
 * fragment touches a missing edge, and so learns why. */
#include "ompi/avxplus/host/exchange.h"

#include "ompi/avxplus/host/progress.h"
#include "ompi/mca/pml/pml.h"

/* UNREACHED takes the place of the incompatible rank, and is less than any rank. */
enum { UNREACHED = -1, MOST_NEIGHBOURS = 32, MESSAGES_WITH_A_NEIGHBOUR = 5 };

typedef struct {
    enum { SEND, RECEIVE } direction;
    int rank;
    void *data;
    size_t bytes;
} message_t;

/* The messages go one after another. */
typedef struct {
    avxplus_progress_item_t item;
    ompi_communicator_t *comm;
    avxplus_roster_t roster;
    int heard; /* the incompatible rank that a neighbour has last named */
    ompi_request_t *request;
    int next, count;
    message_t messages[MOST_NEIGHBOURS * MESSAGES_WITH_A_NEIGHBOUR];
} exchange_t;

static void add_message(exchange_t *exchange, message_t message)
{
    assert(exchange->count < MOST_NEIGHBOURS * MESSAGES_WITH_A_NEIGHBOUR);
    exchange->messages[exchange->count] = message;
    exchange->count++;
}

/* The ranks in the subtree that starts at `first`, and has room for `span`. */
static size_t bytes_under(const exchange_t *exchange, int first, int span)
{
    int ranks = avxplus_min(span, ompi_comm_size(exchange->comm) - first);
    return (size_t) ranks * sizeof *exchange->roster.nodes;
}

static void send_nodes(exchange_t *exchange, int rank, int first, int span)
{
    avxplus_roster_t *roster = &exchange->roster;
    add_message(exchange, (message_t){SEND, rank, &roster->incompatible_rank, sizeof(int)});
    add_message(exchange,
                (message_t){SEND, rank, roster->nodes + first, bytes_under(exchange, first, span)});
}

static void receive_nodes(exchange_t *exchange, int rank, int first, int span)
{
    add_message(exchange, (message_t){RECEIVE, rank, &exchange->heard, sizeof(int)});
    add_message(exchange, (message_t){RECEIVE, rank, exchange->roster.nodes + first,
                                      bytes_under(exchange, first, span)});
}

static void list_messages(exchange_t *exchange, avxplus_meet_fn *meet)
{
    int rank = ompi_comm_rank(exchange->comm);
    int ranks = ompi_comm_size(exchange->comm);
    unsigned children = 0; /* a bit for each, which is its distance */
    int span = 1;
    meet(&exchange->roster, rank);
    while (span < ranks && (rank & span) == 0) {
        int child = rank + span;
        if (child < ranks && meet(&exchange->roster, child)) {
            /* Only a send finds out that a rank is out of reach. A receive would wait for ever. */
            add_message(exchange, (message_t){SEND, child, NULL, 0});
            receive_nodes(exchange, child, child, span);
            children |= (unsigned) span;
        }
        span *= 2;
    }
    int parent = rank - span;
    if (rank > 0 && meet(&exchange->roster, parent)) {
        send_nodes(exchange, parent, rank, span);
        add_message(exchange, (message_t){RECEIVE, parent, NULL, 0});
        receive_nodes(exchange, parent, 0, ranks);
    }
    for (int distance = span / 2; distance > 0; distance /= 2) {
        if (children & (unsigned) distance) {
            send_nodes(exchange, rank + distance, 0, ranks);
        }
    }
}

static int start_message(exchange_t *exchange, const message_t *message)
{
    if (message->direction == RECEIVE) {
        return MCA_PML_CALL(irecv(message->data, message->bytes, MPI_BYTE, message->rank,
                                  AVXPLUS_ROSTER_TAG, exchange->comm, &exchange->request));
    }
    return MCA_PML_CALL(isend(message->data, message->bytes, MPI_BYTE, message->rank,
                              AVXPLUS_ROSTER_TAG, MCA_PML_BASE_SEND_STANDARD, exchange->comm,
                              &exchange->request));
}

/* After an error, the later messages with that rank are dropped. */
static void end_message(exchange_t *exchange, int error)
{
    avxplus_roster_t *roster = &exchange->roster;
    int rank = exchange->messages[exchange->next].rank;
    exchange->request = NULL;
    exchange->next++;
    if (error == OMPI_SUCCESS) {
        roster->incompatible_rank = avxplus_min(roster->incompatible_rank, exchange->heard);
        return;
    }
    roster->incompatible_rank = UNREACHED;
    int kept = exchange->next;
    for (int i = exchange->next; i < exchange->count; i++) {
        if (exchange->messages[i].rank != rank) {
            exchange->messages[kept] = exchange->messages[i];
            kept++;
        }
    }
    exchange->count = kept;
}

/* Never blocks. True once all messages have ended. */
static bool advance(exchange_t *exchange)
{
    while (exchange->next < exchange->count) {
        int error = OMPI_SUCCESS;
        if (!exchange->request) {
            error = start_message(exchange, &exchange->messages[exchange->next]);
        }
        if (error == OMPI_SUCCESS) {
            if (!REQUEST_COMPLETE(exchange->request) && !avxplus_has_failed(exchange->request)) {
                return false;
            }
            opal_atomic_rmb();
            error = exchange->request->req_status.MPI_ERROR;
            ompi_request_free(&exchange->request);
        }
        end_message(exchange, error);
    }
    return true;
}

/* This rank has stopped waiting, but its neighbours may still need it. */
static avxplus_turn_t finish_for_others(avxplus_progress_item_t *item, bool first_turn)
{
    exchange_t *exchange = (exchange_t *) item;
    if (!advance(exchange)) {
        return AVXPLUS_IN_VAIN;
    }
    OBJ_RELEASE(exchange->comm);
    avxplus_free(exchange->roster.nodes);
    avxplus_free(exchange);
    return AVXPLUS_OVER;
}

avxplus_roster_t avxplus_exchange_records(ompi_communicator_t *comm, avxplus_meet_fn *meet,
                                          double seconds)
{
    exchange_t *exchange = avxplus_calloc(1, sizeof *exchange);
    exchange->item.work = finish_for_others;
    exchange->comm = comm;
    exchange->roster = avxplus_empty_roster();
    exchange->heard = AVXPLUS_ALL_COMPATIBLE;
    list_messages(exchange, meet);

    double deadline = avxplus_seconds() + seconds;
    while (!advance(exchange)) {
        if (avxplus_seconds() > deadline) {
            OBJ_RETAIN(comm);
            avxplus_start_progress();
            avxplus_start_housekeeping(&exchange->item);
            return (avxplus_roster_t){0};
        }
        opal_progress();
    }
    avxplus_roster_t roster = exchange->roster;
    avxplus_free(exchange);
    if (roster.incompatible_rank == UNREACHED) {
        avxplus_free(roster.nodes);
        roster.nodes = NULL;
    }
    return roster;
}
