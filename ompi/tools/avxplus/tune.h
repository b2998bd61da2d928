/* What avxplus tune finds, and the parameter file that it makes of it. */
#ifndef AVXPLUS_TUNE_H
#define AVXPLUS_TUNE_H

#include "bench.h"
#include "timed_calls.h"

enum { PASSES = 3 };

typedef struct {
    int ranks, nodes;
    double least_gain;            /* what clearly gains less goes to the host */
    size_t short_bytes;           /* 0 keeps the built-in threshold */
    size_t latency;               /* as coll_fused_latency; 0 on one node */
    size_spec_t sizes[MAX_SIZES]; /* ascending */
    int size_count;
    double gains[FUNCTION_COUNT][MAX_SIZES]; /* medians; 0 where nothing was timed */
    int losses[FUNCTION_COUNT][MAX_SIZES];   /* the passes in which it clearly gained too little */
} tuning_t;

/* Calls are numbered kind by kind, as the table and the file list them. */
static inline kind_t kind_of_call(int call) { return (kind_t) (call / FORM_COUNT); }
static inline form_t form_of_call(int call) { return (form_t) (call % FORM_COUNT); }

/* As in Open MPI's table of collectives, and so in coll_fused_host_calls. */
typedef struct {
    char text[32];
} call_name_t;
call_name_t call_name(int call);

static inline bool goes_to_host(const tuning_t *tuning, int call, int size)
{
    return tuning->losses[call][size] == PASSES;
}

/* Collective, on several nodes. 0 if the times made no sense. */
size_t measure_latency(void);

/* These say what is wrong, and then return false. Only an earlier run's file is ever replaced. */
bool can_write_tuning(const char *path);
bool write_tuning(const tuning_t *tuning, const char *path);

void advise_on_tuning(const char *path);

#endif
