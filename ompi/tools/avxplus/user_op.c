/* An op as a program would write it. It has a file of its own so as to be compiled with -O3. */
#include "timed_calls.h"

#define DEFINE_ADD(real)                                                           \
    static void add_##real(void *in, void *inout, int *length, MPI_Datatype *type) \
    {                                                                              \
        const real *terms = in;                                                    \
        real *sums = inout;                                                        \
        for (int i = 0, count = *length; i < count; i++) {                         \
            sums[i] += terms[i];                                                   \
        }                                                                          \
    }

DEFINE_ADD(float)
DEFINE_ADD(double)

static const char *make_op(workload_t *w)
{
    MPI_Op_create(w->type->handle == MPI_FLOAT ? add_float : add_double, true, &w->op_handle);
    return NULL;
}

static void free_op(workload_t *w) { MPI_Op_free(&w->op_handle); }

const timed_call_t timed_user_op = {.call = call_allreduce, .begin = make_op, .end = free_op};
