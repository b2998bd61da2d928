/* The kernel benchmark: stock, ours and the limit, each through MPI_Reduce_local. */
#include "bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "ompi/mca/op/avx/op_avx_cpu.h"

enum {
    STOCK,
    LIMIT,
    FIRST_FLAVOR,
    MAX_CONTENDERS = FIRST_FLAVOR + OP_AVX_FLAVOR_COUNT,
    SMALLEST_WITH_LIMIT = 1024
};

typedef struct {
    const bench_options_t *options;
    const op_avx_table_t *tables[OP_AVX_FLAVOR_COUNT];
    int table_count;
    char *in, *out;
    double log_gains[MAX_SIZES][OP_AVX_FLAVOR_COUNT];
    int samples[MAX_SIZES];
    /* For the overview: the same for each op, over all of its types. */
    double op_log_gains[OP_AVX_OP_COUNT][MAX_SIZES];
    int op_samples[OP_AVX_OP_COUNT];
    double least_gain;
    char least_row[96];
} bench_t;

static bool has_vector_kernel(const format_t *format)
{
    return (format->first ? format->first : format)->extent <= 8;
}

static void print_row(const bench_t *b, const contender_t *c, int flavor, int size, size_t offset)
{
    const workload_t *w = &c->workload;
    double stock = c[STOCK].seconds, limit = c[LIMIT].seconds,
           ours = c[FIRST_FLAVOR + flavor].seconds;
    const char *name = op_avx_flavor_name(b->tables[flavor]->flavor);
    size_t bytes = (size_t) w->count * w->type->format->extent;
    size_name_t label = size_name(b->options->sizes[size]);
    char against_limit[32] = "";
    if (bytes >= SMALLEST_WITH_LIMIT) {
        snprintf(against_limit, sizeof against_limit, b->options->csv ? "%.2f" : "%.0f%%",
                 b->options->csv ? 1e9 * limit : 100 * limit / ours);
    }
    if (b->options->csv) {
        printf("%s,%s,%s,%s,%zu,%zu,%s,%.2f,%.2f,%s,%.3f\n", op_names[w->op], w->type->name,
               w->type->format->name, label.text, bytes, offset, name, 1e9 * stock, 1e9 * ours,
               against_limit, stock / ours);
    } else {
        printf("%-6s %-27s %5s %6zu %-6s %12.1f %12.1f %7.2fx %8s\n", op_names[w->op],
               w->type->name, label.text, offset, name, 1e9 * stock, 1e9 * ours, stock / ours,
               against_limit);
    }
}

static void add_to_overview(bench_t *b, const contender_t *c, int size)
{
    const workload_t *w = &c->workload;
    double gain = c[STOCK].seconds / c[FIRST_FLAVOR].seconds;
    b->op_log_gains[w->op][size] += log(gain);
    b->op_samples[w->op] += size == 0;
    if (b->least_gain == 0 || gain < b->least_gain) {
        b->least_gain = gain;
        snprintf(b->least_row, sizeof b->least_row, "%s of %s at %s", op_names[w->op],
                 w->type->name, size_name(b->options->sizes[size]).text);
    }
}

static void print_overview(const bench_t *b)
{
    printf("Gain of the %s kernels over stock's, as a geometric mean over each op's types\n",
           op_avx_flavor_name(b->tables[0]->flavor));
    print_size_heading(b->options, "op", 8);
    for (int op = 0; op < OP_AVX_OP_COUNT; op++) {
        printf("\n%-8s", op_names[op]);
        for (int size = 0; size < b->options->size_count; size++) {
            printf(" %7.2fx", exp(b->op_log_gains[op][size] / b->op_samples[op]));
        }
    }
    printf(
        "\n\nSizes are bytes, or elements with \"e\". The least gain is %.2fx, for %s.\n"
        "--csv prints every row, and --op or --type some. Under mpirun it times the collectives.\n",
        b->least_gain, b->least_row);
}

/* One lucky batch can make a tie look like a loss. More batches bring every contender nearer its
 * true best, so a real loss stays. */
static bool looks_slow(const workload_t *w, const contender_t *c, int count)
{
    double ours = c[count - 1].seconds;
    size_t bytes = (size_t) w->count * w->type->format->extent;
    bool near_limit = bytes >= 8192 && ours < 1.4 * c[LIMIT].seconds;
    return (has_vector_kernel(w->type->format) || bytes < 8192)
           && (ours > 1.04 * c[STOCK].seconds || (near_limit && ours > 1.1 * c[LIMIT].seconds));
}

static void measure(bench_t *b, int op, const mpi_type_t *type, int size, size_t offset)
{
    avxplus_service_t *service = probe_service();
    workload_t w = {.call = call_reduce_local,
                    .op = op,
                    .type = type,
                    .op_handle = mpi_op(op),
                    .count = count_for(b->options->sizes[size], type->format),
                    .comm = MPI_COMM_NULL,
                    .in = b->in + offset,
                    .out = b->out + offset};
    contender_t c[MAX_CONTENDERS] = {
        [STOCK] = {.workload = w,
                   .entry = stock_entry(w.op_handle, type->handle),
                   .bypass_layers = true},
        [LIMIT] = {.workload = w,
                   .entry = {{limit_loop(b->tables[b->table_count - 1]->flavor), NULL}, NULL}}};
    for (int i = 0; i < b->table_count; i++) {
        table_entry_t direct = {b->tables[i]->reduce[op][service->lane_of(type->handle)], NULL};
        c[FIRST_FLAVOR + i] = (contender_t){.workload = w,
                                            .entry = b->tables[i] == service->kernels
                                                         ? entry_in_force(w.op_handle, type->handle)
                                                         : direct};
    }
    size_t bytes = (size_t) w.count * type->format->extent;
    int count = FIRST_FLAVOR + b->table_count, rounds = bytes > (32 << 20)  ? 2
                                                        : bytes > (1 << 20) ? 5
                                                                            : 15;
    (b->options->random ? timing_fill_random : timing_fill)(&w);
    for (int i = 0; i < count; i++) {
        c[i].random = b->options->random;
    }
    int most_heats = !b->options->thorough ? 4 : bytes > (32 << 20) ? 8 : 40;
    for (int heat = 0; heat == 0 || (heat < most_heats && looks_slow(&w, c, count)); heat++) {
        race(c, count, 50e-6, rounds);
    }
    if (b->options->overview) {
        add_to_overview(b, c, size);
        return;
    }
    for (int i = 0; i < b->table_count; i++) {
        print_row(b, c, i, size, offset);
        b->log_gains[size][i] += has_vector_kernel(type->format)
                                     ? log(c[STOCK].seconds / c[FIRST_FLAVOR + i].seconds)
                                     : 0;
    }
    b->samples[size] += has_vector_kernel(type->format);
}

static void print_means(const bench_t *b)
{
    puts("\nGain over stock, as a geometric mean of the rows that have a vector kernel");
    print_size_heading(b->options, "size", 8);
    for (int i = 0; i < b->table_count; i++) {
        printf("\n%-8s", op_avx_flavor_name(b->tables[i]->flavor));
        for (int size = 0; size < b->options->size_count; size++) {
            printf(" %7.2fx", exp(b->log_gains[size][i] / b->samples[size]));
        }
    }
    putchar('\n');
}

int bench_kernels(const bench_options_t *o)
{
    avxplus_service_t *service = probe_service();
    size_t bytes = largest_bytes(o->sizes, o->size_count);
    bench_t b = {.options = o, .in = timing_buffer(bytes), .out = timing_buffer(bytes)};
    for (int flavor = 0; flavor < OP_AVX_FLAVOR_COUNT; flavor++) {
        const op_avx_table_t *table = service->usable[flavor];
        if (table
            && (o->flavors ? filter_accepts(o->flavors, "all")
                                 || filter_accepts(o->flavors, op_avx_flavor_name(flavor))
                           : table == service->kernels)) {
            b.tables[b.table_count++] = table;
        }
    }

    int type_count, rows = 0;
    const mpi_type_t *types = mpi_types(&type_count);
    for (int pair = 0; b.table_count && pair < OP_AVX_OP_COUNT * type_count; pair++) {
        int op = pair / type_count;
        const mpi_type_t *type = &types[pair % type_count];
        if (!filter_accepts(o->ops, op_names[op]) || !filter_accepts(o->types, type->name)
            || !is_standard_pair(op, type) || !probe_host_accepts(op, type)) {
            continue;
        }
        if (rows == 0 && !o->overview) {
            puts(o->csv
                     ? "op,type,format,size,bytes,offset,flavor,stock_ns,avxplus_ns,limit_ns,gain"
                     : "op     type                         size offset flavor     stock ns   "
                       "avxplus ns     gain of limit");
        }
        for (int i = 0; i < o->size_count * o->offset_count; i++, rows++) {
            show_progress(pair, OP_AVX_OP_COUNT * type_count);
            measure(&b, op, type, i / o->offset_count, o->offsets[i % o->offset_count]);
        }
    }
    show_progress(1, 1);
    if (o->overview) {
        print_overview(&b);
    } else if (!o->csv && b.samples[0]) {
        print_means(&b);
    }
    free(b.in);
    free(b.out);
    return rows;
}
