/* Averages, 16-bit floats, exact sums and shared buffers for the standard MPI reductions.
 * See mpix_reduce(3). */
#ifndef MPIX_REDUCE_H
#define MPIX_REDUCE_H

#include <mpi.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These handles are valid between MPI_Init and MPI_Finalize. They are not link-time constants, and
 * must not be freed. */
#define MPIX_AVG (mpix_reduce_avg())
#define MPIX_SUM_WIDE (mpix_reduce_sum_wide())
#define MPIX_MAX (mpix_reduce_max())
#define MPIX_MIN (mpix_reduce_min())
#define MPIX_SUM_EXACT (mpix_reduce_sum_exact())
#define MPIX_EXACT (mpix_reduce_exact())
#define MPIX_FLOAT16 (mpix_reduce_float16())
#ifndef MPIX_BFLOAT16 /* MPICH 5 has one of its own */
#define MPIX_BFLOAT16 (mpix_reduce_bfloat16())
#endif

/* Fills buf with count copies of the identity of op. An op that has none, or is not defined on the
 * type, raises MPI_ERR_OP on MPI_COMM_WORLD and leaves buf as it was. */
int MPIX_Op_identity(void *buf, int count, MPI_Datatype type, MPI_Op op);

/* Collective. For each field, the true sum of all ranks' terms, rounded once to nearest even. This
 * rank has n terms of each; those of field f start f * stride elements in. The type is float or
 * double, real or complex. MPIX_Dotc_exact conjugates x. */
int MPIX_Sum_exact(const void *x, MPI_Count n, int fields, MPI_Count x_stride, MPI_Datatype type,
                   void *sums, MPI_Comm comm);
int MPIX_Dot_exact(const void *x, const void *y, MPI_Count n, int fields, MPI_Count x_stride,
                   MPI_Count y_stride, MPI_Datatype type, void *dots, MPI_Comm comm);
int MPIX_Dotc_exact(const void *x, const void *y, MPI_Count n, int fields, MPI_Count x_stride,
                    MPI_Count y_stride, MPI_Datatype type, void *dots, MPI_Comm comm);

/* The same with a type for each array. The result is complex if an input is. */
int MPIX_Sum_exact_mixed(const void *x, MPI_Count n, int fields, MPI_Count x_stride,
                         MPI_Datatype x_type, void *sums, MPI_Datatype sum_type, MPI_Comm comm);
int MPIX_Dot_exact_mixed(const void *x, const void *y, MPI_Count n, int fields, MPI_Count x_stride,
                         MPI_Count y_stride, MPI_Datatype x_type, MPI_Datatype y_type, void *dots,
                         MPI_Datatype dot_type, MPI_Comm comm);

/* An exact sum in the making. It is plain data, and all zero bytes is the empty sum. Reduce it as
 * MPIX_EXACT, with MPIX_SUM_EXACT. */
typedef struct {
    int64_t opaque[136];
} MPIX_Exact;

/* Local. They raise errors on MPI_COMM_WORLD, and then change nothing. */
int MPIX_Exact_add(MPIX_Exact *acc, const void *x, MPI_Count n, MPI_Datatype type);
int MPIX_Exact_add_dot(MPIX_Exact *acc, const void *x, const void *y, MPI_Count n,
                       MPI_Datatype type);
int MPIX_Exact_add_dot_mixed(MPIX_Exact *acc, const void *x, const void *y, MPI_Count n,
                             MPI_Datatype x_type, MPI_Datatype y_type);
int MPIX_Exact_merge(MPIX_Exact *acc, const MPIX_Exact *other);
int MPIX_Exact_round(const MPIX_Exact *acc, void *result, MPI_Datatype type);

/* The instruction set that the exact sums use in this process, such as "avx2". */
const char *MPIX_Exact_flavor(void);

/* Collective. Stores at baseptr the address of 64-byte-aligned memory that the node's other ranks
 * can reach, or of ordinary memory if none can be shared. */
int MPIX_Alloc_shared(MPI_Aint size, MPI_Comm comm, void *baseptr);
/* Each of those ranks must call it. It does not wait, and the communicator may be gone. */
int MPIX_Free_shared(void *base);

MPI_Op mpix_reduce_avg(void);
MPI_Op mpix_reduce_sum_wide(void);
MPI_Op mpix_reduce_max(void);
MPI_Op mpix_reduce_min(void);
MPI_Op mpix_reduce_sum_exact(void);
MPI_Datatype mpix_reduce_exact(void);
MPI_Datatype mpix_reduce_float16(void);
MPI_Datatype mpix_reduce_bfloat16(void);

#ifdef __cplusplus
}
#endif

#if defined(_OPENMP) && _OPENMP >= 201307
#pragma omp declare reduction(+ : MPIX_Exact : MPIX_Exact_merge(&omp_out, &omp_in)) initializer(omp_priv = {{0}})
#endif

#endif
