/* avxplus bench: options, and the race that both benchmarks use. */
#include "avxplus_config.h"
#ifdef AVXPLUS_HAVE_COLL
#define AVXPLUS_COLL
#endif

#include "bench.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "ompi/avxplus/host/host_check.h"
#include "ompi/mca/op/avx/op_avx_cpu.h"
#include "ompi/mca/op/avx/op_avx_types.h"
#include "ompi/mca/op/base/functions.h"

static const char help[] =
    "Usage: avxplus bench [OPTION]...              kernels, through MPI_Reduce_local\n"
    "       mpirun -n N avxplus bench [OPTION]...  MPI_Allreduce and MPI_Reduce\n"
    "Times avxplus beside this Open MPI's stock code, in one process, in under a minute.\n\n"
    "  --op LIST      such as sum,max; with mpirun the default is sum\n"
    "  --type LIST    such as double,MPI_INT; with mpirun the default is float,double\n"
    "  --size LIST    bytes (8,16K,2M), or elements (1e,16e)\n"
    "  --offset LIST  0 for aligned buffers, 16 for malloc's (the default), or 0,16\n"
    "  --flavor LIST  kernels to time, or \"all\"; the default is the flavor in use\n"
    "  --full         more sizes, up to 256 MiB, and longer timing; takes many minutes\n"
    "  --random       kernels on random operands, not on small integers; for 64K and up\n"
    "  --csv          print CSV with times in nanoseconds\n";

table_entry_t entry_in_force(MPI_Op op, MPI_Datatype type)
{
    int slot = op_avx_slot_of(type);
    return (table_entry_t){{op->o_func.intrinsic.fns[slot], op->o_3buff_intrinsic.fns[slot]},
                           op->o_func.intrinsic.modules[slot]};
}

/* The module that the host's own vector component offers for an op, if any. */
static ompi_op_base_module_t *stock_module(MPI_Op op)
{
    static ompi_op_base_module_t *modules[OMPI_OP_BASE_FORTRAN_OP_MAX];
    ompi_op_base_module_t **module = &modules[op->o_f_to_c_index];
    mca_base_component_list_item_t *item;
    OPAL_LIST_FOREACH (item, &ompi_op_base_framework.framework_components,
                       mca_base_component_list_item_t) {
        const ompi_op_base_component_t *component = (const void *) item->cli_component;
        int priority;
        if (!*module && component != &probe_service()->super) {
            *module = component->opc_op_query(op, &priority);
        }
    }
    return *module;
}

table_entry_t stock_entry(MPI_Op op, MPI_Datatype type)
{
    int slot = op_avx_slot_of(type), index = op->o_f_to_c_index;
    ompi_op_base_module_t *module = stock_module(op);
    if (module && module->opm_fns[slot]) {
        return (table_entry_t){{module->opm_fns[slot], module->opm_3buff_fns[slot]}, module};
    }
    return (table_entry_t){
        {ompi_op_base_functions[index][slot], ompi_op_base_3buff_functions[index][slot]}, NULL};
}

/* Exchanges the contender's code with that in force, so a second call undoes the first. */
static void exchange(contender_t *contender)
{
    const workload_t *w = &contender->workload;
    MPI_Op op = w->op >= OP_AVG ? MPI_SUM : w->op_handle;
    int slot = op_avx_slot_of(w->type->handle);
    table_entry_t old = entry_in_force(op, w->type->handle);
    op->o_func.intrinsic.fns[slot] = contender->entry.kernel.two;
    op->o_3buff_intrinsic.fns[slot] = contender->entry.kernel.three;
    op->o_func.intrinsic.modules[slot] = contender->entry.module;
    contender->entry = old;
#ifdef AVXPLUS_HAVE_COLL
    extern int mca_coll_base_reduce_local(const void *, void *, int, ompi_datatype_t *, ompi_op_t *,
                                          mca_coll_base_module_t *);
    static mca_coll_base_module_reduce_local_fn_t other = mca_coll_base_reduce_local;
    if (contender->bypass_layers) {
        mca_coll_base_module_reduce_local_fn_t in_force = MPI_COMM_SELF->c_coll->coll_reduce_local;
        MPI_COMM_SELF->c_coll->coll_reduce_local = other;
        other = in_force;
    }
#endif
}

/* Repeating MAX or LOR soon changes nothing, which lets scalar code skip most of its memory
 * traffic. Where the cache keeps nothing anyway, each call can have fresh data. */
static void refresh_data(const contender_t *contender)
{
    const workload_t *w = &contender->workload;
    if (contender->random) {
        timing_pair_anew(w);
    } else if ((size_t) w->count * w->type->format->extent > (64 << 20)) {
        timing_fill(w);
    }
}

void race(contender_t *contenders, int count, double batch_seconds, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        for (contender_t *c = contenders; c < contenders + count; c++) {
            exchange(c);
            if (c->calls == 0) {
                c->calls = c->random ? 1 : calls_to_fill(&c->workload, batch_seconds);
                c->seconds = INFINITY;
            }
            refresh_data(c);
            c->seconds = fmin(c->seconds, time_calls(&c->workload, c->calls));
            exchange(c);
        }
    }
}

void show_progress(int done, int total)
{
    if (isatty(STDERR_FILENO)) {
        fprintf(stderr, done < total ? "%3d%%\r" : "    \r", 100 * done / (total ? total : 1));
    }
}

typedef bool known_fn(const char *word);

static bool is_type(const char *word) { return mpi_type_named(word) != NULL; }

static bool is_op(const char *word)
{
    bool found = false;
    for (int op = 0; op < OP_AVX_OP_COUNT; op++) {
        found = found || filter_accepts(word, op_names[op]);
    }
    return found;
}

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

static void require_known(const char *list, known_fn *known, const char *what)
{
    while (list) {
        char word[64];
        snprintf(word, sizeof word, "%.*s", (int) strcspn(list, ","), list);
        if (!known(word)) {
            MPI_Finalize();
            usage_error("bench", "\"%s\" is not %s; \"avxplus info\" lists them", word, what);
        }
        list = strchr(list, ',') ? strchr(list, ',') + 1 : NULL;
    }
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
        return o->thorough ? "8,64,512,4K,16K,64K,256K,1M,4M,16M,64M" : "8,512,16K,256K,4M";
    }
    return o->thorough ? "1e,2e,3e,4e,7e,8e,15e,16e,256,1K,8K,128K,2M,256M" : "1e,16e,8K,128K,2M";
}

int bench_main(int argc, char **argv)
{
    bench_options_t o = {0};
    const char *sizes = NULL, *offsets = "16";
    parse_options(argc, argv,
                  (option_t[]){{"op", &o.ops, NULL},
                               {"type", &o.types, NULL},
                               {"size", &sizes, NULL},
                               {"offset", &offsets, NULL},
                               {"flavor", &o.flavors, NULL},
                               {"full", NULL, &o.thorough},
                               {"random", NULL, &o.random},
                               {"csv", NULL, &o.csv},
                               {0}},
                  help);
    if (sizes && !parse_sizes(sizes, o.sizes)) {
        usage_error("bench", "--size needs a list such as 1e,64,8K,2M, each under 2G, not \"%s\"",
                    sizes);
    }
    if (sizes && o.random) {
        require_long_sizes(o.sizes, parse_sizes(sizes, o.sizes));
    }
    if (strcmp(offsets, "0") != 0 && strcmp(offsets, "16") != 0 && strcmp(offsets, "0,16") != 0) {
        usage_error("bench", "--offset needs 0, 16 or 0,16, not \"%s\"", offsets);
    }
    o.offset_count = 1 + (strchr(offsets, ',') != NULL);
    o.offsets[o.offset_count - 1] = strchr(offsets, '6') ? 16 : 0;
    require_own_host();
    load_components();

    int ranks;
    start_mpi();
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (!probe_flavor(OP_AVX_SUM, mpi_type_named("MPI_DOUBLE"))) {
        fputs(
            "avxplus bench: the op component is switched off or outranked; see \"avxplus info\"\n",
            stderr);
        MPI_Finalize();
        return 1;
    }
    if (o.random && ranks > 1) {
        MPI_Finalize();
        usage_error("bench", "--random is for the kernels; run it on one rank");
    }
    require_known(o.ops, is_op, "a predefined op");
    require_known(o.types, is_type, "a type of this Open MPI");
    require_known(o.flavors, is_usable_flavor, "a flavor that runs here");
    o.size_count = parse_sizes(sizes ? sizes : default_sizes(ranks > 1, &o), o.sizes);
    int rows = ranks > 1 ? bench_collectives(&o) : bench_kernels(&o);
    MPI_Finalize();
    if (rows == 0) {
        usage_error("bench", "MPI defines none of these ops on these types");
    }
    return 0;
}
