/* A checked call as a list of real sums: each field's real part, then each one's imaginary part. */
#ifndef MPIX_REDUCE_TERMS_H
#define MPIX_REDUCE_TERMS_H

#include "exact.h"

typedef struct {
    mpix_call_t *call;
    const exact_table_t *kernels;
    exact_terms_t kind;
    exact_terms_t widest_kind; /* its digits cover those of every rank's kind */
    uint64_t shape;            /* a hash of the results' */
    size_t fields, sums;
    size_t elements;                  /* of each field on this rank; 0 after a fault */
    const exact_accumulator_t *added; /* NULL, or this rank's part of every sum */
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

static inline bool mpix_is_inter(MPI_Comm comm)
{
    int inter = 0;
    PMPI_Comm_test_inter(comm, &inter);
    return inter;
}

static inline bool mpix_is_alone(MPI_Comm comm)
{
    int size = 0;
    PMPI_Comm_size(comm, &size);
    return size == 1 && !mpix_is_inter(comm);
}

/* terms.c */

size_t mpix_count_elements(const mpix_axis_t *axes, int rank);

/* Adding the hashes of unequal shapes gives no multiple of one, but by a chance of about 2^-64. */
uint64_t mpix_hash_shape(const mpix_axis_t *axes, int rank);

/* Puts the summed axes in the order of memory, and joins the axes that continue each other. */
void mpix_simplify_axes(mpix_call_t *call);

/* The longest run from that sum, up to `most`. */
mpix_run_t mpix_run_at(const mpix_terms_t *terms, size_t sum, size_t most);

static inline char *mpix_result_of(const mpix_terms_t *terms, size_t sum)
{
    return terms->call->results + mpix_run_at(terms, sum, 1).start.result;
}

/* stage.c */

void mpix_add_sum(const mpix_terms_t *terms, size_t sum, exact_accumulator_t *acc);

/* scratch.c */

enum { MPIX_MOST_SCRATCH_BYTES = (4 << 20) + 64 };

/* Never NULL: it stops the job instead. */
int64_t *mpix_get_scratch(size_t bytes, MPI_Comm comm);
void mpix_put_scratch(int64_t *scratch);

/* The collective functions below return an error that the host has raised already. */

/* window.c */

enum { MPIX_FIRST_SUMS = 2 }; /* the most that a first message holds */

typedef struct {
    size_t words;
    /* The digits of each of so many sums. */
    exact_span_t span_for[MPIX_FIRST_SUMS + 1];
} mpix_window_t;

/* Once for each call. It is the same on every rank. */
mpix_window_t mpix_next_window(MPI_Comm comm);
/* Makes the next calls' windows hold any such sums. */
void mpix_widen_window(const mpix_terms_t *terms, MPI_Comm comm);

/* agreement.c */

typedef enum {
    MPIX_NOTHING_REMAINS,
    MPIX_ROUNDING_REMAINS, /* no rank has terms */
    MPIX_REDUCTION_REMAINS
} mpix_remainder_t;

/* If any rank has a fault, or the ranks disagree, each gets a fault. Else it fills in what the
 * terms take from other ranks. `accs` is room for terms->added. */
int mpix_agree(mpix_terms_t *terms, exact_accumulator_t accs[MPIX_FIRST_SUMS], mpix_fault_t *fault,
               mpix_remainder_t *remainder, MPI_Comm comm);

/* whole.c: the sums from `first` on, each in an accumulator that travels whole. */
int mpix_reduce_whole(const mpix_terms_t *terms, size_t first, MPI_Comm comm);
/* The same of this rank's terms alone. */
void mpix_round_locally(const mpix_terms_t *terms, size_t first);

/* fields.c: in only the bits that each uses. It needs an intracommunicator. */
int mpix_reduce_fields(const mpix_terms_t *terms, MPI_Comm comm);

#endif
