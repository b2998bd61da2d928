/* The collective benchmark. Each contender has a communicator on which the host leaves out some of
 * our components. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>

typedef enum { STOCK, OURS, NO_FUSED, ORDERED, ORDERED_NO_FUSED, FUSED_ALONE, SETUP_COUNT } setup_t;

static const struct {
    const char *preference;
    bool deterministic;
} setups[SETUP_COUNT] = {
    [STOCK] = {"^mpix,fused,ordered", false}, [OURS] = {NULL, false},
    [NO_FUSED] = {"^fused", false},           [ORDERED] = {NULL, true},
    [ORDERED_NO_FUSED] = {"^fused", true},    [FUSED_ALONE] = {"^mpix,ordered", false},
};

/* What a user without MPIX_AVG writes. */
static int call_sum_then_divide(const workload_t *w)
{
    int ranks, error = call_allreduce(w);
    float *sums = (float *) w->out;
    MPI_Comm_size(w->comm, &ranks);
    for (int i = 0, count = w->count; i < count; i++) {
        sums[i] /= (float) ranks;
    }
    return error;
}

static const struct comparison {
    const char *name, *needs;
    setup_t baseline, ours;
    int (*baseline_call)(const workload_t *), (*call)(const workload_t *);
    enum { ALWAYS, FLOAT_SUM, SHORT_ONLY } when;
} comparisons[] = {
    {"allreduce", NULL, STOCK, OURS, call_allreduce, call_allreduce, ALWAYS},
    {"reduce", NULL, STOCK, OURS, call_reduce, call_reduce, ALWAYS},
    {"deterministic", "ordered", STOCK, ORDERED, call_allreduce, call_allreduce, ALWAYS},
    {"deterministic-unfused", "ordered", STOCK, ORDERED_NO_FUSED, call_allreduce, call_allreduce,
     ALWAYS},
    {"average", "mpix", OURS, OURS, call_sum_then_divide, call_allreduce, FLOAT_SUM},
    {"idle-layers", "mpix", FUSED_ALONE, OURS, call_allreduce, call_allreduce, SHORT_ONLY},
    {"idle-layers-unfused", "mpix", STOCK, NO_FUSED, call_allreduce, call_allreduce, SHORT_ONLY},
};

static const char legend[] =
    "\nThe baseline is stock Open MPI, with two exceptions. For \"average\" (MPIX_AVG) it is our\n"
    "MPI_SUM and a divide loop. For \"idle-layers\" it is our MPI_SUM without coll/mpix and\n"
    "coll/ordered. \"unfused\" leaves out coll/fused, as a job across nodes does.\n";

typedef struct {
    const bench_options_t *options;
    MPI_Comm comms[SETUP_COUNT];
    int rank, ranks, rows;
} bench_t;

static MPI_Comm communicator_for(bench_t *b, setup_t setup)
{
    if (b->comms[setup] == MPI_COMM_NULL) {
        MPI_Info info;
        MPI_Info_create(&info);
        if (setups[setup].preference) {
            MPI_Info_set(info, "ompi_comm_coll_preference", setups[setup].preference);
        }
        MPI_Info_set(info, "mpix_deterministic", setups[setup].deterministic ? "true" : "false");
        MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &b->comms[setup]);
        MPI_Info_free(&info);
    }
    return b->comms[setup];
}

static void measure(bench_t *b, const struct comparison *comparison, workload_t w, size_spec_t size,
                    size_t offset)
{
    MPI_Datatype type = w.type->handle;
    size_t bytes = (size_t) w.count * w.type->format->extent;
    if ((comparison->needs && !probe_has_coll(comparison->needs))
        || (comparison->when == SHORT_ONLY && bytes > 8)
        || (comparison->when == FLOAT_SUM && (type != MPI_FLOAT || w.op != OP_AVX_SUM))) {
        return;
    }
    table_entry_t ours = entry_in_force(w.op_handle, type);
    contender_t c[] = {
        {.workload = w,
         .entry = comparison->baseline == STOCK ? stock_entry(w.op_handle, type) : ours},
        {.workload = w, .entry = ours}};
    c[0].workload.call = comparison->baseline_call;
    c[0].workload.comm = communicator_for(b, comparison->baseline);
    c[1].workload.call = comparison->call;
    c[1].workload.comm = communicator_for(b, comparison->ours);
    if (comparison->when == FLOAT_SUM) {
        c[1].workload.op = OP_AVG;
        c[1].workload.op_handle = mpi_op(OP_AVG);
    }
    timing_fill(&w);
    /* Idle layers cost a nanosecond or two, which takes many rounds to see. */
    int rounds = comparison->when == SHORT_ONLY ? 200 : bytes > (2 << 20) ? 4 : 20;
    race(c, 2, 1e-3, rounds * (b->options->thorough ? 3 : 1));

    if (b->rank == 0 && b->rows == 0) {
        puts(b->options->csv ? "case,ranks,op,type,size,bytes,offset,baseline_ns,avxplus_ns,gain"
                             : "case                  ranks op     type                   size  "
                               "baseline us   avxplus us     gain");
    }
    if (b->rank == 0 && b->options->csv) {
        printf("%s,%d,%s,%s,%s,%zu,%zu,%.1f,%.1f,%.3f\n", comparison->name, b->ranks,
               op_names[w.op], w.type->name, size_name(size).text, bytes, offset,
               1e9 * c[0].seconds, 1e9 * c[1].seconds, c[0].seconds / c[1].seconds);
    } else if (b->rank == 0) {
        printf("%-21s %5d %-6s %-21s %5s %12.3f %12.3f %7.2fx\n", comparison->name, b->ranks,
               op_names[w.op], w.type->name, size_name(size).text, 1e6 * c[0].seconds,
               1e6 * c[1].seconds, c[0].seconds / c[1].seconds);
    }
    fflush(stdout);
    b->rows++;
}

static void measure_pair(bench_t *b, int op, const mpi_type_t *type, char *in, char *out)
{
    const bench_options_t *o = b->options;
    for (int k = 0; k < COUNT_OF(comparisons); k++) {
        for (int i = 0; i < o->size_count * o->offset_count; i++) {
            size_spec_t size = o->sizes[i / o->offset_count];
            size_t offset = o->offsets[i % o->offset_count];
            workload_t w = {
                NULL,          op,          type,        mpi_op(op), count_for(size, type->format),
                MPI_COMM_NULL, in + offset, out + offset};
            measure(b, &comparisons[k], w, size, offset);
        }
    }
}

int bench_collectives(const bench_options_t *o)
{
    bench_t b = {.options = o};
    MPI_Comm_rank(MPI_COMM_WORLD, &b.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &b.ranks);
    for (int i = 0; i < SETUP_COUNT; i++) {
        b.comms[i] = MPI_COMM_NULL;
    }
    size_t bytes = largest_bytes(o->sizes, o->size_count);
    char *in = timing_buffer(bytes), *out = timing_buffer(bytes);
    int type_count;
    const mpi_type_t *types = mpi_types(&type_count);
    for (int op = 0; op < OP_AVX_OP_COUNT; op++) {
        for (const mpi_type_t *type = types; type < types + type_count; type++) {
            if (filter_accepts(o->ops ? o->ops : "SUM", op_names[op])
                && filter_accepts(o->types ? o->types : "FLOAT,DOUBLE", type->name)
                && is_standard_pair(op, type) && probe_host_accepts(op, type)) {
                measure_pair(&b, op, type, in, out);
            }
        }
    }
    if (b.rank == 0 && b.rows && !o->csv) {
        fputs(legend, stdout);
    }
    for (int i = 0; i < SETUP_COUNT; i++) {
        if (b.comms[i] != MPI_COMM_NULL) {
            MPI_Comm_free(&b.comms[i]);
        }
    }
    free(in);
    free(out);
    return b.rows;
}
