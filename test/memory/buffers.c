/* What a call leaves in the program's buffers, and how much memory it takes beside them. */
#include "test/common/reduction.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void expect_rest_kept(int function, int count)
{
    reduction_t call = reduction_of(function, count, MPI_DOUBLE, MPI_SUM, world);
    double *data = zeroed((size_t) call.inputs, sizeof *data);
    for (int i = 0; i < call.inputs; i++) {
        data[i] = i + 1;
    }
    EXPECT(reduction_run(&call, MPI_IN_PLACE, data) == MPI_SUCCESS);
    for (int i = 0; i < call.inputs; i++) {
        EXPECT(data[i] == (i < count ? size * (call.first + i + 1.0) : i + 1));
    }
    free(data);
}

/* Each block is longer than the one before, so a result covers more than the first. */
static void expect_rest_kept_if_uneven(int unit)
{
    int *counts = zeroed((size_t) size, sizeof *counts);
    int total = unit * size * (size + 1) / 2, first = unit * rank * (rank + 1) / 2;
    double *data = zeroed((size_t) total, sizeof *data);
    describe("uneven blocks of %d and more", unit);
    for (int i = 0; i < size; i++) {
        counts[i] = unit * (i + 1);
    }
    for (int i = 0; i < total; i++) {
        data[i] = i + 1;
    }
    MPI_Reduce_scatter(MPI_IN_PLACE, data, counts, MPI_DOUBLE, MPI_SUM, world);
    for (int i = 0; i < total; i++) {
        EXPECT(data[i] == (i < counts[rank] ? size * (first + i + 1.0) : i + 1));
    }
    free(counts);
    free(data);
}

static void scatter_in_place(void)
{
    static const int counts[] = {729, 3, 40001};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        for (int form = 0; form < FORM_COUNT; form++) {
            expect_rest_kept(FUNCTION_OF(SCATTER_BLOCK, form), counts[i]);
            expect_rest_kept(FUNCTION_OF(SCATTER, form), counts[i]);
        }
        expect_rest_kept_if_uneven(counts[i]);
    }
}

/* For valgrind, which reports the first branch on a result that it takes for unset. */
static void unset_padding(void)
{
    enum { COUNT = 5000 };
    struct {
        double value;
        int index;
    } *in = malloc(COUNT * sizeof *in), *out = malloc(COUNT * sizeof *out);
    EXPECT(in && out);
    for (int i = 0; i < COUNT; i++) {
        in[i].value = i + rank;
        in[i].index = rank;
    }
    for (int i = 0; i < 2; i++) {
        MPI_Allreduce(in, out, COUNT, MPI_DOUBLE_INT, MPI_MAXLOC, world);
        EXPECT(out[COUNT - 1].index == size - 1);
        expect_sum(ALLREDUCE, 2 * COUNT, world);
        expect_sum(ALLREDUCE, 1000, world);
    }
    free(in);
    free(out);
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    MPI_Aint lower, extent;
    MPI_Type_get_extent(*type, &lower, &extent);
    for (size_t i = 0; i < (size_t) *count; i++) {
        size_t at = i * (size_t) extent / sizeof(double);
        ((double *) inout)[at] += ((double *) in)[at];
    }
}

static MPI_Datatype double_with_gap(void)
{
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_DOUBLE, 0, 2 * sizeof(double), &type);
    MPI_Type_commit(&type);
    return type;
}

/* Arguments: FUNCTION MIB MOST_VECTORS [gaps]. The last but one bounds the extra memory. */
static void user_op_memory(void)
{
    enum { ALLOWANCE_KIB = 4 << 10 };
    size_t bytes = (size_t) strtol(argument(1), NULL, 10) << 20;
    size_t stride = *argument(3) ? 2 : 1, count = bytes / sizeof(double) / stride;
    MPI_Op op;
    MPI_Op_create(add, true, &op);
    reduction_t call = reduction_of(function_named(argument(0)), (int) count,
                                    stride > 1 ? double_with_gap() : MPI_DOUBLE, op, world);
    double *in = zeroed(bytes, 1), *out = zeroed(bytes, 1);
    for (size_t i = 0; i < count; i++) {
        in[i * stride] = (double) i;
        out[i * stride] = -1;
    }
    expect_sum(ALLREDUCE, 1, world);
    long before = peak_kib();
    EXPECT(reduction_run(&call, in, out) == MPI_SUCCESS);
    long growth = peak_kib() - before;
    printf("rank %d grew by %ld KiB\n", rank, growth);
    EXPECT(growth <= strtol(argument(2), NULL, 10) * (long) (bytes >> 10) + ALLOWANCE_KIB);
    for (size_t i = 0; call.terms && i < count; i++) {
        EXPECT(out[i * stride] == call.terms * (double) i);
    }
    MPI_Op_free(&op);
    free(in);
    free(out);
}

/* On two ranks. One element has over 2 GiB, in so many blocks that the host must pack it. */
static void huge_element(void)
{
    enum { BLOCKS = 4200, BLOCK_DOUBLES = 1 << 16, STRIDE = BLOCK_DOUBLES + 1 };
    size_t last = (size_t) BLOCKS * STRIDE - 2;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Type_vector(BLOCKS, BLOCK_DOUBLES, STRIDE, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(add, true, &op);
    double *data = zeroed(last + 1, sizeof *data);
    data[last] = rank + 1;
    expect_sum(ALLREDUCE, 1, world);
    MPI_Exscan(MPI_IN_PLACE, data, 1, type, op, world);
    EXPECT(data[last] == 1);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    free(data);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"scatter-in-place", scatter_in_place},
                                           {"unset-padding", unset_padding},
                                           {"user-op-memory", user_op_memory},
                                           {"huge-element", huge_element}};
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
