/* A reduction of any kind and form as data, so that a scenario can loop over them all. */
#ifndef COLL_CALL_H
#define COLL_CALL_H

#include "ompi/tools/verify/probe.h"

#include "ompi/tools/verify/forms.h"

typedef enum { ALLREDUCE, REDUCE, SCATTER, SCATTER_BLOCK, SCAN, EXSCAN, KIND_COUNT } kind_t;

/* The kinds before the scans are those of an intercommunicator. */
enum { INTER_KIND_COUNT = SCAN, SHAPE_COUNT = KIND_COUNT * FORM_COUNT, MAX_RANKS = 160 };

extern const char *const kind_names[KIND_COUNT];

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

/* Shapes number the pairs of a kind and a form. */
static inline bool is_one_way(kind_t kind) { return kind == REDUCE || kind >= SCAN; }
static inline kind_t kind_of(int shape) { return (kind_t) (shape % KIND_COUNT); }
static inline form_t form_of(int shape) { return (form_t) (shape / KIND_COUNT % FORM_COUNT); }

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
call_t sum_make(MPI_Comm comm, int shape, int count, long salt);
void sum_fill(const call_t *sum, long salt);
bool sum_is_right(const call_t *sum, long salt);
void sum_free(call_t *sum);
/* All of those, around call_run. */
bool sum_once(MPI_Comm comm, int shape, int count, long salt);

/* Whether some calls were seen, and all took this path. */
bool took_only(sighting_t seen, avxplus_path_t path);

/* AVXPLUS_PATH_COUNT if there is none of that name. */
avxplus_path_t path_named(const char *name);

/* The same for MPI_COMM_WORLD, where a rank alone on its node shares no memory. Collective. */
avxplus_path_t own_path_named(const char *name);

#endif
