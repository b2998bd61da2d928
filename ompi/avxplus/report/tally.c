/* Counts a rank's reductions, and at MPI_Finalize hands the sums to rank 0. */
#include "clock.h"

#include <pthread.h>

#include "ompi/avxplus/plugin/switches.h"

/* The host's own reductions are short, and a long one calls its kernel too often to look. */
enum { INTERNAL_KERNEL_BYTES = 1 << 10 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static report_tally_t own;
static report_shortcuts_t shortcuts;
static enum { NOBODY, RANK0, ALL } printers;
static char *file_name;
static report_format_fn *file_format;
static double started_at;
static int world_rank, world_size;
static bool counting, spawned;

/* The engine's own calls of a kernel are the most frequent events, and MPI's threading level covers
 * them. Programs do call MPI_Reduce_local from threads that they have not declared. */
static inline bool take_lock(const report_clock_t *clock)
{
    return (opal_using_threads() || !clock->since) && pthread_mutex_lock(&lock) == 0;
}

void report_add_to_row(long place, report_sums_t sums)
{
    bool locked = take_lock(&report_clock);
    if (counting) {
        report_add_sums(&own.rows[place].sums, sums);
    }
    if (locked) {
        pthread_mutex_unlock(&lock);
    }
}

static inline bool is_internal_kernel(const report_clock_t *clock, const avxplus_event_t *event,
                                      size_t bytes)
{
    if (clock->since && clock->activity != IN_COMPLETION) {
        return clock->activity == IN_INTERNAL_CALL;
    }
    return bytes <= INTERNAL_KERNEL_BYTES
           && report_is_internal_kernel(event->type, (uintptr_t) event->op + bytes);
}

static void record(const avxplus_event_t *event)
{
    report_clock_t *clock = &report_clock, copy;
    report_sums_t sums = {.calls = 1, .bytes = event->count * event->type->super.size};
    if (event->internal
        || (event->path == AVXPLUS_PATH_KERNEL && is_internal_kernel(clock, event, sums.bytes))) {
        return;
    }
    if (event->path == AVXPLUS_PATH_MPIX) {
        copy = *clock; /* the same call comes again under its path, and takes the same time */
        clock = &copy;
    }
    if (event->call) {
        report_charge(clock, event, &sums);
    }
    bool locked = take_lock(clock);
    long place = report_find_row(&own, &shortcuts, event);
    if (place >= 0) {
        if (event->request && report_follow(event->request, place, sums.bytes)) {
            sums.calls = sums.bytes = 0;
        }
        report_add_sums(&own.rows[place].sums, sums);
    }
    if (locked) {
        pthread_mutex_unlock(&lock);
    }
}

static void add_rank(void *job, const void *rows, size_t bytes, double seconds)
{
    report_tally_t *tally = job;
    tally->ranks++;
    tally->seconds += seconds;
    for (size_t i = 0; i < bytes / sizeof(report_row_t); i++) {
        report_add_row(tally, (const report_row_t *) rows + i);
    }
}

/* One write, so that the tables of several ranks do not interleave. */
static void print_tables(const report_tally_t *job)
{
    char *text = NULL;
    size_t length;
    FILE *tables = open_memstream(&text, &length);
    if (tables) {
        report_print_rank(tables, &own, world_rank);
        if (job) {
            report_print_job(tables, job);
        }
        fclose(tables);
        fputs(text, stderr);
    }
    free(text);
}

static void conclude(const avxplus_engine_t *engine)
{
    report_tally_t job = {.job_ranks = world_size};
    size_t bytes = own.row_count * sizeof *own.rows;
    bool is_first = world_rank == 0;
    avxplus_service.observer = NULL;
    counting = false;
    own.seconds = avxplus_seconds() - started_at;
    add_rank(&job, own.rows, bytes, own.seconds);
    if (engine) {
        engine->gather(own.rows, bytes, own.seconds, add_rank, &job);
    }
    report_sort_rows(&own);
    report_sort_rows(&job);
    bool unwritten = is_first && file_name
                     && !(file_format && report_write(file_name, spawned, file_format, &job));
    if (unwritten || printers == ALL || (printers && is_first)) {
        print_tables(is_first ? &job : NULL);
    }
    free(job.rows);
    free(own.rows);
    own = (report_tally_t){0};
    shortcuts = (report_shortcuts_t){0};
}

static int conclude_with_peers(MPI_Comm comm, int key, void *value, void *extra)
{
    conclude(avxplus_service.engine);
    return MPI_SUCCESS;
}

/* MPI_Finalize deletes this attribute after the program's own, whose callbacks may communicate. */
void report_join_world(void)
{
    int key;
    MPI_Comm parent;
    if (!counting) {
        return;
    }
    PMPI_Comm_get_parent(&parent);
    spawned = parent != MPI_COMM_NULL;
    PMPI_Comm_size(MPI_COMM_WORLD, &world_size);
    PMPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    started_at = avxplus_seconds();
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, conclude_with_peers, &key, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    PMPI_Comm_free_keyval(&key);
}

void report_configure(const char *who, const char *file)
{
    bool all = strcasecmp(who, "all") == 0 || strcmp(who, "2") == 0;
    avxplus_answer_t wanted =
        all || strcasecmp(who, "rank0") == 0 ? AVXPLUS_YES : avxplus_answer_in(who, AVXPLUS_NO);
    if (wanted == AVXPLUS_UNREADABLE && avxplus_speaks_for_job()) {
        avxplus_tell(avxplus_op_help, "bad report", who);
    }
    printers = all ? ALL : wanted == AVXPLUS_YES ? RANK0 : NOBODY;
    file_name = *file ? strdup(file) : NULL;
    avxplus_service.clock = printers || file_name ? report_make_clock() : NULL;
}

void report_start(void)
{
    file_format = file_name ? report_format_for(file_name) : NULL;
    counting = avxplus_service.clock != NULL;
    if (counting) {
        const char *rank = getenv("PMIX_RANK");
        world_rank = rank ? (int) strtol(rank, NULL, 10) : 0;
        started_at = avxplus_seconds();
        avxplus_service.observer = record;
    }
}

/* A program that uses only sessions has no MPI_COMM_WORLD, so each rank counts alone. */
void report_stop(void)
{
    if (counting) {
        conclude(NULL);
    }
    free(file_name);
    file_name = NULL;
}
