/* Brings the ranks' reports together. */
#include "ompi/avxplus/host/account.h"

#include "ompi/avxplus/host/records.h"
#include "ompi/mca/pml/pml.h"

#define REPORTS_KEY "avxplus.reports"

/* A message has a rank's seconds, and then its rows. Nothing else has this tag. */
enum { TAG = -2 };

void avxplus_announce_report(void) { avxplus_publish(REPORTS_KEY, "yes"); }

static bool reports(int rank)
{
    avxplus_record_t record;
    return avxplus_read_record(avxplus_name_of(MPI_COMM_WORLD, rank), REPORTS_KEY, &record);
}

static void send_report(const void *rows, size_t bytes, double seconds)
{
    double *message = avxplus_malloc(sizeof seconds + bytes);
    *message = seconds;
    if (bytes) {
        memcpy(message + 1, rows, bytes);
    }
    MCA_PML_CALL(send(message, sizeof seconds + bytes, MPI_BYTE, 0, TAG, MCA_PML_BASE_SEND_STANDARD,
                      MPI_COMM_WORLD));
    avxplus_free(message);
}

static void add_report(int rank, avxplus_adder_fn *add, void *to)
{
    ompi_status_public_t status;
    int error = MCA_PML_CALL(probe(rank, TAG, MPI_COMM_WORLD, &status));
    if (error != OMPI_SUCCESS) {
        return;
    }
    size_t bytes = status._ucount;
    double *message = avxplus_malloc(bytes);
    error =
        MCA_PML_CALL(recv(message, bytes, MPI_BYTE, rank, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    if (error == OMPI_SUCCESS) {
        add(to, message + 1, bytes - sizeof *message, *message);
    }
    avxplus_free(message);
}

/* A job may have the report on for some of its ranks only. */
void avxplus_gather(const void *rows, size_t bytes, double seconds, avxplus_adder_fn *add, void *to)
{
    if (ompi_comm_rank(MPI_COMM_WORLD) != 0) {
        if (reports(0)) {
            send_report(rows, bytes, seconds);
        }
        return;
    }
    for (int rank = 1; rank < ompi_comm_size(MPI_COMM_WORLD); rank++) {
        if (reports(rank)) {
            add_report(rank, add, to);
        }
    }
}
