/* What the Fortran and Python modules bind to. */
#include "mpix_reduce_library.h"

#include "ompi/mca/hook/base/base.h"
#include "ompi/mca/hook/hook.h"

#pragma GCC visibility push(default)
/* Zero is MPI_OP_NULL and MPI_DATATYPE_NULL. */
MPI_Fint mpix_reduce_avg_f, mpix_reduce_sum_wide_f, mpix_reduce_max_f, mpix_reduce_min_f;
MPI_Fint mpix_reduce_float16_f, mpix_reduce_bfloat16_f;
MPI_Fint mpix_reduce_sum_exact_f, mpix_reduce_exact_f;
void mpix_alloc_shared_f(const MPI_Aint *size, const MPI_Fint *comm, void *baseptr,
                         MPI_Fint *error);
void mpix_free_shared_f(void *base, MPI_Fint *error);
void mpix_op_identity_f(void *buf, const MPI_Fint *count, const MPI_Fint *type, const MPI_Fint *op,
                        MPI_Fint *error);
#pragma GCC visibility pop

static void set_handles(void)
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

static void after_init(int argc, char **argv, int requested, int *provided) { set_handles(); }

static const ompi_hook_base_component_t init_hook = {
    .hookm_version = {OMPI_HOOK_BASE_VERSION_1_0_0, .mca_component_name = "mpix_reduce"},
    .hookm_mpi_init_bottom = after_init,
};

/* Fortran's MPIX_AVG is a variable, which must be set by the end of MPI_Init even if no component
 * of ours is loaded. The host's call for adding a hook works only during MPI_Init, so ours joins
 * the hooks that are linked into the host. */
static __attribute__((constructor)) void set_handles_when_possible(void)
{
    enum { ROOM = 16 };
    static const mca_base_component_t *own = &init_hook.hookm_version;
    static avxplus_static_entry_t hooks[ROOM + 2];
    int initialized = 0, finalized = 0;
    PMPI_Initialized(&initialized);
    PMPI_Finalized(&finalized);
    if (initialized && !finalized) {
        set_handles();
    } else if (!initialized && avxplus_host_matches()) {
        hooks[0] = AVXPLUS_STATIC_ENTRY(own);
        for (int i = 0; i < ROOM && ompi_hook_base_framework.framework_static_components[i]; i++) {
            hooks[i + 1] = ompi_hook_base_framework.framework_static_components[i];
        }
        ompi_hook_base_framework.framework_static_components = hooks;
    }
}
