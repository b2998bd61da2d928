/* The avxplus command: picks the subcommand. */
#include "tool.h"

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

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*main)(int argc, char **argv);
        bool speaks_of_users_host; /* the others serve whichever launcher they are given */
    } commands[] = {{"run", run_main, false},       {"info", info_main, true},
                    {"check", check_main, true},    {"bench", bench_main, false},
                    {"tune", tune_main, true},      {"enable", switch_main, true},
                    {"disable", switch_main, true}, {"compare", compare_main, false}};
    const char *word = argc > 1 ? argv[1] : "";
    for (int i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(word, commands[i].name) == 0) {
            if (commands[i].speaks_of_users_host) {
                adopt_users_host(argv);
            }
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
