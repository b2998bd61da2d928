#include "ompi/avxplus/host/functions.h"

#include <sys/param.h>
#include <sys/uio.h>

#include "ompi/avxplus/host/layout.h"
#include "opal/datatype/opal_convertor.h"

static void pack(const avxplus_reducer_t *core, const char *buffer, size_t first, size_t count,
                 char *to)
{
    const avxplus_mpi_reducer_t *reducer = avxplus_from_core(core);
    avxplus_pack(reducer->layout, &reducer->type->super,
                 buffer + avxplus_offset_of(reducer->type, first), count, to);
}

static void unpack(const avxplus_reducer_t *core, const char *from, char *buffer, size_t first,
                   size_t count)
{
    const avxplus_mpi_reducer_t *reducer = avxplus_from_core(core);
    avxplus_unpack(reducer->layout, &reducer->type->super, from, count,
                   buffer + avxplus_offset_of(reducer->type, first));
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
    const avxplus_layout_t *layout = avxplus_from_core(core)->layout;
    core->store(core, left, layout->left, 0, count);
    apply(core, layout->left, right, count);
}

static void apply_packed(const avxplus_reducer_t *core, void *left, void *right, size_t count)
{
    const avxplus_layout_t *layout = avxplus_from_core(core)->layout;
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
    size_t fields = avxplus_count_fields(type);
    if (fields > AVXPLUS_MOST_FIELDS) {
        avxplus_pack_by_host(reducer);
        fields = 0;
    }
    avxplus_layout_t *layout =
        malloc(sizeof *layout + fields * sizeof(avxplus_field_t) + AVXPLUS_LINE + 2 * bytes);
    if (!layout) {
        return false;
    }
    layout->field_count = fields;
    if (fields) {
        avxplus_list_fields(type, layout->fields);
    }
    layout->left = (char *) avxplus_align_line(layout->fields + fields) - low;
    layout->right = layout->left + bytes;
    reducer->layout = layout;
    return true;
}
