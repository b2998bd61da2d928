/* Sums and averages, and the order in which they are taken. */
#include "test/common/reduction.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ompi/mpiext/reduce/mpix_reduce.h"

enum { SHORT_BYTES = 8 << 10, MOST_RANKS = 64 };

static void plain(void) { expect_sums(world); }

static void by_key(void)
{
    MPI_Comm comm = deterministic_dup(world);
    expect_sums(comm);
    MPI_Comm_free(&comm);
}

static void average(void)
{
    double own = rank, mean = -1;
    MPI_Allreduce(&own, &mean, 1, MPI_DOUBLE, MPIX_AVG, world);
    EXPECT(mean == (size - 1) / 2.0);
}

static void local_average(void)
{
    double in[2] = {1, 10}, inout[2] = {3, 20};
    MPI_Reduce_local(in, inout, 2, MPI_DOUBLE, MPIX_AVG);
    EXPECT(inout[0] == 2 && inout[1] == 15);
}

/* Of either sign and many magnitudes, so that another order gives other bits. */
static double term(int owner, int element)
{
    uint64_t bits = (uint64_t) (owner * 1000003 + element + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9;
    return ldexp((double) (int64_t) bits, (int) (bits >> 20 & 7) - 63);
}

/* The tree of docs/deterministic.md, over the first `terms` ranks. The others give 0. */
static double tree_sum(int element, int terms)
{
    double values[MOST_RANKS] = {0};
    int width = 1;
    while (2 * width <= size) {
        width *= 2;
    }
    for (int owner = 0, pairs = size - width; owner < terms; owner++) {
        values[owner < 2 * pairs ? owner / 2 : owner - pairs] += term(owner, element);
    }
    for (; width > 1; width /= 2) {
        for (int i = 0; i < width / 2; i++) {
            values[i] = values[2 * i] + values[2 * i + 1];
        }
    }
    return values[0];
}

/* The caller frees the result. */
static double *sum_terms(const reduction_t *call)
{
    double *in = zeroed((size_t) call->inputs, sizeof *in);
    double *out = zeroed((size_t) call->count, sizeof *out);
    for (int i = 0; i < call->inputs; i++) {
        in[i] = term(rank, i);
    }
    reduction_run(call, in, out);
    free(in);
    return out;
}

static void expect_tree(int function, int count, MPI_Op op)
{
    EXPECT(size <= MOST_RANKS);
    reduction_t call = reduction_of(function, count, MPI_DOUBLE, op, world);
    double *out = sum_terms(&call);
    for (int i = 0; call.terms && i < count; i++) {
        EXPECT(out[i] == tree_sum(call.first + i, call.terms));
    }
    free(out);
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    for (int i = 0; i < *count; i++) {
        ((double *) inout)[i] += ((double *) in)[i];
    }
}

/* In the function that is named, or else in all. */
static void short_tree(void)
{
    MPI_Op ops[2] = {MPI_SUM};
    MPI_Op_create(add, true, &ops[1]);
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        int parts = reduction_of(function, 1, MPI_DOUBLE, MPI_SUM, world).inputs;
        bool is_chosen = !*argument(0) || function == function_named(argument(0));
        for (int i = 0; is_chosen && i < COUNT_OF(ops); i++) {
            expect_tree(function, 1, ops[i]);
            expect_tree(function, 13, ops[i]);
            expect_tree(function, SHORT_BYTES / (int) sizeof(double) / parts, ops[i]);
        }
    }
    MPI_Op_free(&ops[1]);
}

static void deterministic(void)
{
    MPI_Info info;
    char value[16] = "";
    int found;
    short_tree();
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        expect_tree(function, 20011, MPI_SUM);
    }
    MPI_Comm_get_info(world, &info);
#ifdef MPI_SESSION_NULL
    MPI_Info_get_string(info, "mpix_deterministic", &(int){sizeof value}, value, &found);
#else
    MPI_Info_get(info, "mpix_deterministic", sizeof value - 1, value, &found);
#endif
    MPI_Info_free(&info);
    EXPECT(strcmp(value, "true") == 0);
}

/* Prints a hash of all ranks' results, for each function that is named. */
static void digest(void)
{
    for (int named = 0; *argument(named); named++) {
        uint64_t own = 0, all[MOST_RANKS], hash = 0, bits;
        for (int count = 50; count <= 20000; count *= 20) {
            reduction_t call =
                reduction_of(function_named(argument(named)), count, MPI_DOUBLE, MPI_SUM, world);
            double *out = sum_terms(&call);
            for (int i = 0; call.terms && i < count; i++) {
                memcpy(&bits, &out[i], sizeof bits);
                own = own * 1000003 + bits;
            }
            free(out);
        }
        EXPECT(size <= MOST_RANKS);
        MPI_Allgather(&own, 1, MPI_UINT64_T, all, 1, MPI_UINT64_T, world);
        for (int i = 0; i < size; i++) {
            hash = hash * 1000003 + all[i];
        }
        if (rank == 0) {
            printf("digest of %s: %016" PRIx64 "\n", argument(named), hash);
        }
    }
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"plain", plain},           {"by-key", by_key},
        {"average", average},       {"local-average", local_average},
        {"short-tree", short_tree}, {"deterministic", deterministic},
        {"digest", digest}};
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
