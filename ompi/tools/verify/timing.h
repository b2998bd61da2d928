/* What the benchmarks share. Uses only standard MPI, so that it builds against any MPI. */
#ifndef HARNESS_TIMING_H
#define HARNESS_TIMING_H

#include "catalog.h"

typedef struct workload {
    int (*call)(const struct workload *workload);
    int op;
    const mpi_type_t *type;
    MPI_Op op_handle;
    int count;
    int function;  /* as functions.h numbers them, where the call can make any */
    int requests;  /* the reductions in one call, where it makes many */
    MPI_Comm comm; /* MPI_COMM_NULL for a call that involves one process */
    char *in, *out;
    const char *fresh; /* if set, the input is rewritten from here before each call */
    void *state;       /* whatever else the call needs */
} workload_t;

int call_reduce_local(const workload_t *workload);

static inline size_t bytes_of(const workload_t *workload)
{
    return (size_t) workload->count * workload->type->format->extent;
}

/* Page-aligned and touched, with a page to spare for an offset. */
char *timing_buffer(size_t bytes);

/* Floats that need rounding, and that stay normal when the op is applied to them again and again.
 */
void timing_fill(const workload_t *workload);

/* Random data with all its digits, which is good for one call. timing_pair_anew then fills the
 * output with the same values in another place, so that no branch on them can be learned. */
void timing_fill_random(const workload_t *workload);
void timing_pair_anew(const workload_t *workload);

double timing_now(void);

/* Sorts the values. A fraction of 0.5 gives the median. */
double timing_quantile(double *values, int count, double fraction);

/* Seconds per call. With a communicator it is collective, and gives the slowest rank's time. */
double time_calls(const workload_t *workload, long calls);

/* How many calls fill about this many seconds; the same on all ranks. */
long calls_to_fill(const workload_t *workload, double seconds);

/* "8", "16K" or "2M" bytes, or "3e" for three elements. */
typedef struct {
    size_t number;
    bool in_elements;
} size_spec_t;

enum { MAX_SIZES = 64 };

/* Returns how many sizes the comma-separated list has, or 0 if one cannot be read. */
int parse_sizes(const char *list, size_spec_t sizes[MAX_SIZES]);
int count_for(size_spec_t size, const format_t *format);
size_t largest_bytes(const size_spec_t *sizes, int count);

/* In the form that parse_sizes reads. */
typedef struct {
    char text[24];
} size_name_t;
size_name_t size_name(size_spec_t size);

#endif
