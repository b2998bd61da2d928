/* The exact sums against the plain loops that they replace. */
#ifndef AVXPLUS_BENCH_EXACT_H
#define AVXPLUS_BENCH_EXACT_H

#include "bench.h"

/* On one rank, the local pass; on more, what the collective adds. The filters take sum and dot, and
 * float and double. With no sizes it uses 1e3, 1e5 and 1e7 elements. Returns the number of rows. */
int bench_exact(const bench_options_t *options);

typedef double plain_loop_fn(const void *x, const void *y, size_t count);

/* The loop as -O3 -ffast-math compiles it for a flavor. With `fused` it may use FMA, which
 * -march=native does on some CPUs and avoids on others; only avx2 has both forms. */
plain_loop_fn *fast_math_loop(op_avx_flavor_t flavor, op_avx_exact_terms_t terms, bool fused);

#endif
