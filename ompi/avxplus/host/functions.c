#include "ompi/avxplus/host/functions.h"

#include <sys/param.h>
#include <sys/uio.h>

#include "opal/datatype/opal_convertor.h"
#include "opal/util/arch.h"

typedef struct {
    ptrdiff_t offset;
    size_t bytes;
} field_t;

/* The host's datatype engine interprets a type anew for each element, which takes several times as
 * long as following a list. Room for the function's two arguments comes after the fields. */
typedef struct avxplus_layout {
    char *left, *right;
    size_t field_count;
    field_t fields[];
} layout_t;

/* Two moves that may overlap cover all lengths from one of theirs to two. */
AVXPLUS_INLINE void copy_field(char *to, const char *from, size_t bytes)
{
    size_t move = bytes > 32 ? 0 : bytes >= 16 ? 16 : bytes >= 8 ? 8 : bytes >= 4 ? 4 : 0;
#define MOVE_ENDS(width) \
    (memcpy(to, from, width), memcpy(to + bytes - (width), from + bytes - (width), width))
    (void) (move == 8    ? MOVE_ENDS(8)
            : move == 4  ? MOVE_ENDS(4)
            : move == 16 ? MOVE_ENDS(16)
                         : memcpy(to, from, bytes));
#undef MOVE_ENDS
}

/* Field by field within a block of elements, so that the choice of moves stays the same. */
AVXPLUS_INLINE void convert(const avxplus_reducer_t *core, char *packed, char *laid_out,
                            size_t count, bool packs)
{
    enum { BLOCK = 128 };
    const layout_t *layout = avxplus_from_core(core)->layout;
    ptrdiff_t extent = avxplus_offset_of(avxplus_from_core(core)->type, 1);
    for (size_t first = 0, size = core->size; first < count; first += BLOCK) {
        char *start = packed + first * size;
        for (const field_t *field = layout->fields; field < layout->fields + layout->field_count;
             start += field++->bytes) {
            char *near = start, *far = laid_out + (ptrdiff_t) first * extent + field->offset;
            size_t bytes = field->bytes;
            for (size_t left = avxplus_smaller(BLOCK, count - first); left > 0;
                 left--, near += size, far += extent) {
                copy_field(packs ? near : far, packs ? far : near, bytes);
            }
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

static void apply(const avxplus_reducer_t *core, void *left, void *right, size_t count)
{
    ompi_op_reduce(avxplus_from_core(core)->op, left, right, count, avxplus_from_core(core)->type);
}

static void apply_laid_out(const avxplus_reducer_t *core, void *left, void *right, size_t count)
{
    const layout_t *layout = avxplus_from_core(core)->layout;
    unpack(core, left, layout->left, 0, count);
    unpack(core, right, layout->right, 0, count);
    apply(core, layout->left, layout->right, count);
    pack(core, layout->right, 0, count, right);
}

void avxplus_use_function(avxplus_mpi_reducer_t *reducer)
{
    const opal_datatype_t *type = &reducer->type->super;
    bool plain = opal_datatype_is_contiguous_memory_layout(type, 2) && type->true_lb == 0
                 && type->lb == 0 && type->ub == (ptrdiff_t) type->size;
    reducer->core = (avxplus_reducer_t){.size = type->size,
                                        .partial_size = type->size,
                                        .apply = plain ? apply : apply_laid_out,
                                        .load = plain ? NULL : pack,
                                        .store = plain ? NULL : unpack};
}

/* Returns their number, and stores them if there is a place. */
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
    opal_convertor_t *convertor = opal_convertor_create((int32_t) opal_local_arch, 0);
    opal_convertor_prepare_for_send(convertor, type, 1, NULL);
    for (bool done = false; !done;) {
        struct iovec pieces[BATCH];
        uint32_t found = BATCH;
        size_t bytes;
        done = opal_convertor_raw(convertor, pieces, &found, &bytes);
        for (uint32_t i = 0; fields && i < found; i++) {
            fields[count + i] = (field_t){(ptrdiff_t) pieces[i].iov_base, pieces[i].iov_len};
        }
        count += found;
    }
    OBJ_RELEASE(convertor);
    return count;
}

/* The function may assign whole elements, gaps and all, and an extent may be negative. */
bool avxplus_equip_reducer(avxplus_mpi_reducer_t *reducer, size_t count)
{
    const opal_datatype_t *type = &reducer->type->super;
    if (reducer->core.apply != apply_laid_out || !count || !type->size) {
        return true;
    }
    ptrdiff_t last =
        avxplus_offset_of(reducer->type, avxplus_block_count(&reducer->core, count) - 1);
    ptrdiff_t low = MIN(MIN(type->lb, type->ub), type->true_lb) + MIN(last, 0);
    ptrdiff_t high = MAX(MAX(type->lb, type->ub), type->true_ub) + MAX(last, 0);
    low -= (ptrdiff_t) ((size_t) low % AVXPLUS_LINE); /* so that the origin is aligned as a line */
    size_t bytes = avxplus_round_up((size_t) (high - low), AVXPLUS_LINE),
           fields = find_fields(type, NULL);
    layout_t *layout = reducer->layout =
        malloc(sizeof *layout + fields * sizeof(field_t) + AVXPLUS_LINE + 2 * bytes);
    if (layout) {
        layout->field_count = find_fields(type, layout->fields);
        layout->left = (char *) avxplus_align_line(layout->fields + fields) - low;
        layout->right = layout->left + bytes;
    }
    return layout != NULL;
}

static void pack_by_host(const avxplus_reducer_t *core, const char *buffer, size_t first,
                         size_t count, char *to)
{
    const ompi_datatype_t *type = avxplus_from_core(core)->type;
    ompi_datatype_sndrcv(buffer + avxplus_offset_of(type, first), (int) count, type, to,
                         (int) (count * core->size), MPI_PACKED);
}

static void unpack_by_host(const avxplus_reducer_t *core, const char *from, char *buffer,
                           size_t first, size_t count)
{
    const ompi_datatype_t *type = avxplus_from_core(core)->type;
    ompi_datatype_sndrcv(from, (int) (count * core->size), MPI_PACKED,
                         buffer + avxplus_offset_of(type, first), (int) count, type);
}

void avxplus_pack_by_host(avxplus_mpi_reducer_t *reducer)
{
    reducer->core.load = pack_by_host;
    reducer->core.store = unpack_by_host;
}
