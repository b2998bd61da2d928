/* The rows of a collective benchmark. */
#ifndef AVXPLUS_BENCH_CASES_H
#define AVXPLUS_BENCH_CASES_H

#include "timed_calls.h"

/* Which of our components a communicator gets. */
typedef enum { STOCK, OURS, NO_FUSED, ORDERED, ORDERED_NO_FUSED, FUSED_ALONE, SETUP_COUNT } setup_t;

typedef struct {
    setup_t setup;
    const timed_call_t *timed;
} side_t;

typedef enum {
    EVERY_PAIR,
    REAL_SUM, /* of floats or doubles */
    FLOAT_SUM,
    SHORT_ONLY, /* every pair, up to 8 bytes */
    FIXED       /* a double SUM of the case's own size */
} scope_t;

typedef struct {
    const char *name, *meaning;
    const char *needs; /* a coll component, or NULL */
    side_t baseline, ours;
    side_t limit; /* the same work with no overhead; its call may be NULL */
    scope_t scope;
    const char *sizes; /* if not the usual ones */
    bool fresh_input;
    long calls; /* in a batch, if a millisecond is too short */
    /* The numbers of reductions in one call, for a case that makes many. Such a case takes
     * seconds, and runs only if it is named. */
    const char *requests;
    /* For a call that polls: how often it has had to. */
    double (*tests_per_call)(const workload_t *workload);
    /* The job has the report on, and the baseline must run without. It too runs only if named. */
    bool times_report;
} bench_case_t;

#define OVER_STOCK(timed) .baseline = {STOCK, timed}, .ours = {OURS, timed}

/* The tool and the developers' benchmark each define their own. */
extern const bench_case_t bench_cases[];
extern const int bench_case_count;

/* bench_bare.c */
extern const timed_call_t timed_bare_allreduce;

bool is_case(const char *name);
void list_cases(void);

/* For a job that started with the report on. Afterwards, only the calls of its case count. */
void suspend_report(void);

#endif
