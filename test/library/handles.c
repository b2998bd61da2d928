/* The MPIX handles: how long they live, and their identities. Usage: handles SCENARIO */
#include "ompi/mpiext/reduce/mpix_reduce.h"

#include <math.h>

#include "test/common/watched.h"

/* An MPI_Finalize that freed a handle first would leave it null, or dangling. */
static int use_handles(MPI_Comm comm, int key, void *value, void *state)
{
    uint16_t two = 0x4000, four = 0x4080;
    float mine = (float) rank;
    EXPECT(MPIX_AVG != MPI_OP_NULL && MPIX_BFLOAT16 != MPI_DATATYPE_NULL);
    MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_FLOAT, MPIX_AVG, MPI_COMM_WORLD);
    MPI_Reduce_local(&two, &four, 1, MPIX_BFLOAT16, MPIX_SUM_WIDE);
    EXPECT(mine == (float) (size - 1) / 2 && four == 0x40c0);
    puts("the callback got its average");
    return MPI_SUCCESS;
}

static void use_at_finalize(void)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, use_handles, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static void made_after_the_callback(void)
{
    use_at_finalize();
    EXPECT(MPIX_AVG != MPI_OP_NULL);
}

static void identities(void)
{
    const struct {
        MPI_Op op;
        double value;
        uint16_t float16, bfloat16;
    } rows[] = {{MPIX_MAX, -INFINITY, 0xfc00, 0xff80},
                {MPIX_MIN, INFINITY, 0x7c00, 0x7f80},
                {MPIX_SUM_WIDE, 0, 0, 0}};
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; i < 3; i++) {
        uint16_t half = 1, brain = 1;
        float single = 1;
        double twice = 1;
        long double extended = 1;
        int integer = 1;
        MPIX_Op_identity(&half, 1, MPIX_FLOAT16, rows[i].op);
        MPIX_Op_identity(&brain, 1, MPIX_BFLOAT16, rows[i].op);
        MPIX_Op_identity(&single, 1, MPI_FLOAT, rows[i].op);
        MPIX_Op_identity(&twice, 1, MPI_DOUBLE, rows[i].op);
        MPIX_Op_identity(&extended, 1, MPI_LONG_DOUBLE, rows[i].op);
        EXPECT(half == rows[i].float16 && brain == rows[i].bfloat16);
        EXPECT(single == rows[i].value && twice == rows[i].value && extended == rows[i].value);
        EXPECT(MPIX_Op_identity(&integer, 1, MPI_INT, rows[i].op) == MPI_ERR_OP && integer == 1);
    }
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"made-after-the-callback", made_after_the_callback},
                                           {"made-in-the-callback", use_at_finalize},
                                           {"identities", identities}};
    return run_watched_scenario(argc, argv, scenarios, sizeof scenarios / sizeof *scenarios);
}
