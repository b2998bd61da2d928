/* The op component's entry points and parameters. */
#include "op_avx.h"

#include <stdlib.h>

#include "ompi/mca/op/base/base.h"
#include "op_avx_types.h"
#include "opal/util/output.h"
#include "opal/util/proc.h"
#include "opal/util/show_help.h"

#define HELP_FILE "help-op-avx.txt"

static char *flavor;
static char *support;
static int capabilities;

static void register_parameter(const char *name, const char *help, mca_base_var_type_t type,
                               mca_base_var_flag_t flags, void *storage)
{
    mca_base_component_var_register(&mca_op_avx_component.super.opc_version, name, help, type, NULL,
                                    0, flags, OPAL_INFO_LVL_1, MCA_BASE_VAR_SCOPE_READONLY,
                                    storage);
}

static int component_register(void)
{
    flavor = "auto";
    register_parameter("flavor", "Kernels to use: auto, avx512, avx2, avx, neon or scalar",
                       MCA_BASE_VAR_TYPE_STRING, 0, &flavor);
    mca_op_avx_component.priority = OP_AVX_DEFAULT_PRIORITY;
    register_parameter("priority", "Priority of the avx op component", MCA_BASE_VAR_TYPE_INT, 0,
                       &mca_op_avx_component.priority);
    support = NULL;
    register_parameter("support",
                       "Levels to allow, such as AVX,AVX2; the highest one caps the flavor",
                       MCA_BASE_VAR_TYPE_STRING, 0, &support);
    capabilities = op_avx_capabilities();
    register_parameter("capabilities", "The levels that this machine has, as op_avx_support's bits",
                       MCA_BASE_VAR_TYPE_INT, MCA_BASE_VAR_FLAG_DEFAULT_ONLY, &capabilities);

    op_avx_choose_flavor(&mca_op_avx_component.choice, flavor, support);
    return OMPI_SUCCESS;
}

/* Not by opal_show_help: with a PMIx of 4 or later, the mpirun of 4.1 loses most of that. */
static void print_help(char *text)
{
    if (text) {
        opal_output(0, "%s", text);
    }
    free(text);
}

static void tell_of_mistakes(const op_avx_choice_t *choice)
{
    bool speaks_for_job = OPAL_PROC_MY_NAME.vpid == 0;
    bool speaks_for_node = opal_process_info.my_local_rank == 0;
    if (choice->support_is_unreadable && speaks_for_job) {
        print_help(opal_show_help_string(HELP_FILE, "bad support", true, support));
    }
    if (*choice->refusal && (choice->is_cpu_at_fault ? speaks_for_node : speaks_for_job)) {
        print_help(opal_show_help_string(
            HELP_FILE, "flavor unavailable", true, opal_process_info.nodename, choice->request,
            choice->refusal, choice->choices, op_avx_flavor_name(choice->kernels->flavor)));
    }
}

static int component_init_query(bool progress_threads, bool mpi_threads)
{
    const op_avx_choice_t *choice = &mca_op_avx_component.choice;
    tell_of_mistakes(choice);
    opal_output_verbose(1, ompi_op_base_framework.framework_output, "op:avx: flavor %s (%s)",
                        op_avx_flavor_name(choice->kernels->flavor), choice->reason);
    return OMPI_SUCCESS;
}

static ompi_op_base_module_t *component_op_query(ompi_op_t *op, int *priority)
{
    static op_avx_module_t modules[OP_AVX_OP_COUNT];
    op_avx_op_t which = op_avx_op_of(op);
    if (which == OP_AVX_OP_COUNT) {
        return NULL;
    }
    op_avx_fill_module(&modules[which], mca_op_avx_component.choice.kernels, op);
    *priority = mca_op_avx_component.priority;
    return &modules[which].super;
}

op_avx_component_t mca_op_avx_component = {
    .super =
        {
            .opc_version =
                {
                    OMPI_OP_BASE_VERSION_1_0_0,
                    .mca_component_name = "avx",
                    MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                          OMPI_RELEASE_VERSION),
                    .mca_register_component_params = component_register,
                    .reserved = OP_AVX_TAG,
                },
            .opc_data = {.param_field = MCA_BASE_METADATA_PARAM_CHECKPOINT},
            .opc_init_query = component_init_query,
            .opc_op_query = component_op_query,
        },
    .fill_module = op_avx_fill_module,
};

/* A host that has this needs it to link a component into libmpi. */
#ifdef MCA_BASE_COMPONENT_INIT
MCA_BASE_COMPONENT_INIT(ompi, op, avx)
#endif
