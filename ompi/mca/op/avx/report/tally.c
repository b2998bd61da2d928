/* Counts a rank's reductions, and at MPI_Finalize hands the sums to rank 0. */
#include "report.h"

#include <pthread.h>

#include "ompi/avxplus/common/switches.h"

/* The host's own reductions are short, and a long one calls its kernel too often to look. */
enum { INTERNAL_KERNEL_BYTES = 1 << 10 };

typedef void format_fn(FILE *out, const op_avx_tally_t *job);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static op_avx_tally_t own;
static enum { NOBODY, RANK0, ALL } printers;
static char *file_name;
static format_fn *file_format;
static double started_at;
static int world_rank;
static bool counting;

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(op_avx_row_key_t));
}

void op_avx_add_row(op_avx_tally_t *tally, const op_avx_row_t *row)
{
    size_t count = tally->row_count;
    op_avx_row_t *rows = tally->rows;
    op_avx_row_t *found = rows ? bsearch(row, rows, count, sizeof *row, compare_keys) : NULL;
    if (found) {
        found->calls += row->calls;
        found->bytes += row->bytes;
        found->seconds += row->seconds;
    } else if ((rows = realloc(rows, (count + 1) * sizeof *row))) {
        rows[tally->row_count++] = *row;
        qsort(tally->rows = rows, tally->row_count, sizeof *row, compare_keys);
    }
}

static void copy_name(char *to, const char *name, size_t room)
{
    memcpy(to, name, strnlen(name, room - 1));
}

static void record(const avxplus_event_t *event)
{
    size_t bytes = event->count * event->type->super.size;
    if (event->internal
        || (event->path == AVXPLUS_PATH_KERNEL && bytes <= INTERNAL_KERNEL_BYTES
            && op_avx_is_internal_kernel(event->type))) {
        return;
    }
    op_avx_row_t row = {.key = {.path = event->path, .reason = event->reason},
                        .calls = 1,
                        .bytes = bytes,
                        .seconds = event->seconds};
    copy_name(row.key.op, event->op->o_name, sizeof row.key.op);
    copy_name(row.key.type, *event->type->name ? event->type->name : "(derived)",
              sizeof row.key.type);
    copy_name(row.key.call, event->call ? event->call : "", sizeof row.key.call);
    while (bytes > op_avx_size_classes[row.key.size_class].up_to) {
        row.key.size_class++;
    }
    pthread_mutex_lock(&lock);
    op_avx_add_row(&own, &row);
    pthread_mutex_unlock(&lock);
}

static void add_rank(void *job, const void *rows, size_t bytes, double seconds)
{
    op_avx_tally_t *tally = job;
    tally->ranks++;
    tally->seconds += seconds;
    for (size_t i = 0; i < bytes / sizeof(op_avx_row_t); i++) {
        op_avx_add_row(tally, (const op_avx_row_t *) rows + i);
    }
}

static bool write_file(const op_avx_tally_t *job)
{
    FILE *file = fopen(file_name, "we");
    if (file) {
        file_format(file, job);
    }
    if (!file || ferror(file) | fclose(file)) {
        avxplus_tell(OP_AVX_HELP, "report not written", file_name, strerror(errno));
        return false;
    }
    return true;
}

/* One write, so that the tables of several ranks do not interleave. */
static void print_tables(const op_avx_tally_t *job)
{
    char *text = NULL;
    size_t length;
    FILE *tables = open_memstream(&text, &length);
    if (tables) {
        op_avx_print_rank(tables, &own, world_rank);
        if (job) {
            op_avx_print_job(tables, job);
        }
        fclose(tables);
        fputs(text, stderr);
    }
    free(text);
}

static void conclude(const avxplus_engine_t *engine)
{
    op_avx_tally_t job = {0};
    size_t bytes = own.row_count * sizeof *own.rows;
    bool is_first = world_rank == 0;
    op_avx_service.observer = NULL;
    counting = false;
    own.seconds = avxplus_seconds() - started_at;
    add_rank(&job, own.rows, bytes, own.seconds);
    if (engine) {
        engine->gather(own.rows, bytes, own.seconds, add_rank, &job);
    }
    bool unwritten = is_first && file_name && !(file_format && write_file(&job));
    if (unwritten || printers == ALL || (printers && is_first)) {
        print_tables(is_first ? &job : NULL);
    }
    free(job.rows);
    free(own.rows);
    own = (op_avx_tally_t){0};
}

static int conclude_with_peers(MPI_Comm comm, int key, void *value, void *extra)
{
    conclude(op_avx_service.engine);
    return MPI_SUCCESS;
}

/* MPI_Finalize deletes this attribute after the program's own, whose callbacks may communicate. */
void op_avx_report_join_world(void)
{
    int key;
    if (!counting) {
        return;
    }
    PMPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    started_at = avxplus_seconds();
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, conclude_with_peers, &key, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    PMPI_Comm_free_keyval(&key);
}

static format_fn *format_for(const char *name)
{
    const char *ending = strrchr(name, '.');
    if (ending && strcasecmp(ending, ".csv") == 0) {
        return op_avx_print_csv;
    }
    if (ending && strcasecmp(ending, ".json") == 0) {
        return op_avx_print_json;
    }
    if (avxplus_speaks_for_job()) {
        avxplus_tell(OP_AVX_HELP, "report not written", name, "its name must end in .csv or .json");
    }
    return NULL;
}

void op_avx_report_configure(const char *who, const char *file)
{
    bool all = strcasecmp(who, "all") == 0 || strcmp(who, "2") == 0;
    avxplus_answer_t wanted =
        all || strcasecmp(who, "rank0") == 0 ? AVXPLUS_YES : avxplus_answer_in(who, AVXPLUS_NO);
    if (wanted == AVXPLUS_UNREADABLE && avxplus_speaks_for_job()) {
        avxplus_tell(OP_AVX_HELP, "bad report", who);
    }
    printers = all ? ALL : wanted == AVXPLUS_YES ? RANK0 : NOBODY;
    file_name = *file ? strdup(file) : NULL;
    op_avx_service.reports = printers || file_name;
}

void op_avx_report_start(void)
{
    file_format = file_name ? format_for(file_name) : NULL;
    counting = op_avx_service.reports;
    if (counting) {
        const char *rank = getenv("PMIX_RANK");
        world_rank = rank ? (int) strtol(rank, NULL, 10) : 0;
        started_at = avxplus_seconds();
        op_avx_service.observer = record;
        op_avx_service.is_internal = op_avx_is_internal_collective;
    }
}

/* A program that uses only sessions has no MPI_COMM_WORLD, so each rank counts alone. */
void op_avx_report_stop(void)
{
    if (counting) {
        conclude(NULL);
    }
    op_avx_service.is_internal = NULL;
    free(file_name);
    file_name = NULL;
}
