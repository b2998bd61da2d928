/* x *= y for complex numbers, as Annex G of the C standard has it, and never fused. */
#ifndef OP_AVX_COMPLEX_H
#define OP_AVX_COMPLEX_H

#include "ompi/mca/op/avx/isa/vector.h"

#ifdef __x86_64__

#define COMPLEX_PRODUCT(real, suffix) \
    INLINE void multiply_complex_##real(real _Complex *x, const real _Complex *y) { *x *= *y; }

#else

/* Where every CPU has an FMA, the compiler's routine was built to use it, whatever our flags say.
 * It then finds an infinity where two products that both overflow should give a NaN.
 *
 * A product with an infinite factor, or one that overflows, is infinite even if its parts come out
 * as NaNs. Its direction is found from the factors' directions, in which a NaN counts as zero. */
#define COMPLEX_PRODUCT(real, suffix)                                                              \
    INLINE real direction_##real(real part, bool of_infinity)                                      \
    {                                                                                              \
        return of_infinity || __builtin_isnan(part)                                                \
                   ? __builtin_copysign##suffix(__builtin_isinf(part) != 0, part)                  \
                   : part;                                                                         \
    }                                                                                              \
    INLINE void multiply_complex_##real(real _Complex *x, const real _Complex *y)                  \
    {                                                                                              \
        real a = __real__ * x, b = __imag__ * x, c = __real__ * y, d = __imag__ * y, scale = 1;    \
        bool x_is_infinite = __builtin_isinf(a) || __builtin_isinf(b);                             \
        bool y_is_infinite = __builtin_isinf(c) || __builtin_isinf(d);                             \
        if (__builtin_isnan(a * c - b * d) && __builtin_isnan(a * d + b * c)                       \
            && (x_is_infinite || y_is_infinite || __builtin_isinf(a * c) || __builtin_isinf(b * d) \
                || __builtin_isinf(a * d) || __builtin_isinf(b * c))) {                            \
            a = direction_##real(a, x_is_infinite);                                                \
            b = direction_##real(b, x_is_infinite);                                                \
            c = direction_##real(c, y_is_infinite);                                                \
            d = direction_##real(d, y_is_infinite);                                                \
            scale = __builtin_inf##suffix();                                                       \
        }                                                                                          \
        __real__ *x = scale * (a * c - b * d);                                                     \
        __imag__ *x = scale * (a * d + b * c);                                                     \
    }

#endif

COMPLEX_PRODUCT(float, f)
COMPLEX_PRODUCT(double, )

#endif
