/* Every way to make a communicator. */
#ifndef TEST_CONSTRUCTORS_H
#define TEST_CONSTRUCTORS_H

#include <mpi.h>
#include <stdint.h>

/* The first few keep the ranks of MPI_COMM_WORLD, in their order. */
typedef enum {
    BY_DUP,
    BY_IDUP,
    BY_CREATE,
    BY_CREATE_GROUP,
    BY_CART,
    BY_DIST_GRAPH,
    BY_MERGE,
    BY_SPLIT,
    BY_SPLIT_TYPE,
    BY_DUP_OF_SELF,
    BY_INTERCOMM,
    CONSTRUCTOR_COUNT
} constructor_t;

enum { CONGRUENT_CONSTRUCTORS = BY_SPLIT };

/* Collective over MPI_COMM_WORLD, of two ranks or more. The seed decides how ranks are split: the
 * first group of an intercommunicator has 1 + seed % (size - 1). */
MPI_Comm construct(constructor_t constructor, uint64_t seed);

#endif
