#include "mpix_reduce_bindings.h"

#pragma GCC visibility push(default)
/* Until they are set, they are no valid handles. */
MPI_Fint mpix_reduce_avg_f, mpix_reduce_sum_wide_f, mpix_reduce_max_f, mpix_reduce_min_f;
MPI_Fint mpix_reduce_float16_f, mpix_reduce_bfloat16_f;
MPI_Fint mpix_reduce_sum_exact_f, mpix_reduce_exact_f;
void mpix_alloc_shared_f(const MPI_Aint *size, const MPI_Fint *comm, void *baseptr,
                         MPI_Fint *error);
void mpix_free_shared_f(void *base, MPI_Fint *error);
void mpix_op_identity_f(void *buf, const MPI_Fint *count, const MPI_Fint *type, const MPI_Fint *op,
                        MPI_Fint *error);
#pragma GCC visibility pop

void mpix_set_fortran_handles(void)
{
    mpix_reduce_avg_f = PMPI_Op_c2f(MPIX_AVG);
    mpix_reduce_sum_wide_f = PMPI_Op_c2f(MPIX_SUM_WIDE);
    mpix_reduce_max_f = PMPI_Op_c2f(MPIX_MAX);
    mpix_reduce_min_f = PMPI_Op_c2f(MPIX_MIN);
    mpix_reduce_sum_exact_f = PMPI_Op_c2f(MPIX_SUM_EXACT);
    mpix_reduce_exact_f = PMPI_Type_c2f(MPIX_EXACT);
    mpix_reduce_float16_f = PMPI_Type_c2f(MPIX_FLOAT16);
    mpix_reduce_bfloat16_f = PMPI_Type_c2f(MPIX_BFLOAT16);
}

void mpix_op_identity_f(void *buf, const MPI_Fint *count, const MPI_Fint *type, const MPI_Fint *op,
                        MPI_Fint *error)
{
    mpix_give_status(MPIX_Op_identity(buf, (int) *count, PMPI_Type_f2c(*type), PMPI_Op_f2c(*op)),
                     error);
}

void mpix_alloc_shared_f(const MPI_Aint *size, const MPI_Fint *comm, void *baseptr, MPI_Fint *error)
{
    mpix_give_status(MPIX_Alloc_shared(*size, PMPI_Comm_f2c(*comm), baseptr), error);
}

void mpix_free_shared_f(void *base, MPI_Fint *error)
{
    mpix_give_status(MPIX_Free_shared(base), error);
}

/* In a process that has loaded another kind of MPI, our calls may end up there, and any call with a
 * handle would crash. */
static bool is_own_kind_of_mpi(void)
{
    char *banner = calloc(8192, 1); /* the most that any MPI writes; too much for a small stack */
    int length;
    bool is_open_mpi = banner && PMPI_Get_library_version(banner, &length) == MPI_SUCCESS
                       && strstr(banner, "Open MPI");
    free(banner);
#ifdef OPEN_MPI
    return is_open_mpi;
#else
    return !is_open_mpi;
#endif
}

bool mpix_own_mpi_runs(void)
{
    int initialized = 0, finalized = 0;
    PMPI_Initialized(&initialized);
    PMPI_Finalized(&finalized);
    return initialized && !finalized && is_own_kind_of_mpi();
}

/* For a library that is loaded after MPI_Init. The files in fortran/ see to the other case. */
static __attribute__((constructor)) void set_handles_if_running(void)
{
    if (mpix_own_mpi_runs()) {
        mpix_set_fortran_handles();
    }
}
