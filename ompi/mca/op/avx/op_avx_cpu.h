/* Which flavors a CPU and its operating system can run. Needs no Open MPI header. */
#ifndef OP_AVX_CPU_H
#define OP_AVX_CPU_H

#include <stdbool.h>
#include <stdint.h>

#include "ompi/mca/op/avx/op_avx_table.h"

typedef struct {
    uint32_t max_leaf;
    uint32_t leaf1_ecx;
    uint32_t leaf7_ebx;
    uint32_t xcr0;  /* the register state that the OS saves */
    uint32_t hwcap; /* on 64-bit Arm, what Linux tells of the CPU */
} op_avx_cpuid_t;

/* What belongs to another architecture is zero. */
op_avx_cpuid_t op_avx_read_cpuid(void);

/* The first thing that a flavor needs and the machine lacks; NULL if the flavor can run. */
const char *op_avx_missing_feature(op_avx_cpuid_t cpu, op_avx_flavor_t flavor);

/* The n-th feature, of those that some flavor needs, that the machine has; NULL past the last. */
const char *op_avx_present_feature(op_avx_cpuid_t cpu, int n);

/* The avx2 flavor does not need it. */
bool op_avx_has_fma(op_avx_cpuid_t cpu);

#endif
