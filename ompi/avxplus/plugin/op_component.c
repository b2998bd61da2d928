/* The entry points and parameters of op/avxplus. It cannot be named avx: since 5.0 the host has
 * that built in, and ignores a plug-in of the same name. */
#include "ompi/avxplus/plugin/op.h"

#include "ompi/avxplus/common/identity.h"
#include "ompi/avxplus/plugin/component.h"
#include "ompi/avxplus/report/report.h"
#include "ompi/mca/hook/base/base.h"

static char *report;
static char *report_file;
static avxplus_kernels_t kernels;

void avxplus_register_op_parameter(const char *name, const char *help, mca_base_var_type_t type,
                                   mca_base_var_flag_t flags, void *storage)
{
    int index = mca_base_component_var_register(&avxplus_service.super.opc_version, name, help,
                                                type, NULL, 0, flags, OPAL_INFO_LVL_1,
                                                MCA_BASE_VAR_SCOPE_READONLY, storage);
    if (index >= 0) {
        mca_base_var_register_synonym(index, "ompi", "op", "avx", name, 0);
    }
}

static int component_register(void)
{
    int status = avxplus_component_register();
    if (status != OMPI_SUCCESS) {
        return status;
    }
    avxplus_register_kernels();
    report = "off";
    avxplus_register_op_parameter(
        "report", "Who prints a summary of their reductions at MPI_Finalize: off, rank0 or all",
        MCA_BASE_VAR_TYPE_STRING, 0, &report);
    report_file = NULL;
    avxplus_register_op_parameter("report_file",
                                  "A .csv or .json file for the summary of all ranks",
                                  MCA_BASE_VAR_TYPE_STRING, 0, &report_file);
    return OMPI_SUCCESS;
}

static int component_open(void)
{
    avxplus_service.kernels = NULL;
    avxplus_service.clock = NULL;
    kernels = avxplus_open_kernels(avxplus_enabled);
    if (!avxplus_enabled || !kernels.choice) {
        opal_output_verbose(1, ompi_op_base_framework.framework_output,
                            "op:avxplus: turned off by %s",
                            avxplus_enabled ? "--mca op ^avx" : "mpi_avxplus_enable");
        return OMPI_SUCCESS;
    }
    avxplus_service.kernels = kernels.choice->kernels;
    avxplus_service.reason = kernels.choice->reason;
    memcpy(avxplus_service.usable, kernels.choice->usable, sizeof avxplus_service.usable);
    report_configure(avxplus_trimmed(report).text, avxplus_trimmed(report_file).text);
    return OMPI_SUCCESS;
}

static void finish_init(int argc, char **argv, int requested, int *provided)
{
    /* With all three coll components off, only this one is there to notice. */
    if (!avxplus_service.engine && avxplus_determinism_is_at_stake()) {
        avxplus_stop_undetermined("its coll/ordered component is switched off");
    }
    report_join_world();
}

static ompi_hook_base_component_t init_hook = {.hookm_mpi_init_bottom = finish_init};

static bool host_takes_hooks(void)
{
    return ompi_hook_base_framework.framework_flags & MCA_BASE_FRAMEWORK_FLAG_OPEN;
}

static int component_init_query(bool progress_threads, bool mpi_threads)
{
    if (!avxplus_service.kernels) {
        return kernels.is_hosts ? OMPI_SUCCESS : OMPI_ERR_NOT_SUPPORTED;
    }
    if (host_takes_hooks()) {
        ompi_hook_base_register_callbacks(&init_hook);
    }
    report_start();
    return OMPI_SUCCESS;
}

static ompi_op_base_module_t *component_op_query(ompi_op_t *op, int *module_priority)
{
    *module_priority = kernels.priority;
    return avxplus_op_module_for(&kernels, op);
}

static int component_close(void)
{
    report_stop();
    if (host_takes_hooks()) {
        ompi_hook_base_deregister_callbacks(&init_hook);
    }
    return avxplus_component_close();
}

avxplus_service_t mca_op_avxplus_component = {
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
    .lane_of = avxplus_lane_of,
    .installed = avxplus_installed_kernel,
    .fill_identity = avxplus_fill_identity,
    .withdraw = avxplus_withdraw_kernels,
};
AVXPLUS_OFFER_STATIC(op, avxplus)
