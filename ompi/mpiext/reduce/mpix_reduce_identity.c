/* MPIX_Op_identity. It works whether or not the components are loaded. */
#include "mpix_reduce_library.h"

#include "ompi/mca/op/avx/op_avx_types.h"

static int fill(void *buf, int count, MPI_Datatype type, MPI_Op op)
{
    if (!avxplus_accept_host()) {
        return MPI_ERR_UNSUPPORTED_OPERATION;
    }
    if (count < 0) {
        return MPI_ERR_COUNT;
    }
    if (!type || type == MPI_DATATYPE_NULL) {
        return MPI_ERR_TYPE;
    }
    if (count > 0 && (!buf || buf == MPI_IN_PLACE || avxplus_is_on_device(buf))) {
        return MPI_ERR_BUFFER;
    }
    return op && op_avx_fill_identity(buf, (size_t) count, type, op) ? MPI_SUCCESS : MPI_ERR_OP;
}

int MPIX_Op_identity(void *buf, int count, MPI_Datatype type, MPI_Op op)
{
    int error = fill(buf, count, type, op);
    if (error != MPI_SUCCESS) {
        PMPI_Comm_call_errhandler(MPI_COMM_WORLD, error);
    }
    return error;
}
