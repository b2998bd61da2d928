/* What the engine and its benchmark must both know of the CPU. */
#ifndef AVXPLUS_MACHINE_H
#define AVXPLUS_MACHINE_H

#include <stdbool.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

/* See avxplus_dirty_lines. On Zen 5 it costs a sixth of a short call's time. */
static inline bool avxplus_dirtying_lines_pays(void)
{
#ifdef __x86_64__
    enum { ZEN_5_FAMILY = 0x1a };
    unsigned signature = 0, unused;
    __get_cpuid(1, &signature, &unused, &unused, &unused);
    unsigned family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    __builtin_cpu_init();
    return __builtin_cpu_is("amd") && family < ZEN_5_FAMILY;
#else
    return false;
#endif
}

#endif
