/* The collective calls that are timed. Uses only standard MPI, so that it builds against any MPI.
 */
#ifndef AVXPLUS_TIMED_CALLS_H
#define AVXPLUS_TIMED_CALLS_H

#include "ompi/tools/verify/functions.h"
#include "ompi/tools/verify/timing.h"

typedef struct {
    int (*call)(const workload_t *workload);
    /* Both are collective, and may be NULL. begin may change the workload; it returns NULL, or on
     * every rank the reason why the call cannot run. */
    const char *(*begin)(workload_t *workload);
    void (*end)(workload_t *workload);
    int function; /* of a TIMED_REDUCTION */
} timed_call_t;

const char *begin_timed_call(const timed_call_t *timed, workload_t *workload);
void end_timed_call(const timed_call_t *timed, workload_t *workload);

/* Any of the 18 functions, until its request is complete. The count is that of each rank's input,
 * which a scatter rounds up to a multiple of the ranks. */
#define TIMED_REDUCTION(kind, form) \
    (&(const timed_call_t){call_reduction, begin_reduction, end_reduction, FUNCTION_OF(kind, form)})
int call_reduction(const workload_t *workload);
const char *begin_reduction(workload_t *workload);
void end_reduction(workload_t *workload);

/* A blocking Allreduce that needs no state, for other calls to build on. */
int call_allreduce(const workload_t *workload);
extern const timed_call_t timed_allreduce;

/* The same, with an op that is a plain loop that adds floats or doubles. */
extern const timed_call_t timed_user_op;

/* A timing_buffer for any of these sizes, in any call. */
char *buffer_for_sizes(const size_spec_t *sizes, int count);

#endif
