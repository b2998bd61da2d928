/* Non-blocking and persistent requests. The progress engine drives their tasks, so every way of
 * completing a request works on them. */
#include "ompi/avxplus/host/work.h"

#include "ompi/avxplus/host/account.h"
#include "ompi/avxplus/host/progress.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/request/request.h"

enum { HELD_OP, HELD_TYPE, HELD_LOCAL_COMM, HELD_COMM, HELD_COUNT };

typedef struct {
    ompi_coll_base_nbc_request_t super;
    avxplus_progress_item_t item;
    avxplus_work_t work;
    avxplus_status_t outcome; /* so far */
    bool orphan;              /* its call failed, and it runs only to tell the other ranks */
    unsigned patience, completions_seen;
    avxplus_serials_t *serials;
    __typeof__(((opal_object_t *) NULL)->obj_reference_count) users;
    opal_object_t *held[HELD_COUNT]; /* handles that the user may free while we need them */
} avxplus_request_t;

enum {
    /* The host's queues get slow with thousands of messages. So in a crowd of calls, one that finds
     * no shared memory, or no room for its messages, gives the others some turns to give theirs
     * back. It gives them more while they keep completing. */
    CROWD = 256,
    PATIENCE = 512,
    COST_OF_A_STILL_TURN = 64
};

static OBJ_CLASS_INSTANCE(avxplus_request_t, ompi_coll_base_nbc_request_t, NULL, NULL);

/* The host's free lists would need compiler flags for a 16-byte atomic. */
static opal_list_t spares;
static opal_mutex_t spares_lock = OPAL_MUTEX_STATIC_INIT;
static unsigned running, completions; /* for the thread that works on the items */

void avxplus_open_requests(void) { OBJ_CONSTRUCT(&spares, opal_list_t); }

void avxplus_close_requests(void)
{
    while (!opal_list_is_empty(&spares)) {
        opal_list_item_t *spare = opal_list_remove_last(&spares);
        OBJ_DESTRUCT(spare);
        avxplus_free(spare);
    }
    OBJ_DESTRUCT(&spares);
}

/* Thousands of requests do not fit the cache. This fetches one's lines side by side. */
static void prefetch_request(const void *request)
{
#pragma GCC unroll 16
    for (size_t at = 0; at < sizeof(avxplus_request_t); at += AVXPLUS_LINE) {
        __builtin_prefetch((const char *) request + at);
    }
}

static avxplus_request_t *request_of(avxplus_work_t *work)
{
    return (void *) ((char *) work - offsetof(avxplus_request_t, work));
}

avxplus_work_t *avxplus_take_request(void)
{
    OPAL_THREAD_LOCK(&spares_lock);
    avxplus_request_t *request = (avxplus_request_t *) opal_list_remove_last(&spares);
    prefetch_request(opal_list_get_last(&spares));
    OPAL_THREAD_UNLOCK(&spares_lock);
    if (!request) {
        request = avxplus_malloc(sizeof *request);
        OBJ_CONSTRUCT(request, avxplus_request_t);
    }
    return &request->work;
}

void avxplus_return_request(avxplus_work_t *work)
{
    OPAL_THREAD_LOCK(&spares_lock);
    opal_list_append(&spares, (opal_list_item_t *) request_of(work));
    OPAL_THREAD_UNLOCK(&spares_lock);
}

static void release(avxplus_request_t *request)
{
    if (request->work.form == AVXPLUS_PERSISTENT) {
        bool was_last_user = OPAL_THREAD_ADD_FETCH32(&request->users, -1) == 0;
        if (!was_last_user) {
            return;
        }
        avxplus_close_channel(request->work.task.channel);
    }
    avxplus_drop_work(&request->work);
    avxplus_free(request->serials);
    for (int i = 0; i < HELD_COUNT; i++) {
        if (request->held[i]) {
            OBJ_RELEASE(request->held[i]);
        }
    }
    avxplus_return_request(&request->work);
}

static int free_request(ompi_request_t **handle)
{
    ompi_request_t *request = *handle;
    prefetch_request(request);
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

static bool spend_patience(avxplus_request_t *request)
{
    if (running <= CROWD || request->patience == 0) {
        return false;
    }
    unsigned cost = request->completions_seen == completions ? COST_OF_A_STILL_TURN : 1;
    request->completions_seen = completions;
    request->patience -= (unsigned) avxplus_smaller(cost, request->patience);
    return true;
}

static void advance_task(avxplus_request_t *request, bool first_turn)
{
    avxplus_task_t *task = &request->work.task;
    task->is_patient = spend_patience(request);
    task->is_first_turn = first_turn;
    request->outcome = avxplus_advance(task);
}

static void start_task(avxplus_request_t *request)
{
    avxplus_start(&request->work.task);
    request->patience = PATIENCE;
    request->completions_seen = completions;
    running++;
    advance_task(request, true);
    request->work.seconds = 0;
    if (avxplus_is_observed(request->work.module)) {
        request->work.seconds = avxplus_lap();
    }
}

static void complete_request(avxplus_request_t *request)
{
    ompi_request_t *handle = &request->super.super;
    bool orphan = request->orphan;
    running--;
    completions++;
    handle->req_status.MPI_ERROR = avxplus_finish_work(&request->work, request->outcome);
    request->work.task.is_early = false;
    if (request->outcome) {
        handle->req_type = AVXPLUS_FAILED_REQUEST_TYPE;
    } else {
        handle->req_type = OMPI_REQUEST_COLL;
    }
    /* The host's completion releases nothing, and another thread may be waiting for the result. */
    atomic_thread_fence(memory_order_release);
    ompi_request_complete(handle, true);
    if (orphan) {
        free_request(&handle);
    }
}

static avxplus_turn_t advance(avxplus_progress_item_t *item, bool first_turn)
{
    avxplus_request_t *request = (void *) ((char *) item - offsetof(avxplus_request_t, item));
    unsigned moves = request->work.task.moves;
    if (item->next && running > CROWD) {
        prefetch_request((char *) item->next - offsetof(avxplus_request_t, item));
    }
    if (first_turn) {
        start_task(request);
    } else if (avxplus_waits(request->outcome)) {
        advance_task(request, false);
        /* On stock, one probe now finds what a peer sent before its call. */
        if (!avxplus_waits(request->outcome)) {
            avxplus_owe_round();
        }
    }
    /* A request never completes at once, so that waiting for it drives the host's progress, as on
     * stock. */
    if (first_turn || avxplus_waits(request->outcome)) {
        if (request->work.task.moves == moves) {
            return AVXPLUS_IN_VAIN;
        }
        return AVXPLUS_FURTHER;
    }
    complete_request(request);
    return AVXPLUS_OVER;
}

static int submit_requests(size_t count, ompi_request_t **handles)
{
    for (size_t i = 0; i < count; i++) {
        if (!REQUEST_COMPLETE(handles[i])) {
            return MPI_ERR_REQUEST;
        }
        avxplus_request_t *request = (avxplus_request_t *) handles[i];
        avxplus_number_messages(request->work.module, &request->work.task, &request->serials);
        handles[i]->req_status = ompi_status_empty;
        handles[i]->req_complete = REQUEST_PENDING;
        handles[i]->req_state = OMPI_REQUEST_ACTIVE;
        avxplus_submit(&request->item);
    }
    return OMPI_SUCCESS;
}

static int start(size_t count, ompi_request_t **handles)
{
    bool is_timed = false;
    if (count) {
        prefetch_request(handles[0]);
    }
    if (count && avxplus_is_observed(((avxplus_request_t *) handles[0])->work.module)) {
        is_timed = avxplus_start_clock();
    }
    int error = submit_requests(count, handles);
    avxplus_work_on_arrivals();
    if (is_timed) {
        avxplus_stop_clock();
    }
    return error;
}

bool avxplus_is_pending(const ompi_request_t *handle)
{
    return handle->req_free == free_request && !REQUEST_COMPLETE(handle);
}

static void hold_handles(avxplus_request_t *request)
{
    const avxplus_mpi_reducer_t *reducer = &request->work.reducer;
    ompi_communicator_t *comm = request->work.module->comm;
    memset(request->held, 0, sizeof request->held);
    if (!ompi_op_is_intrinsic(reducer->op)) {
        request->held[HELD_OP] = &reducer->op->super;
    }
    if (!ompi_datatype_is_predefined(reducer->type)) {
        request->held[HELD_TYPE] = (void *) reducer->type;
    }
    if (OMPI_COMM_IS_INTER(comm)) {
        request->held[HELD_LOCAL_COMM] = (void *) comm->c_local_comm;
    }
    request->held[HELD_COMM] = (void *) comm;
    for (int i = 0; i < HELD_COUNT; i++) {
        if (request->held[i]) {
            OBJ_RETAIN(request->held[i]);
        }
    }
}

typedef struct {
    avxplus_progress_item_t item;
    avxplus_task_t task;
    avxplus_request_t *request;
} introduction_t;

static avxplus_turn_t introduce(avxplus_progress_item_t *item, bool first_turn)
{
    introduction_t *introduction = (introduction_t *) item;
    if (first_turn) {
        avxplus_start_introduction(&introduction->task, introduction->request->work.task.channel);
    }
    avxplus_status_t status = avxplus_advance(&introduction->task);
    if (avxplus_waits(status)) {
        return AVXPLUS_IN_VAIN;
    }
    release(introduction->request);
    avxplus_free(introduction);
    return AVXPLUS_OVER;
}

static void open_own_channel(avxplus_request_t *request)
{
    request->work.task.channel = avxplus_open_own_channel(&request->work.module->engine);
    if (avxplus_is_linking(request->work.task.channel)) {
        introduction_t *introduction = avxplus_malloc(sizeof *introduction);
        introduction->item.work = introduce;
        introduction->request = request;
        OPAL_THREAD_ADD_FETCH32(&request->users, 1);
        avxplus_submit(&introduction->item);
        avxplus_work_on_arrivals();
    }
}

int avxplus_post_request(avxplus_work_t *work, ompi_request_t **result)
{
    avxplus_request_t *request = request_of(work);
    bool persistent = work->form == AVXPLUS_PERSISTENT;
    request->item.work = advance;
    request->work.task.reducer = &request->work.reducer.core;
    request->work.task.channel = work->module->engine.channels[AVXPLUS_NONBLOCKING];
    request->work.task.tag = ompi_coll_base_nbc_reserve_tags(work->module->comm, 2);
    request->work.task.ack_tag = request->work.task.tag - 1;
    request->serials = NULL;
    request->work.task.moves = 0;
    request->orphan = work->task.refusal && !persistent;
    hold_handles(request);

    ompi_request_t *handle = &request->super.super;
    memset(handle + 1, 0, sizeof request->super - sizeof *handle); /* what the host retained */
    request->users = 1;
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
        *result = handle;
        return OMPI_SUCCESS;
    }
    *result = request->orphan ? MPI_REQUEST_NULL : handle;
    int error = avxplus_error_of(work->task.refusal); /* once started, an orphan may be gone */
    start(1, &handle);
    return error;
}
