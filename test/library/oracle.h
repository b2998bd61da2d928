/* The true sums, by MPFR, for the tests in C, Fortran and Python. */
#ifndef TEST_ORACLE_H
#define TEST_ORACLE_H

/* Field f's terms are x[i] * y[i] for the `terms` values of i from f * terms, where keep[i] is not
 * zero. Each sum is rounded once, to a float if `single`. */
void oracle_sums(int fields, int terms, const double *x, const double *y, const char *keep,
                 int single, double *sums);

#endif
