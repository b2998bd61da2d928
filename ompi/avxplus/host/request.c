/* Non-blocking and persistent requests. The progress engine drives their tasks, so every way of
 * completing a request works on them. */
#include "ompi/avxplus/host/work.h"

#include "ompi/avxplus/host/account.h"
#include "ompi/avxplus/host/progress.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/request/request.h"

typedef struct {
    ompi_coll_base_nbc_request_t super;
    avxplus_chore_t chore;
    avxplus_work_t work;
    avxplus_status_t outcome; /* so far */
    bool orphan;              /* its call failed, and it runs only to tell the other ranks */
    unsigned turns;
    uint32_t (*serials)[2];
    atomic_int users;
    opal_object_t *held[4]; /* handles that the user may free while we need them */
} avxplus_request_t;

enum {
    HELD = sizeof((avxplus_request_t *) NULL)->held / sizeof(void *),
    /* The host's queues get slow with thousands of messages. So in a crowd of calls, one that finds
     * no shared memory gives the others some turns to give theirs back. */
    CROWD = 256,
    PATIENT_TURNS = 8
};

static OBJ_CLASS_INSTANCE(avxplus_request_t, ompi_coll_base_nbc_request_t, NULL, NULL);

/* The host's free lists would need compiler flags for a 16-byte atomic. */
static opal_list_t spares;
static opal_mutex_t spares_lock = OPAL_MUTEX_STATIC_INIT;
static unsigned running; /* for the thread that works on the chores */

void avxplus_open_requests(void) { OBJ_CONSTRUCT(&spares, opal_list_t); }

void avxplus_close_requests(void)
{
    for (opal_list_item_t *spare; (spare = opal_list_remove_last(&spares));) {
        OBJ_DESTRUCT(spare);
        avxplus_free(spare);
    }
    OBJ_DESTRUCT(&spares);
}

static avxplus_request_t *take_spare(void)
{
    OPAL_THREAD_LOCK(&spares_lock);
    avxplus_request_t *request = (avxplus_request_t *) opal_list_remove_last(&spares);
    OPAL_THREAD_UNLOCK(&spares_lock);
    if (!request) {
        request = avxplus_malloc(sizeof *request);
        OBJ_CONSTRUCT(request, avxplus_request_t);
    }
    return request;
}

static void release(avxplus_request_t *request)
{
    if (request->work.form == AVXPLUS_PERSISTENT && --request->users) {
        return;
    }
    if (request->work.form == AVXPLUS_PERSISTENT) {
        avxplus_close_channel(request->work.task.channel);
    }
    avxplus_drop_work(&request->work);
    avxplus_free(request->serials);
    for (int i = 0; i < HELD; i++) {
        if (request->held[i]) {
            OBJ_RELEASE(request->held[i]);
        }
    }
    OPAL_THREAD_LOCK(&spares_lock);
    opal_list_append(&spares, (opal_list_item_t *) request);
    OPAL_THREAD_UNLOCK(&spares_lock);
}

static int free_request(ompi_request_t **handle)
{
    ompi_request_t *request = *handle;
    if (!REQUEST_COMPLETE(request)) {
        return MPI_ERR_REQUEST;
    }
    OMPI_REQUEST_FINI(request);
    release((avxplus_request_t *) request);
    *handle = MPI_REQUEST_NULL;
    return OMPI_SUCCESS;
}

/* MPI forbids cancelling a collective. */
static int cancel(ompi_request_t *request, int complete) { return MPI_ERR_REQUEST; }

static avxplus_turn_t advance(avxplus_chore_t *chore, bool first_turn)
{
    avxplus_request_t *request = (void *) ((char *) chore - offsetof(avxplus_request_t, chore));
    ompi_request_t *handle = &request->super.super;
    avxplus_task_t *task = &request->work.task;
    unsigned moves = task->moves;
    if (first_turn) {
        avxplus_start(task);
        request->turns = 0;
        running++;
    }
    task->is_patient = running > CROWD && request->turns++ < PATIENT_TURNS;
    /* The caller of MPI_Start may hold a lock that its own function takes. */
    task->defers = first_turn && !task->reducer->kernel;
    if (first_turn || avxplus_waits(request->outcome)) {
        request->outcome = avxplus_advance(task);
    }
    if (first_turn) {
        request->work.seconds = avxplus_is_observed(request->work.module) ? avxplus_lap() : 0;
    }
    /* It never completes at once, so that waiting for it drives the host's progress, as on stock.
     */
    if (first_turn || avxplus_waits(request->outcome)) {
        return task->moves == moves ? AVXPLUS_IN_VAIN : AVXPLUS_FURTHER;
    }
    running--;
    bool orphan = request->orphan;
    handle->req_status.MPI_ERROR = avxplus_finish_work(&request->work, request->outcome);
    task->is_early = false;
    handle->req_type = request->outcome ? AVXPLUS_FAILED_REQUEST_TYPE : OMPI_REQUEST_COLL;
    /* The host's completion releases nothing, and another thread may be waiting for the result. */
    atomic_thread_fence(memory_order_release);
    ompi_request_complete(handle, true);
    if (orphan) {
        free_request(&handle);
    }
    return AVXPLUS_OVER;
}

static int start(size_t count, ompi_request_t **handles)
{
    bool timed = count && avxplus_is_observed(((avxplus_request_t *) *handles)->work.module)
                 && avxplus_start_clock();
    size_t i = 0;
    for (; i < count && REQUEST_COMPLETE(handles[i]); i++) {
        avxplus_request_t *request = (avxplus_request_t *) handles[i];
        avxplus_number_messages(request->work.module, &request->work.task, &request->serials);
        handles[i]->req_status = ompi_status_empty;
        handles[i]->req_complete = REQUEST_PENDING;
        handles[i]->req_state = OMPI_REQUEST_ACTIVE;
        avxplus_submit(&request->chore);
    }
    avxplus_work_on_arrivals();
    if (timed) {
        avxplus_stop_clock();
    }
    return i == count ? OMPI_SUCCESS : MPI_ERR_REQUEST;
}

bool avxplus_is_pending(const ompi_request_t *handle)
{
    return handle->req_free == free_request && !REQUEST_COMPLETE(handle);
}

static void hold_handles(avxplus_request_t *request)
{
    const avxplus_mpi_reducer_t *reducer = &request->work.reducer;
    ompi_communicator_t *comm = request->work.module->comm;
    request->held[0] = ompi_op_is_intrinsic(reducer->op) ? NULL : &reducer->op->super;
    request->held[1] = ompi_datatype_is_predefined(reducer->type) ? NULL : (void *) reducer->type;
    request->held[2] = OMPI_COMM_IS_INTER(comm) ? (void *) comm->c_local_comm : NULL;
    request->held[3] = (void *) comm;
    for (int i = 0; i < HELD; i++) {
        if (request->held[i]) {
            OBJ_RETAIN(request->held[i]);
        }
    }
}

typedef struct {
    avxplus_chore_t chore;
    avxplus_task_t task;
    avxplus_request_t *request;
} introduction_t;

static avxplus_turn_t introduce(avxplus_chore_t *chore, bool first_turn)
{
    introduction_t *introduction = (introduction_t *) chore;
    if (first_turn) {
        avxplus_start_introduction(&introduction->task, introduction->request->work.task.channel);
    }
    if (avxplus_advance(&introduction->task)) {
        return AVXPLUS_IN_VAIN;
    }
    release(introduction->request);
    avxplus_free(introduction);
    return AVXPLUS_OVER;
}

static void open_own_channel(avxplus_request_t *request)
{
    request->work.task.channel = avxplus_open_own_channel(&request->work.module->engine);
    if (avxplus_link_state(request->work.task.channel) == AVXPLUS_LINKING) {
        introduction_t *introduction = avxplus_malloc(sizeof *introduction);
        introduction->chore.work = introduce;
        introduction->request = request;
        request->users++;
        avxplus_submit(&introduction->chore);
        avxplus_work_on_arrivals();
    }
}

int avxplus_post_request(const avxplus_work_t *work, ompi_request_t **result)
{
    avxplus_request_t *request = take_spare();
    bool persistent = work->form == AVXPLUS_PERSISTENT;
    request->chore.work = advance;
    request->work = *work;
    request->work.task.reducer = &request->work.reducer.core;
    request->work.task.channel = work->module->engine.channels[AVXPLUS_NONBLOCKING];
    request->work.task.tag = ompi_coll_base_nbc_reserve_tags(work->module->comm, 2);
    request->work.task.receipt_tag = request->work.task.tag - 1;
    request->serials = NULL;
    request->work.task.moves = 0;
    request->orphan = work->task.refusal && !persistent;
    hold_handles(request);

    ompi_request_t *handle = &request->super.super;
    memset(handle + 1, 0, sizeof request->super - sizeof *handle); /* what the host retained */
    atomic_init(&request->users, 1);
    OMPI_REQUEST_INIT(handle, persistent);
    handle->req_complete_cb = NULL;
    handle->req_complete = REQUEST_COMPLETED;
    handle->req_status = ompi_status_empty;
    handle->req_type = OMPI_REQUEST_COLL;
    handle->req_mpi_object.comm = work->module->comm;
    handle->req_start = start;
    handle->req_cancel = cancel;
    handle->req_free = free_request;

    if (persistent) {
        open_own_channel(request);
    }
    *result = request->orphan ? MPI_REQUEST_NULL : handle;
    if (!persistent) {
        start(1, &handle);
    }
    return persistent ? OMPI_SUCCESS : avxplus_error_of(work->task.refusal);
}
