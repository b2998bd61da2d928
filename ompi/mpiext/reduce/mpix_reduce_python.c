/* The exact sums as the Python module calls them. It has checked the shapes. */
#include "mpix_reduce_exact.h"

#pragma GCC visibility push(default)
/* A sum has no y. The results are contiguous. */
int mpix_exact_reduce_py(const void *x, const void *y, const void *mask, mpix_axis_t *axes,
                         int summed_rank, int field_rank, MPI_Fint type, void *results,
                         int result_bytes, MPI_Fint comm);
int mpix_exact_add_py(const void *x, const void *y, const void *mask, mpix_axis_t *axes,
                      int summed_rank, int field_rank, MPI_Fint type, MPIX_Exact *acc);
int mpix_exact_round_py(const MPIX_Exact *acc, void *result, MPI_Fint type);
#pragma GCC visibility pop

int mpix_exact_reduce_py(const void *x, const void *y, const void *mask, mpix_axis_t *axes,
                         int summed_rank, int field_rank, MPI_Fint type, void *results,
                         int result_bytes, MPI_Fint comm)
{
    mpix_terms_t terms = {y != NULL, PMPI_Type_f2c(type), x,         y, mask,
                          axes,      summed_rank,         field_rank};
    return mpix_exact_reduce(y ? "MPIX_Dot_exact" : "MPIX_Sum_exact", MPIX_NO_FAULT, &terms,
                             results, result_bytes, PMPI_Comm_f2c(comm));
}

int mpix_exact_add_py(const void *x, const void *y, const void *mask, mpix_axis_t *axes,
                      int summed_rank, int field_rank, MPI_Fint type, MPIX_Exact *acc)
{
    mpix_terms_t terms = {y != NULL, PMPI_Type_f2c(type), x,         y, mask,
                          axes,      summed_rank,         field_rank};
    return mpix_exact_add(y ? "MPIX_Exact_add_dot" : "MPIX_Exact_add", MPIX_NO_FAULT, &terms, acc);
}

int mpix_exact_round_py(const MPIX_Exact *acc, void *result, MPI_Fint type)
{
    return MPIX_Exact_round(acc, result, PMPI_Type_f2c(type));
}
