/* The exact sums on the standard's array descriptors, as the Fortran modules call them. */
#ifndef MPIX_REDUCE_FORTRAN_ARRAYS_H
#define MPIX_REDUCE_FORTRAN_ARRAYS_H

#include "ompi/mpiext/reduce/mpix_reduce_bindings.h"

#include "ompi/mpiext/reduce/fortran_descriptor.h"

typedef const CFI_cdesc_t array_t;

#pragma GCC visibility push(default)
void mpix_sum_exact_dim_f(array_t *x, array_t *sums, const MPI_Fint *comm, MPI_Fint *error,
                          array_t *mask, const int *dim);
void mpix_dot_exact_dim_f(array_t *x, array_t *y, array_t *dots, const MPI_Fint *comm,
                          MPI_Fint *error, array_t *mask, const int *dim);
void mpix_dotc_exact_dim_f(array_t *x, array_t *y, array_t *dots, const MPI_Fint *comm,
                           MPI_Fint *error, array_t *mask, const int *dim);
void mpix_exact_add_f(MPIX_Exact *acc, array_t *x, MPI_Fint *error, array_t *mask);
void mpix_exact_add_dot_f(MPIX_Exact *acc, array_t *x, array_t *y, MPI_Fint *error, array_t *mask);
void mpix_exact_round_f(const MPIX_Exact *acc, array_t *result, MPI_Fint *error);
#pragma GCC visibility pop

#endif
