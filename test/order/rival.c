/* coll/rival, a stand-in for hcoll or ucc: a component above ours. RIVAL_SERVES says what it does:
 * "allreduce", "scan" or "barrier" takes that call; "late" offers a module that then fails to
 * enable; anything else declines at the query. */
#include "ompi_config.h"

#include <stdlib.h>
#include <string.h>

#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/coll/base/coll_base_functions.h"
#include "ompi/mca/coll/coll.h"

#if OMPI_MAJOR_VERSION >= 6
#define API_VERSION MCA_COLL_BASE_VERSION_3_0_0
#define INSTALL(name, function) MCA_COLL_INSTALL_API(comm, name, function, module, "rival")
#else
#define INSTALL(name, function) module->coll_##name = function
#if OMPI_MAJOR_VERSION == 5
#define API_VERSION MCA_COLL_BASE_VERSION_2_4_0
#else
#define API_VERSION MCA_COLL_BASE_VERSION_2_0_0
#endif
#endif

__attribute__((visibility("default"))) extern mca_coll_base_component_t mca_coll_rival_component;

static int priority = 100;

static bool serves(const char *what)
{
    const char *choice = getenv("RIVAL_SERVES");
    return choice && strcmp(choice, what) == 0;
}

/* On three ranks, both of these reductions compute 0 + (1 + 2). */
static int enable(mca_coll_base_module_t *module, ompi_communicator_t *comm)
{
    if (serves("allreduce")) {
        INSTALL(allreduce, ompi_coll_base_allreduce_intra_basic_linear);
    } else if (serves("scan")) {
        INSTALL(scan, ompi_coll_base_scan_intra_recursivedoubling);
    } else if (serves("barrier")) {
        INSTALL(barrier, ompi_coll_base_barrier_intra_recursivedoubling);
    } else {
        return OMPI_ERR_NOT_AVAILABLE;
    }
    return OMPI_SUCCESS;
}

static mca_coll_base_module_t *query(ompi_communicator_t *comm, int *module_priority)
{
    bool offers = serves("allreduce") || serves("scan") || serves("barrier") || serves("late");
    if (!offers || OMPI_COMM_IS_INTER(comm) || ompi_comm_size(comm) == 1) {
        return NULL;
    }
    mca_coll_base_module_t *module = OBJ_NEW(mca_coll_base_module_t);
    if (module) {
        module->coll_module_enable = enable;
        module->base_data = OBJ_NEW(mca_coll_base_comm_t);
    }
    *module_priority = priority;
    return module;
}

static int start(bool progress_threads, bool mpi_threads) { return OMPI_SUCCESS; }

static int register_parameters(void)
{
    mca_base_component_var_register(&mca_coll_rival_component.collm_version, "priority", "Priority",
                                    MCA_BASE_VAR_TYPE_INT, NULL, 0, 0, OPAL_INFO_LVL_9,
                                    MCA_BASE_VAR_SCOPE_READONLY, &priority);
    return OMPI_SUCCESS;
}

mca_coll_base_component_t mca_coll_rival_component = {
    .collm_version = {API_VERSION, .mca_component_name = "rival",
                      MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                            OMPI_RELEASE_VERSION),
                      .mca_register_component_params = register_parameters},
    .collm_init_query = start,
    .collm_comm_query = query};
