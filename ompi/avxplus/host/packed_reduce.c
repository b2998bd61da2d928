/* The Reduce of coll/han sizes its scratch by the extent alone, so no stand-in helps where a type's
 * data lies outside its bounds. Only ranks other than the root have that scratch. They pass their
 * input packed, which leaves the messages as they were. */
#include "ompi/avxplus/host/packed_reduce.h"

#include "ompi/avxplus/host/functions.h"

typedef struct {
    ompi_datatype_t super;
    const avxplus_reducer_t *reducer;
} packed_type_t;

static OBJ_CLASS_INSTANCE(packed_type_t, ompi_datatype_t, NULL, NULL);

static void call_reducer(void *left, void *right, int *count, ompi_datatype_t **type)
{
    const avxplus_reducer_t *reducer = ((packed_type_t *) *type)->reducer;
    reducer->apply(reducer, left, right, (size_t) *count);
}

static ompi_op_t packed_op = AVXPLUS_OP_CALLING(call_reducer, OMPI_OP_FLAGS_COMMUTE);

bool avxplus_needs_packed_reduce(const avxplus_module_t *module, const avxplus_call_t *call)
{
    const opal_datatype_t *type = &call->type->super;
    if (type->lb <= type->true_lb && type->true_ub <= type->ub) {
        return false;
    }
    if (call->kind != AVXPLUS_REDUCE || call->form != AVXPLUS_BLOCKING) {
        return false;
    }
    /* han passes on an op that does not commute. */
    return !avxplus_has_output(call) && ompi_op_is_commute(call->op)
           && module->below.coll_reduce_module == avxplus_find_module(module->comm, "han");
}

static ompi_datatype_t *make_packed_type(const avxplus_reducer_t *reducer)
{
    packed_type_t *packed = OBJ_NEW(packed_type_t);
    if (!packed) {
        avxplus_ports.stop_for_memory();
        abort();
    }
    packed->reducer = reducer;
    ompi_datatype_t *type = &packed->super;
    avxplus_insist(opal_datatype_create_desc(&type->super, 1));
    avxplus_insist(ompi_datatype_add(type, MPI_BYTE, reducer->size, 0, 1));
    avxplus_insist(ompi_datatype_commit(&type));
    return type;
}

int avxplus_reduce_packed(const mca_coll_base_comm_coll_t *below, const avxplus_call_t *call)
{
    size_t count = (size_t) call->count;
    avxplus_mpi_reducer_t reducer = {.op = call->op, .type = call->type};
    avxplus_use_function(&reducer);
    if (!avxplus_equip_reducer(&reducer, count)) {
        avxplus_ports.stop_for_memory();
    }
    if (avxplus_uses_device(call)) {
        avxplus_pack_by_host(&reducer);
    }
    char *input = avxplus_malloc(count * reducer.core.size);
    reducer.core.load(&reducer.core, call->sbuf, 0, count, input);

    avxplus_call_t packed = *call;
    packed.sbuf = input;
    packed.rbuf = NULL;
    packed.type = make_packed_type(&reducer.core);
    packed.op = &packed_op;
    int error = avxplus_make_call(below, &packed);

    OBJ_RELEASE(packed.type);
    avxplus_free(input);
    free(reducer.layout);
    return error;
}
