/* The floating-point mode of each architecture. It has no flavors. */
#ifndef OP_AVX_MODE_H
#define OP_AVX_MODE_H

#include "ompi/mca/op/avx/isa/vector.h"

/* The default mode rounds to nearest, and neither traps nor flushes. Leaving it gives the caller
 * back its mode and its exception flags. */
#ifdef __x86_64__

/* Code in the default mode must use no x87 instruction. */
typedef unsigned fp_state_t;

enum { DEFAULT_MXCSR = 0x1f80, MXCSR_FLAGS = 0x3f, MXCSR_DENORMALS_ARE_ZERO = 0x40 };

INLINE fp_state_t enter_default_mode(void)
{
    fp_state_t callers = _mm_getcsr();
    if ((callers & ~MXCSR_FLAGS) != DEFAULT_MXCSR) {
        _mm_setcsr(DEFAULT_MXCSR);
    }
    return callers;
}

INLINE void leave_default_mode(fp_state_t callers) { _mm_setcsr(callers); }

enum { MXCSR_INVALID = 0x1, MXCSR_INVALID_IS_MASKED = 0x80 };

/* Unlike the intrinsics, these keep their place among the loads and stores around them. */
INLINE fp_state_t read_fp_state(void)
{
    fp_state_t state;
    __asm__ volatile("stmxcsr %0" : "=m"(state) : : "memory");
    return state;
}

INLINE void write_fp_state(fp_state_t state)
{
    __asm__ volatile("ldmxcsr %0" : : "m"(state) : "memory");
}

#ifdef __AVX__
/* Rounding a subnormal up tells. That raises nothing, and is quicker than reading MXCSR. */
INLINE bool denormals_are_zero(void)
{
    __m128 least = _mm_set1_ps(0x1p-149F);
    __asm__ volatile("" : "+x"(least));
    return !_mm_cvtsi128_si32((__m128i) _mm_round_ps(least, _MM_FROUND_CEIL | _MM_FROUND_NO_EXC));
}
#else
INLINE bool denormals_are_zero(void) { return _mm_getcsr() & MXCSR_DENORMALS_ARE_ZERO; }
#endif

#elif defined(__aarch64__)

typedef struct {
    uint64_t control, status;
} fp_state_t;

/* The default is all zeros. The alternate handling changes FMAX and FMIN, and what is flushed. */
enum {
    FPCR_FLUSH_INPUTS = 1 << 0,
    FPCR_ALTERNATE_HANDLING = 1 << 1,
    FPCR_ROUNDING = 3 << 22,
    FPCR_FLUSH = 1 << 24
};

INLINE fp_state_t enter_default_mode(void)
{
    fp_state_t callers;
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(callers.control), "=r"(callers.status));
    if (callers.control) {
        __asm__ volatile("msr fpcr, xzr" : : : "memory");
    }
    return callers;
}

INLINE void leave_default_mode(fp_state_t callers)
{
    if (callers.control) {
        __asm__ volatile("msr fpcr, %0" : : "r"(callers.control) : "memory");
    }
    __asm__ volatile("msr fpsr, %0" : : "r"(callers.status) : "memory");
}

/* For code that never changes the mode. It is not volatile, so that it moves out of loops. */
INLINE uint64_t unchanging_fpcr(void)
{
    uint64_t control;
    __asm__("mrs %0, fpcr" : "=r"(control));
    return control;
}

INLINE bool denormals_are_zero(void)
{
    return unchanging_fpcr() & (FPCR_FLUSH | FPCR_FLUSH_INPUTS | FPCR_ALTERNATE_HANDLING);
}

INLINE bool rounds_to_nearest(void) { return !(unchanging_fpcr() & FPCR_ROUNDING); }

#else

#include <fenv.h>

typedef fenv_t fp_state_t;

INLINE fp_state_t enter_default_mode(void)
{
    fp_state_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    return callers;
}

INLINE void leave_default_mode(fp_state_t callers) { fesetenv(&callers); }

#endif

#endif
