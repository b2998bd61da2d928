/* The avxplus command: picks the subcommand and reads its options. */
#include "tool.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>

#include "ompi/avxplus/plugin/host_check.h"

static const char overview[] =
    "Usage: avxplus COMMAND [OPTION]...\n"
    "Fast and exact reductions for Open MPI.\n\n"
    "  run PROGRAM [ARG]...  run a program with the components loaded\n"
    "  enable, disable       load them in every job of yours, or with --site everyone's\n"
    "  info                  show the host, the CPU, what loads and who serves what\n"
    "  check                 under mpirun: verify that we serve the calls, and rightly\n"
    "  compare -- COMMAND    time a whole job with and without avxplus\n"
    "  bench                 measure the gain over stock on this machine\n"
    "  tune                  under mpirun: write the parameters that suit this allocation\n\n"
    "  --version             print the version\n"
    "  --help                print this; each command has its own\n";

void usage_error(const char *subcommand, const char *format, ...)
{
    int started, ended, rank = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (started && !ended) {
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    }
    va_list arguments;
    va_start(arguments, format);
    if (rank == 0) {
        fprintf(stderr, "avxplus %s: ", subcommand);
        vfprintf(stderr, format, arguments);
        fprintf(stderr, "\nTry \"avxplus %s --help\".\n", subcommand);
    }
    va_end(arguments);
    if (started && !ended) {
        MPI_Finalize();
    }
    exit(EXIT_USAGE);
}

void require_known(const char *subcommand, const char *list, bool known(const char *word),
                   const char *what)
{
    while (list) {
        char word[64];
        snprintf(word, sizeof word, "%.*s", (int) strcspn(list, ","), list);
        if (!known(word)) {
            usage_error(subcommand, "\"%s\" is not %s", word, what);
        }
        list = strchr(list, ',') ? strchr(list, ',') + 1 : NULL;
    }
}

char **parse_options_and_command(int argc, char **argv, const option_t *options, const char *help)
{
    enum { MAX_OPTIONS = 16, HELP = 'h', MISSING = ':' };
    struct option names[MAX_OPTIONS + 2] = {{"help", no_argument, NULL, HELP}};
    for (int i = 0; i < MAX_OPTIONS && options[i].name; i++) {
        names[i + 1] = (struct option){options[i].name, options[i].text != NULL, NULL, i};
    }
    for (int found; (found = getopt_long(argc, argv, "+:h", names, NULL)) != -1;) {
        if (found == HELP) {
            fputs(help, stdout);
            exit(0);
        } else if (found >= MAX_OPTIONS) {
            usage_error(argv[0], found == MISSING ? "%s needs a value" : "unknown option %s",
                        argv[optind - 1]);
        } else if (options[found].text) {
            *options[found].text = optarg;
        } else {
            *options[found].flag = true;
        }
    }
    return argv + optind;
}

void parse_options(int argc, char **argv, const option_t *options, const char *help)
{
    char **rest = parse_options_and_command(argc, argv, options, help);
    if (rest < argv + argc) {
        usage_error(argv[0], "unexpected argument \"%s\"", *rest);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*main)(int argc, char **argv);
    } commands[] = {{"run", run_main},        {"info", info_main},      {"check", check_main},
                    {"bench", bench_main},    {"tune", tune_main},      {"enable", switch_main},
                    {"disable", switch_main}, {"compare", compare_main}};
    const char *word = argc > 1 ? argv[1] : "";
    for (int i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(word, commands[i].name) == 0) {
            return commands[i].main(argc - 1, argv + 1);
        }
    }
    if (strcmp(word, "--version") == 0) {
        puts("avxplus " AVXPLUS_VERSION " for Open MPI " AVXPLUS_BUILT_FOR);
        return 0;
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        fputs(overview, stdout);
        return 0;
    }
    if (*word) {
        fprintf(stderr, "avxplus: unknown command \"%s\"\n", word);
    }
    fputs(overview, stderr);
    return EXIT_USAGE;
}
