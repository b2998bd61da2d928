/* One rank's arguments to one reduction, as the engine sees them. */
#ifndef AVXPLUS_CORE_ARGS_H
#define AVXPLUS_CORE_ARGS_H

/* The simulator runs with asserts, whatever the build's flags. */
#ifdef AVXPLUS_SIM
#undef NDEBUG
#endif

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>

typedef enum {
    AVXPLUS_ALLREDUCE,
    AVXPLUS_REDUCE,
    AVXPLUS_REDUCE_SCATTER,
    AVXPLUS_REDUCE_SCATTER_BLOCK,
    AVXPLUS_SCAN,
    AVXPLUS_EXSCAN,
    AVXPLUS_KIND_COUNT
} avxplus_kind_t;

typedef enum {
    AVXPLUS_BLOCKING,
    AVXPLUS_NONBLOCKING,
    AVXPLUS_PERSISTENT,
    AVXPLUS_FORM_COUNT
} avxplus_form_t;

/* The root of an intercommunicator's Reduce, for the other ranks of the root's group. */
enum { AVXPLUS_NO_ROOT = -1 };

typedef struct {
    avxplus_kind_t kind;
    int root;
    const char *in; /* equals out for a call in place */
    char *out;
    size_t count; /* elements in each rank's input */
    /* For a Reduce_scatter: where each rank's block starts, and where the last one ends. */
    const size_t *starts;
} avxplus_args_t;

typedef struct {
    size_t first, end;
} avxplus_range_t;

static inline size_t avxplus_smaller(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t avxplus_larger(size_t a, size_t b) { return a > b ? a : b; }
static inline int avxplus_min(int a, int b) { return a < b ? a : b; }
static inline int avxplus_max(int a, int b) { return a > b ? a : b; }
static inline size_t avxplus_divide_up(size_t n, size_t parts) { return (n + parts - 1) / parts; }
static inline size_t avxplus_round_up(size_t n, size_t unit)
{
    return avxplus_divide_up(n, unit) * unit;
}

static inline size_t avxplus_length(avxplus_range_t range) { return range.end - range.first; }

static inline avxplus_range_t avxplus_overlap(avxplus_range_t a, avxplus_range_t b)
{
    size_t first = avxplus_larger(a.first, b.first);
    return (avxplus_range_t){first, avxplus_larger(first, avxplus_smaller(a.end, b.end))};
}

static inline bool avxplus_scatters(avxplus_kind_t kind)
{
    return kind == AVXPLUS_REDUCE_SCATTER || kind == AVXPLUS_REDUCE_SCATTER_BLOCK;
}

static inline bool avxplus_scans(avxplus_kind_t kind)
{
    return kind == AVXPLUS_SCAN || kind == AVXPLUS_EXSCAN;
}

/* Whether every rank's result depends on every rank. */
static inline bool avxplus_hears_all(avxplus_kind_t kind)
{
    return kind != AVXPLUS_REDUCE && !avxplus_scans(kind);
}

/* The range of the reduced vector that a rank wants. */
static inline avxplus_range_t avxplus_window(const avxplus_args_t *args, int ranks, int rank)
{
    if (!avxplus_scatters(args->kind)) {
        return (avxplus_range_t){0, args->count};
    }
    if (args->starts) {
        return (avxplus_range_t){args->starts[rank], args->starts[rank + 1]};
    }
    size_t block = args->count / (size_t) ranks;
    return (avxplus_range_t){block * (size_t) rank, block * (size_t) (rank + 1)};
}

static inline size_t avxplus_longest_window(const avxplus_args_t *args, int ranks)
{
    if (!args->starts) {
        return avxplus_length(avxplus_window(args, ranks, 0));
    }
    size_t longest = 0;
    for (int rank = 0; rank < ranks; rank++) {
        longest = avxplus_larger(longest, avxplus_length(avxplus_window(args, ranks, rank)));
    }
    return longest;
}

#endif
