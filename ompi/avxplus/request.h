/* Non-blocking and persistent requests that Open MPI's progress engine drives, so that every way
 * of completing a request works on them. Include it in one file of a component. */
#ifndef AVXPLUS_REQUEST_H
#define AVXPLUS_REQUEST_H

#include "ompi/avxplus/call.h"

#include <stdatomic.h>

#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/request/request.h"
#include "opal/runtime/opal_progress.h"

typedef struct {
    int (*begin)(void *work);
    /* Must not block. Returns OMPI_ERR_WOULD_BLOCK until the work is over, then its status. */
    int (*advance)(void *work);
    void (*dispose)(void *work);
} avxplus_worker_t;

typedef struct avxplus_request {
    ompi_coll_base_nbc_request_t super;
    struct avxplus_request *next;
    const avxplus_worker_t *worker;
    void *work;
    opal_object_t *held[4]; /* handles that the user may free while we need them */
} avxplus_request_t;

/* Requests arrive without a lock, because one may start from inside the progress of another. */
static _Atomic(avxplus_request_t *) avxplus_pending;
static atomic_flag avxplus_progressing = ATOMIC_FLAG_INIT;
static atomic_bool avxplus_progress_registered;

static void avxplus_request_enqueue(avxplus_request_t *request)
{
    request->next = atomic_load(&avxplus_pending);
    while (!atomic_compare_exchange_weak(&avxplus_pending, &request->next, request)) {
    }
}

static int avxplus_request_progress(void)
{
    int completed = 0;
    if (!atomic_load_explicit(&avxplus_pending, memory_order_relaxed)
        || atomic_flag_test_and_set(&avxplus_progressing)) {
        return 0;
    }
    for (avxplus_request_t *next = atomic_exchange(&avxplus_pending, NULL); next;) {
        avxplus_request_t *request = next;
        next = request->next;
        int status = request->worker->advance(request->work);
        if (status == OMPI_ERR_WOULD_BLOCK) {
            avxplus_request_enqueue(request);
        } else {
            request->super.super.req_status.MPI_ERROR = status;
            ompi_request_complete(&request->super.super, true);
            completed++;
        }
    }
    atomic_flag_clear(&avxplus_progressing);
    return completed;
}

static int avxplus_request_start(size_t count, ompi_request_t **requests)
{
    if (!atomic_exchange(&avxplus_progress_registered, true)) {
        opal_progress_register(avxplus_request_progress);
    }
    for (size_t i = 0; i < count; i++) {
        avxplus_request_t *request = (avxplus_request_t *) requests[i];
        int status =
            REQUEST_COMPLETE(requests[i]) ? request->worker->begin(request->work) : MPI_ERR_REQUEST;
        if (status != OMPI_SUCCESS) {
            return status;
        }
        requests[i]->req_status = ompi_status_empty;
        requests[i]->req_complete = REQUEST_PENDING;
        requests[i]->req_state = OMPI_REQUEST_ACTIVE;
        avxplus_request_enqueue(request);
    }
    return OMPI_SUCCESS;
}

/* MPI forbids cancelling a collective, and freeing one that is under way. */
static int avxplus_request_cancel(ompi_request_t *request, int complete) { return MPI_ERR_REQUEST; }

static int avxplus_request_free(ompi_request_t **handle)
{
    avxplus_request_t *request = (avxplus_request_t *) *handle;
    if (!REQUEST_COMPLETE(*handle)) {
        return MPI_ERR_REQUEST;
    }
    request->worker->dispose(request->work);
    for (size_t i = 0; i < sizeof request->held / sizeof(void *); i++) {
        if (request->held[i]) {
            OBJ_RELEASE(request->held[i]);
        }
    }
    OMPI_REQUEST_FINI(*handle);
    OBJ_DESTRUCT(&request->super);
    free(request);
    *handle = MPI_REQUEST_NULL;
    return OMPI_SUCCESS;
}

/* Makes the call's request, and starts it unless it is persistent. Takes over the work, on failure
 * too. */
static int avxplus_request_post(const avxplus_call_t *call, const avxplus_worker_t *worker,
                                void *work)
{
    avxplus_request_t *request = malloc(sizeof *request);
    if (!request) {
        worker->dispose(work);
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    *request = (avxplus_request_t){
        .worker = worker,
        .work = work,
        .held = {
            (opal_object_t *) call->op, (opal_object_t *) call->type, (opal_object_t *) call->comm,
            OMPI_COMM_IS_INTER(call->comm) ? (opal_object_t *) call->comm->c_local_comm : NULL}};
    for (size_t i = 0; i < sizeof request->held / sizeof(void *); i++) {
        if (request->held[i]) {
            OBJ_RETAIN(request->held[i]);
        }
    }

    ompi_request_t *handle = &request->super.super;
    OBJ_CONSTRUCT(&request->super, ompi_coll_base_nbc_request_t);
    OMPI_REQUEST_INIT(handle, call->mode == AVXPLUS_PERSISTENT);
    handle->req_complete = REQUEST_COMPLETED;
    handle->req_type = OMPI_REQUEST_COLL;
    handle->req_mpi_object.comm = call->comm;
    handle->req_start = avxplus_request_start;
    handle->req_cancel = avxplus_request_cancel;
    handle->req_free = avxplus_request_free;

    int status = handle->req_persistent ? OMPI_SUCCESS : avxplus_request_start(1, &handle);
    if (status != OMPI_SUCCESS) {
        avxplus_request_free(&handle);
    }
    *call->request = handle;
    return status;
}

static void avxplus_request_shut_down(void)
{
    if (atomic_exchange(&avxplus_progress_registered, false)) {
        opal_progress_unregister(avxplus_request_progress);
    }
}

#endif
