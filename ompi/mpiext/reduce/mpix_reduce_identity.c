/* MPIX_Op_identity. */
#include "mpix_reduce_library.h"

/* Not inlined, or under -flto gcc warns of every caller whose buffer is of a shorter type. */
static __attribute__((noinline)) void clear_accumulators(void *buf, int count)
{
    if (count > 0) {
        memset(buf, 0, (size_t) count * sizeof(MPIX_Exact));
    }
}

static mpix_fault_t fill(void *buf, int count, MPI_Datatype type, MPI_Op op)
{
    if (count < 0) {
        return (mpix_fault_t){MPI_ERR_COUNT, "the count is negative"};
    }
    if (!type || type == MPI_DATATYPE_NULL) {
        return (mpix_fault_t){MPI_ERR_TYPE, "the type is null"};
    }
    if (count > 0 && (!buf || buf == MPI_IN_PLACE || mpix_is_on_device(buf))) {
        return (mpix_fault_t){MPI_ERR_BUFFER, "the buffer is null, MPI_IN_PLACE or in GPU memory"};
    }
    if (op == MPIX_SUM_EXACT && type == MPIX_EXACT) {
        clear_accumulators(buf, count);
        return MPIX_NO_FAULT;
    }
    avxplus_identity_fn *identities = mpix_identities();
    if (!identities) {
        return (mpix_fault_t){
            MPI_ERR_UNSUPPORTED_OPERATION,
            "every identity but MPIX_SUM_EXACT's needs the components of avxplus " AVXPLUS_VERSION
            ", built for the Open MPI that runs"};
    }
    return op && identities(buf, (size_t) count, type, op)
               ? MPIX_NO_FAULT
               : (mpix_fault_t){MPI_ERR_OP, "the op has no identity on this type"};
}

int MPIX_Op_identity(void *buf, int count, MPI_Datatype type, MPI_Op op)
{
    return mpix_raise(__func__, fill(buf, count, type, op), MPI_COMM_WORLD);
}
