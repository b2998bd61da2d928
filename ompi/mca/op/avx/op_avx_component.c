/* The op component's entry points and parameters. */
#include "op_avx.h"

#include "ompi/avxplus/plugin/component.h"
#include "ompi/mca/hook/base/base.h"
#include "op_avx_types.h"

/* Open MPI's own vector components have 50. Even the portable flavor outranks them, because the
 * collectives need our kernels, and a result must not depend on which call computed it. */
enum { DEFAULT_PRIORITY = 60 };

static char *flavor;
static int priority;
static char *report;
static char *report_file;

void op_avx_register_parameter(const char *name, const char *help, mca_base_var_type_t type,
                               mca_base_var_enum_t *choices, mca_base_var_flag_t flags,
                               void *storage)
{
    int index = mca_base_component_var_register(&op_avx_service.super.opc_version, name, help, type,
                                                choices, 0, flags, OPAL_INFO_LVL_1,
                                                MCA_BASE_VAR_SCOPE_READONLY, storage);
    if (index >= 0 && strcmp(AVXPLUS_OP_NAME, "avx") != 0) {
        mca_base_var_register_synonym(index, "ompi", "op", "avx", name, 0);
    }
}

static int component_register(void)
{
    int status = avxplus_component_register();
    if (status != OMPI_SUCCESS) {
        return status;
    }

    flavor = "auto";
    op_avx_register_parameter("flavor", "Kernels to use: auto, avx512, avx2, avx, neon or scalar",
                              MCA_BASE_VAR_TYPE_STRING, NULL, 0, &flavor);
    priority = DEFAULT_PRIORITY;
    op_avx_register_parameter(
        "priority", "Priority of the avxplus kernels; Open MPI's own vector kernels have 50",
        MCA_BASE_VAR_TYPE_INT, NULL, 0, &priority);

    report = "off";
    op_avx_register_parameter(
        "report", "Who prints a summary of their reductions at MPI_Finalize: off, rank0 or all",
        MCA_BASE_VAR_TYPE_STRING, NULL, 0, &report);
    report_file = NULL;
    op_avx_register_parameter("report_file", "A .csv or .json file for the summary of all ranks",
                              MCA_BASE_VAR_TYPE_STRING, NULL, 0, &report_file);
#ifndef AVXPLUS_PLUGIN
    op_avx_register_stock_parameters();
#endif
    return OMPI_SUCCESS;
}

/* The choice is made here, between all registering and any init query: by now the stock component
 * has registered its parameters, and it has not yet had the chance to withdraw them. */
static int component_open(void)
{
    op_avx_service.kernels = NULL;
    op_avx_service.exact = NULL;
    op_avx_service.clock = NULL;
    if (!avxplus_enabled || op_avx_stock_is_excluded()) {
        opal_output_verbose(1, ompi_op_base_framework.framework_output,
                            "op:avxplus: turned off by %s",
                            avxplus_enabled ? "--mca op ^avx" : "mpi_avxplus_enable");
        return OMPI_SUCCESS;
    }
    op_avx_register_stock_parameters();
    op_avx_select_flavor(avxplus_trimmed(flavor).text);
    op_avx_report_configure(avxplus_trimmed(report).text, avxplus_trimmed(report_file).text);
    return OMPI_SUCCESS;
}

static void finish_init(int argc, char **argv, int requested, int *provided)
{
    /* With all three coll components off, only this one is there to notice. */
    if (!op_avx_service.engine && avxplus_determinism_is_at_stake()) {
        avxplus_stop_undetermined("its coll/ordered component is switched off");
    }
    op_avx_report_join_world();
}

static ompi_hook_base_component_t init_hook = {.hookm_mpi_init_bottom = finish_init};

static bool host_takes_hooks(void)
{
    return ompi_hook_base_framework.framework_flags & MCA_BASE_FRAMEWORK_FLAG_OPEN;
}

static int component_init_query(bool progress_threads, bool mpi_threads)
{
    if (!op_avx_service.kernels) {
        return OMPI_ERR_NOT_SUPPORTED;
    }
    if (host_takes_hooks()) {
        ompi_hook_base_register_callbacks(&init_hook);
    }
    op_avx_report_start();
    return OMPI_SUCCESS;
}

static ompi_op_base_module_t *component_op_query(ompi_op_t *op, int *module_priority)
{
    *module_priority = priority;
    return op_avx_module_for(op);
}

static int component_close(void)
{
    op_avx_report_stop();
    if (host_takes_hooks()) {
        ompi_hook_base_deregister_callbacks(&init_hook);
    }
    return avxplus_component_close();
}

avxplus_service_t AVXPLUS_OP_SYMBOL = {
    .super =
        {
            .opc_version =
                {
                    OMPI_OP_BASE_VERSION_1_0_0,
                    .mca_component_name = AVXPLUS_OP_NAME,
                    MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                          OMPI_RELEASE_VERSION),
                    .mca_register_component_params = component_register,
                    .mca_open_component = component_open,
                    .mca_close_component = component_close,
                    .reserved = AVXPLUS_SERVICE_TAG,
                },
            .opc_data = {.param_field = MCA_BASE_METADATA_PARAM_CHECKPOINT},
            .opc_init_query = component_init_query,
            .opc_op_query = component_op_query,
        },
    .lane_of = op_avx_lane_of,
    .installed = op_avx_installed,
    .fill_identity = op_avx_fill_identity,
    .withdraw = op_avx_withdraw,
};
AVXPLUS_OFFER_STATIC(op, avx)
