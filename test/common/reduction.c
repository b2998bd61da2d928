#include "reduction.h"

int function_named(const char *name)
{
    int function = 0;
    while (function < FUNCTION_COUNT
           && strcmp(name, function_name(kind_of(function), form_of(function))) != 0) {
        function++;
    }
    EXPECT(function < FUNCTION_COUNT);
    return function;
}

reduction_t reduction_of(int function, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    int ranks;
    MPI_Comm_size(comm, &ranks);
    call_t call = {.kind = kind_of(function), .comm = comm, .count = count, .root = ranks - 1};
    share_t share = call_share(&call);
    describe("%s of %d on %d ranks", function_name(call.kind, form_of(function)), count, ranks);
    return (reduction_t){.kind = call.kind,
                         .form = form_of(function),
                         .comm = comm,
                         .type = type,
                         .op = op,
                         .count = count,
                         .root = call.root,
                         .inputs = (int) share.inputs,
                         .first = (int) share.first,
                         .terms = share.ranks};
}

MPI_Op op_of(MPI_User_function *function, bool commutes)
{
    MPI_Op op;
    MPI_Op_create(function, commutes, &op);
    return op;
}

int reduction_start(const reduction_t *call, const void *in, void *out, MPI_Request *request)
{
    /* MPI may read these until the request completes. */
    static _Thread_local int counts[MAX_RANKS];
    EXPECT(call->kind != SCATTER || call->root < MAX_RANKS);
    for (int i = 0; call->kind == SCATTER && i < MAX_RANKS; i++) {
        counts[i] = call->count;
    }
    arguments_t arguments = {.in = in,
                             .out = out,
                             .count = call->count,
                             .counts = counts,
                             .type = call->type,
                             .op = call->op,
                             .root = call->root,
                             .comm = call->comm};
    *request = MPI_REQUEST_NULL;
    int error = call_function(call->kind, call->form, &arguments, request);
    return error || call->form != PERSISTENT ? error : MPI_Start(request);
}

int reduction_finish(MPI_Request *request)
{
    int error = MPI_Wait(request, MPI_STATUS_IGNORE);
    return error || *request == MPI_REQUEST_NULL ? error : MPI_Request_free(request);
}

/* A blocking call is followed by no MPI_Wait, which would drive the host's progress. */
int reduction_run(const reduction_t *call, const void *in, void *out)
{
    MPI_Request request;
    int error = reduction_start(call, in, out, &request);
    return error || call->form == BLOCKING ? error : reduction_finish(&request);
}

static void expect_multiples(const reduction_t *call, const double *out, int step)
{
    for (int i = 0; call->terms && i < call->count; i++) {
        EXPECT(out[i] == 0.5 * call->terms * (call->terms + 1) * (call->first + i + step));
    }
}

void expect_sum(int function, int count, MPI_Comm comm)
{
    static _Thread_local int serial;
    int own;
    MPI_Comm_rank(comm, &own);
    reduction_t call = reduction_of(function, count, MPI_DOUBLE, MPI_SUM, comm);
    double *in = zeroed((size_t) call.inputs, sizeof *in),
           *out = zeroed((size_t) count, sizeof *out);
    /* Ranks may have made different numbers of calls on other communicators. */
    int step = comm == world ? ++serial : 1;
    for (int i = 0; i < call.inputs; i++) {
        in[i] = (own + 1.0) * (i + step);
    }
    MPI_Request request;
    EXPECT(reduction_start(&call, in, out, &request) == MPI_SUCCESS);
    /* A persistent request's first run may take another path than the later ones. */
    if (call.form == PERSISTENT) {
        EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
        expect_multiples(&call, out, step);
        memset(out, 0, (size_t) count * sizeof *out);
        EXPECT(MPI_Start(&request) == MPI_SUCCESS);
    }
    EXPECT(call.form == BLOCKING || reduction_finish(&request) == MPI_SUCCESS);
    expect_multiples(&call, out, step);
    free(in);
    free(out);
}

void expect_sums(MPI_Comm comm)
{
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        expect_sum(function, 1, comm);
        expect_sum(function, 20011, comm);
    }
}
