#include "ompi/avxplus/host/layout.h"

#include "opal/datatype/opal_datatype_internal.h"

/* A committed type is a list of entries: fields, and loops over the entries that follow them. A
 * loop's items include the entry that ends it. */
typedef struct {
    const dt_elem_desc_t *first, *end;
} entries_t;

static entries_t entries_of(const opal_datatype_t *type)
{
    return (entries_t){type->opt_desc.desc, type->opt_desc.desc + type->opt_desc.used};
}

static bool is_loop(const dt_elem_desc_t *entry)
{
    return entry->elem.common.type == OPAL_DATATYPE_LOOP;
}

static entries_t body_of(const dt_elem_desc_t *loop)
{
    return (entries_t){loop + 1, loop + loop->loop.items};
}

static const dt_elem_desc_t *entry_after(const dt_elem_desc_t *entry)
{
    if (is_loop(entry)) {
        return body_of(entry).end + 1;
    }
    return entry + 1;
}

static size_t count_in(entries_t entries)
{
    size_t count = 0;
    for (const dt_elem_desc_t *entry = entries.first; entry < entries.end;
         entry = entry_after(entry)) {
        if (is_loop(entry)) {
            count += entry->loop.loops * count_in(body_of(entry));
        } else {
            count++;
        }
        if (count > AVXPLUS_MOST_FIELDS) {
            return AVXPLUS_MOST_FIELDS + 1;
        }
    }
    return count;
}

static avxplus_field_t field_of(const ddt_elem_desc_t *entry, ptrdiff_t origin)
{
    avxplus_field_t field = {.offset = origin + entry->disp,
                             .stride = entry->extent,
                             .bytes = entry->blocklen
                                      * opal_datatype_basicDatatypes[entry->common.type]->size,
                             .blocks = entry->count};
    if (field.stride == (ptrdiff_t) field.bytes) {
        field.bytes *= field.blocks;
        field.blocks = 1;
    }
    return field;
}

/* Returns where the list ends. */
static avxplus_field_t *list_in(entries_t entries, ptrdiff_t origin, avxplus_field_t *next)
{
    for (const dt_elem_desc_t *entry = entries.first; entry < entries.end;
         entry = entry_after(entry)) {
        if (!is_loop(entry)) {
            *next = field_of(&entry->elem, origin);
            next++;
            continue;
        }
        for (size_t turn = 0; turn < entry->loop.loops; turn++) {
            next = list_in(body_of(entry), origin + (ptrdiff_t) turn * entry->loop.extent, next);
        }
    }
    return next;
}

size_t avxplus_count_fields(const opal_datatype_t *type)
{
    if (opal_datatype_is_contiguous_memory_layout(type, 1)) {
        return 1;
    }
    return count_in(entries_of(type));
}

void avxplus_list_fields(const opal_datatype_t *type, avxplus_field_t *fields)
{
    if (opal_datatype_is_contiguous_memory_layout(type, 1)) {
        *fields = (avxplus_field_t){.offset = type->true_lb, .bytes = type->size, .blocks = 1};
    } else {
        list_in(entries_of(type), 0, fields);
    }
}

/* Blocks at even distances. */
typedef struct {
    char *first;
    ptrdiff_t stride;
} column_t;

AVXPLUS_INLINE void move_each(column_t to, column_t from, size_t count, size_t bytes)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        memcpy(to.first, from.first, bytes);
        to.first += to.stride;
        from.first += from.stride;
    }
}

/* The usual lengths are constants here, so that their moves need no call. */
static void copy_column(column_t to, column_t from, size_t count, size_t bytes)
{
    switch (bytes) {
#define CONSTANT(length)                    \
    case length:                            \
        move_each(to, from, count, length); \
        break;
        CONSTANT(1)
        CONSTANT(2)
        CONSTANT(4)
        CONSTANT(8)
        CONSTANT(12)
        CONSTANT(16)
        CONSTANT(20)
        CONSTANT(24)
        CONSTANT(28)
        CONSTANT(32)
#undef CONSTANT
    default:
        move_each(to, from, count, bytes);
    }
}

typedef enum { PACKING, UNPACKING } direction_t;

AVXPLUS_INLINE void convert_column(column_t packed, column_t laid_out, size_t count, size_t bytes,
                                   direction_t direction)
{
    if (direction == PACKING) {
        copy_column(packed, laid_out, count, bytes);
    } else {
        copy_column(laid_out, packed, count, bytes);
    }
}

/* The columns run through the elements, from the field's first block. It goes the longer way: along
 * the elements, or along the blocks. */
AVXPLUS_INLINE void convert_field(avxplus_field_t field, column_t packed, column_t laid_out,
                                  size_t elements, direction_t direction)
{
    column_t packed_blocks = {packed.first, (ptrdiff_t) field.bytes};
    column_t blocks = {laid_out.first, field.stride};
    if (field.blocks > elements) {
        for (size_t i = 0; i < elements; i++) {
            convert_column(packed_blocks, blocks, field.blocks, field.bytes, direction);
            packed_blocks.first += packed.stride;
            blocks.first += laid_out.stride;
        }
        return;
    }
    for (size_t i = 0; i < field.blocks; i++) {
        convert_column(packed, laid_out, elements, field.bytes, direction);
        packed.first += packed_blocks.stride;
        laid_out.first += blocks.stride;
    }
}

/* Field by field within a batch of elements that stays in the cache. */
AVXPLUS_INLINE void convert(const avxplus_layout_t *layout, const opal_datatype_t *type,
                            char *packed, char *laid_out, size_t count, direction_t direction)
{
    enum { BATCH = 128 };
    ptrdiff_t extent = type->ub - type->lb;
    for (size_t first = 0; first < count; first += BATCH) {
        size_t elements = avxplus_smaller(BATCH, count - first);
        column_t in_packed = {packed + first * type->size, (ptrdiff_t) type->size};
        for (size_t i = 0; i < layout->field_count; i++) {
            avxplus_field_t field = layout->fields[i];
            column_t in_layout = {laid_out + (ptrdiff_t) first * extent + field.offset, extent};
            convert_field(field, in_packed, in_layout, elements, direction);
            in_packed.first += field.bytes * field.blocks;
        }
    }
}

void avxplus_pack(const avxplus_layout_t *layout, const opal_datatype_t *type, const char *from,
                  size_t count, char *packed)
{
    convert(layout, type, packed, (char *) from, count, PACKING);
}

void avxplus_unpack(const avxplus_layout_t *layout, const opal_datatype_t *type, const char *packed,
                    size_t count, char *to)
{
    convert(layout, type, (char *) packed, to, count, UNPACKING);
}
