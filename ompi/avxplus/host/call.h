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
    if (!avxplus_scatters(call->kind)) {
        return (size_t) call->count;
    }
    int ranks = ompi_comm_size(call->comm);
    if (call->kind == AVXPLUS_REDUCE_SCATTER_BLOCK) {
        return (size_t) call->count * (size_t) ranks;
    }
    size_t total = 0;
    for (int rank = 0; rank < ranks; rank++) {
        total += avxplus_count_at(call->counts, rank);
    }
    return total;
}

/* On an intercommunicator, a group finishes its own total for the other. */
static inline int avxplus_values_in_result(const avxplus_call_t *call)
{
    if (call->kind == AVXPLUS_SCAN) {
        return ompi_comm_rank(call->comm) + 1;
    }
    if (call->kind == AVXPLUS_EXSCAN) {
        return ompi_comm_rank(call->comm);
    }
    return ompi_comm_size(call->comm);
}

static inline bool avxplus_has_input(const avxplus_call_t *call)
{
    return call->kind != AVXPLUS_REDUCE || call->root >= 0;
}

static inline bool avxplus_has_output(const avxplus_call_t *call)
{
    int rank = ompi_comm_rank(call->comm);
    if (call->kind == AVXPLUS_REDUCE && OMPI_COMM_IS_INTER(call->comm)) {
        return call->root == MPI_ROOT;
    }
    if (call->kind == AVXPLUS_REDUCE) {
        return call->root == rank;
    }
    return call->kind != AVXPLUS_EXSCAN || rank > 0;
}

static inline const char *avxplus_input(const avxplus_call_t *call)
{
    if (call->sbuf == MPI_IN_PLACE) {
        return call->rbuf;
    }
    return call->sbuf;
}

static inline bool avxplus_uses_device(const avxplus_call_t *call)
{
    return (avxplus_has_input(call) && avxplus_is_on_device(avxplus_input(call)))
           || (avxplus_has_output(call) && avxplus_is_on_device(call->rbuf));
}

/* X(field in the host's table, that field's module, kind, form, operand arguments, request
 * arguments) */
#define AVXPLUS_ALL_CALLS(X)                                                                       \
    X(coll_allreduce, coll_allreduce_module, AVXPLUS_ALLREDUCE, AVXPLUS_BLOCKING, AVXPLUS_PLAIN,   \
      AVXPLUS_NO_REQUEST)                                                                          \
    X(coll_iallreduce, coll_iallreduce_module, AVXPLUS_ALLREDUCE, AVXPLUS_NONBLOCKING,             \
      AVXPLUS_PLAIN, AVXPLUS_REQUEST)                                                              \
    X(coll_allreduce_init, coll_allreduce_init_module, AVXPLUS_ALLREDUCE, AVXPLUS_PERSISTENT,      \
      AVXPLUS_PLAIN, AVXPLUS_INFO_AND_REQUEST)                                                     \
    X(coll_reduce, coll_reduce_module, AVXPLUS_REDUCE, AVXPLUS_BLOCKING, AVXPLUS_ROOTED,           \
      AVXPLUS_NO_REQUEST)                                                                          \
    X(coll_ireduce, coll_ireduce_module, AVXPLUS_REDUCE, AVXPLUS_NONBLOCKING, AVXPLUS_ROOTED,      \
      AVXPLUS_REQUEST)                                                                             \
    X(coll_reduce_init, coll_reduce_init_module, AVXPLUS_REDUCE, AVXPLUS_PERSISTENT,               \
      AVXPLUS_ROOTED, AVXPLUS_INFO_AND_REQUEST)                                                    \
    X(coll_reduce_scatter, coll_reduce_scatter_module, AVXPLUS_REDUCE_SCATTER, AVXPLUS_BLOCKING,   \
      AVXPLUS_COUNTED, AVXPLUS_NO_REQUEST)                                                         \
    X(coll_ireduce_scatter, coll_ireduce_scatter_module, AVXPLUS_REDUCE_SCATTER,                   \
      AVXPLUS_NONBLOCKING, AVXPLUS_COUNTED, AVXPLUS_REQUEST)                                       \
    X(coll_reduce_scatter_init, coll_reduce_scatter_init_module, AVXPLUS_REDUCE_SCATTER,           \
      AVXPLUS_PERSISTENT, AVXPLUS_COUNTED, AVXPLUS_INFO_AND_REQUEST)                               \
    X(coll_reduce_scatter_block, coll_reduce_scatter_block_module, AVXPLUS_REDUCE_SCATTER_BLOCK,   \
      AVXPLUS_BLOCKING, AVXPLUS_PLAIN, AVXPLUS_NO_REQUEST)                                         \
    X(coll_ireduce_scatter_block, coll_ireduce_scatter_block_module, AVXPLUS_REDUCE_SCATTER_BLOCK, \
      AVXPLUS_NONBLOCKING, AVXPLUS_PLAIN, AVXPLUS_REQUEST)                                         \
    X(coll_reduce_scatter_block_init, coll_reduce_scatter_block_init_module,                       \
      AVXPLUS_REDUCE_SCATTER_BLOCK, AVXPLUS_PERSISTENT, AVXPLUS_PLAIN, AVXPLUS_INFO_AND_REQUEST)   \
    X(coll_scan, coll_scan_module, AVXPLUS_SCAN, AVXPLUS_BLOCKING, AVXPLUS_PLAIN,                  \
      AVXPLUS_NO_REQUEST)                                                                          \
    X(coll_iscan, coll_iscan_module, AVXPLUS_SCAN, AVXPLUS_NONBLOCKING, AVXPLUS_PLAIN,             \
      AVXPLUS_REQUEST)                                                                             \
    X(coll_scan_init, coll_scan_init_module, AVXPLUS_SCAN, AVXPLUS_PERSISTENT, AVXPLUS_PLAIN,      \
      AVXPLUS_INFO_AND_REQUEST)                                                                    \
    X(coll_exscan, coll_exscan_module, AVXPLUS_EXSCAN, AVXPLUS_BLOCKING, AVXPLUS_PLAIN,            \
      AVXPLUS_NO_REQUEST)                                                                          \
    X(coll_iexscan, coll_iexscan_module, AVXPLUS_EXSCAN, AVXPLUS_NONBLOCKING, AVXPLUS_PLAIN,       \
      AVXPLUS_REQUEST)                                                                             \
    X(coll_exscan_init, coll_exscan_init_module, AVXPLUS_EXSCAN, AVXPLUS_PERSISTENT,               \
      AVXPLUS_PLAIN, AVXPLUS_INFO_AND_REQUEST)

/* F(C type, name) for each argument of a call but the module. F adds the comma. */
#define AVXPLUS_ARGUMENTS(F, OPERANDS, REQUEST) \
    F(const void *, sbuf) F(void *, rbuf) OPERANDS(F) F(ompi_communicator_t *, comm) REQUEST(F)

#define AVXPLUS_PLAIN(F) F(avxplus_count_t, count) F(ompi_datatype_t *, type) F(ompi_op_t *, op)
#define AVXPLUS_ROOTED(F) AVXPLUS_PLAIN(F) F(int, root)
#define AVXPLUS_COUNTED(F) F(avxplus_counts_t, counts) F(ompi_datatype_t *, type) F(ompi_op_t *, op)

#define AVXPLUS_NO_REQUEST(F)
#define AVXPLUS_REQUEST(F) F(ompi_request_t **, request)
#define AVXPLUS_INFO_AND_REQUEST(F) F(struct ompi_info_t *, info) F(ompi_request_t **, request)

/* Makes the call through a table of the host's. */
static inline int avxplus_make_call(const mca_coll_base_comm_coll_t *table,
                                    const avxplus_call_t *call)
{
#define FROM_CALL(c_type, name) call->name,
#define TRY_CALL(function, its_module, KIND, FORM, OPERANDS, REQUEST)                              \
    if (call->kind == KIND && call->form == FORM) {                                                \
        return table->function(AVXPLUS_ARGUMENTS(FROM_CALL, OPERANDS, REQUEST) table->its_module); \
    }
    AVXPLUS_ALL_CALLS(TRY_CALL)
#undef TRY_CALL
#undef FROM_CALL
    return OMPI_ERR_BAD_PARAM;
}

#endif
