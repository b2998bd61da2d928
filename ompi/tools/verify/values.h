/* Seeded test data. No function here writes an element's padding. */
#ifndef HARNESS_VALUES_H
#define HARNESS_VALUES_H

#include "format.h"

typedef struct {
    uint64_t state;
} rng_t;

uint64_t next_random(rng_t *rng);

/* A hash of every bit, and of where it lies. */
uint64_t digest_of(const void *data, size_t bytes);

/* Zeros, ones, extremes, subnormals, infinities and NaNs; in each part, for complex and pairs. */
int special_count(const format_t *format);
void put_special(const format_t *format, int which, void *element);

/* Random bits, random numbers of like size, and specials. */
void put_wild(const format_t *format, rng_t *rng, void *element);

/* Finite values with all their digits, of mixed sign and size: their sums depend on the order. */
void put_ill_conditioned(const format_t *format, rng_t *rng, void *element);

/* Values whose sum (or product) over any ranks is exact, and so the same in any order. */
void put_exact(int op, const format_t *format, int rank, rng_t *rng, void *element);

#endif
