/* avxplus info: the host, the CPU, what a plain mpirun loads, and who serves each op and type. */
#include "tool.h"

#include <stdio.h>
#include <stdlib.h>

#include "ompi/avxplus/plugin/host_check.h"
#include "ompi/avxplus/common/json.h"
#include "ompi/mca/op/avx/op_avx_cpu.h"
#include "settings.h"

static const char help[] =
    "Usage: avxplus info [--json]\n"
    "Shows the Open MPI of mpirun on the PATH, the CPU's features, the flavor and why, which\n"
    "components a plain mpirun loads and by which setting, any component that outranks them, and\n"
    "who serves each op and type.\n"
    "It starts two small jobs to find out. Under mpirun, it describes that job instead.\n";

static const char *const components[] = {("op/" AVXPLUS_OP_NAME), "coll/mpix", "coll/fused",
                                         "coll/ordered"};
enum { COMPONENT_COUNT = COUNT_OF(components), UNKNOWN = -1 };

typedef struct {
    bool host_matches;
    int plain,
        loaded; /* a bit for each component: in a plain job, and with our folder on the path */
    const char *flavor, *reason;
    char rival[256]; /* empty if no coll component outranks us */
    const mpi_type_t *types;
    int type_count;
    settings_t settings;
} facts_t;

static int running_components(void)
{
    int bits = probe_service() != NULL;
    for (int i = 1; i < COMPONENT_COUNT; i++) {
        bits |= probe_has_coll(strchr(components[i], '/') + 1) << i;
    }
    return bits;
}

/* Only a real launch tells, because some launchers change the component path, and most coll
 * components serve no single rank. Returns the components that ran, and notes a rival. */
static int ask_mpirun(facts_t *facts, bool loading)
{
#define LAUNCH(runner)                                                                    \
    "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \"$AVXPLUS_MPIRUN\" -n 2 " \
    "--oversubscribe --bind-to none " runner                                              \
    " \"$AVXPLUS_TOOL\" info --probe </dev/null 2>/dev/null"
    setenv("AVXPLUS_MPIRUN", users_mpirun(), 1);
    setenv("AVXPLUS_TOOL", own_path(), 1);
    FILE *job = popen(loading ? LAUNCH("\"$AVXPLUS_TOOL\" run") : LAUNCH(""), "r");
    int bits = UNKNOWN;
    for (char line[256]; job && fgets(line, sizeof line, job);) {
        bits = strncmp(line, "components ", 11) == 0 ? (int) strtol(line + 11, NULL, 10) : bits;
        if (strncmp(line, "rival ", 6) == 0) {
            snprintf(facts->rival, sizeof facts->rival, "%.*s", (int) strcspn(line + 6, "\r\n"),
                     line + 6);
        }
    }
    if (job) {
        pclose(job);
    }
    return bits;
}

static const char *advice_for(const facts_t *facts, int component)
{
    if (obstacle_of_users_host()) {
        return "put the Open MPI that avxplus was built for first on the PATH";
    }
    if (!facts->host_matches) {
        return "rebuild avxplus against this Open MPI";
    }
    if (facts->plain != UNKNOWN && facts->plain >> component & 1) {
        return "";
    }
#ifndef AVXPLUS_HAVE_COLL
    if (component > 0) {
        return "it was not built; configure with --with-ompi-src";
    }
#endif
    if (facts->loaded != UNKNOWN && !(facts->loaded >> component & 1)) {
        return "it is switched off; check mpi_avxplus_enable, --mca op and --mca coll";
    }
    return "use 'mpirun ... avxplus run PROGRAM', or 'avxplus enable' for all your jobs";
}

/* NULL for a pair that is refused. */
static const char *server_of(int op, const mpi_type_t *type)
{
    if (op >= OP_AVG) {
        return is_standard_pair(op, type) && probe_has_coll("mpix") && probe_service() ? "mpix"
                                                                                       : NULL;
    }
    return !probe_host_accepts(op, type) ? NULL
           : probe_flavor(op, type)      ? probe_flavor(op, type)
                                         : "host";
}

static void print_features(const char *format, const char *separator)
{
    op_avx_cpuid_t cpu = op_avx_read_cpuid();
    for (int n = 0; op_avx_present_feature(cpu, n); n++) {
        fputs(n ? separator : "", stdout);
        printf(format, op_avx_present_feature(cpu, n));
    }
}

static void print_settings(const settings_t *settings)
{
    puts(settings->count ? "\nSettings" : "\nNo setting switches avxplus on or off.");
    for (const setting_t *s = settings->list; s < settings->list + settings->count; s++) {
        printf("  %-7s%s %s\n", s == settings->decisive ? "wins:" : "", s->place.text,
               s->effect.text);
    }
}

static void print_json_settings(const settings_t *settings)
{
    putchar('[');
    for (const setting_t *s = settings->list; s < settings->list + settings->count; s++) {
        fputs(s == settings->list ? "\n    {\"place\": " : ",\n    {\"place\": ", stdout);
        avxplus_print_json_string(stdout, s->place.text);
        fputs(", \"effect\": ", stdout);
        avxplus_print_json_string(stdout, s->effect.text);
        printf(", \"wins\": %s}", s == settings->decisive ? "true" : "false");
    }
    putchar(']');
}

static avxplus_version_t host_version(void)
{
    return obstacle_of_users_host() ? (avxplus_version_t){"unknown"} : avxplus_running_version();
}

static void print_text(const facts_t *facts)
{
    printf("avxplus:    %s, built for Open MPI %s\n", AVXPLUS_VERSION, AVXPLUS_BUILT_FOR);
    printf("Host:       Open MPI %s\n", host_version().text);
    printf("Launcher:   %s\n", users_mpirun());
    printf("Components: %s\n", component_folder());
    printf("CPU:        ");
    print_features("%s", " ");
    printf("\nFlavor:     %s (%s)\n\nLoaded by a plain mpirun\n", facts->flavor, facts->reason);
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        const char *advice = advice_for(facts, i);
        printf("  %-14s%s%s\n", components[i],
               facts->plain == UNKNOWN ? "unknown, mpirun failed: "
               : *advice               ? "no: "
                                       : "yes",
               advice);
    }
    print_settings(&facts->settings);
    if (*facts->rival) {
        printf("\nOutranked:  coll/%s takes the reductions: %s\n", facts->rival,
               advice_on_rival(facts->rival));
    }
    if (facts->type_count) {
        printf("\nWho serves each pair%s (- is refused)\n%-27s",
               facts->loaded == UNKNOWN ? " in this job" : " once avxplus is loaded", "");
    }
    for (int row = -1; facts->type_count && row < facts->type_count; row++) {
        printf("%-*s", row < 0 ? 0 : 27, row < 0 ? "" : facts->types[row].name);
        for (int op = 0; op < OP_COUNT; op++) {
            const char *cell = row < 0 ? op_names[op] : server_of(op, &facts->types[row]);
            printf(op + 1 < OP_COUNT ? " %-6s" : " %s\n", cell ? cell : "-");
        }
    }
}

static void print_json_rival(const char *rival)
{
    if (!*rival) {
        fputs("null", stdout);
        return;
    }
    fputs("{\"component\": ", stdout);
    avxplus_print_json_string(stdout, rival);
    fputs(", \"advice\": ", stdout);
    avxplus_print_json_string(stdout, advice_on_rival(rival));
    putchar('}');
}

static void print_json(const facts_t *facts)
{
    printf("{\n  \"version\": \"%s\",\n  \"host\": {\"built_for\": \"%s\", \"running\": \"%s\", "
           "\"matches\": %s, \"launcher\": ",
           AVXPLUS_VERSION, AVXPLUS_BUILT_FOR, host_version().text,
           facts->host_matches ? "true" : "false");
    avxplus_print_json_string(stdout, users_mpirun());
    printf("},\n  \"component_folder\": ");
    avxplus_print_json_string(stdout, component_folder());
    printf(",\n  \"cpu_features\": [");
    print_features("\"%s\"", ", ");
    printf("],\n  \"flavor\": \"%s\",\n  \"flavor_reason\": \"%s\",\n  \"components\": {",
           facts->flavor, facts->reason);
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        printf("%s\n    \"%s\": {\"loaded_by_plain_mpirun\": %s, \"advice\": \"%s\"}", i ? "," : "",
               components[i],
               facts->plain == UNKNOWN ? "null"
               : facts->plain >> i & 1 ? "true"
                                       : "false",
               advice_for(facts, i));
    }
    printf("\n  },\n  \"settings\": ");
    print_json_settings(&facts->settings);
    printf(",\n  \"outranked_by\": ");
    print_json_rival(facts->rival);
    printf(",\n  \"served_by\": {");
    for (int op = 0; op < OP_COUNT; op++) {
        printf("%s\n    \"%s_%s\": {", op ? "," : "", op < OP_AVG ? "MPI" : "MPIX", op_names[op]);
        for (int i = 0, printed = 0; i < facts->type_count; i++) {
            const char *server = server_of(op, &facts->types[i]);
            if (server) {
                printf("%s\"%s\": \"%s\"", printed++ ? ", " : "", facts->types[i].name, server);
            }
        }
        putchar('}');
    }
    puts("\n  }\n}");
}

int info_main(int argc, char **argv)
{
    bool json = false, probe = false;
    parse_options(argc, argv, (option_t[]){{"json", NULL, &json}, {"probe", NULL, &probe}, {0}},
                  help);
    facts_t facts = {.host_matches = accepts_host(),
                     .loaded = UNKNOWN,
                     .flavor = "none",
                     .reason = "this is not the Open MPI that avxplus was built for"};
    read_settings(&facts.settings, ENVIRONMENT);
    if (!facts.host_matches) {
        (json ? print_json : print_text)(&facts);
        return 1;
    }
    bool in_job = getenv("PMIX_RANK") != NULL;
    if (!in_job) {
        facts.plain = ask_mpirun(&facts, false);
        if (facts.plain == 0) {
            ask_mpirun(&facts, true);
        }
        load_components();
    }

    int rank;
    start_mpi(MPI_THREAD_SINGLE);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    *(in_job ? &facts.plain : &facts.loaded) = running_components();
    avxplus_service_t *service = probe_service();
    facts.flavor = service ? op_avx_flavor_name(service->kernels->flavor) : "none";
    facts.reason = service ? service->reason : "the op component is not running";
    facts.types = mpi_types(&facts.type_count);
    const char *rival = rival_in_this_job();
    if (rival && !*facts.rival) {
        snprintf(facts.rival, sizeof facts.rival, "%s", rival);
    }
    if (probe && rank == 0) {
        printf("components %d\nrival %s\n", facts.plain, facts.rival);
    } else if (rank == 0) {
        (json ? print_json : print_text)(&facts);
    }
    MPI_Finalize();
    return 0;
}
