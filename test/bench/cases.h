/* The calls that only the developers' benchmark times. */
#ifndef BENCH_CASES_H
#define BENCH_CASES_H

#include "ompi/tools/avxplus/bench_cases.h"

/* Computes, without calling MPI. */
static inline void keep_busy(double seconds)
{
    for (double until = timing_now() + seconds; timing_now() < until;) {
    }
}

/* What a program pays for having us there. */
extern const timed_call_t timed_dup_once, timed_dup_many, timed_dup_reduces;
extern const timed_call_t timed_window, timed_file, timed_busy;

/* On structs of a double and an int. */
extern const timed_call_t timed_struct_allreduce, timed_struct_reduce;

/* On one element of an MPI_Type_vector of doubles, with gaps. */
extern const timed_call_t timed_vector_allreduce, timed_vector_reduce;

/* Many reductions at once. */
extern const timed_call_t timed_polled, timed_in_flight, timed_churn, timed_kept, timed_together,
    timed_threads;
/* The mean number of tests that timed_polled has needed. */
double tests_per_call(const workload_t *workload);

#endif
