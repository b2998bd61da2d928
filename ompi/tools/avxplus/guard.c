/* Stops a job that asks for determinism on an Open MPI for which the user did not run "avxplus
 * enable", unless another build serves it. loader.c adds this component only there, and only if
 * coll_ordered_enable is set. It is an op component, since only MPI processes open those. */
#include "ompi/avxplus/plugin/component.h"

#include "ompi/mca/op/op.h"

static int guard_register(void)
{
    return avxplus_determinism_is_at_stake() ? OMPI_SUCCESS : OMPI_ERR_NOT_AVAILABLE;
}

/* By now every op component has registered. */
static int guard_open(void)
{
    if (mca_base_var_find("ompi", "op", AVXPLUS_OP_NAME, "report") < 0) {
        avxplus_deny_determinism("\"avxplus enable\" was run for another Open MPI");
    }
    return OMPI_ERR_NOT_AVAILABLE;
}

__attribute__((visibility("default"))) ompi_op_base_component_1_0_0_t mca_op_avxguard_component = {
    .opc_version = {OMPI_OP_BASE_VERSION_1_0_0, .mca_component_name = "avxguard",
                    .mca_register_component_params = guard_register,
                    .mca_open_component = guard_open}};
