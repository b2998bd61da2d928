/* Programs whose very first call is the one under test. Any traffic before it would make the
 * launcher fetch the other ranks' data, and hide a fault in how we read it. */
#include "test/common/reduction.h"

static void nothing(void) {}

/* The argument is the function. */
static void reduction(void) { expect_sum(function_named(argument(0)), 1, world); }

static void dup_first(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(world, &comm);
    expect_sum(ALLREDUCE, 1, comm);
    MPI_Comm_free(&comm);
}

/* coll/han sets itself up, or gives up, in whichever collective comes first. The sums are short,
 * since 4.1.4's can crash on long ones. */
static void short_sums(void)
{
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        expect_sum(function, 1, world);
    }
}

static void broadcast_first(void)
{
    int value = rank;
    MPI_Bcast(&value, 1, MPI_INT, size - 1, world);
    EXPECT(value == size - 1);
    short_sums();
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"nothing", nothing},
                                           {"reduction", reduction},
                                           {"dup", dup_first},
                                           {"short-sums", short_sums},
                                           {"broadcast", broadcast_first}};
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
