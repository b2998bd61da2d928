/* MPI's six reductions in their three forms. Uses only standard MPI and needs no library, so that
 * any program builds with it against any MPI. */
#ifndef HARNESS_FUNCTIONS_H
#define HARNESS_FUNCTIONS_H

#include <stdbool.h>

#include "forms.h"

typedef enum { ALLREDUCE, REDUCE, SCATTER, SCATTER_BLOCK, SCAN, EXSCAN, KIND_COUNT } kind_t;

/* The functions are numbered form by form, so a kind is also the number of its blocking one. */
enum { FUNCTION_COUNT = KIND_COUNT * FORM_COUNT };
#define FUNCTION_OF(kind, form) (KIND_COUNT * (int) (form) + (int) (kind))

/* These two wrap around past the last function. */
static inline kind_t kind_of(int function) { return (kind_t) (function % KIND_COUNT); }
static inline form_t form_of(int function) { return (form_t) (function / KIND_COUNT % FORM_COUNT); }

static inline bool is_scatter(kind_t kind) { return kind == SCATTER || kind == SCATTER_BLOCK; }
static inline bool is_one_way(kind_t kind)
{
    return kind == REDUCE || kind == SCAN || kind == EXSCAN;
}

/* Without "MPI_". */
static inline const char *function_name(kind_t kind, form_t form)
{
    static const char *const names[KIND_COUNT][FORM_COUNT] = {
        [ALLREDUCE] = {"Allreduce", "Iallreduce", "Allreduce_init"},
        [REDUCE] = {"Reduce", "Ireduce", "Reduce_init"},
        [SCATTER] = {"Reduce_scatter", "Ireduce_scatter", "Reduce_scatter_init"},
        [SCATTER_BLOCK] = {"Reduce_scatter_block", "Ireduce_scatter_block",
                           "Reduce_scatter_block_init"},
        [SCAN] = {"Scan", "Iscan", "Scan_init"},
        [EXSCAN] = {"Exscan", "Iexscan", "Exscan_init"}};
    return names[kind][form];
}

typedef struct {
    const void *in;
    void *out;
    int count;         /* of a block, for SCATTER_BLOCK */
    const int *counts; /* for SCATTER; MPI may read them until the request is freed */
    MPI_Datatype type;
    MPI_Op op;
    int root;
    MPI_Comm comm;
} arguments_t;

/* A blocking call leaves the request as it is, and a persistent one is not started. */
static inline int call_function(kind_t kind, form_t form, const arguments_t *a,
                                MPI_Request *request)
{
    switch (kind) {
    case ALLREDUCE:
        return CALL_IN_FORM(form, Allreduce, Iallreduce, request, a->in, a->out, a->count, a->type,
                            a->op, a->comm);
    case REDUCE:
        return CALL_IN_FORM(form, Reduce, Ireduce, request, a->in, a->out, a->count, a->type, a->op,
                            a->root, a->comm);
    case SCATTER:
        return CALL_IN_FORM(form, Reduce_scatter, Ireduce_scatter, request, a->in, a->out,
                            a->counts, a->type, a->op, a->comm);
    case SCATTER_BLOCK:
        return CALL_IN_FORM(form, Reduce_scatter_block, Ireduce_scatter_block, request, a->in,
                            a->out, a->count, a->type, a->op, a->comm);
    case SCAN:
        return CALL_IN_FORM(form, Scan, Iscan, request, a->in, a->out, a->count, a->type, a->op,
                            a->comm);
    default:
        return CALL_IN_FORM(form, Exscan, Iexscan, request, a->in, a->out, a->count, a->type, a->op,
                            a->comm);
    }
}

#endif
