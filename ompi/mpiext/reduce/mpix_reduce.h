/* An average, 16-bit floats and op identities for the standard MPI reductions. See mpix_reduce(3).
 */
#ifndef MPIX_REDUCE_H
#define MPIX_REDUCE_H

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These handles are valid between MPI_Init and MPI_Finalize. They are not link-time constants, and
 * must not be freed. */
#define MPIX_AVG (mpix_reduce_avg())
#define MPIX_SUM_WIDE (mpix_reduce_sum_wide())
#define MPIX_MAX (mpix_reduce_max())
#define MPIX_MIN (mpix_reduce_min())
#define MPIX_FLOAT16 (mpix_reduce_float16())
#define MPIX_BFLOAT16 (mpix_reduce_bfloat16())

/* Fills buf with count copies of the identity of op. An op that has none, or is not defined on the
 * type, raises MPI_ERR_OP on MPI_COMM_WORLD and leaves buf as it was. */
int MPIX_Op_identity(void *buf, int count, MPI_Datatype type, MPI_Op op);

MPI_Op mpix_reduce_avg(void);
MPI_Op mpix_reduce_sum_wide(void);
MPI_Op mpix_reduce_max(void);
MPI_Op mpix_reduce_min(void);
MPI_Datatype mpix_reduce_float16(void);
MPI_Datatype mpix_reduce_bfloat16(void);

#ifdef __cplusplus
}
#endif

#endif
