/* Times the tests and waits for reductions, through the host's own tables of functions. */
#include "clock.h"

#include <pthread.h>

#include "ompi/request/request.h"
#include "opal/class/opal_hash_table.h"

/* A request of the host's. The engine tells of its own when they end. */
typedef struct {
    long place;
    size_t bytes;
    ompi_request_start_fn_t start;
    ompi_request_free_fn_t free;
} followed_t;

static opal_hash_table_t followed;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ompi_request_fns_t hosts;
static avxplus_is_pending_fn *engine_runs;

static followed_t *find(const ompi_request_t *request)
{
    void *found = NULL;
    if (request->req_type == OMPI_REQUEST_COLL) {
        pthread_mutex_lock(&lock);
        opal_hash_table_get_value_uint64(&followed, (uintptr_t) request, &found);
        pthread_mutex_unlock(&lock);
    }
    return found;
}

static void add_lap(const followed_t *entry, unsigned calls)
{
    double seconds = report_seconds_in(report_lap(&report_clock));
    report_add_to_row(entry->place, (report_sums_t){calls, calls * entry->bytes, seconds, 0});
}

static int start_followed(size_t count, ompi_request_t **requests)
{
    bool timed = report_start_clock(&report_clock, IN_CALL);
    int error = OMPI_SUCCESS;
    for (size_t i = 0; !error && i < count; i++) {
        const followed_t *entry = find(requests[i]);
        error = entry->start(1, &requests[i]);
        add_lap(entry, 1);
    }
    report_clock.since = timed ? 0 : report_clock.since;
    return error;
}

static int free_followed(ompi_request_t **request)
{
    followed_t *entry = find(*request);
    if (report_clock.activity == IN_COMPLETION) {
        add_lap(entry, 0);
    }
    pthread_mutex_lock(&lock);
    opal_hash_table_remove_value_uint64(&followed, (uintptr_t) *request);
    pthread_mutex_unlock(&lock);
    (*request)->req_start = entry->start;
    (*request)->req_free = entry->free;
    free(entry);
    return (*request)->req_free(request);
}

/* The host may answer with a shared request that is complete already. */
bool report_follow(ompi_request_t *request, long place, size_t bytes)
{
    followed_t *entry = request->req_type == OMPI_REQUEST_COLL ? malloc(sizeof *entry) : NULL;
    pthread_mutex_lock(&lock);
    bool stored =
        entry
        && opal_hash_table_set_value_uint64(&followed, (uintptr_t) request, entry) == OPAL_SUCCESS;
    pthread_mutex_unlock(&lock);
    if (!stored) {
        free(entry);
        return false;
    }
    *entry = (followed_t){place, bytes, request->req_start, request->req_free};
    request->req_start = start_followed;
    request->req_free = free_followed;
    return request->req_persistent;
}

/* The first request that is a reduction in progress; NULL if there is none. */
static inline ompi_request_t **first_reduction(size_t count, ompi_request_t **requests)
{
    for (ompi_request_t **at = requests; at < requests + count; at++) {
        if (engine_runs(*at) || (!REQUEST_COMPLETE(*at) && find(*at))) {
            return at;
        }
    }
    return NULL;
}

/* A call that has ended took the time up to its end. The rest goes to one that is still running,
 * or to the first if that is the host's and persistent, since nothing tells when that one ends. */
static void stop_clock(ompi_request_t **first, ompi_request_t **end)
{
    const followed_t *entry = find(*first);
    ompi_request_t **running = entry ? first : first_reduction((size_t) (end - first), first);
    if (running && (entry = find(*running))) {
        add_lap(entry, 0);
    } else if (running) {
        report_clock.polled += report_lap(&report_clock);
    }
    report_clock.since = 0;
}

/* The functions behind every MPI_Wait and MPI_Test: name, parameters, count, and arguments. */
/* clang-format off */
#define COMPLETIONS(X)                                                                             \
    X(wait, (ompi_request_t **r, MPI_Status *s), 1, r, s)                                          \
    X(wait_any, (size_t n, ompi_request_t **r, int *i, MPI_Status *s), n, n, r, i, s)              \
    X(wait_all, (size_t n, ompi_request_t **r, MPI_Status *s), n, n, r, s)                         \
    X(wait_some, (size_t n, ompi_request_t **r, int *m, int *i, MPI_Status *s), n, n, r, m, i, s)  \
    X(test, (ompi_request_t **r, int *m, MPI_Status *s), 1, r, m, s)                               \
    X(test_any, (size_t n, ompi_request_t **r, int *i, int *m, MPI_Status *s), n, n, r, i, m, s)   \
    X(test_all, (size_t n, ompi_request_t **r, int *m, MPI_Status *s), n, n, r, m, s)              \
    X(test_some, (size_t n, ompi_request_t **r, int *m, int *i, MPI_Status *s), n, n, r, m, i, s)
/* clang-format on */

#define DEFINE_TIMED(name, parameters, count, ...)                              \
    static int timed_##name parameters                                          \
    {                                                                           \
        ompi_request_t **first = first_reduction(count, r);                     \
        bool timed = first && report_start_clock(&report_clock, IN_COMPLETION); \
        int error = hosts.req_##name(__VA_ARGS__);                              \
        if (timed) {                                                            \
            stop_clock(first, r + (count));                                     \
        }                                                                       \
        return error;                                                           \
    }
COMPLETIONS(DEFINE_TIMED)

void report_time_completions(avxplus_is_pending_fn *is_pending)
{
    if (is_pending && !engine_runs) {
        OBJ_CONSTRUCT(&followed, opal_hash_table_t);
        opal_hash_table_init(&followed, 64);
        hosts = ompi_request_functions;
#define INSTALL(name, ...) ompi_request_functions.req_##name = timed_##name;
        COMPLETIONS(INSTALL)
    } else if (!is_pending && engine_runs) {
        ompi_request_functions = hosts;
        OBJ_DESTRUCT(&followed);
    }
    engine_runs = is_pending;
}
