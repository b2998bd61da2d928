#include "ompi/avxplus/host/account.h"

#include "ompi/avxplus/host/roster.h"
#include "ompi/mca/coll/base/coll_tags.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/request/request.h"

#define REPORTS_KEY "avxplus.reports"

static _Thread_local double clock_since, last_look, waited;
static ompi_request_fns_t hosts;

bool avxplus_start_clock(void)
{
    bool was_stopped = clock_since == 0;
    clock_since = was_stopped ? avxplus_seconds() : clock_since;
    return was_stopped;
}

void avxplus_stop_clock(void) { clock_since = 0; }

double avxplus_lap(void)
{
    double since = clock_since;
    clock_since = since != 0 ? avxplus_seconds() : 0;
    return clock_since - since;
}

/* A call inside another is a component's, such as coll/han's on one node. */
avxplus_visit_t avxplus_begin_visit(const avxplus_module_t *module, const ompi_datatype_t *type,
                                    const void *caller)
{
    const avxplus_service_t *service = module->service;
    bool internal = service->is_internal && service->is_internal(type);
    bool outermost = avxplus_start_clock();
    waited = 0;
    return (avxplus_visit_t){internal || !outermost, outermost};
}

void avxplus_note_wait(bool is_first_look)
{
    if (clock_since != 0) {
        double now = avxplus_seconds();
        waited += is_first_look ? 0 : now - last_look;
        last_look = now;
    }
}

static const char *name_of(avxplus_kind_t kind, avxplus_form_t form)
{
#define NAMES(first, lower, rest)                                        \
    {                                                                    \
        "MPI_" first rest, "MPI_I" lower rest, "MPI_" first rest "_init" \
    }
    static const char *const names[][AVXPLUS_FORM_COUNT] = {
        [AVXPLUS_ALLREDUCE] = NAMES("A", "a", "llreduce"),
        [AVXPLUS_REDUCE] = NAMES("R", "r", "educe"),
        [AVXPLUS_REDUCE_SCATTER] = NAMES("R", "r", "educe_scatter"),
        [AVXPLUS_REDUCE_SCATTER_BLOCK] = NAMES("R", "r", "educe_scatter_block"),
        [AVXPLUS_SCAN] = NAMES("S", "s", "can"),
        [AVXPLUS_EXSCAN] = NAMES("E", "e", "xscan")};
#undef NAMES
    return names[kind][form];
}

/* One of our own ops is told of twice. `reducer` may be NULL for a predefined op. */
static void tell(const avxplus_module_t *module, const avxplus_mpi_reducer_t *reducer,
                 avxplus_event_t *event)
{
    event->comm = module->comm;
    event->nodes = module->engine.topology.nodes;
    event->seconds = event->internal ? 0 : event->seconds + avxplus_lap();
    if (reducer && reducer->is_mpix) {
        avxplus_event_t own = *event;
        own.path = AVXPLUS_PATH_MPIX;
        own.reason = AVXPLUS_OURS;
        module->service->observer(&own);
    }
    event->op = reducer && reducer->core.average ? MPI_SUM : event->op;
    module->service->observer(event);
}

void avxplus_account_for_flat(const avxplus_module_t *module, const avxplus_call_t *call,
                              size_t count, bool internal)
{
    tell(module, call->op == module->answers.last.op ? &module->answers.last : NULL,
         &(avxplus_event_t){.path = AVXPLUS_PATH_FUSED,
                            .op = call->op,
                            .type = call->type,
                            .count = count,
                            .call = name_of(call->kind, call->form),
                            .internal = internal,
                            .algorithm = AVXPLUS_FLAT_NAME,
                            .waited = waited});
}

void avxplus_account_for_work(const avxplus_work_t *work)
{
    const avxplus_comm_t *engine = &work->module->engine;
    const avxplus_task_t *task = &work->task;
    avxplus_reason_t unshared =
        engine->topology.members == 1 ? AVXPLUS_ONE_RANK_A_NODE : AVXPLUS_NO_SHARED_MEMORY;
    tell(work->module, &work->reducer,
         &(avxplus_event_t){.path = task->shared ? AVXPLUS_PATH_FUSED : AVXPLUS_PATH_ORDERED,
                            .op = work->reducer.op,
                            .type = work->reducer.type,
                            .count = task->job.count,
                            .call = name_of(task->job.kind, work->form),
                            .seconds = work->seconds,
                            .reason = task->shared || engine->settings.obstacle
                                          ? engine->settings.obstacle
                                          : unshared,
                            .internal = work->internal,
                            .algorithm = avxplus_algorithm_of(task),
                            .waited = work->form == AVXPLUS_BLOCKING ? waited : 0,
                            .direct = task->direct});
}

void avxplus_account_for_host(const avxplus_module_t *module, const avxplus_call_t *call,
                              avxplus_reason_t reason, bool internal)
{
    module->service->observer(&(avxplus_event_t){.path = AVXPLUS_PATH_HOST,
                                                 .op = call->op,
                                                 .type = call->type,
                                                 .count = avxplus_total_count(call),
                                                 .comm = call->comm,
                                                 .call = name_of(call->kind, call->form),
                                                 .seconds = internal ? 0 : avxplus_lap(),
                                                 .reason = reason,
                                                 .internal = internal});
}

static bool start_clock_for(size_t count, ompi_request_t **requests)
{
    size_t i = 0;
    while (i < count && !avxplus_is_pending(requests[i])) {
        i++;
    }
    return i < count && avxplus_start_clock();
}

static int after_wait(bool timed, int status)
{
    clock_since = timed ? 0 : clock_since;
    return status;
}

static int wait_one(ompi_request_t **request, ompi_status_public_t *status)
{
    bool timed = start_clock_for(1, request);
    return after_wait(timed, hosts.req_wait(request, status));
}

static int wait_any(size_t count, ompi_request_t **requests, int *index,
                    ompi_status_public_t *status)
{
    bool timed = start_clock_for(count, requests);
    return after_wait(timed, hosts.req_wait_any(count, requests, index, status));
}

static int wait_all(size_t count, ompi_request_t **requests, ompi_status_public_t *statuses)
{
    bool timed = start_clock_for(count, requests);
    return after_wait(timed, hosts.req_wait_all(count, requests, statuses));
}

static int wait_some(size_t count, ompi_request_t **requests, int *done, int *indices,
                     ompi_status_public_t *statuses)
{
    bool timed = start_clock_for(count, requests);
    return after_wait(timed, hosts.req_wait_some(count, requests, done, indices, statuses));
}

void avxplus_open_accounts(void)
{
    const avxplus_service_t *service = avxplus_find_service();
    if (service && service->reports && !hosts.req_wait) {
        avxplus_publish(REPORTS_KEY, "yes");
        hosts = ompi_request_functions;
        ompi_request_functions.req_wait = wait_one;
        ompi_request_functions.req_wait_any = wait_any;
        ompi_request_functions.req_wait_all = wait_all;
        ompi_request_functions.req_wait_some = wait_some;
    }
}

void avxplus_close_accounts(void)
{
    if (hosts.req_wait) {
        ompi_request_functions = hosts;
        hosts.req_wait = NULL;
    }
}

typedef struct {
    size_t bytes;
    double seconds;
} envelope_t;

/* The program cannot receive under this tag, and its own collectives are over. */
enum { TAG = MCA_COLL_BASE_TAG_GATHER };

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
