/* Arithmetic on numbers of two 64-bit words. low_after_shift is the low word of x shifted right by
 * 0 to 63 places. */
#ifndef OP_AVX_WORDS_H
#define OP_AVX_WORDS_H

#include "ompi/mca/op/avx/isa/vector.h"

typedef struct {
    uint64_t low, high;
} words_t;

#ifdef __x86_64__

/* From unsigned __int128 or its overflow builtins, gcc makes much longer code than this. */
INLINE words_t plus(words_t x, words_t y)
{
    __asm__("addq %2, %0; adcq %3, %1"
            : "+&r"(x.low), "+r"(x.high)
            : "re"(y.low), "re"(y.high)
            : "cc");
    return x;
}

INLINE words_t minus(words_t x, words_t y)
{
    __asm__("subq %2, %0; sbbq %3, %1"
            : "+&r"(x.low), "+r"(x.high)
            : "re"(y.low), "re"(y.high)
            : "cc");
    return x;
}

INLINE words_t times(uint64_t x, uint64_t y)
{
    words_t product;
    __asm__("mulq %3" : "=a"(product.low), "=d"(product.high) : "0"(x), "r"(y) : "cc");
    return product;
}

INLINE uint64_t low_after_shift(words_t x, uint64_t places)
{
    __asm__("shrdq %%cl, %1, %0" : "+r"(x.low) : "r"(x.high), "c"(places) : "cc");
    return x.low;
}

#else

INLINE unsigned __int128 joined(words_t x) { return (unsigned __int128) x.high << 64 | x.low; }
INLINE words_t parted(unsigned __int128 x) { return (words_t){(uint64_t) x, (uint64_t) (x >> 64)}; }

INLINE words_t plus(words_t x, words_t y) { return parted(joined(x) + joined(y)); }
INLINE words_t minus(words_t x, words_t y) { return parted(joined(x) - joined(y)); }
INLINE words_t times(uint64_t x, uint64_t y) { return parted((unsigned __int128) x * y); }

INLINE uint64_t low_after_shift(words_t x, uint64_t places)
{
    return x.low >> places | x.high << 1 << (63 - places);
}

#endif

#endif
