#include "timed_calls.h"

#include <stdlib.h>

typedef struct {
    kind_t kind;
    form_t form;
    arguments_t arguments;
    MPI_Request request;
    int blocks[]; /* each rank's part of the count */
} state_t;

const char *begin_reduction(workload_t *w)
{
    int ranks;
    MPI_Comm_size(w->comm, &ranks);
    state_t *state = (state_t *) timing_buffer(sizeof *state + (size_t) ranks * sizeof(int));
    *state = (state_t){.kind = kind_of(w->function),
                       .form = form_of(w->function),
                       .arguments = {.in = w->in,
                                     .out = w->out,
                                     .count = w->count,
                                     .counts = state->blocks,
                                     .type = w->type->handle,
                                     .op = w->op_handle,
                                     .comm = w->comm},
                       .request = MPI_REQUEST_NULL};
    if (is_scatter(state->kind)) {
        int block = (w->count - 1) / ranks + 1;
        for (int i = 0; i < ranks; i++) {
            state->blocks[i] = block;
        }
        state->arguments.count = block;
        w->count = block * ranks;
    }
    if (state->form == PERSISTENT) {
        call_function(state->kind, PERSISTENT, &state->arguments, &state->request);
    }
    w->state = state;
    return NULL;
}

int call_reduction(const workload_t *w)
{
    state_t *state = w->state;
    int error = state->form == PERSISTENT
                    ? MPI_Start(&state->request)
                    : call_function(state->kind, state->form, &state->arguments, &state->request);
    if (error != MPI_SUCCESS || state->form == BLOCKING) {
        return error;
    }
    return MPI_Wait(&state->request, MPI_STATUS_IGNORE);
}

void end_reduction(workload_t *w)
{
    state_t *state = w->state;
    if (state->request != MPI_REQUEST_NULL) {
        MPI_Request_free(&state->request);
    }
    free(state);
}

int call_allreduce(const workload_t *w)
{
    return MPI_Allreduce(w->in, w->out, w->count, w->type->handle, w->op_handle, w->comm);
}

const timed_call_t timed_allreduce = {.call = call_allreduce};

const char *begin_timed_call(const timed_call_t *timed, workload_t *w)
{
    w->call = timed->call;
    w->function = timed->function;
    return timed->begin ? timed->begin(w) : NULL;
}

void end_timed_call(const timed_call_t *timed, workload_t *w)
{
    if (timed->end) {
        timed->end(w);
    }
}

char *buffer_for_sizes(const size_spec_t *sizes, int count)
{
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    return timing_buffer(largest_bytes(sizes, count) + (size_t) ranks * MAX_ELEMENT_BYTES);
}
