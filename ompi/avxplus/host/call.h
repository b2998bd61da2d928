/* One description for the eighteen calls: six kinds of reduction, in three forms. */
#ifndef AVXPLUS_CALL_H
#define AVXPLUS_CALL_H

#define AVXPLUS_COLL
#include "ompi/avxplus/plugin/host.h"

#include "ompi/avxplus/core/engine.h"
#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/coll/coll.h"
#include "ompi/op/op.h"

typedef struct {
    avxplus_kind_t kind;
    avxplus_form_t form;
    const void *sbuf;
    void *rbuf;
    avxplus_count_t count;
    avxplus_counts_t counts; /* in place of count, for Reduce_scatter */
    ompi_datatype_t *type;
    ompi_op_t *op;
    int root;
    ompi_communicator_t *comm;
    struct ompi_info_t *info;
    ompi_request_t **request;
} avxplus_call_t;

static inline size_t avxplus_extent(const ompi_datatype_t *type)
{
    return (size_t) (type->super.ub - type->super.lb);
}

/* Elements in each rank's input. */
static inline size_t avxplus_total_count(const avxplus_call_t *call)
{
    size_t total = 0;
    if (call->kind != AVXPLUS_REDUCE_SCATTER) {
        return (size_t) call->count
               * (size_t) (avxplus_scatters(call->kind) ? ompi_comm_size(call->comm) : 1);
    }
    for (int rank = 0; rank < ompi_comm_size(call->comm); rank++) {
        total += avxplus_count_at(call->counts, rank);
    }
    return total;
}

/* On an intercommunicator, a group finishes its own total for the other. */
static inline int avxplus_values_in_result(const avxplus_call_t *call)
{
    return avxplus_scans(call->kind) ? ompi_comm_rank(call->comm) + (call->kind == AVXPLUS_SCAN)
                                     : ompi_comm_size(call->comm);
}

static inline bool avxplus_has_input(const avxplus_call_t *call)
{
    return call->kind != AVXPLUS_REDUCE || call->root >= 0;
}

static inline bool avxplus_has_output(const avxplus_call_t *call)
{
    int rank = ompi_comm_rank(call->comm);
    if (call->kind == AVXPLUS_REDUCE) {
        return call->root == (OMPI_COMM_IS_INTER(call->comm) ? MPI_ROOT : rank);
    }
    return call->kind != AVXPLUS_EXSCAN || rank > 0;
}

static inline const char *avxplus_input(const avxplus_call_t *call)
{
    return call->sbuf == MPI_IN_PLACE ? call->rbuf : call->sbuf;
}

static inline bool avxplus_uses_device(const avxplus_call_t *call)
{
    return (avxplus_has_input(call) && avxplus_is_on_device(avxplus_input(call)))
           || (avxplus_has_output(call) && avxplus_is_on_device(call->rbuf));
}

/* X(name in the host's table, kind, signature, form) */
#define AVXPLUS_FORMS_OF(X, name, kind, SIGNATURE) \
    X(name, kind, SIGNATURE, BLOCKING)             \
    X(i##name, kind, SIGNATURE, NONBLOCKING)       \
    X(name##_init, kind, SIGNATURE, PERSISTENT)

#define AVXPLUS_ALL_CALLS(X)                                               \
    AVXPLUS_FORMS_OF(X, allreduce, ALLREDUCE, PLAIN)                       \
    AVXPLUS_FORMS_OF(X, reduce, REDUCE, ROOTED)                            \
    AVXPLUS_FORMS_OF(X, reduce_scatter, REDUCE_SCATTER, COUNTED)           \
    AVXPLUS_FORMS_OF(X, reduce_scatter_block, REDUCE_SCATTER_BLOCK, PLAIN) \
    AVXPLUS_FORMS_OF(X, scan, SCAN, PLAIN)                                 \
    AVXPLUS_FORMS_OF(X, exscan, EXSCAN, PLAIN)

/* F(C type, name) for each argument of a call but the module, with a comma after each. */
#define AVXPLUS_PLAIN_ARGUMENTS(F) \
    F(avxplus_count_t, count) F(ompi_datatype_t *, type) F(ompi_op_t *, op)
#define AVXPLUS_ROOTED_ARGUMENTS(F) AVXPLUS_PLAIN_ARGUMENTS(F) F(int, root)
#define AVXPLUS_COUNTED_ARGUMENTS(F) \
    F(avxplus_counts_t, counts) F(ompi_datatype_t *, type) F(ompi_op_t *, op)
#define AVXPLUS_BLOCKING_ARGUMENTS(F)
#define AVXPLUS_NONBLOCKING_ARGUMENTS(F) F(ompi_request_t **, request)
#define AVXPLUS_PERSISTENT_ARGUMENTS(F) F(struct ompi_info_t *, info) F(ompi_request_t **, request)
#define AVXPLUS_ARGUMENTS(F, SIGNATURE, FORM) \
    F(const void *, sbuf)                     \
    F(void *, rbuf)                           \
    AVXPLUS_##SIGNATURE##_ARGUMENTS(F) F(ompi_communicator_t *, comm) AVXPLUS_##FORM##_ARGUMENTS(F)

/* Makes the call through a table of the host's. */
static inline int avxplus_make_call(const mca_coll_base_comm_coll_t *table,
                                    const avxplus_call_t *call)
{
#define FROM_CALL(c_type, name) call->name,
#define TRY_CALL(name, KIND, SIGNATURE, FORM)                                   \
    if (call->kind == AVXPLUS_##KIND && call->form == AVXPLUS_##FORM) {         \
        return table->coll_##name(AVXPLUS_ARGUMENTS(FROM_CALL, SIGNATURE, FORM) \
                                      table->coll_##name##_module);             \
    }
    AVXPLUS_ALL_CALLS(TRY_CALL)
#undef TRY_CALL
#undef FROM_CALL
    return OMPI_ERR_BAD_PARAM;
}

#endif
