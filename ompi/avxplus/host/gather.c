/* Brings the ranks' reports together. */
#include "ompi/avxplus/host/account.h"

#include "ompi/avxplus/host/roster.h"
#include "ompi/mca/coll/base/coll_tags.h"
#include "ompi/mca/pml/pml.h"

#define REPORTS_KEY "avxplus.reports"

typedef struct {
    size_t bytes;
    double seconds;
} envelope_t;

/* The program cannot receive under this tag, and its own collectives are over. */
enum { TAG = MCA_COLL_BASE_TAG_GATHER };

void avxplus_announce_report(void) { avxplus_publish(REPORTS_KEY, "yes"); }

static bool reports(int rank)
{
    char *text = avxplus_ask(avxplus_name_of(MPI_COMM_WORLD, rank), REPORTS_KEY);
    bool found = text != NULL;
    free(text);
    return found;
}

static void send_to_first(const void *data, size_t bytes)
{
    MCA_PML_CALL(send(data, bytes, MPI_BYTE, 0, TAG, MCA_PML_BASE_SEND_STANDARD, MPI_COMM_WORLD));
}

static bool receive_from(int rank, void *data, size_t bytes)
{
    return MCA_PML_CALL(recv(data, bytes, MPI_BYTE, rank, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE))
           == OMPI_SUCCESS;
}

/* A job may have the report on for some of its ranks only. */
void avxplus_gather(const void *rows, size_t bytes, double seconds, avxplus_adder_fn *add, void *to)
{
    envelope_t envelope = {bytes, seconds};
    bool is_first = ompi_comm_rank(MPI_COMM_WORLD) == 0;
    if (!is_first && reports(0)) {
        send_to_first(&envelope, sizeof envelope);
        send_to_first(rows, bytes);
    }
    for (int rank = 1; is_first && rank < ompi_comm_size(MPI_COMM_WORLD); rank++) {
        if (reports(rank) && receive_from(rank, &envelope, sizeof envelope)) {
            void *theirs = malloc(envelope.bytes + 1);
            if (receive_from(rank, theirs, theirs ? envelope.bytes : 0) && theirs) {
                add(to, theirs, envelope.bytes, envelope.seconds);
            }
            free(theirs);
        }
    }
}
