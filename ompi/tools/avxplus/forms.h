/* The collective calls that are timed. Uses only standard MPI, so that it builds against any MPI.
 */
#ifndef AVXPLUS_FORMS_H
#define AVXPLUS_FORMS_H

#include "ompi/tools/verify/timing.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

/* Before MPI 4, persistent collectives were an extension. */
#ifdef OMPI_HAVE_MPI_EXT_PCOLLREQ
#define PERSISTENT_FORM(Name) MPIX_##Name##_init
#else
#define PERSISTENT_FORM(Name) MPI_##Name##_init
#endif

typedef struct {
    const char *name;
    int (*call)(const workload_t *workload);
    /* Both are collective, and may be NULL. begin may change the workload; it returns NULL, or on
     * every rank the reason why the form cannot run. */
    const char *(*begin)(workload_t *workload);
    void (*end)(workload_t *workload);
} form_t;

/* Every reduction, under the names of Open MPI's table of collectives. The count is that of each
 * rank's input, which a Reduce_scatter rounds up to a multiple of the ranks. */
enum { BLOCKING, NON_BLOCKING, PERSISTENT, MODE_COUNT };
enum { ALLREDUCE, REDUCE, REDUCE_SCATTER, REDUCE_SCATTER_BLOCK, SCAN, EXSCAN, REDUCTION_COUNT };
extern const form_t reduction_forms[REDUCTION_COUNT][MODE_COUNT];

/* An Allreduce whose op is a plain loop that adds floats or doubles, and calls on structs of a
 * double and an int. */
extern const form_t user_op_form, struct_allreduce_form, struct_reduce_form;

int call_allreduce(const workload_t *workload);

const char *begin_form(const form_t *form, workload_t *workload);
void end_form(const form_t *form, workload_t *workload);

/* A timing_buffer for any of these sizes, in any form. */
char *form_buffer(const size_spec_t *sizes, int count);

#endif
