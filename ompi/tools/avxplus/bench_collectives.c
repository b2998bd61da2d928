/* The collective benchmark. Each contender has a communicator on which the host leaves out some of
 * our components. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>

#include "bench_cases.h"

static const struct {
    const char *preference;
    bool deterministic;
} setups[SETUP_COUNT] = {
    [NO_FUSED] = {"^fused", false},
    [ORDERED] = {NULL, true},
    [ORDERED_NO_FUSED] = {"^fused", true},
    [FUSED_ALONE] = {"^mpix,ordered", false},
};

/* The limit has no batches where it cannot run. */
enum { BASELINE, AVXPLUS, LIMIT, SIDES };

/* Nearer to its limit than this, a call has little left to gain. */
static const double near_limit = 1.15;

typedef struct {
    const bench_options_t *options;
    MPI_Comm comms[SETUP_COUNT];
    int rank, ranks, rows;
    char *in, *out;
    double earlier_seconds; /* ours, with the previous number of requests */
    int earlier_requests;
    double over_limit[MAX_SIZES]; /* for the overview: our time over the limit's, by size */
    bool has_limits;
} bench_t;

/* One row. */
typedef struct {
    const bench_case_t *bench_case;
    int op;
    const mpi_type_t *type;
    size_spec_t size;
    size_t offset;
    int requests;
} row_t;

static MPI_Comm communicator_for(bench_t *b, setup_t setup)
{
    if (b->comms[setup] == MPI_COMM_NULL && setup == STOCK) {
        b->comms[setup] = comm_of_host();
    } else if (b->comms[setup] == MPI_COMM_NULL) {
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

/* Returns NULL, or why this side cannot run. */
static const char *enter(bench_t *b, const row_t *row, const side_t *side, contender_t *c)
{
    workload_t *w = &c->workload;
    *c = (contender_t){.workload = {.op = row->op,
                                    .type = row->type,
                                    .op_handle = mpi_op(row->op),
                                    .count = count_for(row->size, row->type->format),
                                    .requests = row->requests,
                                    .comm = communicator_for(b, side->setup),
                                    .in = b->in + row->offset,
                                    .out = b->out + row->offset},
                       .host_alone = side->setup == STOCK,
                       .calls = row->bench_case->calls};
    hide_coll_components(c->host_alone);
    const char *obstacle = begin_timed_call(side->timed, w);
    hide_coll_components(false);
    if (c->host_alone) {
        c->entry = stock_entry(mpi_op(row->op), w->type->handle);
    } else if (row->bench_case->times_report && side == &row->bench_case->baseline) {
        c->entry = unobserved_entry(row->op, w->type->handle);
    }
    if (!obstacle) {
        timing_fill(w);
    }
    if (!obstacle && row->bench_case->fresh_input) {
        w->fresh = memcpy(timing_buffer(bytes_of(w)), w->in, bytes_of(w));
    }
    return obstacle;
}

static void leave(const side_t *side, contender_t *c)
{
    free((char *) c->workload.fresh);
    end_timed_call(side->timed, &c->workload);
}

static void print_csv_row(const bench_t *b, const row_t *row, const contender_t c[SIDES])
{
    const workload_t *w = &c[AVXPLUS].workload;
    double (*tests_per_call)(const workload_t *) = row->bench_case->tests_per_call;
    double baseline = median_seconds(&c[BASELINE]), ours = median_seconds(&c[AVXPLUS]);
    if (b->rows == 0) {
        puts("case,ranks,op,type,size,bytes,offset,baseline_ns,avxplus_ns,gain,requests,"
             "baseline_tests,avxplus_tests,limit_ns");
    }
    printf("%s,%d,%s,%s,%s,%zu,%zu,%.1f,%.1f,%.3f,%d,", row->bench_case->name, b->ranks,
           op_names[row->op], w->type->name, size_name(row->size).text, bytes_of(w), row->offset,
           1e9 * baseline, 1e9 * ours, baseline / ours, row->requests);
    if (tests_per_call) {
        printf("%.1f,%.1f,", tests_per_call(&c[BASELINE].workload), tests_per_call(w));
    } else {
        printf(",,");
    }
    if (c[LIMIT].batch_count) {
        printf("%.1f", 1e9 * median_seconds(&c[LIMIT]));
    }
    putchar('\n');
}

static void print_row(const bench_t *b, const row_t *row, const contender_t c[SIDES])
{
    const workload_t *w = &c[AVXPLUS].workload;
    double (*tests_per_call)(const workload_t *) = row->bench_case->tests_per_call;
    double baseline = median_seconds(&c[BASELINE]), ours = median_seconds(&c[AVXPLUS]);
    char size[48];
    if (b->rows == 0) {
        puts("case                  ranks op     type                   size  baseline us   "
             "avxplus us     gain");
    }
    snprintf(size, sizeof size, "%.0d%s%s", row->requests > 1 ? row->requests : 0,
             row->requests > 1 ? "x" : "", size_name(row->size).text);
    printf("%-21s %5d %-6s %-18s %8s %12.3f %12.3f %7.2fx", row->bench_case->name, b->ranks,
           op_names[row->op], w->type->name, size, 1e6 * baseline, 1e6 * ours, baseline / ours);
    if (tests_per_call) {
        printf("  %.0f tests, against %.0f", tests_per_call(w),
               tests_per_call(&c[BASELINE].workload));
    } else if (b->earlier_requests) {
        printf("  %.1f times our time for %d", ours / b->earlier_seconds, b->earlier_requests);
    } else if (c[LIMIT].batch_count) {
        double limit = median_seconds(&c[LIMIT]);
        printf("  limit %.3f us%s", 1e6 * limit, ours <= near_limit * limit ? ", within 15%" : "");
    }
    putchar('\n');
}

enum { WIDTH = 22 };

static void print_overview_limits(const bench_t *b)
{
    printf("\n\n%-*s", WIDTH, "allreduce over limit");
    for (int i = 0; i < b->options->size_count; i++) {
        printf(" %7.2f%c", b->over_limit[i], b->over_limit[i] <= near_limit ? '*' : ' ');
    }
    printf("\nThat is our time over that of the bare copies and adds; * is within 15%%.");
}

static void print_overview_cell(bench_t *b, const row_t *row, const contender_t c[SIDES])
{
    if (b->rows == 0) {
        printf("Gain over stock for a sum of doubles on %d ranks, by the bytes of a rank's input\n",
               b->ranks);
        print_size_heading(b->options, "case", WIDTH);
    }
    if (b->rows % b->options->size_count == 0) {
        printf("\n%-*s", WIDTH, row->bench_case->name);
    }
    printf(" %7.2fx", median_seconds(&c[BASELINE]) / median_seconds(&c[AVXPLUS]));
    if (c[LIMIT].batch_count) {
        b->has_limits = true;
        b->over_limit[b->rows % b->options->size_count] =
            median_seconds(&c[AVXPLUS]) / median_seconds(&c[LIMIT]);
    }
}

static void print_result(bench_t *b, const row_t *row, const contender_t c[SIDES])
{
    if (b->options->overview) {
        print_overview_cell(b, row, c);
    } else if (b->options->csv) {
        print_csv_row(b, row, c);
    } else {
        print_row(b, row, c);
    }
    fflush(stdout);
}

/* Idle layers cost a nanosecond or two, which takes many rounds to see. A slow case gets fewer. */
static void race_row(const bench_t *b, const bench_case_t *bench_case, contender_t *c, int sides)
{
    enum { LEAST_ROUNDS = 5 };
    int effort = b->options->thorough ? 3 : 1;
    int most_rounds = effort * (bench_case->scope == SHORT_ONLY ? 200 : 21);
    double seconds_left = effort
                          * (bench_case->requests              ? 1
                             : bench_case->scope == SHORT_ONLY ? 0.6
                                                               : 0.15);
    for (int round = 0; round < most_rounds && (round < LEAST_ROUNDS || seconds_left > 0);
         round++) {
        race(c, sides, 1e-3, 1);
        seconds_left -= c[BASELINE].batches[round] * (double) c[BASELINE].calls
                        + c[AVXPLUS].batches[round] * (double) c[AVXPLUS].calls;
    }
}

/* Once the baseline and ours have entered. */
static void race_and_print(bench_t *b, const row_t *row, contender_t c[SIDES])
{
    const side_t *limit = &row->bench_case->limit;
    bool has_limit = limit->timed && !enter(b, row, limit, &c[LIMIT]);
    race_row(b, row->bench_case, c, has_limit ? SIDES : LIMIT);
    if (b->rank == 0) {
        print_result(b, row, c);
    }
    b->earlier_seconds = median_seconds(&c[AVXPLUS]);
    b->earlier_requests = row->requests;
    b->rows++;
    if (has_limit) {
        leave(limit, &c[LIMIT]);
    }
}

static void measure(bench_t *b, const row_t *row)
{
    const bench_case_t *bench_case = row->bench_case;
    size_t bytes = (size_t) count_for(row->size, row->type->format) * row->type->format->extent;
    if (bench_case->scope == SHORT_ONLY && bytes > 8) {
        return;
    }
    contender_t c[SIDES] = {0};
    const char *obstacle = enter(b, row, &bench_case->baseline, &c[BASELINE]);
    if (!obstacle) {
        obstacle = enter(b, row, &bench_case->ours, &c[AVXPLUS]);
        if (!obstacle) {
            race_and_print(b, row, c);
            leave(&bench_case->ours, &c[AVXPLUS]);
        }
        leave(&bench_case->baseline, &c[BASELINE]);
    }
    if (obstacle && b->rank == 0) {
        fprintf(stderr, "%sbench: skipped %s: %s\n", command_prefix, bench_case->name, obstacle);
    }
}

static void measure_each_number(bench_t *b, row_t *row)
{
    const char *own = row->bench_case->requests, *asked = b->options->requests;
    size_spec_t numbers[MAX_SIZES];
    int count = parse_sizes(!own ? "1" : asked ? asked : own, numbers);
    b->earlier_requests = 0;
    for (int i = 0; i < count; i++) {
        row->requests = (int) numbers[i].number;
        measure(b, row);
    }
}

static bool covers(const bench_options_t *o, scope_t scope, int op, const mpi_type_t *type)
{
    bool is_float = type->handle == MPI_FLOAT, is_double = type->handle == MPI_DOUBLE;
    if (scope == FIXED) {
        return op == OP_AVX_SUM && is_double;
    }
    if ((scope == REAL_SUM || scope == FLOAT_SUM)
        && !(op == OP_AVX_SUM && (is_float || (is_double && scope == REAL_SUM)))) {
        return false;
    }
    return filter_accepts(o->ops ? o->ops : "SUM", op_names[op])
           && filter_accepts(o->types      ? o->types
                             : o->overview ? "DOUBLE"
                                           : "FLOAT,DOUBLE",
                             type->name)
           && is_standard_pair(op, type) && probe_host_accepts(op, type);
}

static void measure_case(bench_t *b, const bench_case_t *bench_case)
{
    const bench_options_t *o = b->options;
    size_spec_t own_sizes[MAX_SIZES];
    bool has_own = bench_case->sizes && !o->sizes_given;
    const size_spec_t *sizes = has_own ? own_sizes : o->sizes;
    int size_count = has_own ? parse_sizes(bench_case->sizes, own_sizes) : o->size_count;
    b->in = buffer_for_sizes(sizes, size_count);
    b->out = buffer_for_sizes(sizes, size_count);
    int type_count;
    const mpi_type_t *types = mpi_types(&type_count);
    for (int pair = 0; pair < OP_AVX_OP_COUNT * type_count; pair++) {
        row_t row = {
            .bench_case = bench_case, .op = pair / type_count, .type = &types[pair % type_count]};
        int rows =
            covers(o, bench_case->scope, row.op, row.type) ? size_count * o->offset_count : 0;
        for (int i = 0; i < rows; i++) {
            row.size = sizes[i / o->offset_count];
            row.offset = o->offsets[i % o->offset_count];
            measure_each_number(b, &row);
        }
    }
    free(b->in);
    free(b->out);
}

/* A case with an op and a type of its own is left out of a run that asks for others. */
static bool is_wanted(const bench_options_t *o, const bench_case_t *bench_case)
{
    if (o->overview) {
        return bench_case->baseline.setup == STOCK && !bench_case->sizes
               && bench_case->scope != SHORT_ONLY;
    }
    return o->cases
               ? filter_accepts(o->cases, bench_case->name)
               : !bench_case->requests && !bench_case->times_report
                     && (bench_case->scope != FIXED || !(o->ops || o->types || o->sizes_given));
}

int bench_collectives(const bench_options_t *o)
{
    bench_t b = {.options = o};
    MPI_Comm_rank(MPI_COMM_WORLD, &b.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &b.ranks);
    for (int i = 0; i < SETUP_COUNT; i++) {
        b.comms[i] = MPI_COMM_NULL;
    }
    for (const bench_case_t *c = bench_cases; c < bench_cases + bench_case_count; c++) {
        if (is_wanted(o, c) && (!c->needs || probe_has_coll(c->needs))) {
            measure_case(&b, c);
        } else if (is_wanted(o, c) && b.rank == 0) {
            fprintf(stderr, "%sbench: skipped %s: coll/%s is not running\n", command_prefix,
                    c->name, c->needs);
        }
    }
    if (b.has_limits) {
        print_overview_limits(&b);
    }
    if (b.rank == 0 && b.rows && !o->csv) {
        fputs(o->overview ? "\n\n--csv prints every row, with more cases and the times." : "",
              stdout);
        printf("\n\"%sbench --case list\" describes each case and its baseline.\n", command_prefix);
    }
    for (int i = 0; i < SETUP_COUNT; i++) {
        if (b.comms[i] != MPI_COMM_NULL) {
            MPI_Comm_free(&b.comms[i]);
        }
    }
    return b.rows;
}

bool is_case(const char *name)
{
    bool found = false;
    for (int i = 0; i < bench_case_count; i++) {
        found = found || filter_accepts(name, bench_cases[i].name);
    }
    return found;
}

void list_cases(void)
{
    puts("The baseline is stock Open MPI, unless another is named.");
    for (int i = 0; i < bench_case_count; i++) {
        printf("  %-22s %s\n", bench_cases[i].name, bench_cases[i].meaning);
    }
}
