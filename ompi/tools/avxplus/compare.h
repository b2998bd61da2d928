/* What avxplus compare measures. */
#ifndef AVXPLUS_COMPARE_H
#define AVXPLUS_COMPARE_H

#include <stdbool.h>

typedef enum { WITHOUT, WITH, SIDE_COUNT } side_t;
enum { MOST_RUNS = 1000, MOST_CALLS = 18 };

/* A rank's mean time in one kind of reduction. */
typedef struct {
    char name[32];
    double seconds[SIDE_COUNT];
    double waiting; /* of the seconds with avxplus, those for late ranks */
} call_time_t;

typedef struct {
    int runs;
    double seconds[SIDE_COUNT][MOST_RUNS]; /* the two runs of a pair were made back to back */
    double counted_seconds[SIDE_COUNT];    /* the wall time of the run that gave the calls' times */
    call_time_t calls[MOST_CALLS];
    int call_count;
} comparison_t;

/* Adds the CSV reports in a folder to one side, and deletes them. Returns how many there were: a
 * command may start several jobs. */
int take_reports(comparison_t *comparison, side_t side, const char *folder);

void print_comparison(const comparison_t *comparison);
void print_comparison_as_json(const comparison_t *comparison);

#endif
