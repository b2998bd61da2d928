/* The op component's entry points and parameters. */
#include "op_avx.h"

#include "ompi/avxplus/common/component.h"
#include "op_avx_types.h"

/* Open MPI's own vector components have 50. Off x86 they beat our portable flavor. */
#ifdef __x86_64__
enum { DEFAULT_PRIORITY = 60 };
#else
enum { DEFAULT_PRIORITY = 10 };
#endif

static char *flavor;
static int priority;
static int report;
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
    op_avx_register_parameter("flavor", "Kernels to use: auto, avx512, avx2, avx or scalar",
                              MCA_BASE_VAR_TYPE_STRING, NULL, 0, &flavor);
    priority = DEFAULT_PRIORITY;
    op_avx_register_parameter(
        "priority", "Priority of the avxplus kernels; Open MPI's own vector kernels have 50",
        MCA_BASE_VAR_TYPE_INT, NULL, 0, &priority);

    static const mca_base_var_enum_value_t reporters[] = {{OP_AVX_REPORT_OFF, "off"},
                                                          {OP_AVX_REPORT_RANK0, "rank0"},
                                                          {OP_AVX_REPORT_ALL, "all"},
                                                          {0, NULL}};
    mca_base_var_enum_t *choices = NULL;
    mca_base_var_enum_create("op_avx_report", reporters, &choices);
    report = OP_AVX_REPORT_OFF;
    op_avx_register_parameter("report", "Who prints a summary of their reductions at MPI_Finalize",
                              MCA_BASE_VAR_TYPE_INT, choices, 0, &report);
    report_file = NULL;
    op_avx_register_parameter("report_file", "A .csv or .json file for the summary of all ranks",
                              MCA_BASE_VAR_TYPE_STRING, NULL, 0, &report_file);
    if (choices) {
        OBJ_RELEASE(choices);
    }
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
    op_avx_service.reports = false;
    if (!avxplus_enabled || op_avx_stock_is_excluded()) {
        opal_output_verbose(1, ompi_op_base_framework.framework_output,
                            "op:avxplus: turned off by %s",
                            avxplus_enabled ? "--mca op ^avx" : "mpi_avxplus_enable");
        return OMPI_SUCCESS;
    }
    op_avx_register_stock_parameters();
    op_avx_select_flavor(flavor);
    op_avx_service.reports = report != OP_AVX_REPORT_OFF || (report_file && *report_file);
    return OMPI_SUCCESS;
}

static int component_init_query(bool progress_threads, bool mpi_threads)
{
    if (!op_avx_service.kernels) {
        return OMPI_ERR_NOT_SUPPORTED;
    }
    op_avx_report_start((op_avx_report_t) report, report_file);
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
};
AVXPLUS_OFFER_STATIC(op, avx)
