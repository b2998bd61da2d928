/* Sums and products of float, double and their complex forms. */
#ifndef OP_AVX_FLOAT_H
#define OP_AVX_FLOAT_H

#include "ompi/mca/op/avx/isa/compare.h"
#include "ompi/mca/op/avx/isa/complex.h"

INLINE fvec sum_f32(fvec a, fvec b) { return (fvec) ((ff32) a + (ff32) b); }
INLINE fvec sum_f64(fvec a, fvec b) { return (fvec) ((ff64) a + (ff64) b); }
INLINE fvec prod_f32(fvec a, fvec b) { return (fvec) ((ff32) a * (ff32) b); }
INLINE fvec prod_f64(fvec a, fvec b) { return (fvec) ((ff64) a * (ff64) b); }

/* The textbook product is C's too, unless it gives a NaN: then C recovers infinities (Annex G),
 * as in (inf, inf) x (1, 0). Such a vector is done again, one number at a time. */
#define CAREFUL_PRODUCT(name, real, multiply)                         \
    static __attribute__((noinline, cold)) vec name(vec a, vec b)     \
    {                                                                 \
        union {                                                       \
            vec whole;                                                \
            real _Complex lane[VEC_BYTES / sizeof(real _Complex)];    \
        } x = {a}, y = {b};                                           \
        for (size_t i = 0; i < sizeof x.lane / sizeof *x.lane; i++) { \
            multiply(&x.lane[i], &y.lane[i]);                         \
        }                                                             \
        return x.whole;                                               \
    }

CAREFUL_PRODUCT(annex_g_product_f32, float, multiply_complex_float)
CAREFUL_PRODUCT(annex_g_product_f64, double, multiply_complex_double)

INLINE vec prod_complex_f32(vec a, vec b)
{
    vf32 straight = (vf32) SHUFFLE32(a, 0, 0, 2, 2) * (vf32) b;
    vf32 crossed = (vf32) SHUFFLE32(a, 1, 1, 3, 3) * (vf32) SHUFFLE32(b, 1, 0, 3, 2);
    vec product = (vec) (straight + (vf32) ((vec) crossed ^ 0x80000000));
    return UNLIKELY(any_lane(unordered_f32(product, product))) ? annex_g_product_f32(a, b)
                                                               : product;
}

INLINE vec prod_complex_f64(vec a, vec b)
{
    vf64 straight = (vf64) SHUFFLE32(a, 0, 1, 0, 1) * (vf64) b;
    vf64 crossed = (vf64) SHUFFLE32(a, 2, 3, 2, 3) * (vf64) SHUFFLE32(b, 2, 3, 0, 1);
    vec product = (vec) (straight + (vf64) ((vec) crossed ^ repeat128(1ULL << 63, 0)));
    return UNLIKELY(any_lane(unordered_f64(product, product))) ? annex_g_product_f64(a, b)
                                                               : product;
}

#endif
