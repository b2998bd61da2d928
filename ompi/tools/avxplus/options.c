/* Reads a subcommand's options, and says what is wrong with them. */
#include "tool.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>

const char *command_prefix = "avxplus ";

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
        fprintf(stderr, "%s%s: ", command_prefix, subcommand);
        vfprintf(stderr, format, arguments);
        fprintf(stderr, "\nTry \"%s%s --help\".\n", command_prefix, subcommand);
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
