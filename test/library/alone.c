/* What a library that was built alone does with all that is not an exact sum. Usage: alone SCENARIO
 */
#include <mpix_reduce.h>

#include "../common/scenario.h"

#define WORLD MPI_COMM_WORLD

static void without_components(void)
{
    double value = 1, *memory;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    EXPECT(MPIX_Op_identity(&value, 1, MPI_DOUBLE, MPI_SUM) == MPI_ERR_UNSUPPORTED_OPERATION);
    EXPECT(MPIX_Alloc_shared(sizeof value, WORLD, &memory) == MPI_SUCCESS);
    MPI_Allreduce(&value, memory, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    EXPECT(*memory == size && MPIX_Free_shared(memory) == MPI_SUCCESS);
}

static void average(void)
{
    double value = rank;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPIX_AVG, WORLD);
    EXPECT(value == (size - 1) / 2.0);
}

static void identity(void)
{
    double value = 0;
    MPIX_Op_identity(&value, 1, MPI_DOUBLE, MPI_PROD);
    EXPECT(value == 1);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"without-components", without_components}, {"average", average}, {"identity", identity}};
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
