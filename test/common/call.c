#include "call.h"

share_t call_share(const call_t *call)
{
    int own, ranks;
    MPI_Comm_rank(call->comm, &own);
    MPI_Comm_size(call->comm, &ranks);
    size_t count = (size_t) call->count;
    switch (call->kind) {
    case REDUCE:
        return own == call->root ? (share_t){count, 0, count, ranks} : (share_t){count, 0, 0, 0};
    case SCATTER:
    case SCATTER_BLOCK:
        return (share_t){count * (size_t) ranks, count * (size_t) own, count, ranks};
    case SCAN:
        return (share_t){count, 0, count, own + 1};
    case EXSCAN:
        return (share_t){count, 0, own ? count : 0, own};
    default:
        return (share_t){count, 0, count, ranks};
    }
}

int call_issue(call_t *call)
{
    for (int i = 0; call->kind == SCATTER && i < MAX_RANKS; i++) {
        call->counts[i] = call->count;
    }
    arguments_t arguments = {.in = call->in,
                             .out = call->out,
                             .count = call->count,
                             .counts = call->counts,
                             .type = call->type,
                             .op = call->op,
                             .root = call->root,
                             .comm = call->comm};
    call->request = MPI_REQUEST_NULL;
    return call_function(call->kind, call->form, &arguments, &call->request);
}

int call_begin(call_t *call)
{
    int error = call_issue(call);
    return error || call->form != PERSISTENT ? error : MPI_Start(&call->request);
}

int call_end(call_t *call)
{
    int error = MPI_Wait(&call->request, MPI_STATUS_IGNORE);
    if (call->request != MPI_REQUEST_NULL) {
        MPI_Request_free(&call->request);
    }
    return error;
}

int call_run(call_t *call)
{
    int error = call_begin(call);
    return error ? error : call_end(call);
}

call_t sum_make(MPI_Comm comm, int function, int count, long salt)
{
    int ranks;
    MPI_Comm_size(comm, &ranks);
    call_t sum = {.kind = kind_of(function),
                  .form = form_of(function),
                  .comm = comm,
                  .count = count,
                  .root = (int) (salt % ranks),
                  .type = MPI_DOUBLE,
                  .op = MPI_SUM};
    sum.in = zeroed(call_share(&sum).inputs, sizeof(double));
    sum.out = zeroed((size_t) count, sizeof(double));
    sum_fill(&sum, salt);
    return sum;
}

void sum_fill(const call_t *sum, long salt)
{
    int own;
    MPI_Comm_rank(sum->comm, &own);
    double *in = (double *) sum->in;
    for (long i = 0, end = (long) call_share(sum).inputs; i < end; i++) {
        in[i] = (double) (salt * (own + 1) + i);
    }
    memset(sum->out, 0xff, (size_t) sum->count * sizeof(double));
}

bool sum_is_right(const call_t *sum, long salt)
{
    share_t share = call_share(sum);
    const double *out = sum->out;
    long ranks = share.ranks, salts = salt * ranks * (ranks + 1) / 2;
    for (size_t i = 0; i < share.results; i++) {
        if (out[i] != (double) (salts + (long) (share.first + i) * ranks)) {
            return false;
        }
    }
    return true;
}

void sum_free(call_t *sum)
{
    free((void *) sum->in);
    free(sum->out);
}

bool sum_once(MPI_Comm comm, int function, int count, long salt)
{
    call_t sum = sum_make(comm, function, count, salt);
    bool right = call_run(&sum) == MPI_SUCCESS && sum_is_right(&sum, salt);
    sum_free(&sum);
    return right;
}
