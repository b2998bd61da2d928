/* Seeded terms that are hard to sum exactly. */
#ifndef TEST_EXACT_CASES_H
#define TEST_EXACT_CASES_H

#include "ompi/tools/verify/values.h"
#include "ompi/mpiext/reduce/exact/flavor.h"

enum { MAX_TERMS = 80000 };

/* The numbers of a float case are held as doubles, exactly. A sum's y is all ones. */
typedef struct {
    exact_terms_t kind;
    size_t count;
    double x[MAX_TERMS], y[MAX_TERMS];
} exact_case_t;

void make_case(exact_case_t *c, exact_terms_t kind, size_t most_terms, rng_t *rng);
void shuffle_case(exact_case_t *c, rng_t *rng);

/* Writes the numbers in the kind's own type, at any alignment. */
void store_numbers(void *to, const double *numbers, size_t count, exact_terms_t kind);

static inline size_t random_below(rng_t *rng, size_t end) { return next_random(rng) % end; }

#endif
