/* The rows of a tally, and the quick way from a call to its row. */
#include "report.h"

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(op_avx_row_key_t));
}

/* Rows keep their places until they are sorted. Returns -1 if out of memory. */
static long place_of(op_avx_tally_t *tally, const op_avx_row_key_t *key)
{
    for (size_t i = 0; i < tally->row_count; i++) {
        if (compare_keys(&tally->rows[i].key, key) == 0) {
            return (long) i;
        }
    }
    op_avx_row_t *rows = realloc(tally->rows, (tally->row_count + 1) * sizeof *rows);
    if (!rows) {
        return -1;
    }
    tally->rows = rows;
    rows[tally->row_count] = (op_avx_row_t){.key = *key};
    return (long) tally->row_count++;
}

void op_avx_add_row(op_avx_tally_t *tally, const op_avx_row_t *row)
{
    long place = place_of(tally, &row->key);
    if (place >= 0) {
        op_avx_add_sums(&tally->rows[place].sums, row->sums);
    }
}

void op_avx_sort_rows(op_avx_tally_t *tally)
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

static __attribute__((noinline)) long place_by_names(op_avx_tally_t *tally,
                                                     const avxplus_event_t *event, int size_class)
{
    op_avx_row_key_t key = {.size_class = size_class, .path = event->path, .reason = event->reason};
    copy_name(key.op, event->op->o_name, sizeof key.op);
    copy_name(key.type, name_of(event->type), sizeof key.type);
    copy_name(key.call, event->call ? event->call : "", sizeof key.call);
    return place_of(tally, &key);
}

/* A program's own op or type may be freed, and another made at its address. */
static bool still_has_names(const op_avx_row_key_t *key, const avxplus_event_t *event)
{
    return (ompi_datatype_is_predefined(event->type)
            || strcmp(key->type, name_of(event->type)) == 0)
           && (event->op->o_flags & OMPI_OP_FLAGS_INTRINSIC
               || strcmp(key->op, event->op->o_name) == 0);
}

long op_avx_find_row(op_avx_tally_t *tally, op_avx_shortcuts_t *shortcuts,
                     const avxplus_event_t *event)
{
    int size_class = 0;
    while (event->count * event->type->super.size > op_avx_size_classes[size_class].up_to) {
        size_class++;
    }
    unsigned kind = (unsigned) size_class << 16 | event->path << 8 | event->reason;
    op_avx_shortcut_t *known = &shortcuts->slots[op_avx_slot_for(
        (uintptr_t) event->op + 3 * (uintptr_t) event->type + 5 * (uintptr_t) event->call + kind)];
    if (known->op != event->op || known->type != event->type || known->call != event->call
        || known->kind != kind || known->place < 0
        || !still_has_names(&tally->rows[known->place].key, event)) {
        *known = (op_avx_shortcut_t){event->op, event->type, event->call, kind,
                                     place_by_names(tally, event, size_class)};
    }
    return known->place;
}
