/* The exact sums as C, Fortran and Python all reach them: over arrays of any shape and stride. */
#ifndef MPIX_REDUCE_EXACT_H
#define MPIX_REDUCE_EXACT_H

#include "ompi/mpiext/reduce/mpix_reduce_library.h"

#include "flavor.h"

/* An element's distance in bytes from the first, in each array of a call. */
typedef struct {
    ptrdiff_t x, y, mask, result;
} mpix_offsets_t;

/* Python builds these too. */
typedef struct {
    ptrdiff_t extent;
    mpix_offsets_t stride;
} mpix_axis_t;

typedef struct {
    size_t bytes; /* of one number; 0 for a type that has no exact sum */
    size_t parts; /* 2 if complex */
} mpix_number_t;

typedef enum { MPIX_SUM_OF_X, MPIX_DOT, MPIX_DOT_CONJUGATED } mpix_formula_t;

typedef struct {
    const char *function; /* for messages */
    mpix_formula_t formula;
    MPI_Datatype type; /* of x, for the report */
    mpix_number_t x_number, y_number, result_number;
    const char *x, *y;
    const char *mask; /* NULL, or selects the terms where its byte is not zero */
    char *results;
    /* The axes that are summed over, of which there must be one, then those that count fields,
     * fastest first. They get rearranged. */
    mpix_axis_t *axes;
    int summed_rank, field_rank;
    /* For a rank without terms: result_number becomes that of the ranks that have some. Each result
     * needs room for a complex double. */
    bool takes_peers_type;
} mpix_call_t;

mpix_number_t mpix_number_in(MPI_Datatype type);

/* These do not touch their outputs if there is a fault, be it the one that the caller found or
 * another. They raise it. */
int mpix_exact_reduce(mpix_call_t *call, mpix_fault_t fault, MPI_Comm comm);
int mpix_exact_add(mpix_call_t *call, mpix_fault_t fault, MPIX_Exact *acc);

#endif
