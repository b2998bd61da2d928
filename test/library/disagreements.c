/* Exact sums whose ranks disagree, on three ranks of any MPI. */
#include <math.h>
#include <mpix_reduce.h>

#include "../common/scenario.h"

enum { MOST_FIELDS = 70000 };

static const int field_counts[] = {0, 1, 2, 3, 16, 17, 20, 40, MOST_FIELDS};
enum { FIELD_COUNTS = sizeof field_counts / sizeof *field_counts };

static double sums[2 * MOST_FIELDS];

static void expect_error(int status, int expected, MPI_Comm comm)
{
    double one = 1, total = 0;
    EXPECT(status == expected && sums[0] == 0 && sums[1] == 0);
    EXPECT(MPIX_Sum_exact(&one, 1, 1, 0, MPI_DOUBLE, &total, comm) == MPI_SUCCESS && total >= 1);
}

static void check_counts(MPI_Comm comm, int odd_rank)
{
    const double x = 1;
    for (int i = 0; i < FIELD_COUNTS; i++) {
        for (int k = 0; k < FIELD_COUNTS; k++) {
            int fields = field_counts[rank == odd_rank ? i : k];
            describe("with %d fields", fields);
            if (i != k) {
                expect_error(MPIX_Sum_exact(&x, 1, fields, 0, MPI_DOUBLE, sums, comm), MPI_ERR_DIMS,
                             comm);
            }
        }
    }
}

static void check_types(MPI_Comm comm, int odd_rank)
{
    const double x[2] = {1, 1};
    bool is_odd = rank == odd_rank;
    const MPI_Datatype others[] = {MPI_FLOAT, MPI_C_DOUBLE_COMPLEX};
    for (int i = 1; i < FIELD_COUNTS; i++) {
        int fields = field_counts[i];
        for (int k = 0; k < 2; k++) {
            MPI_Datatype type = is_odd ? others[k] : MPI_DOUBLE;
            expect_error(MPIX_Sum_exact(x, 1, fields, 0, type, sums, comm), MPI_ERR_TYPE, comm);
        }
        expect_error(MPIX_Sum_exact(x, 1, fields, 0, is_odd ? MPI_INT : MPI_DOUBLE, sums, comm),
                     is_odd ? MPI_ERR_TYPE : MPI_ERR_ARG, comm);
        expect_error(MPIX_Sum_exact(x, 1, is_odd ? -1 : fields, 0, MPI_DOUBLE, sums, comm),
                     is_odd ? MPI_ERR_COUNT : MPI_ERR_ARG, comm);
    }
}

/* The mean of 10, 20 and 30 is one rank's own count. */
static void check_mean(void)
{
    const double x = 1;
    expect_error(MPIX_Sum_exact(&x, 1, 10 * (1 + rank), 0, MPI_DOUBLE, sums, MPI_COMM_WORLD),
                 MPI_ERR_DIMS, MPI_COMM_WORLD);
}

static void errors(void)
{
    MPI_Comm half, inter;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_split(MPI_COMM_WORLD, rank > 0, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank == 0, 0, &inter);
    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    check_mean();
    for (int odd_rank = 0; odd_rank < size; odd_rank++) {
        check_counts(MPI_COMM_WORLD, odd_rank);
        check_types(MPI_COMM_WORLD, odd_rank);
        check_counts(inter, odd_rank);
        check_types(inter, odd_rank);
    }
}

/* Rank 0 has floats, rank 1 doubles beyond them, and rank 2 products beyond those. */
static void check_unlike_terms(int fields)
{
    const float single = 1.5F;
    const double large[] = {0x1p1000, 2, -0x1p1000}, factors[] = {0x1p1000, 4, 0x1p1000};
    if (rank == 0) {
        MPIX_Sum_exact_mixed(&single, 1, fields, 0, MPI_FLOAT, sums, MPI_DOUBLE, MPI_COMM_WORLD);
    } else if (rank == 1) {
        MPIX_Sum_exact(large, 3, fields, 0, MPI_DOUBLE, sums, MPI_COMM_WORLD);
    } else {
        MPIX_Dot_exact(large, factors, 3, fields, 0, 0, MPI_DOUBLE, sums, MPI_COMM_WORLD);
    }
    EXPECT(sums[0] == 11.5 && sums[fields - 1] == 11.5);
}

static void check_rank_without_terms(int fields)
{
    const double x[] = {0x1p-900, 1.5, 0x1p900, 0x1p-900};
    float *floats = (float *) (void *) sums;
    if (rank == 0) {
        MPIX_Sum_exact(NULL, 0, fields, 0, MPI_FLOAT, floats, MPI_COMM_WORLD);
        EXPECT(floats[0] == 3 && floats[fields - 1] == 3);
        MPIX_Sum_exact_mixed(NULL, 0, fields, 0, MPI_FLOAT, sums, MPI_C_DOUBLE_COMPLEX,
                             MPI_COMM_WORLD);
    } else {
        MPIX_Sum_exact(x, 2, fields, 0, MPI_DOUBLE, sums, MPI_COMM_WORLD);
        EXPECT(sums[0] == 3 && sums[fields - 1] == 3);
        MPIX_Sum_exact(x, 2, fields, 0, MPI_C_DOUBLE_COMPLEX, sums, MPI_COMM_WORLD);
    }
    EXPECT(sums[2 * fields - 2] == 0x1p901 && sums[2 * fields - 1] == 3);
}

/* Terms on both sides of each edge of the first message's digits, whichever those are now. */
static void check_every_magnitude(void)
{
    for (int exponent = -1074; exponent < 1020; exponent++) {
        double x[2] = {ldexp(rank == 1 ? -3 : 2, exponent), ldexp(1, -exponent / 8)};
        MPI_Comm fresh = MPI_COMM_WORLD;
        if (exponent % 2 && abs(exponent) < 500) {
            MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
        }
        describe("at 2^%d", exponent);
        MPIX_Sum_exact(x, 1, 1, 0, exponent % 3 ? MPI_DOUBLE : MPI_C_DOUBLE_COMPLEX, sums, fresh);
        EXPECT(sums[0] == ldexp(1, exponent) && (exponent % 3 || sums[1] == 3 * x[1]));
        if (fresh != MPI_COMM_WORLD) {
            MPI_Comm_free(&fresh);
        }
    }
}

static void answers(void)
{
    for (int i = 1; i < FIELD_COUNTS; i++) {
        check_unlike_terms(field_counts[i]);
        check_rank_without_terms(field_counts[i]);
    }
    check_every_magnitude();
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"errors", errors}, {"answers", answers}};
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
