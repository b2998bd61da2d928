/* The exact sums as C, Fortran and Python all reach them: over arrays of any shape and stride. */
#ifndef MPIX_REDUCE_EXACT_H
#define MPIX_REDUCE_EXACT_H

#include "mpix_reduce_library.h"

/* Strides are in bytes. Python builds these too. */
typedef struct {
    ptrdiff_t extent, x_stride, y_stride, mask_stride;
} mpix_axis_t;

typedef struct {
    bool dot;
    MPI_Datatype type;
    const char *x, *y;
    const char *mask; /* NULL, or selects the terms where its byte is not zero */
    /* The axes that are summed over, of which there must be one, then those that count fields,
     * fastest first. The former get rearranged. */
    mpix_axis_t *axes;
    int summed_rank, field_rank;
} mpix_terms_t;

/* mpix_reduce_exact.c. These do not touch their outputs if there is a fault, be it the one that the
 * caller found or another. They raise it in the function's name. */
int mpix_exact_reduce(const char *function, mpix_fault_t fault, mpix_terms_t *terms, void *results,
                      ptrdiff_t result_stride, MPI_Comm comm);
int mpix_exact_add(const char *function, mpix_fault_t fault, mpix_terms_t *terms, MPIX_Exact *acc);

/* mpix_reduce_terms.c */

/* Puts the summed axes in the order of memory, and joins those that continue each other. */
void mpix_simplify_axes(mpix_terms_t *terms);

/* Adds one field's terms. They start `part` bytes into each element of x. */
void mpix_add_field(op_avx_exact_t *acc, op_avx_exact_fn *kernel, size_t bytes,
                    const mpix_terms_t *terms, size_t field, size_t part);

#endif
