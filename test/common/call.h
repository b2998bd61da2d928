/* A reduction of any kind and form as data, so that a scenario can loop over them all. */
#ifndef TEST_CALL_H
#define TEST_CALL_H

#include "ompi/tools/verify/functions.h"

#include "scenario.h"

enum { MAX_RANKS = 160 };

typedef struct {
    kind_t kind;
    form_t form;
    MPI_Comm comm;
    int count; /* of each rank's block, for the scatters */
    int root;
    MPI_Datatype type;
    MPI_Op op;
    const void *in;
    void *out;
    MPI_Request request;
    int counts[MAX_RANKS];
} call_t;

/* This rank gives `inputs` elements. It gets `results` of the reduced vector, from `first` on, into
 * which go the ranks before `ranks`. Only for intracommunicators. */
typedef struct {
    size_t inputs, first, results;
    int ranks;
} share_t;

share_t call_share(const call_t *call);

/* call_issue makes the MPI call, call_begin also starts a persistent request, and call_end waits
 * for the request and frees it. */
int call_issue(call_t *call);
int call_begin(call_t *call);
int call_end(call_t *call);
int call_run(call_t *call);

/* A sum of doubles on the heap, which is exact in any order. Its data depends on the salt. */
call_t sum_make(MPI_Comm comm, int function, int count, long salt);
void sum_fill(const call_t *sum, long salt);
bool sum_is_right(const call_t *sum, long salt);
void sum_free(call_t *sum);
/* All of those, around call_run. */
bool sum_once(MPI_Comm comm, int function, int count, long salt);

#endif
