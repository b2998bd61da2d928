#include "settings.h"

#include <dlfcn.h>
#include <limits.h>
#include <unistd.h>

#include "ompi/avxplus/plugin/switches.h"
#include "tool.h"

static text_t text_of(const char *text)
{
    return bare_text(text ? text : "", text ? strlen(text) : 0);
}

static text_t expanded(const char *function, const char *pattern)
{
    char *(*expand)(const char *) = dlsym(RTLD_DEFAULT, function);
    char *made = expand ? expand(pattern) : NULL;
    text_t text = text_of(made);
    free(made);
    return text;
}

/* The host's functions are looked up by name, so that any version will do. */
const host_facts_t *host_facts(void)
{
    static host_facts_t facts;
    int (*start)(int *, char ***) = dlsym(RTLD_DEFAULT, "opal_init_util");
    int (*stop)(void) = dlsym(RTLD_DEFAULT, "opal_finalize_util");
    int (*find)(const char *, int *) = dlsym(RTLD_DEFAULT, "mca_base_var_find_by_name");
    int (*get)(int, const void *, mca_base_var_source_t *, const char **) =
        dlsym(RTLD_DEFAULT, "mca_base_var_get_value");
    if (*facts.prefix.text || !start || !stop || !find || !get || start(NULL, NULL) != 0) {
        return &facts;
    }
    int index;
    char **value = NULL;
    mca_base_var_source_t source;
    if (find(SHORT_PATH_PARAMETER, &index) == 0 && get(index, &value, &source, NULL) == 0
        && source != MCA_BASE_VAR_SOURCE_DEFAULT) {
        facts.component_path = text_of(*value);
    }
    facts.prefix = expanded("opal_install_dirs_expand", "${prefix}");
    facts.site_file = expanded("opal_install_dirs_expand", SITE_FILE);
    stop();
    return &facts;
}

text_t user_file(void)
{
    text_t file = {""};
    if (getenv("HOME")) {
        snprintf(file.text, sizeof file.text, "%s/.openmpi/mca-params.conf", getenv("HOME"));
    }
    return file;
}

text_t launcher_file(void)
{
    int (*start)(void *, size_t, char *) = dlsym(RTLD_DEFAULT, "pmix_init_util");
    text_t file = {""};
    if (start && start(NULL, 0, NULL) == 0) {
        file = expanded("pmix_pinstall_dirs_expand", "${sysconfdir}/pmix-mca-params.conf");
    }
    return *component_path_in_file(file.text).text ? file : (text_t){""};
}

static bool holds(const char *folder, const char *file)
{
    text_t path;
    snprintf(path.text, sizeof path.text, "%.*s/%s", PATH_MAX, folder, file);
    return access(path.text, R_OK) == 0;
}

static text_t find_in_path(const char *path, const char *file)
{
    for (const char *at = path; *at; at += strcspn(at, ":"), at += *at == ':') {
        text_t folder = bare_text(at, strcspn(at, ":"));
        if (strcmp(folder.text, USER_FOLDER) == 0 && getenv("HOME")) {
            snprintf(folder.text, sizeof folder.text, "%s/.openmpi/components", getenv("HOME"));
        }
        if (holds(folder.text, file)) {
            return folder;
        }
    }
    return (text_t){""};
}

static text_t components_of_loader(const char *path)
{
    text_t folder = find_in_path(path, LOADER_FILE);
    char *last = strrchr(folder.text, '/');
    if (last) {
        snprintf(last, sizeof folder.text - (size_t) (last - folder.text), "/openmpi");
    }
    return folder;
}

text_t avxplus_in_path(const char *path)
{
    text_t direct = find_in_path(path, OP_COMPONENT_FILE);
    return *direct.text ? direct : components_of_loader(path);
}

typedef struct {
    text_t place, path, on_or_off, host;
} source_values_t;

static void read_file(source_values_t *values, text_t file)
{
    values->place = file;
    values->path = component_path_in_file(file.text);
    values->on_or_off = value_in_file(file.text, SWITCH_PARAMETER);
    values->host = value_in_file(file.text, HOST_PARAMETER);
}

/* Since 5.0, mpirun copies some files into the environment of the ranks. */
static text_t from_environment(const char *variable, const text_t *copied)
{
    text_t value = text_of(getenv(variable));
    return getenv("PMIX_RANK") && strcmp(value.text, copied->text) == 0 ? (text_t){""} : value;
}

static void read_sources(source_values_t values[SOURCE_COUNT])
{
    read_file(&values[USER], user_file());
    read_file(&values[SITE], host_facts()->site_file);
    text_t forwarded = *values[USER].path.text
                           ? values[USER].path
                           : value_in_file(launcher_file().text, PATH_PARAMETER);
    values[ENVIRONMENT] = (source_values_t){
        .place = {"the environment"},
        .path = from_environment("OMPI_MCA_" PATH_PARAMETER, &forwarded),
        .on_or_off = from_environment("OMPI_MCA_" SWITCH_PARAMETER, &values[USER].on_or_off)};
}

static setting_t *add_setting(settings_t *settings, source_t source, const source_values_t *values,
                              const char *effect, const char *detail)
{
    setting_t *setting = &settings->list[settings->count++];
    *setting = (setting_t){.source = source, .place = values[source].place};
    snprintf(setting->effect.text, sizeof setting->effect.text, "%s%.*s", effect, PATH_MAX, detail);
    return setting;
}

/* A user's "enable" lets the site's path through, and stands back for a build on it. Any other
 * path hides the weaker ones. */
static void weigh_paths(settings_t *settings, const source_values_t *values, source_t strongest)
{
    setting_t *winner = NULL, *fallback = NULL;
    bool loads = false;
    for (source_t source = strongest; source < SOURCE_COUNT; source++) {
        const source_values_t *own = &values[source];
        if (!*own->path.text) {
            continue;
        }
        text_t folder = avxplus_in_path(own->path.text);
        bool by_loader = *folder.text && !*find_in_path(own->path.text, OP_COMPONENT_FILE).text;
        if (by_loader && strcmp(own->host.text, host_facts()->prefix.text) != 0) {
            add_setting(settings, source, values, "is for the Open MPI in ", own->host.text);
            continue;
        }
        setting_t *setting = add_setting(
            settings, source, values,
            *folder.text ? "loads " : "sets a component path without avxplus", folder.text);
        if (by_loader) {
            fallback = winner ? NULL : setting;
        } else if (!winner) {
            winner = fallback && !*folder.text ? fallback : setting;
            loads = winner == fallback || *folder.text;
        }
    }
    settings->decisive = winner ? winner : fallback;
    settings->on = winner ? loads : fallback || *find_in_path(USER_FOLDER, OP_COMPONENT_FILE).text;
    settings->on = settings->on || components_are_in_host();
}

/* A user's line outranks the launcher's, and lets the site's path through. */
static void weigh_launcher(settings_t *settings, const source_values_t *values)
{
    text_t file = launcher_file();
    settings->hidden = settings->on && settings->decisive && settings->decisive->source == SITE
                       && *file.text && !*values[USER].path.text
                       && !*avxplus_in_path(component_path_in_file(file.text).text).text;
    if (settings->hidden) {
        settings->list[settings->count] = (setting_t){
            SITE,
            file,
            {"hides the site's path under mpirun; run \"avxplus enable --site\" again"}};
        settings->decisive = &settings->list[settings->count++];
    }
}

static void weigh_switches(settings_t *settings, const source_values_t *values, source_t strongest)
{
    bool decided = false;
    for (source_t source = strongest; source < SOURCE_COUNT; source++) {
        const char *value = values[source].on_or_off.text;
        if (!*value) {
            continue;
        }
        bool off = avxplus_answer_in(value, AVXPLUS_YES) == AVXPLUS_NO;
        setting_t *setting =
            add_setting(settings, source, values, "sets " SWITCH_PARAMETER " to ", off ? "0" : "1");
        if (!decided && off) {
            settings->decisive = setting;
            settings->on = false;
        }
        decided = true;
    }
}

void read_settings(settings_t *settings, source_t strongest)
{
    static source_values_t values[SOURCE_COUNT];
    read_sources(values);
    settings->count = 0;
    weigh_paths(settings, values, strongest);
    weigh_launcher(settings, values);
    weigh_switches(settings, values, strongest);
}
