/* The kernels that a plug-in brings. Sites have settings for the host's own op/avx, and those apply
 * to us too. */
#include "ompi/avxplus/plugin/op.h"

#include <stdlib.h>

#include "opal/mca/base/mca_base_var.h"
#include "opal/mca/base/mca_base_vari.h"
#include "opal/util/argv.h"
#include "opal/util/output.h"

static char *flavor;
static int priority;

void avxplus_register_kernels(void)
{
    flavor = "auto";
    avxplus_register_op_parameter("flavor",
                                  "Kernels to use: auto, avx512, avx2, avx, neon or scalar",
                                  MCA_BASE_VAR_TYPE_STRING, 0, &flavor);
    priority = OP_AVX_DEFAULT_PRIORITY;
    avxplus_register_op_parameter(
        "priority", "Priority of the avxplus kernels; Open MPI's own vector kernels have 50",
        MCA_BASE_VAR_TYPE_INT, 0, &priority);
}

static int find_support(void) { return mca_base_var_find("ompi", "op", "avx", "support"); }

/* Where the stock component is absent. */
static void register_stock_parameters(void)
{
    static char *support;
    static int capabilities;
    support = NULL;
    avxplus_register_op_parameter(
        "support", "Levels to allow, such as AVX,AVX2; the highest one caps the flavor",
        MCA_BASE_VAR_TYPE_STRING, 0, &support);
    capabilities = op_avx_capabilities();
    avxplus_register_op_parameter(
        "capabilities", "The levels that this machine has, as op_avx_support's bits",
        MCA_BASE_VAR_TYPE_INT, MCA_BASE_VAR_FLAG_DEFAULT_ONLY, &capabilities);
}

/* The setting as it was typed. The stock component masks its own copy with the CPU's features,
 * which turns "AVX512F" into nothing at all on an AVX2 machine. */
static const char *support_text(void)
{
    const mca_base_var_t *var;
    if (mca_base_var_get(find_support(), &var) != OPAL_SUCCESS) {
        return NULL;
    }
    if (var->mbv_type == MCA_BASE_VAR_TYPE_STRING) {
        char **text = NULL;
        mca_base_var_get_value(find_support(), &text, NULL, NULL);
        return text ? *text : NULL;
    }
    const char *from_environment = getenv("OMPI_MCA_op_avx_support");
    if (from_environment && var->mbv_source != MCA_BASE_VAR_SOURCE_OVERRIDE) {
        return from_environment;
    }
    const mca_base_var_file_value_t *from_file = var->mbv_file_value;
    return from_file ? from_file->mbvfv_value : NULL;
}

static bool stock_is_excluded(void)
{
    const char *selection = ompi_op_base_framework.framework_selection;
    if (!selection || *selection != '^') {
        return false;
    }
    bool excluded = false;
    char **names = opal_argv_split(selection + strspn(selection, "^"), ',');
    for (int i = 0; names && names[i]; i++) {
        excluded |= strcmp(names[i], "avx") == 0;
    }
    opal_argv_free(names);
    return excluded;
}

static void tell_of_mistakes(const op_avx_choice_t *choice)
{
    if (choice->support_is_unreadable && avxplus_speaks_for_job()) {
        avxplus_tell(avxplus_op_help, "bad support", support_text());
    }
    if (*choice->refusal && (choice->is_cpu_at_fault || avxplus_speaks_for_job())) {
        avxplus_tell(avxplus_op_help, "flavor unavailable", opal_process_info.nodename,
                     choice->request, choice->refusal, choice->choices,
                     op_avx_flavor_name(choice->kernels->flavor));
    }
}

/* Between all registering and any init query: by now the stock component has registered its
 * parameters, and it has not yet had the chance to withdraw them. */
avxplus_kernels_t avxplus_open_kernels(bool is_enabled)
{
    static op_avx_choice_t choice;
    if (!is_enabled || stock_is_excluded()) {
        return (avxplus_kernels_t){0};
    }
    if (find_support() < 0) {
        register_stock_parameters();
    }
    op_avx_choose_flavor(&choice, flavor, support_text());
    tell_of_mistakes(&choice);
    opal_output_verbose(1, ompi_op_base_framework.framework_output, "op:avxplus: flavor %s (%s)",
                        op_avx_flavor_name(choice.kernels->flavor), choice.reason);
    return (avxplus_kernels_t){&choice, op_avx_fill_module, priority, false};
}
