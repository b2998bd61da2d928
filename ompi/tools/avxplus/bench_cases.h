/* The rows of the collective benchmark. */
#ifndef AVXPLUS_BENCH_CASES_H
#define AVXPLUS_BENCH_CASES_H

#include "forms.h"

/* Which of our components a communicator gets. */
typedef enum { STOCK, OURS, NO_FUSED, ORDERED, ORDERED_NO_FUSED, FUSED_ALONE, SETUP_COUNT } setup_t;

typedef struct {
    setup_t setup;
    const form_t *form;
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
    scope_t scope;
    const char *sizes; /* if not the usual ones */
    bool fresh_input;
    long calls; /* in a batch, if a millisecond is too short */
    /* The numbers of reductions in one call, for a case that makes many. Such a case takes
     * seconds, and runs only if it is named. */
    const char *requests;
} bench_case_t;

extern const bench_case_t bench_cases[];
extern const int bench_case_count;

bool is_case(const char *name);
void list_cases(void);

/* What a program pays for having us there. */
extern const form_t dup_once_form, dup_many_form, window_form, file_form, busy_form;
/* For a job that started with the report on. After the function, only this form's calls count. */
extern const form_t reported_form;
void suspend_report(void);

/* Many reductions at once. */
extern const form_t polled_form, in_flight_form, churn_form, kept_form, together_form, threads_form;
/* The mean number of tests that polled_form has needed. */
double tests_per_call(const workload_t *workload);

#endif
