#include "sweep.h"

#include <getopt.h>
#include <stdlib.h>

sweep_options_t sweep_parse_options(int argc, char **argv)
{
    static const struct option names[] = {{"flavor", 1, NULL, 'f'},
                                          {"op", 1, NULL, 'o'},
                                          {"type", 1, NULL, 't'},
                                          {"seed", 1, NULL, 's'},
                                          {"case", 1, NULL, 'c'},
                                          {"quick", 0, NULL, 'q'},
                                          {"faulty-f16c", 0, NULL, 'h'},
                                          {"no-fp-modes", 0, NULL, 'm'},
                                          {"long", 0, NULL, 'l'},
                                          {"digest", 0, NULL, 'd'},
                                          {NULL, 0, NULL, 0}};
    sweep_options_t options = {.command = argv[0], .seed = 1, .only_case = -1};
    for (int letter; (letter = getopt_long(argc, argv, "", names, NULL)) != -1;) {
        options.flavor = letter == 'f' ? optarg : options.flavor;
        options.op = letter == 'o' ? optarg : options.op;
        options.type = letter == 't' ? optarg : options.type;
        options.seed = letter == 's' ? strtoull(optarg, NULL, 0) : options.seed;
        options.only_case = letter == 'c' ? strtol(optarg, NULL, 0) : options.only_case;
        options.quick |= letter == 'q';
        options.long_buffers |= letter == 'l';
        options.faulty_f16c |= letter == 'h';
        options.digests |= letter == 'd';
        options.no_fp_modes |= letter == 'm';
        if (letter == '?') {
            exit(2);
        }
    }
    return options;
}
