/* The summary that op_avx_report prints at MPI_Finalize. */
#include "op_avx.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "ompi/mca/hook/base/base.h"
#include "ompi/mca/hook/hook.h"
#include "op_avx_cpu.h"

static const struct {
    size_t up_to;
    const char *name;
} size_classes[] = {{64, "<= 64 B"},
                    {4 << 10, "<= 4 KiB"},
                    {256 << 10, "<= 256 KiB"},
                    {16 << 20, "<= 16 MiB"},
                    {SIZE_MAX, "> 16 MiB"}};

typedef struct {
    char op[24], type[40];
    int size_class;
    avxplus_path_t path;
} row_key_t;

typedef struct {
    row_key_t key; /* first, for compare_keys */
    unsigned long long calls, bytes;
} row_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static row_t *rows; /* sorted */
static size_t row_count;
static bool started;

static int compare_keys(const void *a, const void *b) { return memcmp(a, b, sizeof(row_key_t)); }

static row_t *row_for(const row_key_t *key)
{
    row_t *row = rows ? bsearch(key, rows, row_count, sizeof *rows, compare_keys) : NULL;
    row_t *grown = row ? NULL : realloc(rows, (row_count + 1) * sizeof *rows);
    if (grown) {
        rows = grown;
        rows[row_count++] = (row_t){.key = *key};
        qsort(rows, row_count, sizeof *rows, compare_keys);
        row = bsearch(key, rows, row_count, sizeof *rows, compare_keys);
    }
    return row;
}

static void record(const avxplus_event_t *event)
{
    const ompi_op_t *op = event->op;
    const ompi_datatype_t *type = event->type;
    size_t bytes = event->count * type->super.size;
    row_key_t key = {.path = event->path};
    memcpy(key.op, op->o_name, strnlen(op->o_name, sizeof key.op - 1));
    memcpy(key.type, type->name, strnlen(type->name, sizeof key.type - 1));
    while (bytes > size_classes[key.size_class].up_to) {
        key.size_class++;
    }
    pthread_mutex_lock(&lock);
    row_t *row = row_for(&key);
    if (row) {
        row->calls++;
        row->bytes += bytes;
    }
    pthread_mutex_unlock(&lock);
}

static const char *world_rank(void)
{
    const char *rank = getenv("PMIX_RANK");
    return rank ? rank : "0";
}

/* One write, so that the tables of several ranks do not interleave. */
static void print_summary(void)
{
    char *text = NULL;
    size_t length;
    FILE *table = op_avx_service.observer ? open_memstream(&text, &length) : NULL;
    if (table) {
        fprintf(table, "avxplus report, rank %s, flavor %s\n%-14s %-26s %-11s %-8s %12s %16s\n",
                world_rank(), op_avx_flavor_name(op_avx_service.kernels->flavor), "op", "type",
                "size", "path", "calls", "bytes");
        for (size_t i = 0; i < row_count; i++) {
            const row_key_t *key = &rows[i].key;
            fprintf(table, "%-14s %-26s %-11s %-8s %12llu %16llu\n", key->op,
                    *key->type ? key->type : "(derived)", size_classes[key->size_class].name,
                    avxplus_path_name(key->path), rows[i].calls, rows[i].bytes);
        }
        fclose(table);
        fputs(text, stderr);
    }
    op_avx_service.observer = NULL;
    free(text);
    free(rows);
    rows = NULL;
    row_count = 0;
}

/* 4.1 never closes its op components, so the end of the job is seen through a hook. */
static ompi_hook_base_component_t finalize_hook = {.hookm_mpi_finalize_top = print_summary};

void op_avx_report_start(op_avx_report_t who)
{
    started =
        who == OP_AVX_REPORT_ALL || (who == OP_AVX_REPORT_RANK0 && strcmp(world_rank(), "0") == 0);
    if (started) {
        op_avx_service.observer = record;
        ompi_hook_base_register_callbacks(&finalize_hook);
    }
}

void op_avx_report_stop(void)
{
    if (started) {
        print_summary();
        ompi_hook_base_deregister_callbacks(&finalize_hook);
        started = false;
    }
}
