/* Reads the parameters that the chooser goes by: ours, and those of coll/tuned. */
#include "ompi/avxplus/host/module.h"

#include <ctype.h>

#include "opal/mca/base/mca_base_vari.h"

#define BLANKS " \t\r\n"

static const struct {
    const char *name;
    avxplus_kind_t kind;
    avxplus_form_t form;
} calls[] = {
#define CALL(name, KIND, SIGNATURE, FORM) {#name, AVXPLUS_##KIND, AVXPLUS_##FORM},
    AVXPLUS_ALL_CALLS(CALL)
#undef CALL
};

enum { CALL_COUNT = sizeof calls / sizeof *calls };

static const void *storage_of(const char *name)
{
    const void *storage = NULL;
    int index;
    if (mca_base_var_find_by_name(name, &index) == OPAL_SUCCESS) {
        mca_base_var_get_value(index, &storage, NULL, NULL);
    }
    return storage;
}

int avxplus_integer(const char *name)
{
    const int *value = storage_of(name);
    return value ? *value : 0;
}

bool avxplus_is_set(const char *name)
{
    const bool *value = storage_of(name);
    return value && *value;
}

/* A rules file may name any call, so it counts for all. */
unsigned avxplus_pinned_kinds(void)
{
    if (!avxplus_is_set("coll_tuned_use_dynamic_rules")) {
        return 0;
    }
    char *const *file = storage_of("coll_tuned_dynamic_rules_filename");
    unsigned kinds = 0;
    for (int i = 0; i < CALL_COUNT; i++) {
        char name[64];
        snprintf(name, sizeof name, "coll_tuned_%s_algorithm", calls[i].name);
        kinds |= (unsigned) ((file && *file && **file) || avxplus_integer(name)) << calls[i].kind;
    }
    return kinds;
}

static bool read_number(const char **text, size_t *number)
{
    char *end;
    *text += strspn(*text, BLANKS);
    if (!isdigit((unsigned char) **text)) {
        return false;
    }
    *number = strtoull(*text, &end, 10);
    *text = end;
    return true;
}

static bool read_mark(const char **text, char mark)
{
    *text += strspn(*text, BLANKS);
    return **text == mark && (!mark || *(*text)++);
}

/* CALL:FROM-TO, then a comma or the end. */
static bool read_rule(const char **text, avxplus_rule_t *rule)
{
    size_t length = strcspn(*text, ":" BLANKS);
    int call = 0;
    while (
        call < CALL_COUNT
        && (strlen(calls[call].name) != length || strncmp(calls[call].name, *text, length) != 0)) {
        call++;
    }
    *text += length;
    if (call == CALL_COUNT || !read_mark(text, ':')) {
        return false;
    }
    *rule = (avxplus_rule_t){calls[call].kind, calls[call].form, 0, SIZE_MAX};
    if (!read_number(text, &rule->from) || !read_mark(text, '-')) {
        return false;
    }
    read_number(text, &rule->to);
    return rule->from <= rule->to && (read_mark(text, '\0') || read_mark(text, ','));
}

static bool read_rules(const char *text, avxplus_settings_t *settings)
{
    size_t most = 1;
    for (const char *comma = text; (comma = strchr(comma, ',')); comma++) {
        most++;
    }
    settings->rules = avxplus_malloc(most * sizeof *settings->rules);
    while (!read_mark(&text, '\0')) {
        if (!read_rule(&text, &settings->rules[settings->rule_count++])) {
            settings->rule_count = 0;
            return false;
        }
    }
    return true;
}

static void complain(const char *name, const char *value, const char *expected)
{
    if (avxplus_speaks_for_job()) {
        avxplus_tell(AVXPLUS_HELP, "bad setting", name, value, expected);
    }
}

/* The host reads what is no number as 0, in silence. */
static bool is_number(const char *name)
{
    const mca_base_var_t *variable;
    char key[64];
    int index;
    if (mca_base_var_find_by_name(name, &index) != OPAL_SUCCESS
        || mca_base_var_get(index, &variable) != OPAL_SUCCESS) {
        return true;
    }
    snprintf(key, sizeof key, "OMPI_MCA_%s", name);
    const char *text = getenv(key), *rest;
    const mca_base_var_file_value_t *line = variable->mbv_file_value;
    text = text || !line ? text : line->mbvfv_value;
    if (!text) {
        return true;
    }
    strtoull(text, (char **) &rest, 0);
    rest += rest != text && *rest && strchr("kKmMgG", *rest);
    bool is_whole = rest != text && read_mark(&rest, '\0');
    if (!is_whole) {
        complain(name, text, "a number");
    }
    return is_whole;
}

void avxplus_check_numbers(void)
{
    avxplus_parameters_t *p = &avxplus_parameters;
    p->max_ranks = is_number("coll_fused_max_ranks") ? p->max_ranks : INT_MAX;
    p->memory = is_number("coll_fused_memory") ? p->memory : AVXPLUS_USUAL_MEMORY;
    p->short_bytes = is_number("coll_fused_short_bytes") ? p->short_bytes : 0;
    p->tuned_ranks = is_number("coll_fused_tuned_ranks") ? p->tuned_ranks : 0;
    if (p->short_bytes > AVXPLUS_MOST_WHOLE_BYTES) {
        char value[32];
        snprintf(value, sizeof value, "%zu", p->short_bytes);
        complain("coll_fused_short_bytes", value, "0 to 262144");
        p->short_bytes = 0;
    }
    if (p->algorithm) {
        char *name = p->algorithm;
        memmove(name, name + strspn(name, BLANKS), strlen(name + strspn(name, BLANKS)) + 1);
        name[strcspn(name, BLANKS)] = '\0';
        if (*name && !avxplus_is_algorithm(name)) {
            complain("coll_fused_algorithm", name,
                     "doubling, tree, direct, grid, hypercube or transpose");
        }
    }
}

void avxplus_read_settings(avxplus_settings_t *settings, ompi_communicator_t *comm)
{
    const avxplus_parameters_t *given = &avxplus_parameters;
    settings->pinned_kinds = avxplus_find_module(comm, "tuned") ? avxplus_pinned_kinds() : 0;
    if (!avxplus_part_is_on(AVXPLUS_FUSED)) {
        return;
    }
    static atomic_bool has_complained;
    if (given->host_calls && *given->host_calls && !read_rules(given->host_calls, settings)
        && !atomic_exchange(&has_complained, true)) {
        complain("coll_fused_host_calls", given->host_calls,
                 "CALL:FROM-TO, in bytes, such as allreduce:4096-65536,iscan:1048576-");
    }
    bool is_tuned = ompi_comm_size(comm) >= given->tuned_ranks;
    settings->whole_bytes = is_tuned ? given->short_bytes : 0;
    settings->rule_count = is_tuned ? settings->rule_count : 0;
    settings->algorithm = given->algorithm;
}
