#include "reduction.h"

#include <stdlib.h>
#include <string.h>

#if MPI_VERSION >= 4 || defined(MPI_SESSION_NULL)
#define INIT(name) MPI_##name##_init
#else
#include <mpi-ext.h>
#define INIT(name) MPIX_##name##_init
#endif

static const char *const names[FORMS][KINDS] = {
    {"Allreduce", "Reduce", "Reduce_scatter_block", "Reduce_scatter", "Scan", "Exscan"},
    {"Iallreduce", "Ireduce", "Ireduce_scatter_block", "Ireduce_scatter", "Iscan", "Iexscan"},
    {"Allreduce_init", "Reduce_init", "Reduce_scatter_block_init", "Reduce_scatter_init",
     "Scan_init", "Exscan_init"}};

int function_named(const char *name)
{
    int function = 0;
    while (function < FUNCTIONS && strcmp(name, names[function / KINDS][function % KINDS]) != 0) {
        function++;
    }
    EXPECT(function < FUNCTIONS);
    return function;
}

reduction_t reduction_of(int function, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    int own, ranks;
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &ranks);
    kind_t kind = (kind_t) (function % KINDS);
    form_t form = (form_t) (function / KINDS);
    bool scatters = kind == SCATTER_BLOCK || kind == SCATTER;
    int terms = kind == SCAN ? own + 1 : kind == EXSCAN ? own : ranks;
    describe("%s of %d on %d ranks", names[form][kind], count, ranks);
    return (reduction_t){.kind = kind,
                         .form = form,
                         .comm = comm,
                         .type = type,
                         .op = op,
                         .count = count,
                         .root = ranks - 1,
                         .inputs = scatters ? count * ranks : count,
                         .first = scatters ? count * own : 0,
                         .terms = kind == REDUCE && own != ranks - 1 ? 0 : terms};
}

MPI_Op op_of(MPI_User_function *function, bool commutes)
{
    MPI_Op op;
    MPI_Op_create(function, commutes, &op);
    return op;
}

#define IN_FORM(name, nonblocking, ...)                                    \
    (c->form == BLOCKING      ? MPI_##name(in, out, __VA_ARGS__)           \
     : c->form == NONBLOCKING ? nonblocking(in, out, __VA_ARGS__, request) \
                              : INIT(name)(in, out, __VA_ARGS__, MPI_INFO_NULL, request))

static int call_mpi(const reduction_t *c, const void *in, void *out, MPI_Request *request)
{
    /* MPI may read these until the request completes. */
    static _Thread_local int counts[64];
    switch (c->kind) {
    case ALLREDUCE:
        return IN_FORM(Allreduce, MPI_Iallreduce, c->count, c->type, c->op, c->comm);
    case REDUCE:
        return IN_FORM(Reduce, MPI_Ireduce, c->count, c->type, c->op, c->root, c->comm);
    case SCATTER_BLOCK:
        return IN_FORM(Reduce_scatter_block, MPI_Ireduce_scatter_block, c->count, c->type, c->op,
                       c->comm);
    case SCATTER:
        EXPECT(c->root < COUNT_OF(counts));
        for (int i = 0; i < COUNT_OF(counts); i++) {
            counts[i] = c->count;
        }
        return IN_FORM(Reduce_scatter, MPI_Ireduce_scatter, counts, c->type, c->op, c->comm);
    case SCAN:
        return IN_FORM(Scan, MPI_Iscan, c->count, c->type, c->op, c->comm);
    default:
        return IN_FORM(Exscan, MPI_Iexscan, c->count, c->type, c->op, c->comm);
    }
}

int reduction_start(const reduction_t *call, const void *in, void *out, MPI_Request *request)
{
    *request = MPI_REQUEST_NULL;
    int error = call_mpi(call, in, out, request);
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
    for (int function = 0; function < FUNCTIONS; function++) {
        expect_sum(function, 1, comm);
        expect_sum(function, 20011, comm);
    }
}
