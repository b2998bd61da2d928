/* The report as tables, as CSV and as JSON. */
#include "report.h"

#include "ompi/avxplus/common/json.h"

static const char *flavor(void) { return op_avx_flavor_name(avxplus_service.kernels->flavor); }

/* The other rows count the same calls again. */
static bool is_counted_once(const report_row_t *row) { return row->key.path >= AVXPLUS_PATH_FUSED; }

static report_row_t total_of(const report_tally_t *tally)
{
    report_row_t total = {.key.call = "total"};
    for (const report_row_t *row = tally->rows; row < tally->rows + tally->row_count; row++) {
        if (is_counted_once(row)) {
            report_add_sums(&total.sums, row->sums);
        }
    }
    return total;
}

/* With a point, whatever locale the program has set. */
typedef struct {
    char text[32];
} decimal_t;

static decimal_t decimal(double value)
{
    decimal_t made;
    long long millionths = (long long) (value * 1e6 + 0.5);
    snprintf(made.text, sizeof made.text, "%lld.%06lld", millionths / 1000000,
             millionths % 1000000);
    return made;
}

static void print_reason(FILE *out, avxplus_reason_t reason)
{
    if (reason != AVXPLUS_OURS) {
        fprintf(out, "  %s%s%s", avxplus_explain(reason).cause,
                *avxplus_explain(reason).setting ? "; see " : "", avxplus_explain(reason).setting);
    }
    fputc('\n', out);
}

void report_print_rank(FILE *out, const report_tally_t *own, int rank)
{
    fprintf(out,
            "avxplus report, rank %d, flavor %s\n%-14s %-26s %-11s %-8s %12s %16s  %-29s %10s\n",
            rank, flavor(), "op", "type", "size", "path", "calls", "bytes", "call", "seconds");
    for (const report_row_t *row = own->rows; row < own->rows + own->row_count; row++) {
        const report_row_key_t *key = &row->key;
        fprintf(out, "%-14s %-26s %-11s %-8s %12llu %16llu  %-29s %10s\n", key->op, key->type,
                report_size_classes[key->size_class].name, avxplus_path_name(key->path),
                row->sums.calls, row->sums.bytes, *key->call ? key->call : "-",
                *key->call ? decimal(row->sums.seconds).text : "-");
    }
}

static void print_call(FILE *out, const report_tally_t *job, const report_row_t *row)
{
    fprintf(out, "  %-29s %-8s %12llu %16llu %10s %10s %5.1f%%", row->key.call,
            is_counted_once(row) ? avxplus_path_name(row->key.path) : "", row->sums.calls,
            row->sums.bytes, decimal(row->sums.seconds / job->ranks).text,
            decimal(row->sums.waiting / job->ranks).text, 100 * row->sums.seconds / job->seconds);
    print_reason(out, row->key.reason);
}

static void print_scope(FILE *out, const report_tally_t *job)
{
    int all = job->job_ranks > job->ranks ? job->job_ranks : job->ranks;
    fprintf(out,
            "\nOver %.0d%s%d rank%s and a run of %.3f s. Calls and bytes are sums; seconds are a "
            "rank's mean.\n",
            all > job->ranks ? job->ranks : 0, all > job->ranks ? " of " : "", all,
            all > 1 ? "s" : "", job->seconds / job->ranks);
    fputs(
        avxplus_service.engine
            ? "The kernel and mpix rows above count the same bytes again, and are left out here.\n"
              "Waiting is the part of the seconds that went to late ranks, where shared memory can "
              "tell.\n"
            : "The coll components of avxplus are off, so it saw no collective call and no other "
              "rank.\n",
        out);
}

void report_print_job(FILE *out, const report_tally_t *job)
{
    report_tally_t by_call = {0};
    for (const report_row_t *row = job->rows; row < job->rows + job->row_count; row++) {
        report_row_t merged = {{.path = row->key.path, .reason = row->key.reason}, row->sums};
        memcpy(merged.key.call, row->key.call, sizeof merged.key.call);
        if (is_counted_once(row)) {
            report_add_row(&by_call, &merged);
        }
    }
    report_sort_rows(&by_call);
    print_scope(out, job);
    fprintf(out, "  %-29s %-8s %12s %16s %10s %10s %6s  %s\n", "call", "path", "calls", "bytes",
            "seconds", "waiting", "share", "why not fused");
    for (size_t i = 0; i < by_call.row_count; i++) {
        print_call(out, job, &by_call.rows[i]);
    }
    report_row_t total = total_of(job);
    print_call(out, job, &total);
    free(by_call.rows);
}

/* A spreadsheet would take a name that starts with one of these for a formula. */
static void print_csv_text(FILE *out, const char *text)
{
    fputs(*text && strchr("=+-@\t\r", *text) ? "\"'" : "\"", out);
    for (; *text; text++) {
        fprintf(out, *text == '"' ? "\"\"" : "%c", *text);
    }
    fputs("\",", out);
}

void report_print_csv(FILE *out, const report_tally_t *job)
{
    fputs("op,type,size,path,calls,bytes,call,seconds,share,reason,setting,waiting\n", out);
    for (const report_row_t *row = job->rows; row < job->rows + job->row_count; row++) {
        const report_row_key_t *key = &row->key;
        print_csv_text(out, key->op);
        print_csv_text(out, key->type);
        fprintf(out, "%s,%s,%llu,%llu,%s,%s,%s,%s,%s,%s\n",
                report_size_classes[key->size_class].name, avxplus_path_name(key->path),
                row->sums.calls, row->sums.bytes, key->call,
                decimal(row->sums.seconds / job->ranks).text,
                decimal(row->sums.seconds / job->seconds).text, avxplus_explain(key->reason).cause,
                avxplus_explain(key->reason).setting, decimal(row->sums.waiting / job->ranks).text);
    }
}

static void print_json_sums(FILE *out, const report_tally_t *job, const report_row_t *row)
{
    fprintf(out,
            "\"calls\": %llu, \"bytes\": %llu, \"seconds\": %s, \"waiting\": %s, \"share\": %s}",
            row->sums.calls, row->sums.bytes, decimal(row->sums.seconds / job->ranks).text,
            decimal(row->sums.waiting / job->ranks).text,
            decimal(row->sums.seconds / job->seconds).text);
}

void report_print_json(FILE *out, const report_tally_t *job)
{
    report_row_t total = total_of(job);
    fprintf(out,
            "{\n  \"ranks\": %d,\n  \"job_ranks\": %d,\n  \"flavor\": \"%s\",\n  \"run_seconds\": "
            "%s,\n  \"total\": {",
            job->ranks, job->job_ranks, flavor(), decimal(job->seconds / job->ranks).text);
    print_json_sums(out, job, &total);
    fputs(",\n  \"rows\": [", out);
    for (const report_row_t *row = job->rows; row < job->rows + job->row_count; row++) {
        const report_row_key_t *key = &row->key;
        fputs(row == job->rows ? "\n    {\"op\": " : ",\n    {\"op\": ", out);
        avxplus_print_json_string(out, key->op);
        fputs(", \"type\": ", out);
        avxplus_print_json_string(out, key->type);
        fprintf(out,
                ", \"size\": \"%s\", \"path\": \"%s\", \"call\": \"%s\", \"reason\": \"%s\", "
                "\"setting\": \"%s\", ",
                report_size_classes[key->size_class].name, avxplus_path_name(key->path), key->call,
                avxplus_explain(key->reason).cause, avxplus_explain(key->reason).setting);
        print_json_sums(out, job, row);
    }
    fputs("\n  ]\n}\n", out);
}
