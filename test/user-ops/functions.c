/* A user's op can do what it can on stock. */
#include "test/common/reduction.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    double sum, max, min;
} record_t;

static void merge_records(void *in, void *inout, int *doubles, MPI_Datatype *type)
{
    const record_t *a = in;
    record_t *b = inout;
    EXPECT(*doubles % 3 == 0);
    for (int i = 0; i < *doubles / 3; i++) {
        b[i] = (record_t){a[i].sum + b[i].sum, a[i].max > b[i].max ? a[i].max : b[i].max,
                          a[i].min < b[i].min ? a[i].min : b[i].min};
    }
}

static void expect_records(int function, int records, MPI_Op op)
{
    reduction_t call = reduction_of(function, 3 * records, MPI_DOUBLE, op, world);
    record_t *in = zeroed((size_t) call.inputs / 3, sizeof *in);
    record_t *out = zeroed((size_t) records, sizeof *out);
    for (int i = 0; i < call.inputs / 3; i++) {
        in[i] = (record_t){i + 1, i + rank, i + rank};
    }
    reduction_run(&call, in, out);
    for (int i = 0, at = call.first / 3; call.terms && i < records; i++, at++) {
        EXPECT(out[i].sum == call.terms * (at + 1));
        EXPECT(out[i].max == at + call.terms - 1 && out[i].min == at);
    }
    free(in);
    free(out);
}

/* For a commutative op on up to 3 ranks. The short vectors are ours. */
static bool stock_keeps_whole(int function, int records)
{
    reduction_t call = reduction_of(function, 3 * records, MPI_DOUBLE, MPI_SUM, world);
    if (call.inputs * sizeof(double) <= 8 << 10 || call.kind == SCAN || call.kind == EXSCAN) {
        return true;
    }
    return size <= 3 && (call.form == BLOCKING ? call.kind == REDUCE : call.kind == ALLREDUCE);
}

/* Records that are passed as so many doubles survive only if the op gets the vector whole. */
static void records(void)
{
    static const int lengths[] = {7, 341, 343, 1001, 10007, 50021};
    for (int commutes = 0; commutes < 2; commutes++) {
        MPI_Op op = op_of(merge_records, commutes);
        for (int function = 0; function < FUNCTION_COUNT; function++) {
            for (int i = 0; i < COUNT_OF(lengths); i++) {
                if (!commutes || is_everywhere() || stock_keeps_whole(function, lengths[i])) {
                    expect_records(function, lengths[i], op);
                }
            }
        }
        MPI_Op_free(&op);
    }
}

static void expect_merged(const record_t *out, int first, int records, int ranks)
{
    for (int i = 0, at = first; i < records; i++, at++) {
        EXPECT(out[i].sum == ranks * (at + 1) && out[i].max == at + ranks - 1 && out[i].min == at);
    }
}

/* Between the even and the odd ranks, of which there are at most 3 each. */
static void records_across_groups(void)
{
    enum { RECORDS = 6000 };
    static record_t in[RECORDS], out[RECORDS];
    MPI_Comm group, inter;
    int own = rank / 2, ranks, others;
    MPI_Op op = op_of(merge_records, true);
    MPI_Comm_split(world, rank % 2, rank, &group);
    MPI_Intercomm_create(group, 0, world, !(rank % 2), 0, &inter);
    MPI_Comm_size(inter, &ranks);
    MPI_Comm_remote_size(inter, &others);
    for (int i = 0; i < RECORDS; i++) {
        in[i] = (record_t){i + 1, i + own, i + own};
    }
    MPI_Allreduce(in, out, 3 * RECORDS, MPI_DOUBLE, op, inter);
    expect_merged(out, 0, RECORDS, others);
    MPI_Reduce_scatter_block(in, out, 3 * RECORDS / ranks, MPI_DOUBLE, op, inter);
    expect_merged(out, own * RECORDS / ranks, RECORDS / ranks, others);
    int root = rank == 2 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Reduce(in, out, 3 * RECORDS, MPI_DOUBLE, op, rank % 2 ? 1 : root, inter);
    expect_merged(out, 0, rank == 2 ? RECORDS : 0, others);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&group);
    MPI_Op_free(&op);
}

static void keep_larger_vector(void *in, void *inout, int *count, MPI_Datatype *type)
{
    if (*(double *) in > *(double *) inout) {
        memcpy(inout, in, (size_t) *count * sizeof(double));
    }
}

/* Only the first element says that the last rank's vector wins. */
static void larger_vector(void)
{
    enum { COUNT = 1500 };
    static double in[COUNT], out[COUNT];
    MPI_Op op = op_of(keep_larger_vector, true);
    for (int i = 0; i < COUNT; i++) {
        in[i] = i ? i - rank : rank;
    }
    for (int form = 0; form < FORM_COUNT; form++) {
        reduction_t call = reduction_of(FUNCTION_OF(ALLREDUCE, form), COUNT, MPI_DOUBLE, op, world);
        reduction_run(&call, in, out);
        for (int i = 0; i < COUNT; i++) {
            EXPECT(out[i] == (i ? i - (size - 1) : size - 1));
        }
    }
    MPI_Op_free(&op);
}

static jmp_buf way_out;

static void leave(void *in, void *inout, int *count, MPI_Datatype *type) { longjmp(way_out, 1); }

static bool is_left(const reduction_t *call)
{
    static double in[40000], out[40000];
    for (int i = 0; i < call->inputs; i++) {
        in[i] = 1000;
    }
    if (setjmp(way_out)) {
        return true;
    }
    reduction_run(call, in, out);
    return false;
}

static void leave_and_go_on(int kind, int count, bool commutes)
{
    MPI_Op op = op_of(leave, commutes);
    reduction_t call = reduction_of(kind, count, MPI_DOUBLE, op, world);
    EXPECT(is_left(&call) || call.terms < 2);
    expect_sum(ALLREDUCE, 1, world);
    expect_sum(kind, count, world);
    MPI_Op_free(&op);
}

/* On two ranks, as an exception would. These are the calls in which stock survives that. */
static void jump(void)
{
    expect_sum(ALLREDUCE, 1, world);
    for (int commutes = 0; commutes < 2; commutes++) {
        leave_and_go_on(ALLREDUCE, 1, commutes);
        leave_and_go_on(ALLREDUCE, 1000, commutes);
        for (int count = 1; count <= 40000; count *= 200) {
            leave_and_go_on(REDUCE, count, commutes);
            leave_and_go_on(SCAN, count, commutes);
        }
    }
    expect_sums(world);
}

/* Like Python's, it lets its holder in again. */
static pthread_mutex_t interpreter = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static atomic_bool op_was_entered;

static void add_under_lock(void *in, void *inout, int *count, MPI_Datatype *type)
{
    op_was_entered = true;
    pthread_mutex_lock(&interpreter);
    for (int i = 0; i < *count; i++) {
        ((int *) inout)[i] += ((int *) in)[i];
    }
    pthread_mutex_unlock(&interpreter);
}

/* It polls, since the host lets only one of the threads in MPI_Wait drive its progress. */
static void *reduce_under_lock(void *data)
{
    const reduction_t *call = data;
    MPI_Request request;
    int in[2] = {1, 1}, out = 0;
    reduction_start(call, in, &out, &request);
    for (int done = 0; !done;) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    reduction_finish(&request);
    EXPECT(!call->terms || out == call->terms);
    return NULL;
}

/* On two ranks: one thread's op waits for a lock that another holds in its first Allreduce. */
static void lock(void)
{
    MPI_Op op = op_of(add_under_lock, true);
    expect_sums(world);
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        MPI_Comm fresh;
        pthread_t thread;
        MPI_Comm_dup(world, &fresh);
        reduction_t call = reduction_of(function, 1, MPI_INT, op, world);
        op_was_entered = false;
        pthread_mutex_lock(&interpreter);
        EXPECT(pthread_create(&thread, NULL, reduce_under_lock, &call) == 0);
        /* Not every rank runs the op. */
        for (int i = 0; i < 20 && !op_was_entered; i++) {
            usleep(1000);
        }
        expect_sum(ALLREDUCE, 1, fresh);
        pthread_mutex_unlock(&interpreter);
        pthread_join(thread, NULL);
        MPI_Comm_free(&fresh);
    }
    MPI_Op_free(&op);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"records", records},
                                           {"records-across-groups", records_across_groups},
                                           {"larger-vector", larger_vector},
                                           {"jump", jump},
                                           {"lock", lock}};
    set_thread_level("lock", MPI_THREAD_MULTIPLE);
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
