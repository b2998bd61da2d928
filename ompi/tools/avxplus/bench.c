/* avxplus bench: its options. */
#include "bench.h"

#include <stdio.h>

#include "bench_cases.h"
#include "bench_exact.h"
#include "ompi/mca/op/avx/op_avx_cpu.h"

static const char help[] =
    "Usage: avxplus bench [OPTION]...              kernels, through MPI_Reduce_local\n"
    "       mpirun -n N avxplus bench [OPTION]...  the collective calls\n"
    "Times avxplus beside this Open MPI's stock code, in one process, in under a minute.\n"
    "Without options it prints one screen of gains; with any, a row for each measurement.\n"
    "On one node an Allreduce also gets its limit: the time of the bare copies and adds.\n\n"
    "  --case LIST      with mpirun, such as allreduce,scan; \"list\" describes them all\n"
    "  --op LIST        such as sum,max; with mpirun the default is sum\n"
    "  --type LIST      such as double,MPI_INT; with mpirun the default is float,double\n"
    "  --size LIST      bytes (8,16K,2M), or elements (1e,16e)\n"
    "  --offset LIST    0 for aligned buffers, 16 for malloc's (the default), or 0,16\n"
    "  --flavor LIST    kernels to time, or \"all\"; the default is the flavor in use\n"
    "  --full           more sizes, up to 256 MiB, and longer timing; takes many minutes\n"
    "  --random         kernels on operands that never repeat; for 64K and up\n"
    "  --exact          the exact sums against plain loops; ops are sum and dot\n"
    "  --csv            print CSV with times in nanoseconds\n";

static bool is_exact_op(const char *word) { return filter_accepts("sum,dot", word); }
static bool is_exact_type(const char *word) { return filter_accepts("float,double", word); }

static bool is_usable_flavor(const char *word)
{
    bool found = strcmp(word, "all") == 0;
    for (int flavor = 0; flavor < OP_AVX_FLAVOR_COUNT; flavor++) {
        found = found
                || (probe_service()->usable[flavor]
                    && filter_accepts(word, op_avx_flavor_name(flavor)));
    }
    return found;
}

/* A single call on less is too short for the clock. */
static void require_long_sizes(const size_spec_t *sizes, int count)
{
    for (int i = 0; i < count; i++) {
        if (sizes[i].number < (64 << 10)) {
            usage_error("bench", "--random needs sizes of 64K or more, not \"%s\"",
                        size_name(sizes[i]).text);
        }
    }
}

static const char *default_sizes(bool collectives, const bench_options_t *o)
{
    if (o->random) {
        return o->thorough ? "128K,2M" : "128K";
    }
    if (collectives) {
        return default_collective_sizes(o);
    }
    return o->thorough ? "1e,2e,3e,4e,7e,8e,15e,16e,256,1K,8K,128K,2M,256M" : "1e,16e,8K,128K,2M";
}

int bench_main(int argc, char **argv)
{
    bench_options_t o = {.overview = argc == 1};
    const char *sizes = NULL, *offsets = "16";
    bool exact = false;
    parse_options(argc, argv,
                  (option_t[]){{"case", &o.cases, NULL},
                               {"op", &o.ops, NULL},
                               {"type", &o.types, NULL},
                               {"size", &sizes, NULL},
                               {"offset", &offsets, NULL},
                               {"flavor", &o.flavors, NULL},
                               {"full", NULL, &o.thorough},
                               {"random", NULL, &o.random},
                               {"exact", NULL, &exact},
                               {"csv", NULL, &o.csv},
                               {0}},
                  help);
    if (o.cases && strcmp(o.cases, "list") == 0) {
        list_cases();
        return 0;
    }
    require_known("bench", o.cases, is_case, "a case; \"--case list\" lists them");
    if (exact && (o.cases || o.random)) {
        usage_error("bench", "--exact has its own cases and data; leave out %s",
                    o.cases ? "--case" : "--random");
    }
    bool reports = o.cases && filter_accepts(o.cases, "report");
    if (reports && strchr(o.cases, ',')) {
        usage_error("bench", "the case \"report\" would slow the others; run it alone");
    }
    read_size_option(&o, sizes);
    if (o.random) {
        require_long_sizes(o.sizes, o.size_count);
    }
    read_offset_option(&o, offsets);
    require_own_host();
    load_components();
    if (reports) {
        setenv("OMPI_MCA_op_avx_report", "rank0", 1);
    }

    int ranks;
    start_mpi(MPI_THREAD_SINGLE);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (!probe_flavor(OP_AVX_SUM, mpi_type_named("MPI_DOUBLE"))) {
        fprintf(stderr, "avxplus bench: our kernels do not serve: %s\n",
                why_kernels_do_not_serve());
        MPI_Finalize();
        return 1;
    }
    if (reports) {
        suspend_report();
    }
    if (o.random && ranks > 1) {
        usage_error("bench", "--random is for the kernels; run it on one rank");
    }
    if (o.cases && ranks == 1) {
        usage_error("bench",
                    "--case is for the collectives; run it under mpirun, on 2 ranks or more");
    }
    if (exact) {
        require_known("bench", o.ops, is_exact_op, "an op of --exact, which has sum and dot");
        require_known("bench", o.types, is_exact_type,
                      "a type of --exact, which has float and double");
    } else {
        require_known_ops_and_types(&o);
    }
    require_known("bench", o.flavors, is_usable_flavor, "a flavor that runs here" SEE_INFO);
    if (!sizes && !exact) {
        o.size_count = parse_sizes(default_sizes(ranks > 1, &o), o.sizes);
    }
    int rows = exact ? bench_exact(&o) : ranks > 1 ? bench_collectives(&o) : bench_kernels(&o);
    MPI_Finalize();
    if (rows == 0) {
        usage_error("bench", o.cases ? "none of these cases runs with these ops, types and sizes"
                                     : "MPI defines none of these ops on these types");
    }
    return 0;
}
