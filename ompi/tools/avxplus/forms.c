#include "forms.h"

#include <stdlib.h>

typedef struct {
    MPI_Request request;
    int shares[]; /* each rank's part of the count */
} state_t;

static state_t *state_of(const workload_t *w) { return w->state; }

static const char *make_state(workload_t *w, bool scatters)
{
    int ranks;
    MPI_Comm_size(w->comm, &ranks);
    state_t *state = (state_t *) timing_buffer(sizeof *state + (size_t) ranks * sizeof(int));
    state->request = MPI_REQUEST_NULL;
    int share = (w->count - 1) / ranks + 1;
    for (int i = 0; i < ranks; i++) {
        state->shares[i] = share;
    }
    w->count = scatters ? share * ranks : w->count;
    w->state = state;
    return NULL;
}

static void free_state(workload_t *w)
{
    if (state_of(w)->request != MPI_REQUEST_NULL) {
        MPI_Request_free(&state_of(w)->request);
    }
    free(w->state);
}

static int wait_for(int error, MPI_Request *request)
{
    return error != MPI_SUCCESS ? error : MPI_Wait(request, MPI_STATUS_IGNORE);
}

static int call_persistent(const workload_t *w)
{
    return wait_for(MPI_Start(&state_of(w)->request), &state_of(w)->request);
}

/* The rest are the arguments between the buffers and the communicator. */
#define DEFINE_FORMS(name, Name, scatters, ...)                                                \
    static int blocking_##name(const workload_t *w)                                            \
    {                                                                                          \
        return MPI_##Name(w->in, w->out, __VA_ARGS__, w->comm);                                \
    }                                                                                          \
    static int non_blocking_##name(const workload_t *w)                                        \
    {                                                                                          \
        MPI_Request request;                                                                   \
        return wait_for(MPI_I##name(w->in, w->out, __VA_ARGS__, w->comm, &request), &request); \
    }                                                                                          \
    static const char *begin_##name(workload_t *w) { return make_state(w, scatters); }         \
    static const char *begin_##name##_init(workload_t *w)                                      \
    {                                                                                          \
        make_state(w, scatters);                                                               \
        PERSISTENT_FORM(Name)                                                                  \
        (w->in, w->out, __VA_ARGS__, w->comm, MPI_INFO_NULL, &state_of(w)->request);           \
        return NULL;                                                                           \
    }

#define TYPE_AND_OP w->type->handle, w->op_handle
DEFINE_FORMS(allreduce, Allreduce, false, w->count, TYPE_AND_OP)
DEFINE_FORMS(reduce, Reduce, false, w->count, TYPE_AND_OP, 0)
DEFINE_FORMS(reduce_scatter, Reduce_scatter, true, state_of(w)->shares, TYPE_AND_OP)
DEFINE_FORMS(reduce_scatter_block, Reduce_scatter_block, true, state_of(w)->shares[0], TYPE_AND_OP)
DEFINE_FORMS(scan, Scan, false, w->count, TYPE_AND_OP)
DEFINE_FORMS(exscan, Exscan, false, w->count, TYPE_AND_OP)

#define FORMS(name)                                                                       \
    {                                                                                     \
        [BLOCKING] = {#name, blocking_##name, begin_##name, free_state},                  \
        [NON_BLOCKING] = {"i" #name, non_blocking_##name, begin_##name, free_state},      \
        [PERSISTENT] = {#name "_init", call_persistent, begin_##name##_init, free_state}, \
    }

const form_t reduction_forms[REDUCTION_COUNT][MODE_COUNT] = {
    [ALLREDUCE] = FORMS(allreduce),
    [REDUCE] = FORMS(reduce),
    [REDUCE_SCATTER] = FORMS(reduce_scatter),
    [REDUCE_SCATTER_BLOCK] = FORMS(reduce_scatter_block),
    [SCAN] = FORMS(scan),
    [EXSCAN] = FORMS(exscan)};

int call_allreduce(const workload_t *w) { return blocking_allreduce(w); }

const char *begin_form(const form_t *form, workload_t *w)
{
    w->call = form->call;
    return form->begin ? form->begin(w) : NULL;
}

void end_form(const form_t *form, workload_t *w)
{
    if (form->end) {
        form->end(w);
    }
}

char *form_buffer(const size_spec_t *sizes, int count)
{
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    return timing_buffer(largest_bytes(sizes, count) + (size_t) ranks * MAX_ELEMENT_BYTES);
}
