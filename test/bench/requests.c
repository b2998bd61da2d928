/* Programs that keep many reductions going at once, or look after one between pieces of work. */
#include "cases.h"

#include <stdlib.h>

static const double work_seconds = 2e-3;

/* Each request has buffers of its own. */
typedef struct {
    long calls, tests;
    MPI_Request requests[];
} flight_t;

static flight_t *flight_of(const workload_t *w) { return w->state; }

static const char *make_flight(workload_t *w)
{
    size_t requests = (size_t) w->requests;
    w->state = timing_buffer(sizeof(flight_t) + requests * sizeof(MPI_Request));
    *flight_of(w) = (flight_t){0};
    w->in = timing_buffer(requests * bytes_of(w));
    w->out = timing_buffer(requests * bytes_of(w));
    return NULL;
}

static void free_flight(workload_t *w)
{
    free(w->state);
    free(w->in);
    free(w->out);
}

#define ARGUMENTS(w, i)                                                                           \
    w->in + (size_t) i *bytes_of(w), w->out + (size_t) i *bytes_of(w), w->count, w->type->handle, \
        w->op_handle, w->comm

static void start_all(const workload_t *w)
{
    for (int i = 0; i < w->requests; i++) {
        MPI_Iallreduce(ARGUMENTS(w, i), &flight_of(w)->requests[i]);
    }
}

static int wait_for_all(const workload_t *w)
{
    return MPI_Waitall(w->requests, flight_of(w)->requests, MPI_STATUSES_IGNORE);
}

static int call_in_flight(const workload_t *w)
{
    start_all(w);
    return wait_for_all(w);
}

static int call_polled(const workload_t *w)
{
    flight_t *flight = flight_of(w);
    start_all(w);
    for (int done = false; !done; flight->tests++) {
        keep_busy(work_seconds);
        MPI_Testall(w->requests, flight->requests, &done, MPI_STATUSES_IGNORE);
    }
    flight->calls++;
    return MPI_SUCCESS;
}

double tests_per_call(const workload_t *w)
{
    return (double) flight_of(w)->tests / (double) flight_of(w)->calls;
}

static void make_persistent(const workload_t *w, int i)
{
    PERSISTENT_FORM(Allreduce)(ARGUMENTS(w, i), MPI_INFO_NULL, &flight_of(w)->requests[i]);
}

static void run_persistent(const workload_t *w, int i)
{
    MPI_Start(&flight_of(w)->requests[i]);
    MPI_Wait(&flight_of(w)->requests[i], MPI_STATUS_IGNORE);
}

static void free_persistent(const workload_t *w, int i)
{
    MPI_Request_free(&flight_of(w)->requests[i]);
}

static void for_each(const workload_t *w, void step(const workload_t *w, int i))
{
    for (int i = 0; i < w->requests; i++) {
        step(w, i);
    }
}

static void use_once(const workload_t *w, int i)
{
    make_persistent(w, i);
    run_persistent(w, i);
    free_persistent(w, i);
}

static int call_churn(const workload_t *w)
{
    for_each(w, use_once);
    return MPI_SUCCESS;
}

static int call_kept(const workload_t *w)
{
    for_each(w, make_persistent);
    for_each(w, run_persistent);
    for_each(w, free_persistent);
    return MPI_SUCCESS;
}

static const char *make_all(workload_t *w)
{
    make_flight(w);
    for_each(w, make_persistent);
    return NULL;
}

static void free_all(workload_t *w)
{
    for_each(w, free_persistent);
    free_flight(w);
}

static int call_together(const workload_t *w)
{
    MPI_Startall(w->requests, flight_of(w)->requests);
    return wait_for_all(w);
}

const timed_call_t timed_polled = {.call = call_polled, .begin = make_flight, .end = free_flight};
const timed_call_t timed_in_flight = {
    .call = call_in_flight, .begin = make_flight, .end = free_flight};
const timed_call_t timed_churn = {.call = call_churn, .begin = make_flight, .end = free_flight};
const timed_call_t timed_kept = {.call = call_kept, .begin = make_flight, .end = free_flight};
const timed_call_t timed_together = {.call = call_together, .begin = make_all, .end = free_all};
