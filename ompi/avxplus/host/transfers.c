/* The core's point-to-point port, on the host's messaging layer, and its way of waiting. */
#include "ompi/avxplus/host/module.h"

#include <sched.h>

#include "ompi/mca/pml/pml.h"
#include "ompi/request/request.h"
#include "opal/runtime/opal_progress.h"

/* A peer on its own core usually answers within this many looks. */
enum { LOOKS_BEFORE_PROGRESS = 64 };

/* Turns the core's rank into that of the communicator which reaches it. */
static ompi_communicator_t *route(const avxplus_module_t *module, int *rank)
{
    if (*rank >= module->topology.ranks) {
        *rank -= module->topology.ranks;
        return module->comm;
    }
    return module->topology.remote_ranks ? module->comm->c_local_comm : module->comm;
}

avxplus_status_t avxplus_send(avxplus_module_t *module, int rank, int tag, const void *data,
                              size_t bytes, avxplus_transfer_t *transfer)
{
    ompi_communicator_t *comm = route(module, &rank);
    ompi_request_t *request = NULL;
    int error = MCA_PML_CALL(
        isend(data, bytes, MPI_BYTE, rank, tag, MCA_PML_BASE_SEND_STANDARD, comm, &request));
    *transfer = request;
    return error == OMPI_SUCCESS ? AVXPLUS_DONE : AVXPLUS_LOST_MESSAGE;
}

avxplus_status_t avxplus_receive(avxplus_module_t *module, int rank, int tag, void *data,
                                 size_t room, avxplus_transfer_t *transfer)
{
    ompi_communicator_t *comm = route(module, &rank);
    ompi_request_t *request = NULL;
    int error = MCA_PML_CALL(irecv(data, room, MPI_BYTE, rank, tag, comm, &request));
    *transfer = request;
    return error == OMPI_SUCCESS ? AVXPLUS_DONE : AVXPLUS_LOST_MESSAGE;
}

avxplus_status_t avxplus_test(avxplus_transfer_t *transfer)
{
    ompi_request_t *request = *transfer;
    if (!request) {
        return AVXPLUS_DONE;
    }
    if (!REQUEST_COMPLETE(request)) {
        return AVXPLUS_AWAITS_MESSAGE;
    }
    opal_atomic_rmb();
    int error = request->req_status.MPI_ERROR;
    ompi_request_free(&request);
    *transfer = NULL;
    return error == MPI_SUCCESS        ? AVXPLUS_DONE
           : error == MPI_ERR_TRUNCATE ? AVXPLUS_MISMATCH
                                       : AVXPLUS_LOST_MESSAGE;
}

/* A peer may be stuck in a send or an RMA that only this rank's progress can complete.
 * opal_progress yields by itself where Open MPI knows that ranks outnumber cores. Yielding anywhere
 * else would hand a whole time slice to any busy thread. */
void avxplus_idle(avxplus_status_t awaited, unsigned looks)
{
    bool yields = !opal_progress_yield_when_idle && avxplus_is_crowded();
    if (awaited == AVXPLUS_AWAITS_MESSAGE || looks >= LOOKS_BEFORE_PROGRESS
        || opal_progress_yield_when_idle || yields) {
        opal_progress();
    }
    if (yields) {
        sched_yield();
    }
}
