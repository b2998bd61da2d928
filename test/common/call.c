#include "call.h"

#include "ompi/tools/verify/trial.h"

#include "ompi/tools/verify/route.h"

const char *const kind_names[KIND_COUNT] = {
    "Allreduce", "Reduce", "Reduce_scatter", "Reduce_scatter_block", "Scan", "Exscan"};

share_t call_share(const call_t *call)
{
    int rank, size;
    MPI_Comm_rank(call->comm, &rank);
    MPI_Comm_size(call->comm, &size);
    size_t count = (size_t) call->count;
    switch (call->kind) {
    case REDUCE:
        return (share_t){count, 0, rank == call->root ? count : 0, size};
    case SCATTER:
    case SCATTER_BLOCK:
        return (share_t){count * (size_t) size, count * (size_t) rank, count, size};
    case SCAN:
        return (share_t){count, 0, count, rank + 1};
    case EXSCAN:
        return (share_t){count, 0, rank ? count : 0, rank};
    default:
        return (share_t){count, 0, count, size};
    }
}

#define ISSUE(name, nonblocking_name, amount, ...)                                                \
    CALL_IN_FORM(call->form, name, nonblocking_name, &call->request, call->in, call->out, amount, \
                 call->type, call->op, __VA_ARGS__)

int call_issue(call_t *call)
{
    call->request = MPI_REQUEST_NULL;
    switch (call->kind) {
    case REDUCE:
        return ISSUE(Reduce, Ireduce, call->count, call->root, call->comm);
    case SCATTER:
        for (int i = 0; i < MAX_RANKS; i++) {
            call->counts[i] = call->count;
        }
        return ISSUE(Reduce_scatter, Ireduce_scatter, call->counts, call->comm);
    case SCATTER_BLOCK:
        return ISSUE(Reduce_scatter_block, Ireduce_scatter_block, call->count, call->comm);
    case SCAN:
        return ISSUE(Scan, Iscan, call->count, call->comm);
    case EXSCAN:
        return ISSUE(Exscan, Iexscan, call->count, call->comm);
    default:
        return ISSUE(Allreduce, Iallreduce, call->count, call->comm);
    }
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

call_t sum_make(MPI_Comm comm, int shape, int count, long salt)
{
    int size;
    MPI_Comm_size(comm, &size);
    call_t sum = {.kind = kind_of(shape),
                  .form = form_of(shape),
                  .comm = comm,
                  .count = count,
                  .root = (int) (salt % size),
                  .type = MPI_DOUBLE,
                  .op = MPI_SUM};
    sum.in = checked_realloc(NULL, call_share(&sum).inputs * sizeof(double));
    sum.out = checked_realloc(NULL, (size_t) count * sizeof(double));
    sum_fill(&sum, salt);
    return sum;
}

void sum_fill(const call_t *sum, long salt)
{
    int rank;
    MPI_Comm_rank(sum->comm, &rank);
    double *in = (double *) sum->in;
    for (long i = 0, end = (long) call_share(sum).inputs; i < end; i++) {
        in[i] = (double) (salt * (rank + 1) + i);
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

bool sum_once(MPI_Comm comm, int shape, int count, long salt)
{
    call_t sum = sum_make(comm, shape, count, salt);
    bool right = call_run(&sum) == MPI_SUCCESS && sum_is_right(&sum, salt);
    sum_free(&sum);
    return right;
}

bool took_only(sighting_t seen, avxplus_path_t path)
{
    long all = seen.calls[AVXPLUS_PATH_FUSED] + seen.calls[AVXPLUS_PATH_ORDERED]
               + seen.calls[AVXPLUS_PATH_HOST];
    return path < AVXPLUS_PATH_COUNT && all > 0 && seen.calls[path] == all;
}

avxplus_path_t path_named(const char *name)
{
    avxplus_path_t path = AVXPLUS_PATH_KERNEL;
    while (path < AVXPLUS_PATH_COUNT && strcmp(avxplus_path_name(path), name) != 0) {
        path++;
    }
    return path;
}

avxplus_path_t own_path_named(const char *name)
{
    bool is_alone = route_of(MPI_COMM_WORLD, FUSED_SERVES, false).node_ranks == 1;
    avxplus_path_t path = path_named(name);
    return path == AVXPLUS_PATH_FUSED && is_alone ? AVXPLUS_PATH_ORDERED : path;
}
