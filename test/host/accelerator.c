/* A stand-in for Open MPI 6's coll/accelerator, which is built only beside a GPU's libraries. Like
 * that one, it has priority 78 and does not hand MPI_Reduce_local down. */
#include "ompi_config.h"

#include <stdio.h>

#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/coll/base/coll_base_functions.h"
#include "ompi/mca/coll/coll.h"

#if OMPI_MAJOR_VERSION >= 6

__attribute__((
    visibility("default"))) extern mca_coll_base_component_t mca_coll_accelerator_component;

static int priority = 78;

static int enable(mca_coll_base_module_t *module, ompi_communicator_t *comm)
{
    MCA_COLL_INSTALL_API(comm, reduce_local, mca_coll_base_reduce_local, module, "accelerator");
    puts("the mock is enabled");
    return OMPI_SUCCESS;
}

static mca_coll_base_module_t *query(ompi_communicator_t *comm, int *module_priority)
{
    mca_coll_base_module_t *module = OBJ_NEW(mca_coll_base_module_t);
    if (module) {
        module->coll_module_enable = enable;
    }
    *module_priority = priority;
    return module;
}

static int start(bool progress_threads, bool mpi_threads) { return OMPI_SUCCESS; }

static int register_priority(void)
{
    mca_base_component_var_register(&mca_coll_accelerator_component.collm_version, "priority", "",
                                    MCA_BASE_VAR_TYPE_INT, NULL, 0, 0, OPAL_INFO_LVL_9,
                                    MCA_BASE_VAR_SCOPE_READONLY, &priority);
    return OMPI_SUCCESS;
}

mca_coll_base_component_t mca_coll_accelerator_component = {
    .collm_version = {MCA_COLL_BASE_VERSION_3_0_0, .mca_component_name = "accelerator",
                      MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                            OMPI_RELEASE_VERSION),
                      .mca_register_component_params = register_priority},
    .collm_init_query = start,
    .collm_comm_query = query};

#endif
