#include "ompi/avxplus/host/functions.h"

#include <sys/param.h>
#include <sys/uio.h>

#include "opal/datatype/opal_convertor.h"

typedef struct {
    ptrdiff_t offset;
    size_t bytes;
} field_t;

/* A longer list would take more memory than the element. */
enum { MOST_FIELDS = 4096 };

/* The host's datatype engine interprets a type anew for each element, which takes several times as
 * long as following a list. Room for the function's two arguments comes after the fields. */
typedef struct avxplus_layout {
    char *left, *right;
    size_t field_count;
    field_t fields[];
} layout_t;

/* One field of several elements. */
typedef struct {
    char *first;
    ptrdiff_t stride;
} column_t;

AVXPLUS_INLINE void move_each(column_t to, column_t from, size_t count, size_t bytes)
{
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

/* Field by field within a block of elements that stays in the cache. */
AVXPLUS_INLINE void convert(const avxplus_reducer_t *core, char *packed, char *laid_out,
                            size_t count, bool packs)
{
    enum { BLOCK = 128 };
    const layout_t *layout = avxplus_from_core(core)->layout;
    ptrdiff_t extent = avxplus_offset_of(avxplus_from_core(core)->type, 1);
    for (size_t first = 0; first < count; first += BLOCK) {
        size_t elements = avxplus_smaller(BLOCK, count - first);
        column_t in_packed = {packed + first * core->size, (ptrdiff_t) core->size};
        for (size_t i = 0; i < layout->field_count; i++) {
            field_t field = layout->fields[i];
            column_t in_layout = {laid_out + (ptrdiff_t) first * extent + field.offset, extent};
            if (packs) {
                copy_column(in_packed, in_layout, elements, field.bytes);
            } else {
                copy_column(in_layout, in_packed, elements, field.bytes);
            }
            in_packed.first += field.bytes;
        }
    }
}

static void pack(const avxplus_reducer_t *core, const char *buffer, size_t first, size_t count,
                 char *to)
{
    convert(core, to, (char *) buffer + avxplus_offset_of(avxplus_from_core(core)->type, first),
            count, true);
}

static void unpack(const avxplus_reducer_t *core, const char *from, char *buffer, size_t first,
                   size_t count)
{
    convert(core, (char *) from, buffer + avxplus_offset_of(avxplus_from_core(core)->type, first),
            count, false);
}

/* ompi_datatype_sndrcv would count the packed bytes in an int. */
static void convert_by_host(const avxplus_reducer_t *core, char *packed, char *laid_out,
                            size_t count, bool packs)
{
    const opal_datatype_t *type = &avxplus_from_core(core)->type->super;
    size_t bytes = count * core->size;
    struct iovec piece = {packed, bytes};
    uint32_t pieces = 1;
    opal_convertor_t convertor;
    OBJ_CONSTRUCT(&convertor, opal_convertor_t);
    if (packs) {
        opal_convertor_copy_and_prepare_for_send(ompi_mpi_local_convertor, type, count, laid_out, 0,
                                                 &convertor);
        opal_convertor_pack(&convertor, &piece, &pieces, &bytes);
    } else {
        opal_convertor_copy_and_prepare_for_recv(ompi_mpi_local_convertor, type, count, laid_out, 0,
                                                 &convertor);
        opal_convertor_unpack(&convertor, &piece, &pieces, &bytes);
    }
    OBJ_DESTRUCT(&convertor);
}

static void pack_by_host(const avxplus_reducer_t *core, const char *buffer, size_t first,
                         size_t count, char *to)
{
    char *from = (char *) buffer + avxplus_offset_of(avxplus_from_core(core)->type, first);
    convert_by_host(core, to, from, count, true);
}

static void unpack_by_host(const avxplus_reducer_t *core, const char *from, char *buffer,
                           size_t first, size_t count)
{
    char *to = buffer + avxplus_offset_of(avxplus_from_core(core)->type, first);
    convert_by_host(core, (char *) from, to, count, false);
}

void avxplus_pack_by_host(avxplus_mpi_reducer_t *reducer)
{
    reducer->core.load = pack_by_host;
    reducer->core.store = unpack_by_host;
}

static void apply(const avxplus_reducer_t *core, void *left, void *right, size_t count)
{
    ompi_op_reduce(avxplus_from_core(core)->op, left, right, count, avxplus_from_core(core)->type);
}

static void apply_packed_to_output(const avxplus_reducer_t *core, void *left, void *right,
                                   size_t count)
{
    const layout_t *layout = avxplus_from_core(core)->layout;
    core->store(core, left, layout->left, 0, count);
    apply(core, layout->left, right, count);
}

static void apply_packed(const avxplus_reducer_t *core, void *left, void *right, size_t count)
{
    const layout_t *layout = avxplus_from_core(core)->layout;
    core->store(core, right, layout->right, 0, count);
    apply_packed_to_output(core, left, layout->right, count);
    core->load(core, layout->right, 0, count, right);
}

void avxplus_use_function(avxplus_mpi_reducer_t *reducer)
{
    const opal_datatype_t *type = &reducer->type->super;
    bool is_packed_already = opal_datatype_is_contiguous_memory_layout(type, 2)
                             && type->true_lb == 0 && type->lb == 0
                             && type->ub == (ptrdiff_t) type->size;
    avxplus_reducer_t *core = &reducer->core;
    *core = (avxplus_reducer_t){.size = type->size, .partial_size = type->size};
    if (is_packed_already) {
        core->apply = apply;
        core->apply_to_output = apply;
    } else {
        core->apply = apply_packed;
        core->apply_to_output = apply_packed_to_output;
        core->load = pack;
        core->store = unpack;
    }
}

/* Returns the number of a type's fields, or some number above MOST_FIELDS. `fields` may be NULL. */
static size_t find_fields(const opal_datatype_t *type, field_t *fields)
{
    enum { BATCH = 16 };
    size_t count = 0;
    if (opal_datatype_is_contiguous_memory_layout(type, 1)) {
        if (fields) {
            *fields = (field_t){type->true_lb, type->size};
        }
        return 1;
    }
    opal_convertor_t convertor;
    OBJ_CONSTRUCT(&convertor, opal_convertor_t);
    opal_convertor_copy_and_prepare_for_send(ompi_mpi_local_convertor, type, 1, NULL, 0,
                                             &convertor);
    bool done = false;
    while (!done && count <= MOST_FIELDS) {
        struct iovec pieces[BATCH];
        uint32_t found = BATCH;
        size_t bytes;
        done = opal_convertor_raw(&convertor, pieces, &found, &bytes);
        for (uint32_t i = 0; fields && i < found; i++) {
            fields[count + i] = (field_t){(ptrdiff_t) pieces[i].iov_base, pieces[i].iov_len};
        }
        count += found;
    }
    OBJ_DESTRUCT(&convertor);
    return count;
}

/* An extent may be negative. */
bool avxplus_equip_reducer(avxplus_mpi_reducer_t *reducer, size_t count)
{
    const opal_datatype_t *type = &reducer->type->super;
    if (reducer->core.apply != apply_packed || !count || !type->size) {
        return true;
    }
    ptrdiff_t last = avxplus_offset_of(reducer->type, count - 1);
    ptrdiff_t low = MIN(MIN(type->lb, type->ub), type->true_lb);
    ptrdiff_t high = MAX(MAX(type->lb, type->ub), type->true_ub);
    low = MAX(low, type->true_lb - AVXPLUS_WIDEST_MARGIN) + MIN(last, 0);
    high = MIN(high, type->true_ub + AVXPLUS_WIDEST_MARGIN) + MAX(last, 0);
    low -= (ptrdiff_t) ((size_t) low % AVXPLUS_LINE); /* so that the origin is aligned as a line */
    size_t bytes = avxplus_round_up((size_t) (high - low), AVXPLUS_LINE);
    size_t fields = find_fields(type, NULL);
    if (fields > MOST_FIELDS) {
        avxplus_pack_by_host(reducer);
        fields = 0;
    }
    layout_t *layout = malloc(sizeof *layout + fields * sizeof(field_t) + AVXPLUS_LINE + 2 * bytes);
    if (!layout) {
        return false;
    }
    layout->field_count = fields;
    if (fields) {
        find_fields(type, layout->fields);
    }
    layout->left = (char *) avxplus_align_line(layout->fields + fields) - low;
    layout->right = layout->left + bytes;
    reducer->layout = layout;
    return true;
}
