/* A reduction whose root is the last rank, and whose buffers are given when it starts. */
#ifndef TEST_REDUCTION_H
#define TEST_REDUCTION_H

#include "call.h"

typedef struct {
    kind_t kind;
    form_t form;
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Op op;
    int count;  /* of a rank's result */
    int root;   /* the last rank, which also has the longest scan */
    int inputs; /* the elements that a rank gives */
    int first;  /* the element of those at which this rank's result starts */
    int terms;  /* this rank's result combines the ranks below this one; 0 if it gets none */
} reduction_t;

reduction_t reduction_of(int function, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm);
/* By a name such as Reduce, Iscan or Allreduce_init. */
int function_named(const char *name);
MPI_Op op_of(MPI_User_function *function, bool commutes);

/* A blocking call leaves a null request. */
int reduction_start(const reduction_t *call, const void *in, void *out, MPI_Request *request);
int reduction_finish(MPI_Request *request);
int reduction_run(const reduction_t *call, const void *in, void *out);

/* Sums whole numbers, which come out the same in any order. */
void expect_sum(int function, int count, MPI_Comm comm);
/* That, short and long, in every function. */
void expect_sums(MPI_Comm comm);

#endif
