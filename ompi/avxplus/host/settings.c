/* The parameters that "avxplus tune" writes. */
#include "ompi/avxplus/host/module.h"

#include <ctype.h>

static const struct {
    const char *name;
    avxplus_kind_t kind;
    avxplus_mode_t mode;
} forms[] = {
#define FORM(name, KIND, SIGNATURE, MODE) {#name, AVXPLUS_##KIND, AVXPLUS_##MODE},
    AVXPLUS_ALL_FORMS(FORM)
#undef FORM
};

static bool read_number(const char **text, size_t *number)
{
    char *end;
    if (!isdigit((unsigned char) **text)) {
        return false;
    }
    *number = strtoull(*text, &end, 10);
    *text = end;
    return true;
}

/* CALL:FROM-TO, then a comma or the end. */
static bool read_rule(const char **text, avxplus_rule_t *rule)
{
    *text += strspn(*text, " ");
    size_t length = strcspn(*text, ":"), form = 0, count = sizeof forms / sizeof *forms;
    while (
        form < count
        && (strlen(forms[form].name) != length || strncmp(forms[form].name, *text, length) != 0)) {
        form++;
    }
    if (form == count || !(*text)[length]) {
        return false;
    }
    *rule = (avxplus_rule_t){forms[form].kind, forms[form].mode, 0, SIZE_MAX};
    *text += length + 1;
    if (!read_number(text, &rule->from) || *(*text)++ != '-') {
        return false;
    }
    read_number(text, &rule->to);
    *text += strspn(*text, " ");
    return rule->from <= rule->to && (!**text || *(*text)++ == ',');
}

static bool read_rules(const char *text, avxplus_settings_t *settings)
{
    size_t most = 1;
    for (const char *comma = text; (comma = strchr(comma, ',')); comma++) {
        most++;
    }
    settings->rules = malloc(most * sizeof *settings->rules);
    while (*text) {
        if (!settings->rules || !read_rule(&text, &settings->rules[settings->rule_count++])) {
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

void avxplus_read_settings(avxplus_settings_t *settings, int ranks)
{
    const avxplus_parameters_t *given = &avxplus_parameters;
    if (given->host_calls && *given->host_calls && !read_rules(given->host_calls, settings)) {
        complain("coll_fused_host_calls", given->host_calls,
                 "CALL:FROM-TO, in bytes, such as allreduce:4096-65536,iscan:1048576-");
    }
    if (given->short_bytes > AVXPLUS_MOST_WHOLE_BYTES) {
        char value[32];
        snprintf(value, sizeof value, "%zu", given->short_bytes);
        complain("coll_fused_short_bytes", value, "0 to 262144");
    } else {
        settings->whole_bytes = given->short_bytes;
    }
    if (ranks < given->tuned_ranks) {
        settings->whole_bytes = 0;
        settings->rule_count = 0;
    }
}
