/* The summary of a job's reductions that op_avx_report and op_avx_report_file ask for. */
#ifndef AVXPLUS_REPORT_H
#define AVXPLUS_REPORT_H

#include "ompi/avxplus/plugin/op.h"

/* tally.c */
void report_configure(const char *who, const char *file);
void report_start(void);
void report_join_world(void); /* at the end of MPI_Init */
void report_stop(void);

typedef struct {
    char op[MPI_MAX_OBJECT_NAME], type[MPI_MAX_OBJECT_NAME];
    int size_class;
    avxplus_path_t path;
    char call[32];
    avxplus_reason_t reason;
} report_row_key_t;

typedef struct {
    unsigned long long calls, bytes;
    double seconds;
    double waiting; /* of the seconds, those for late ranks */
} report_sums_t;

static inline void report_add_sums(report_sums_t *to, report_sums_t more)
{
    to->calls += more.calls;
    to->bytes += more.bytes;
    to->seconds += more.seconds;
    to->waiting += more.waiting;
}

typedef struct {
    report_row_key_t key; /* first, so that rows compare as keys */
    report_sums_t sums;
} report_row_t;

/* The sums over some ranks. */
typedef struct {
    int ranks;
    int job_ranks;  /* those that keep no report too; 0 without MPI_COMM_WORLD */
    double seconds; /* from MPI_Init to MPI_Finalize */
    report_row_t *rows;
    size_t row_count;
} report_tally_t;

static const struct {
    size_t up_to;
    const char *name;
} report_size_classes[] = {{64, "<= 64 B"},
                           {4 << 10, "<= 4 KiB"},
                           {256 << 10, "<= 256 KiB"},
                           {16 << 20, "<= 16 MiB"},
                           {SIZE_MAX, "> 16 MiB"}};

/* For the small caches that keep a call's cost to a few nanoseconds. */
enum { OP_AVX_SLOTS = 256 };
static inline size_t report_slot_for(uint64_t key) { return key * 0x9e3779b97f4a7c15 >> 56; }

/* Which row the calls with these handles went to. */
typedef struct {
    const void *op, *type, *call;
    unsigned kind; /* the size class, path and reason */
    long place;
} report_shortcut_t;

typedef struct {
    report_shortcut_t slots[OP_AVX_SLOTS];
} report_shortcuts_t;

/* rows.c. The first makes the row if need be, and returns its place, or -1 if out of memory. */
long report_find_row(report_tally_t *tally, report_shortcuts_t *shortcuts,
                     const avxplus_event_t *event);
void report_add_row(report_tally_t *tally, const report_row_t *row);
void report_sort_rows(report_tally_t *tally);

/* tally.c: more for a row that has its place. */
void report_add_to_row(long place, report_sums_t sums);

/* requests.c. The first gives the row the time that goes into a request of the host's. It is true
 * if that is persistent: then each start counts as a call of so many bytes. */
bool report_follow(struct ompi_request_t *request, long place, size_t bytes);
void report_time_completions(avxplus_is_pending_fn *is_pending);

/* caller.c: whether Open MPI or avxplus makes the running reduction for its own ends. `site` is
 * whatever else is known of who makes it. */
bool report_is_internal_collective(const ompi_datatype_t *type, uintptr_t site);
bool report_is_internal_kernel(const ompi_datatype_t *type, uintptr_t site);

/* file.c. Both explain a failure, and then return NULL or false. */
typedef void report_format_fn(FILE *out, const report_tally_t *job);
report_format_fn *report_format_for(const char *name);
bool report_write(const char *name, bool spawned, report_format_fn *format,
                  const report_tally_t *job);

/* formats.c */
void report_print_rank(FILE *out, const report_tally_t *own, int rank);
void report_print_job(FILE *out, const report_tally_t *job);
void report_print_csv(FILE *out, const report_tally_t *job);
void report_print_json(FILE *out, const report_tally_t *job);

#endif
