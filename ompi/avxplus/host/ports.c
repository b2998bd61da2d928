/* The core's ports for messages, on the host's messaging layer, and its way of waiting. */
#include "ompi/avxplus/host/module.h"

#include <sched.h>

#include "ompi/avxplus/host/account.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/request/request.h"
#include "opal/runtime/opal_progress.h"

/* A peer on its own core usually answers within this many looks. */
enum { LOOKS_BEFORE_PROGRESS = 64 };

/* Threads of this process that have been waiting for long. */
static atomic_int waiters;
static _Thread_local bool is_waiter;

/* Turns the core's rank into that of the communicator which reaches it. */
static ompi_communicator_t *route(const avxplus_module_t *module, int *rank)
{
    if (*rank >= module->engine.topology.ranks) {
        *rank -= module->engine.topology.ranks;
        return module->comm;
    }
    return module->engine.topology.remote_ranks ? module->comm->c_local_comm : module->comm;
}

static avxplus_status_t status_of(int error)
{
    return error == MPI_SUCCESS               ? AVXPLUS_DONE
           : error == MPI_ERR_TRUNCATE        ? AVXPLUS_MISMATCH
           : !avxplus_fault_tolerance_is_on() ? AVXPLUS_LOST_MESSAGE
           : error == AVXPLUS_ERR_REVOKED     ? AVXPLUS_REVOKED
                                              : AVXPLUS_PEER_FAILED;
}

static avxplus_status_t start_send(avxplus_module_t *module, int rank, int tag, const void *data,
                                   size_t bytes, avxplus_transfer_t *transfer)
{
    ompi_communicator_t *comm = route(module, &rank);
    ompi_request_t *request = NULL;
    int error = MCA_PML_CALL(
        isend(data, bytes, MPI_BYTE, rank, tag,
              data ? MCA_PML_BASE_SEND_STANDARD : MCA_PML_BASE_SEND_SYNCHRONOUS, comm, &request));
    *transfer = error == OMPI_SUCCESS && request != &ompi_request_empty ? request : NULL;
    return status_of(error);
}

static avxplus_status_t start_receive(avxplus_module_t *module, int rank, int tag, void *data,
                                      size_t room, avxplus_transfer_t *transfer)
{
    ompi_communicator_t *comm = route(module, &rank);
    ompi_request_t *request = NULL;
    int error = MCA_PML_CALL(irecv(data, room, MPI_BYTE, rank, tag, comm, &request));
    *transfer = error == OMPI_SUCCESS ? request : NULL;
    return status_of(error);
}

static avxplus_status_t test(avxplus_transfer_t *transfer, size_t least)
{
    ompi_request_t *request = *transfer;
    if (!REQUEST_COMPLETE(request) && !avxplus_has_failed(request)) {
        return AVXPLUS_AWAITS_MESSAGE;
    }
    opal_atomic_rmb();
    avxplus_status_t status = status_of(request->req_status.MPI_ERROR);
    status = status || request->req_status._ucount >= least ? status : AVXPLUS_ABANDONED;
    ompi_request_free(&request);
    *transfer = NULL;
    return status;
}

static void forget(avxplus_transfer_t transfer)
{
    ompi_request_t *request = transfer;
    ompi_request_free(&request);
}

/* A peer may be stuck in a send or an RMA that only this rank's progress can complete.
 * opal_progress yields by itself where Open MPI knows that ranks outnumber cores. So do we where
 * other ranks or waiting threads may need this core. Yielding anywhere else would hand a whole time
 * slice to any busy thread. */
static void idle(avxplus_status_t awaited, unsigned looks)
{
    bool is_long = looks >= LOOKS_BEFORE_PROGRESS;
    if (is_long && awaited == AVXPLUS_AWAITS_RANK) {
        avxplus_note_wait(looks == LOOKS_BEFORE_PROGRESS);
    }
    if (is_long && opal_using_threads() && !is_waiter) {
        is_waiter = true;
        waiters++;
    }
    bool yields =
        !opal_progress_yield_when_idle && (avxplus_is_crowded() || (is_long && waiters > 1));
    if (awaited == AVXPLUS_AWAITS_MESSAGE || is_long || opal_progress_yield_when_idle || yields) {
        opal_progress();
    }
    if (yields) {
        sched_yield();
    }
#ifdef __aarch64__
    __asm__ volatile("yield");
#endif
}

void avxplus_stop_waiting(void)
{
    if (atomic_load_explicit(&waiters, memory_order_relaxed) && is_waiter) {
        is_waiter = false;
        waiters--;
    }
}

void avxplus_fill_ports(void)
{
    avxplus_ports.send = start_send;
    avxplus_ports.receive = start_receive;
    avxplus_ports.test = test;
    avxplus_ports.forget = forget;
    avxplus_ports.is_shared = avxplus_is_shared;
    avxplus_ports.reach = avxplus_reach;
    avxplus_ports.idle = idle;
}
