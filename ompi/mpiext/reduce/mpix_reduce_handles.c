/* The MPIX ops and types. To the host they are a user's; coll/mpix knows them by their names. */
#include "mpix_reduce_library.h"

#include <pthread.h>
#include <stddef.h>
#include <unistd.h>

#include "ompi/avxplus/common/extension_names.h"
#include "ompi/mpiext/reduce/exact/kernels/table.h"

static pthread_once_t made = PTHREAD_ONCE_INIT;
static MPI_Op average, wide_sum, maximum, minimum, exact_sum;
static MPI_Datatype float16, bfloat16, exact;

/* Only a layer that does not know the op ever calls its function. */
static void stop_the_job(void *in, void *inout, int *count, MPI_Datatype *type)
{
    dprintf(STDERR_FILENO,
            "avxplus: MPIX_AVG, MPIX_SUM_WIDE, MPIX_MAX and MPIX_MIN need the coll/mpix component,"
            "\n%s.\n",
            mpix_why_unserved());
    PMPI_Abort(MPI_COMM_WORLD, MPI_ERR_OP);
}

/* A user's function cannot return an error. */
static void merge_exact(void *in, void *inout, int *count, MPI_Datatype *type)
{
    if (*type != exact) {
        fputs("avxplus: MPIX_SUM_EXACT is defined on MPIX_EXACT only (MPI_ERR_OP).\n", stderr);
        PMPI_Abort(MPI_COMM_WORLD, MPI_ERR_OP);
        return;
    }
    for (int i = 0; i < *count; i++) {
        exact_merge((exact_accumulator_t *) inout + i, (const exact_accumulator_t *) in + i);
    }
}

static MPI_Op make_named_op(const char *name, MPI_User_function *function, bool commutative)
{
    MPI_Op op = MPI_OP_NULL;
    const avxplus_bridge_t *bridge = mpix_bridge();
    if (PMPI_Op_create(function, commutative, &op) == MPI_SUCCESS && bridge) {
        bridge->name_op(op, name);
    }
    return op;
}

/* Declared non-commutative, so that hierarchical layers hand it down whole and never average
 * averages. */
static MPI_Op make_op(const char *name) { return make_named_op(name, stop_the_job, false); }

/* Two unlike parts, because MPI_Accumulate would add a type of like parts as integers. */
static MPI_Datatype make_type(const char *name, int counts[2], MPI_Aint second_at,
                              MPI_Datatype parts[2])
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    PMPI_Type_create_struct(2, counts, (MPI_Aint[]){0, second_at}, parts, &type);
    PMPI_Type_set_name(type, name);
    PMPI_Type_commit(&type);
    return type;
}

static MPI_Datatype make_half(const char *name)
{
    return make_type(name, (int[]){1, 1}, 1, (MPI_Datatype[]){MPI_UINT8_T, MPI_INT8_T});
}

/* They are never freed. MPI_Finalize runs the delete callbacks of the program's attributes, which
 * may use them, and no callback of ours can be sure to come last. */
static void make_handles(void)
{
    average = make_op(AVXPLUS_AVG_NAME);
    wide_sum = make_op(AVXPLUS_SUM_WIDE_NAME);
    maximum = make_op(AVXPLUS_MAX_NAME);
    minimum = make_op(AVXPLUS_MIN_NAME);
    float16 = make_half(AVXPLUS_FLOAT16_NAME);
    bfloat16 = make_half(AVXPLUS_BFLOAT16_NAME);
    exact_sum = make_named_op(AVXPLUS_SUM_EXACT_NAME, merge_exact, true);
    exact =
        make_type(AVXPLUS_EXACT_NAME, (int[]){EXACT_DIGITS, 2}, offsetof(exact_accumulator_t, load),
                  (MPI_Datatype[]){MPI_INT64_T, MPI_UINT32_T});
}

#define DEFINE_ACCESSOR(type, name, handle) \
    type name(void)                         \
    {                                       \
        pthread_once(&made, make_handles);  \
        return handle;                      \
    }

DEFINE_ACCESSOR(MPI_Op, mpix_reduce_avg, average)
DEFINE_ACCESSOR(MPI_Op, mpix_reduce_sum_wide, wide_sum)
DEFINE_ACCESSOR(MPI_Op, mpix_reduce_max, maximum)
DEFINE_ACCESSOR(MPI_Op, mpix_reduce_min, minimum)
DEFINE_ACCESSOR(MPI_Op, mpix_reduce_sum_exact, exact_sum)
DEFINE_ACCESSOR(MPI_Datatype, mpix_reduce_exact, exact)
DEFINE_ACCESSOR(MPI_Datatype, mpix_reduce_float16, float16)
DEFINE_ACCESSOR(MPI_Datatype, mpix_reduce_bfloat16, bfloat16)
