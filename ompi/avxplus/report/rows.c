/* The rows of a tally, and the quick way from a call to its row. */
#include "report.h"

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(report_row_key_t));
}

/* Rows keep their places until they are sorted. Returns -1 if out of memory. */
static long place_of(report_tally_t *tally, const report_row_key_t *key)
{
    for (size_t i = 0; i < tally->row_count; i++) {
        if (compare_keys(&tally->rows[i].key, key) == 0) {
            return (long) i;
        }
    }
    report_row_t *rows = realloc(tally->rows, (tally->row_count + 1) * sizeof *rows);
    if (!rows) {
        return -1;
    }
    tally->rows = rows;
    rows[tally->row_count] = (report_row_t){.key = *key};
    return (long) tally->row_count++;
}

void report_add_row(report_tally_t *tally, const report_row_t *row)
{
    long place = place_of(tally, &row->key);
    if (place >= 0) {
        report_add_sums(&tally->rows[place].sums, row->sums);
    }
}

void report_sort_rows(report_tally_t *tally)
{
    if (tally->rows) {
        qsort(tally->rows, tally->row_count, sizeof *tally->rows, compare_keys);
    }
}

static void copy_name(char *to, const char *name, size_t room)
{
    memcpy(to, name, strnlen(name, room - 1));
}

static const char *name_of(const ompi_datatype_t *type)
{
    return *type->name ? type->name : "(derived)";
}

static __attribute__((noinline)) long place_by_names(report_tally_t *tally,
                                                     const avxplus_event_t *event, int size_class)
{
    report_row_key_t key = {.size_class = size_class, .path = event->path, .reason = event->reason};
    copy_name(key.op, event->op->o_name, sizeof key.op);
    copy_name(key.type, name_of(event->type), sizeof key.type);
    copy_name(key.call, event->call ? event->call : "", sizeof key.call);
    return place_of(tally, &key);
}

/* A program's own op or type may be freed, and another made at its address. */
static bool still_has_names(const report_row_key_t *key, const avxplus_event_t *event)
{
    return (ompi_datatype_is_predefined(event->type)
            || strcmp(key->type, name_of(event->type)) == 0)
           && (event->op->o_flags & OMPI_OP_FLAGS_INTRINSIC
               || strcmp(key->op, event->op->o_name) == 0);
}

long report_find_row(report_tally_t *tally, report_shortcuts_t *shortcuts,
                     const avxplus_event_t *event)
{
    int size_class = 0;
    while (event->count * event->type->super.size > report_size_classes[size_class].up_to) {
        size_class++;
    }
    unsigned kind = (unsigned) size_class << 16 | event->path << 8 | event->reason;
    report_shortcut_t *known = &shortcuts->slots[report_slot_for(
        (uintptr_t) event->op + 3 * (uintptr_t) event->type + 5 * (uintptr_t) event->call + kind)];
    if (known->op != event->op || known->type != event->type || known->call != event->call
        || known->kind != kind || known->place < 0
        || !still_has_names(&tally->rows[known->place].key, event)) {
        *known = (report_shortcut_t){event->op, event->type, event->call, kind,
                                     place_by_names(tally, event, size_class)};
    }
    return known->place;
}
