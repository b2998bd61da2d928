/* Fortran's MPIX_AVG is a variable, which must be set by the end of MPI_Init even if no component
 * of ours is loaded. With Open MPI's internal headers, a hook does that. */
#include "ompi/avxplus/plugin/host_check.h"
#include "ompi/mca/hook/base/base.h"
#include "ompi/mca/hook/hook.h"

#include "ompi/mpiext/reduce/mpix_reduce_bindings.h"

static void after_init(int argc, char **argv, int requested, int *provided)
{
    mpix_set_fortran_handles();
}

static const ompi_hook_base_component_t init_hook = {
    .hookm_version = {OMPI_HOOK_BASE_VERSION_1_0_0, .mca_component_name = "mpix_reduce"},
    .hookm_mpi_init_bottom = after_init,
};

/* The host's call for adding a hook works only during MPI_Init, so ours joins the hooks that are
 * linked into the host. */
static __attribute__((constructor)) void join_hooks(void)
{
    enum { ROOM = 16 };
    static const mca_base_component_t *own = &init_hook.hookm_version;
    static avxplus_static_entry_t hooks[ROOM + 2];
    int initialized = 0;
    PMPI_Initialized(&initialized);
    if (!initialized && avxplus_host_matches()) {
        hooks[0] = AVXPLUS_STATIC_ENTRY(own);
        for (int i = 0; i < ROOM && ompi_hook_base_framework.framework_static_components[i]; i++) {
            hooks[i + 1] = ompi_hook_base_framework.framework_static_components[i];
        }
        ompi_hook_base_framework.framework_static_components = hooks;
    }
}
