#include "oracle.h"

#include <math.h>
#include <mpfr.h>
#include <stdlib.h>

enum { PRECISION = 4480 };

void oracle_sums(int fields, int terms, const double *x, const double *y, const char *keep,
                 int single, double *sums)
{
    mpfr_t sum, term;
    mpfr_init2(sum, PRECISION);
    mpfr_init2(term, 128);
    for (long field = 0; field < fields; field++) {
        int kept = 0;
        mpfr_set_zero(sum, -1); /* which leaves the sign of a zero to IEEE's rules */
        for (long i = field * terms; i < (field + 1) * terms; i++) {
            mpfr_set_d(term, x[i], MPFR_RNDN);
            if (keep[i]
                && (mpfr_mul_d(term, term, y[i], MPFR_RNDN)
                    || mpfr_add(sum, sum, term, MPFR_RNDN))) {
                abort(); /* it was not exact */
            }
            kept += keep[i] != 0;
        }
        sums[field] = !kept             ? 0
                      : mpfr_nan_p(sum) ? NAN
                      : single          ? mpfr_get_flt(sum, MPFR_RNDN)
                                        : mpfr_get_d(sum, MPFR_RNDN);
    }
    mpfr_clear(sum);
    mpfr_clear(term);
}
