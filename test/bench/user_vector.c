/* A program's op on one element of a strided type. Like user_struct.c, it is compiled with -O3. */
#include "cases.h"

#include <stdlib.h>

enum { STRIDE = 2 };

/* The function is told only of the one element. */
static int doubles_in_element;

static void add_strided(void *in, void *inout, int *length, MPI_Datatype *type)
{
    const double *terms = in;
    double *sums = inout;
    for (size_t i = 0, end = (size_t) doubles_in_element * STRIDE; i < end; i += STRIDE) {
        sums[i] += terms[i];
    }
}

static const char *describe_vector(workload_t *w)
{
    MPI_Datatype *type = (MPI_Datatype *) timing_buffer(sizeof(MPI_Datatype));
    doubles_in_element = w->count;
    MPI_Type_vector(w->count, 1, STRIDE, MPI_DOUBLE, type);
    MPI_Type_commit(type);
    MPI_Op_create(add_strided, true, &w->op_handle);
    w->state = type;
    w->in = timing_buffer(STRIDE * bytes_of(w));
    w->out = timing_buffer(STRIDE * bytes_of(w));
    workload_t with_gaps = *w;
    with_gaps.count *= STRIDE;
    timing_fill(&with_gaps);
    return NULL;
}

static int allreduce_vector(const workload_t *w)
{
    return MPI_Allreduce(w->in, w->out, 1, *(MPI_Datatype *) w->state, w->op_handle, w->comm);
}

static int reduce_vector(const workload_t *w)
{
    return MPI_Reduce(w->in, w->out, 1, *(MPI_Datatype *) w->state, w->op_handle, 0, w->comm);
}

static void forget_vector(workload_t *w)
{
    MPI_Type_free(w->state);
    MPI_Op_free(&w->op_handle);
    free(w->state);
    free(w->in);
    free(w->out);
}

const timed_call_t timed_vector_allreduce = {
    .call = allreduce_vector, .begin = describe_vector, .end = forget_vector};
const timed_call_t timed_vector_reduce = {
    .call = reduce_vector, .begin = describe_vector, .end = forget_vector};
