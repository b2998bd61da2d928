/* Reads the parameters that the chooser goes by: ours, and those of coll/tuned. */
#include "ompi/avxplus/host/module.h"

#include <ctype.h>

#include "opal/mca/base/mca_base_vari.h"

#define BLANKS " \t\r\n"

enum { MOST_LATENCY = 1 << 30 };

/* As coll_fused_host_calls names them. */
static const char *const call_names[AVXPLUS_KIND_COUNT][AVXPLUS_FORM_COUNT] = {
    [AVXPLUS_ALLREDUCE] = {"allreduce", "iallreduce", "allreduce_init"},
    [AVXPLUS_REDUCE] = {"reduce", "ireduce", "reduce_init"},
    [AVXPLUS_REDUCE_SCATTER] = {"reduce_scatter", "ireduce_scatter", "reduce_scatter_init"},
    [AVXPLUS_REDUCE_SCATTER_BLOCK] = {"reduce_scatter_block", "ireduce_scatter_block",
                                      "reduce_scatter_block_init"},
    [AVXPLUS_SCAN] = {"scan", "iscan", "scan_init"},
    [AVXPLUS_EXSCAN] = {"exscan", "iexscan", "exscan_init"}};

static const char *const tuned_algorithms[AVXPLUS_KIND_COUNT] = {
    [AVXPLUS_ALLREDUCE] = "coll_tuned_allreduce_algorithm",
    [AVXPLUS_REDUCE] = "coll_tuned_reduce_algorithm",
    [AVXPLUS_REDUCE_SCATTER] = "coll_tuned_reduce_scatter_algorithm",
    [AVXPLUS_REDUCE_SCATTER_BLOCK] = "coll_tuned_reduce_scatter_block_algorithm",
    [AVXPLUS_SCAN] = "coll_tuned_scan_algorithm",
    [AVXPLUS_EXSCAN] = "coll_tuned_exscan_algorithm"};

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
    bool has_file = file && *file && **file;
    unsigned kinds = 0;
    for (avxplus_kind_t kind = 0; kind < AVXPLUS_KIND_COUNT; kind++) {
        if (has_file || avxplus_integer(tuned_algorithms[kind])) {
            kinds |= 1U << kind;
        }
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

static bool is_at_end(const char *text) { return text[strspn(text, BLANKS)] == '\0'; }

static bool read_mark(const char **text, char mark)
{
    *text += strspn(*text, BLANKS);
    if (**text != mark) {
        return false;
    }
    *text += 1;
    return true;
}

static bool read_call(const char **text, avxplus_rule_t *rule)
{
    *text += strspn(*text, BLANKS);
    size_t length = strcspn(*text, ":" BLANKS);
    for (avxplus_kind_t kind = 0; kind < AVXPLUS_KIND_COUNT; kind++) {
        for (avxplus_form_t form = 0; form < AVXPLUS_FORM_COUNT; form++) {
            const char *name = call_names[kind][form];
            if (strlen(name) == length && strncmp(name, *text, length) == 0) {
                rule->kind = kind;
                rule->form = form;
                *text += length;
                return true;
            }
        }
    }
    return false;
}

/* CALL:FROM-TO, then a comma or the end. */
static bool read_rule(const char **text, avxplus_rule_t *rule)
{
    if (!read_call(text, rule) || !read_mark(text, ':')) {
        return false;
    }
    if (!read_number(text, &rule->from) || !read_mark(text, '-')) {
        return false;
    }
    if (!read_number(text, &rule->to)) {
        rule->to = SIZE_MAX;
    }
    if (rule->from > rule->to) {
        return false;
    }
    return is_at_end(*text) || read_mark(text, ',');
}

static bool read_rules(const char *text, avxplus_settings_t *settings)
{
    size_t most = 1;
    for (const char *at = text; *at; at++) {
        if (*at == ',') {
            most++;
        }
    }
    settings->rules = avxplus_malloc(most * sizeof *settings->rules);
    while (!is_at_end(text)) {
        if (!read_rule(&text, &settings->rules[settings->rule_count])) {
            settings->rule_count = 0;
            return false;
        }
        settings->rule_count++;
    }
    return true;
}

static void complain(const char *name, const char *value, const char *expected)
{
    if (avxplus_speaks_for_job()) {
        avxplus_tell(AVXPLUS_HELP, "bad setting", name, value, expected);
    }
}

static void complain_of_size(const char *name, size_t size, const char *expected)
{
    char value[32];
    snprintf(value, sizeof value, "%zu", size);
    complain(name, value, expected);
}

/* A parameter as the user wrote it, in the environment or in a file; NULL if it is not set. */
static const char *text_of(const char *name)
{
    int index;
    if (mca_base_var_find_by_name(name, &index) != OPAL_SUCCESS) {
        return NULL;
    }
    const mca_base_var_t *variable;
    if (mca_base_var_get(index, &variable) != OPAL_SUCCESS) {
        return NULL;
    }
    char key[64];
    snprintf(key, sizeof key, "OMPI_MCA_%s", name);
    const char *text = getenv(key);
    const mca_base_var_file_value_t *line = variable->mbv_file_value;
    if (!text && line) {
        return line->mbvfv_value;
    }
    return text;
}

static bool is_number(const char *text)
{
    char *rest;
    strtoull(text, &rest, 0);
    if (rest == text) {
        return false;
    }
    if (*rest && strchr("kKmMgG", *rest)) {
        rest++;
    }
    return is_at_end(rest);
}

/* The host reads what is no number as 0, in silence. */
static bool check_number(const char *name)
{
    const char *text = text_of(name);
    if (!text || is_number(text)) {
        return true;
    }
    complain(name, text, "a number");
    return false;
}

static void keep_first_word(char *text)
{
    const char *word = text + strspn(text, BLANKS);
    size_t length = strcspn(word, BLANKS);
    memmove(text, word, length);
    text[length] = '\0';
}

void avxplus_check_numbers(void)
{
    avxplus_parameters_t *parameters = &avxplus_parameters;
    if (!check_number("coll_fused_max_ranks")) {
        parameters->max_ranks = INT_MAX;
    }
    if (!check_number("coll_fused_memory")) {
        parameters->memory = AVXPLUS_USUAL_MEMORY;
    }
    if (!check_number("coll_fused_short_bytes")) {
        parameters->short_bytes = 0;
    }
    if (!check_number("coll_fused_latency")) {
        parameters->latency = 0;
    }
    if (parameters->latency > MOST_LATENCY) {
        complain_of_size("coll_fused_latency", parameters->latency, "0 to 1073741824");
        parameters->latency = 0;
    }
    if (!check_number("coll_fused_tuned_ranks")) {
        parameters->tuned_ranks = 0;
    }
    if (parameters->short_bytes > AVXPLUS_MOST_WHOLE_BYTES) {
        complain_of_size("coll_fused_short_bytes", parameters->short_bytes, "0 to 262144");
        parameters->short_bytes = 0;
    }
    char *algorithm = parameters->algorithm;
    if (algorithm) {
        keep_first_word(algorithm);
        if (*algorithm && !avxplus_is_algorithm(algorithm)) {
            complain("coll_fused_algorithm", algorithm,
                     "doubling, tree, direct, grid, hypercube, transpose or inorder");
        }
    }
}

static void read_host_calls(const char *text, avxplus_settings_t *settings)
{
    static atomic_bool has_complained;
    if (read_rules(text, settings)) {
        return;
    }
    if (!atomic_exchange(&has_complained, true)) {
        complain("coll_fused_host_calls", text,
                 "CALL:FROM-TO, in bytes, such as allreduce:4096-65536,iscan:1048576-");
    }
}

void avxplus_read_settings(avxplus_settings_t *settings, ompi_communicator_t *comm)
{
    const avxplus_parameters_t *given = &avxplus_parameters;
    *settings = (avxplus_settings_t){0};
    if (avxplus_find_module(comm, "tuned")) {
        settings->pinned_kinds = avxplus_pinned_kinds();
    }
    if (!avxplus_coll_is_on(AVXPLUS_FUSED)) {
        return;
    }
    if (given->host_calls && *given->host_calls) {
        read_host_calls(given->host_calls, settings);
    }
    if (ompi_comm_size(comm) >= given->tuned_ranks) {
        settings->whole_bytes = given->short_bytes;
    } else {
        settings->rule_count = 0;
    }
    settings->latency = given->latency;
    settings->algorithm = given->algorithm;
}
