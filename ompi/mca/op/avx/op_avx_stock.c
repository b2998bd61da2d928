/* Sites have settings for Open MPI's own op/avx. They apply to us too. */
#include "op_avx.h"

#include <stdlib.h>
#include <strings.h>

#include "op_avx_cpu.h"
#include "opal/mca/base/mca_base_var.h"
#include "opal/mca/base/mca_base_vari.h"
#include "opal/util/argv.h"

static const struct {
    const char *name;
    long bit;
    op_avx_flavor_t flavor;
} levels[] = {
    {"SSE", 0x1, OP_AVX_FLAVOR_SCALAR},       {"SSE2", 0x2, OP_AVX_FLAVOR_SCALAR},
    {"SSE3", 0x4, OP_AVX_FLAVOR_SCALAR},      {"SSE4.1", 0x8, OP_AVX_FLAVOR_SCALAR},
    {"AVX", 0x10, OP_AVX_FLAVOR_AVX},         {"AVX2", 0x20, OP_AVX_FLAVOR_AVX2},
    {"AVX512F", 0x100, OP_AVX_FLAVOR_AVX512}, {"AVX512BW", 0x200, OP_AVX_FLAVOR_AVX512},
};

enum { LEVEL_COUNT = sizeof levels / sizeof *levels };

static int find_support(void) { return mca_base_var_find("ompi", "op", "avx", "support"); }

void op_avx_register_stock_parameters(void)
{
    static char *support;
    static int capabilities;
    if (find_support() >= 0) {
        return;
    }
    op_avx_cpuid_t cpu = op_avx_read_cpuid();
    for (int i = 0; i < LEVEL_COUNT; i++) {
        capabilities |= op_avx_missing_feature(cpu, levels[i].flavor) ? 0 : (int) levels[i].bit;
    }
    support = NULL;
    op_avx_register_parameter("support",
                              "Levels to allow, such as AVX,AVX2; the highest one caps the flavor",
                              MCA_BASE_VAR_TYPE_STRING, NULL, 0, &support);
    op_avx_register_parameter(
        "capabilities", "The levels that this machine has, as op_avx_support's bits",
        MCA_BASE_VAR_TYPE_INT, NULL, MCA_BASE_VAR_FLAG_DEFAULT_ONLY, &capabilities);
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

/* A level's name or a number; -1 for anything else. */
static long bits_of(const char *word)
{
    word += strspn(word, " ");
    for (int i = 0; i < LEVEL_COUNT; i++) {
        if (strcasecmp(word, levels[i].name) == 0) {
            return levels[i].bit;
        }
    }
    char *end;
    long bits = strtol(word, &end, 0);
    return *end || bits < 0 ? -1 : bits;
}

op_avx_flavor_t op_avx_support_cap(void)
{
    const char *text = support_text();
    if (!text || !*text) {
        return OP_AVX_FLAVOR_AVX512;
    }
    long bits = 0;
    char **words = opal_argv_split(text, ',');
    for (int i = 0; words && words[i]; i++) {
        bits |= bits_of(words[i]);
    }
    opal_argv_free(words);
    if (bits < 0 && avxplus_speaks_for_job()) {
        avxplus_tell(OP_AVX_HELP, "bad support", text);
    }
    op_avx_flavor_t cap = OP_AVX_FLAVOR_SCALAR;
    for (int i = 0; i < LEVEL_COUNT; i++) {
        cap = bits & levels[i].bit ? levels[i].flavor : cap;
    }
    return cap;
}

bool op_avx_stock_is_excluded(void)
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
