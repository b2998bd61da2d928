/* A user's op can do what it can on stock, and use any legal type. With the argument "everywhere",
 * a scenario also tries the functions in which stock itself fails it. */
#include "reduction.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_everywhere(void) { return strcmp(argument(0), "everywhere") == 0; }

static MPI_Op op_of(MPI_User_function *function, bool commutes)
{
    MPI_Op op;
    MPI_Op_create(function, commutes, &op);
    return op;
}

static MPI_Datatype resized(MPI_Datatype type, MPI_Aint extent)
{
    MPI_Type_create_resized(type, 0, extent, &type);
    MPI_Type_commit(&type);
    return type;
}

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
        for (int function = 0; function < FUNCTIONS; function++) {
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
    for (int form = 0; form < FORMS; form++) {
        reduction_t call = reduction_of(form * KINDS + ALLREDUCE, COUNT, MPI_DOUBLE, op, world);
        reduction_run(&call, in, out);
        for (int i = 0; i < COUNT; i++) {
            EXPECT(out[i] == (i ? i - (size - 1) : size - 1));
        }
    }
    MPI_Op_free(&op);
}

static void add_at_address(void *in, void *inout, int *count, MPI_Datatype *type)
{
    MPI_Aint address, bytes;
    MPI_Type_get_true_extent(*type, &address, &bytes);
    double *from = (double *) ((MPI_Aint) in + address),
           *to = (double *) ((MPI_Aint) inout + address);
    for (size_t i = 0; i < (size_t) bytes / sizeof(double); i++) {
        to[i] += from[i];
    }
}

static void expect_sum_at_bottom(int function, int doubles, bool is_resized, MPI_Op op)
{
    double *data = zeroed((size_t) doubles, sizeof *data);
    MPI_Aint address;
    MPI_Datatype placed;
    MPI_Get_address(data, &address);
    MPI_Type_create_hindexed_block(1, doubles, &address, MPI_DOUBLE, &placed);
    MPI_Type_commit(&placed);
    MPI_Datatype type = is_resized ? resized(placed, doubles * (MPI_Aint) sizeof *data) : placed;
    reduction_t call = reduction_of(function, 1, type, op, world);
    data[doubles - 1] = 1;
    EXPECT(reduction_run(&call, MPI_IN_PLACE, MPI_BOTTOM) == MPI_SUCCESS);
    EXPECT(!call.terms || data[doubles - 1] == call.terms);
    if (is_resized) {
        MPI_Type_free(&type);
    }
    MPI_Type_free(&placed);
    free(data);
}

/* A type of absolute addresses may have its bounds at the data, or at address 0. */
static void bottom(void)
{
    static const int kinds[] = {ALLREDUCE, SCAN, EXSCAN};
    MPI_Op op = op_of(add_at_address, true);
    for (int form = 0; form < FORMS; form++) {
        for (int i = 0; i < 2 * COUNT_OF(kinds); i++) {
            expect_sum_at_bottom(form * KINDS + kinds[i / 2], 3, i % 2, op);
            if (is_everywhere()) {
                expect_sum_at_bottom(form * KINDS + kinds[i / 2], 3000, i % 2, op);
            }
        }
    }
    MPI_Op_free(&op);
}

static void add_past_origin(void *in, void *inout, int *count, MPI_Datatype *type)
{
    MPI_Aint start, bytes;
    MPI_Type_get_true_extent(*type, &start, &bytes);
    const double *from = (double *) ((MPI_Aint) in + start);
    double *to = (double *) ((MPI_Aint) inout + start);
    for (int i = 0; i < *count; i++) {
        to[i] += from[i];
    }
}

static MPI_Datatype double_at(MPI_Aint start)
{
    MPI_Datatype type;
    MPI_Type_create_hindexed_block(1, 1, &start, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
}

static double *ramp(int count)
{
    double *values = zeroed((size_t) count, sizeof *values);
    for (int i = 0; i < count; i++) {
        values[i] = i + 1;
    }
    return values;
}

static void expect_summed_ramps(const reduction_t *call, const double *out)
{
    for (int i = 0; call->terms && i < call->count; i++) {
        EXPECT(out[i] == call->terms * (call->first + i + 1.0));
    }
}

/* The input is at MPI_BOTTOM. A rank without a result passes that for its output too. */
static void expect_sum_past_origin(int function, int count, bool is_in_place, MPI_Op op)
{
    reduction_t call = reduction_of(function, count, MPI_DOUBLE, op, world);
    bool has_output = call.kind != REDUCE || call.terms;
    double *in = ramp(call.inputs);
    double *out = is_in_place ? in : zeroed((size_t) count, sizeof *out);
    call.type = double_at((MPI_Aint) in);
    void *out_origin = has_output ? (void *) ((MPI_Aint) out - (MPI_Aint) in) : MPI_BOTTOM;
    void *in_origin = is_in_place && has_output ? MPI_IN_PLACE : MPI_BOTTOM;
    EXPECT(reduction_run(&call, in_origin, out_origin) == MPI_SUCCESS);
    expect_summed_ramps(&call, out);
    MPI_Type_free(&call.type);
    if (!is_in_place) {
        free(out);
    }
    free(in);
}

/* Rank 1's data starts at its type's origin, and the others' a little past it. */
static void expect_sum_of_mixed_origins(int function, int count, MPI_Op op)
{
    int skipped = rank == 1 ? 0 : 5;
    MPI_Datatype type = double_at(skipped * (MPI_Aint) sizeof(double));
    reduction_t call = reduction_of(function, count, type, op, world);
    double *in = ramp(call.inputs), *out = zeroed((size_t) count, sizeof *out);
    EXPECT(reduction_run(&call, in - skipped, out - skipped) == MPI_SUCCESS);
    expect_summed_ramps(&call, out);
    MPI_Type_free(&type);
    free(in);
    free(out);
}

/* Stock's Allreduce and Ireduce write outside their scratch for these. */
static void past_origin(void)
{
    for (int commutes = 0; commutes < 2; commutes++) {
        MPI_Op op = op_of(add_past_origin, commutes);
        for (int function = 0; function < FUNCTIONS; function++) {
            for (int count = 1100; count < 150000; count *= 3) {
                expect_sum_past_origin(function, count, false, op);
                expect_sum_past_origin(function, count, true, op);
                expect_sum_of_mixed_origins(function, count, op);
            }
        }
        MPI_Op_free(&op);
    }
}

static int count_deletion(MPI_Datatype type, int key, void *deletions, void *state)
{
    ++*(int *) deletions;
    return MPI_SUCCESS;
}

static void expect_sum_after_freeing(int function, MPI_Aint start, int key)
{
    enum { COUNT = 3000 };
    int deletions = 0;
    MPI_Request request;
    MPI_Datatype type = double_at(start);
    MPI_Op op = op_of(add_past_origin, true);
    MPI_Comm comm;
    MPI_Comm_dup(world, &comm);
    reduction_t call = reduction_of(function, COUNT, type, op, comm);
    double *in = ramp(call.inputs), *out = zeroed(COUNT, sizeof *out);
    MPI_Type_set_attr(type, key, &deletions);
    reduction_start(&call, (char *) in - start, (char *) out - start, &request);
    MPI_Type_free(&type);
    MPI_Op_free(&op);
    MPI_Comm_free(&comm);
    if (call.form == PERSISTENT) {
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT(deletions == 0);
        memset(out, 0, COUNT * sizeof *out);
        MPI_Start(&request);
    }
    EXPECT(reduction_finish(&request) == MPI_SUCCESS);
    expect_summed_ramps(&call, out);
    EXPECT(deletions == 1);
    free(in);
    free(out);
}

/* A call's handles must last as long as its request, and no longer. */
static void freed_handles(void)
{
    int key;
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, count_deletion, &key, NULL);
    for (int round = 0; round < 2; round++) {
        for (int function = 0; function < FUNCTIONS; function++) {
            expect_sum_after_freeing(function, 0, key);
            expect_sum_after_freeing(function, 40, key);
        }
    }
    MPI_Type_free_keyval(&key);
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
    for (int function = 0; function < FUNCTIONS; function++) {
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

typedef struct {
    double value;
    int owner;
    char unsent[244];
} entry_t;

static void keep_larger(void *in, void *inout, int *count, MPI_Datatype *type)
{
    const entry_t *a = in;
    entry_t *b = inout;
    for (int i = 0; i < *count; i++) {
        entry_t larger = a[i].value > b[i].value ? a[i] : b[i];
        /* What an assignment brings along there is arbitrary. This makes an overrun show. */
        memset(larger.unsent, 0xa5, sizeof larger.unsent);
        b[i] = larger;
    }
}

static bool is_tried(int function) { return function == REDUCE || is_everywhere(); }

static void expect_entries(int function, int count, MPI_Datatype type, MPI_Op op)
{
    reduction_t call = reduction_of(function, count, type, op, world);
    entry_t *in = zeroed((size_t) call.inputs, sizeof *in),
            *out = zeroed((size_t) count, sizeof *out);
    for (int i = 0; i < call.inputs; i++) {
        in[i] = (entry_t){.value = i + rank, .owner = rank};
    }
    reduction_run(&call, in, out);
    for (int i = 0; call.terms && i < count; i++) {
        EXPECT(out[i].value == call.first + i + call.terms - 1 && out[i].owner == call.terms - 1);
    }
    free(in);
    free(out);
}

/* The op assigns all 256 bytes of a struct, of which its type describes 12. */
static void structs(void)
{
    static const int counts[] = {1, 2, 3, 4, 5, 9, 33, 127, 128, 129, 700, 3001};
    MPI_Datatype members;
    MPI_Type_create_struct(2, (int[]){1, 1},
                           (MPI_Aint[]){offsetof(entry_t, value), offsetof(entry_t, owner)},
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &members);
    MPI_Datatype type = resized(members, sizeof(entry_t));
    MPI_Op op = op_of(keep_larger, true);
    for (int function = 0; function < FUNCTIONS; function++) {
        for (int i = 0; is_tried(function) && i < COUNT_OF(counts); i++) {
            expect_entries(function, counts[i], type, op);
        }
    }
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    MPI_Type_free(&members);
}

static void add_backwards(void *in, void *inout, int *count, MPI_Datatype *type)
{
    for (int i = 0; i < *count; i++) {
        ((double *) inout)[-i] += ((double *) in)[-i];
    }
}

static void expect_backwards(int function, int count, MPI_Datatype type, MPI_Op op)
{
    reduction_t call = reduction_of(function, count, type, op, world);
    double *in = zeroed((size_t) call.inputs, sizeof *in),
           *out = zeroed((size_t) count, sizeof *out);
    for (int i = 0; i < call.inputs; i++) {
        in[call.inputs - 1 - i] = i + 1;
    }
    reduction_run(&call, in + call.inputs - 1, out + count - 1);
    for (int i = 0; call.terms && i < count; i++) {
        EXPECT(out[count - 1 - i] == call.terms * (call.first + i + 1));
    }
    free(in);
    free(out);
}

/* Stock sizes its copies wrongly for more than two elements. */
static void negative_extent(void)
{
    MPI_Datatype type = resized(MPI_DOUBLE, -(MPI_Aint) sizeof(double));
    MPI_Op op = op_of(add_backwards, true);
    expect_backwards(REDUCE, 2, type, op);
    for (int function = 0; is_everywhere() && function < FUNCTIONS; function++) {
        expect_backwards(function, 2, type, op);
        expect_backwards(function, 1100, type, op);
        expect_backwards(function, 20011, type, op);
    }
    MPI_Op_free(&op);
    MPI_Type_free(&type);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"records", records, false},
                                           {"records-across-groups", records_across_groups, false},
                                           {"larger-vector", larger_vector, false},
                                           {"bottom", bottom, false},
                                           {"past-origin", past_origin, false},
                                           {"freed-handles", freed_handles, false},
                                           {"jump", jump, false},
                                           {"lock", lock, true},
                                           {"structs", structs, false},
                                           {"negative-extent", negative_extent, false}};
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
