/* The switch that flushes subnormals, and the register that holds it. On other architectures the
 * tests run without flushing. */
#ifndef DATATYPE_FLUSH_H
#define DATATYPE_FLUSH_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __x86_64__
#include <xmmintrin.h>

enum { FLUSH_BITS = 0x8040 };

static inline uint64_t control_word(void) { return _mm_getcsr(); }
static inline void set_control_word(uint64_t word) { _mm_setcsr((unsigned) word); }

#elif defined(__aarch64__)

enum { FLUSH_BITS = 1 << 24 };

static inline uint64_t control_word(void)
{
    uint64_t word;
    __asm__ volatile("mrs %0, fpcr" : "=r"(word));
    return word;
}

static inline void set_control_word(uint64_t word)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(word) : "memory");
}

#else

enum { FLUSH_BITS = 0 };

static inline uint64_t control_word(void) { return 0; }
static inline void set_control_word(uint64_t word) {}

#endif

static inline void set_flush(bool on)
{
    set_control_word(on ? control_word() | FLUSH_BITS : control_word() & ~(uint64_t) FLUSH_BITS);
}

#endif
