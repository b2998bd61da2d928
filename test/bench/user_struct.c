/* A program's op on structs. It has a file of its own so as to be compiled with -O3. */
#include "cases.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* A type with a gap, which Open MPI's own algorithms handle in place. */
typedef struct {
    double sum;
    int terms;
} record_t;

static void add_records(void *in, void *inout, int *length, MPI_Datatype *type)
{
    const record_t *terms = in;
    record_t *sums = inout;
    for (int i = 0, count = *length; i < count; i++) {
        sums[i].sum += terms[i].sum;
        sums[i].terms += terms[i].terms;
    }
}

static const char *describe_records(workload_t *w)
{
    MPI_Datatype type;
    MPI_Type_create_struct(2, (int[]){1, 1},
                           (MPI_Aint[]){offsetof(record_t, sum), offsetof(record_t, terms)},
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(add_records, true, &w->op_handle);
    w->type = mpi_type_named("MPI_DOUBLE_INT"); /* laid out alike, for filling the buffers */
    w->state = memcpy(timing_buffer(sizeof type), &type, sizeof type);
    return NULL;
}

static int allreduce_records(const workload_t *w)
{
    return MPI_Allreduce(w->in, w->out, w->count, *(MPI_Datatype *) w->state, w->op_handle,
                         w->comm);
}

static int reduce_records(const workload_t *w)
{
    return MPI_Reduce(w->in, w->out, w->count, *(MPI_Datatype *) w->state, w->op_handle, 0,
                      w->comm);
}

static void forget_records(workload_t *w)
{
    MPI_Type_free(w->state);
    free(w->state);
    MPI_Op_free(&w->op_handle);
}

const timed_call_t timed_struct_allreduce = {
    .call = allreduce_records, .begin = describe_records, .end = forget_records};
const timed_call_t timed_struct_reduce = {
    .call = reduce_records, .begin = describe_records, .end = forget_records};
