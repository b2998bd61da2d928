/* A checked call as a list of real sums: each field's real part, then each one's imaginary part. */
#ifndef MPIX_REDUCE_TERMS_H
#define MPIX_REDUCE_TERMS_H

#include "exact.h"

typedef struct {
    const mpix_call_t *call;
    const op_avx_exact_table_t *kernels;
    op_avx_exact_terms_t kind;
    size_t fields, sums;
    size_t elements; /* of each field on this rank; 0 after a fault */
} mpix_terms_t;

/* Which parts of an element of x and of y make a term. */
typedef struct {
    ptrdiff_t x, y;
    bool negated;
} mpix_product_t;

/* Sums that follow each other along the first axis of fields. */
typedef struct {
    mpix_offsets_t start, stride;
    size_t sums;
    int product_count;
    mpix_product_t products[2];
} mpix_run_t;

static inline mpix_offsets_t mpix_advance(mpix_offsets_t at, mpix_offsets_t stride, ptrdiff_t steps)
{
    return (mpix_offsets_t){at.x + steps * stride.x, at.y + steps * stride.y,
                            at.mask + steps * stride.mask, at.result + steps * stride.result};
}

static inline size_t mpix_least(size_t a, size_t b) { return a < b ? a : b; }

/* terms.c */

size_t mpix_count_elements(const mpix_axis_t *axes, int rank);

/* Puts the summed axes in the order of memory, and joins the axes that continue each other. */
void mpix_simplify_axes(mpix_call_t *call);

/* The longest run from that sum, up to `most`. */
mpix_run_t mpix_run_at(const mpix_terms_t *terms, size_t sum, size_t most);

static inline char *mpix_result_of(const mpix_terms_t *terms, size_t sum)
{
    return terms->call->results + mpix_run_at(terms, sum, 1).start.result;
}

/* stage.c */

void mpix_add_sum(const mpix_terms_t *terms, size_t sum, op_avx_exact_t *acc);

/* scratch.c */

enum { MPIX_MOST_SCRATCH_BYTES = (4 << 20) + 64 };

/* Never NULL: it stops the job instead. */
int64_t *mpix_get_scratch(size_t bytes, MPI_Comm comm);
void mpix_put_scratch(int64_t *scratch);

/* The two ways to reduce. Each is collective, and returns an error that the host has raised
 * already. A fault of ours, on any rank, ends up in *fault. */

/* whole.c: the sums from `first` on, each in an accumulator that travels whole. */
int mpix_reduce_whole(const mpix_terms_t *terms, size_t first, mpix_fault_t *fault, MPI_Comm comm);

/* fields.c: in only the bits that each uses. It needs an intracommunicator. */
int mpix_reduce_fields(const mpix_terms_t *terms, mpix_fault_t *fault, MPI_Comm comm);

#define MPIX_PEERS_FAULT ((mpix_fault_t){MPI_ERR_ARG, "another rank's arguments are bad"})

#endif
