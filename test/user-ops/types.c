/* A user's op can work on any legal type. */
#include "test/common/reduction.h"

#include <stdlib.h>
#include <string.h>

static MPI_Datatype resized(MPI_Datatype type, MPI_Aint extent)
{
    MPI_Type_create_resized(type, 0, extent, &type);
    MPI_Type_commit(&type);
    return type;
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
    for (int form = 0; form < FORM_COUNT; form++) {
        for (int i = 0; i < 2 * COUNT_OF(kinds); i++) {
            expect_sum_at_bottom(FUNCTION_OF(kinds[i / 2], form), 3, i % 2, op);
            if (is_everywhere()) {
                expect_sum_at_bottom(FUNCTION_OF(kinds[i / 2], form), 3000, i % 2, op);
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
        for (int function = 0; function < FUNCTION_COUNT; function++) {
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
        for (int function = 0; function < FUNCTION_COUNT; function++) {
            expect_sum_after_freeing(function, 0, key);
            expect_sum_after_freeing(function, 40, key);
        }
    }
    MPI_Type_free_keyval(&key);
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
    for (int function = 0; function < FUNCTION_COUNT; function++) {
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
    for (int function = 0; is_everywhere() && function < FUNCTION_COUNT; function++) {
        expect_backwards(function, 2, type, op);
        expect_backwards(function, 1100, type, op);
        expect_backwards(function, 20011, type, op);
    }
    MPI_Op_free(&op);
    MPI_Type_free(&type);
}

enum { ROWS = 3 };

static void add_columns(void *in, void *inout, int *count, MPI_Datatype *type)
{
    MPI_Aint start, bytes;
    MPI_Type_get_true_extent(*type, &start, &bytes);
    size_t width = ((size_t) bytes / sizeof(double) - 1) / (ROWS - 1);
    for (size_t row = 0; row < ROWS; row++) {
        const double *from = (double *) in + row * width;
        double *to = (double *) inout + row * width;
        for (int i = 0; i < *count; i++) {
            to[i] += from[i];
        }
    }
}

static void expect_columns(int function, int count, MPI_Op op)
{
    reduction_t call = reduction_of(function, count, MPI_DOUBLE, op, world);
    int width = call.inputs;
    MPI_Datatype column;
    MPI_Type_vector(ROWS, 1, width, MPI_DOUBLE, &column);
    call.type = resized(column, sizeof(double));
    double *in = ramp(ROWS * width);
    double *out = zeroed((size_t) ROWS * (size_t) width, sizeof *out);
    EXPECT(reduction_run(&call, in, out) == MPI_SUCCESS);
    for (int row = 0; call.terms && row < ROWS; row++) {
        for (int i = 0; i < count; i++) {
            int place = row * width + i;
            EXPECT(out[place] == call.terms * in[call.first + place]);
        }
    }
    MPI_Type_free(&call.type);
    MPI_Type_free(&column);
    free(in);
    free(out);
}

/* A matrix's column reaches far past its extent. The Reduce of coll/han overruns its scratch. */
static void columns(void)
{
    MPI_Op op = op_of(add_columns, true);
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        expect_columns(function, 400, op);
        expect_columns(function, 20011, op);
    }
    MPI_Op_free(&op);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"bottom", bottom},   {"past-origin", past_origin}, {"freed-handles", freed_handles},
        {"structs", structs}, {"columns", columns},         {"negative-extent", negative_extent}};
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
