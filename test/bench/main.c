/* The developers' benchmark: the extensions, our overheads, and many reductions at once. */
#include "ompi/tools/avxplus/bench.h"

#include <stdio.h>

#include "cases.h"

static const char help[] =
    "Usage: mpirun -n N avxplus run bench [OPTION]...\n"
    "Times each case beside its baseline, in one process, on 2 ranks or more.\n\n"
    "  --case LIST      such as average,dup-once; \"list\" describes them all\n"
    "  --op LIST        such as sum,max; the default is sum\n"
    "  --type LIST      such as double,MPI_INT; the default is float,double\n"
    "  --size LIST      bytes (8,16K,2M), or elements (1e,16e)\n"
    "  --requests LIST  such as 500,5000, for the cases that make many reductions;\n"
    "                   those run only if named\n"
    "  --offset LIST    0 for aligned buffers, 16 for malloc's (the default), or 0,16\n"
    "  --full           more sizes and longer timing\n"
    "  --csv            print CSV with times in nanoseconds\n";

static void read_options(int argc, char **argv, bench_options_t *o)
{
    const char *sizes = NULL, *offsets = "16";
    parse_options(argc, argv,
                  (option_t[]){{"case", &o->cases, NULL},
                               {"op", &o->ops, NULL},
                               {"type", &o->types, NULL},
                               {"size", &sizes, NULL},
                               {"requests", &o->requests, NULL},
                               {"offset", &offsets, NULL},
                               {"full", NULL, &o->thorough},
                               {"csv", NULL, &o->csv},
                               {0}},
                  help);
    read_size_option(o, sizes);
    if (!sizes) {
        o->size_count = parse_sizes(default_collective_sizes(o), o->sizes);
    }
    read_offset_option(o, offsets);
    if (o->requests && !parse_sizes(o->requests, (size_spec_t[MAX_SIZES]){0})) {
        usage_error("bench", "--requests needs a list such as 500,5000, not \"%s\"", o->requests);
    }
}

int main(int argc, char **argv)
{
    bench_options_t o = {0};
    command_prefix = "";
    read_options(argc, argv, &o);
    if (o.cases && strcmp(o.cases, "list") == 0) {
        list_cases();
        return 0;
    }
    require_known("bench", o.cases, is_case, "a case; \"--case list\" lists them");

    /* Locks slow the other cases, so they are taken only when asked for. */
    bool has_threads = o.cases && filter_accepts(o.cases, "threads");
    int level, ranks;
    MPI_Init_thread(NULL, NULL, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks == 1 || !probe_flavor(OP_AVX_SUM, mpi_type_named("MPI_DOUBLE"))) {
        usage_error("bench", "it needs 2 ranks or more, under \"avxplus run\"");
    }
    require_known_ops_and_types(&o);
    if (bench_collectives(&o) == 0) {
        usage_error("bench", "none of these cases runs with these ops, types and sizes");
    }
    MPI_Finalize();
    return 0;
}
