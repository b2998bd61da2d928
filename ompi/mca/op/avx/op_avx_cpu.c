#include "op_avx_cpu.h"

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

enum { FMA = 1 << 12, OSXSAVE = 1 << 27 };

typedef enum { LEAF1_ECX, LEAF7_EBX, XCR0, HWCAP } source_t;

/* Everything that a flavor's compiler flags allow, implied features included. An x86 flavor also
 * needs all that those below it do. */
static const struct feature {
    op_avx_flavor_t flavor;
    const char *name;
    source_t source;
    uint32_t bits;
} features[] = {
    {OP_AVX_FLAVOR_AVX, "SSE3", LEAF1_ECX, 1U << 0},
    {OP_AVX_FLAVOR_AVX, "SSSE3", LEAF1_ECX, 1U << 9},
    {OP_AVX_FLAVOR_AVX, "SSE4.1", LEAF1_ECX, 1U << 19},
    {OP_AVX_FLAVOR_AVX, "SSE4.2", LEAF1_ECX, 1U << 20},
    {OP_AVX_FLAVOR_AVX, "POPCNT", LEAF1_ECX, 1U << 23},
    {OP_AVX_FLAVOR_AVX, "AVX", LEAF1_ECX, 1U << 28},
    {OP_AVX_FLAVOR_AVX, "OS-AVX-state", XCR0, 0x06},
    {OP_AVX_FLAVOR_AVX2, "AVX2", LEAF7_EBX, 1U << 5},
    {OP_AVX_FLAVOR_AVX2, "F16C", LEAF1_ECX, 1U << 29},
    {OP_AVX_FLAVOR_AVX512, "AVX512F", LEAF7_EBX, 1U << 16},
    {OP_AVX_FLAVOR_AVX512, "AVX512DQ", LEAF7_EBX, 1U << 17},
    {OP_AVX_FLAVOR_AVX512, "AVX512BW", LEAF7_EBX, 1U << 30},
    {OP_AVX_FLAVOR_AVX512, "AVX512VL", LEAF7_EBX, 1U << 31},
    {OP_AVX_FLAVOR_AVX512, "FMA", LEAF1_ECX, FMA},
    {OP_AVX_FLAVOR_AVX512, "OS-AVX512-state", XCR0, 0xe0},
    {OP_AVX_FLAVOR_NEON, "NEON", HWCAP, 1U << 1},
};

enum { FEATURE_COUNT = sizeof features / sizeof *features };

op_avx_cpuid_t op_avx_read_cpuid(void)
{
    op_avx_cpuid_t cpu = {0};
#ifdef __x86_64__
    uint32_t eax, ebx, ecx, edx;
    __cpuid(0, cpu.max_leaf, ebx, ecx, edx);
    __cpuid(1, eax, ebx, cpu.leaf1_ecx, edx);
    __cpuid_count(7, 0, eax, cpu.leaf7_ebx, ecx, edx);
    if (cpu.leaf1_ecx & OSXSAVE) { /* XGETBV traps without it */
        __asm__ volatile("xgetbv" : "=a"(cpu.xcr0), "=d"(edx) : "c"(0));
    }
#elif defined(__aarch64__)
    cpu.hwcap = (uint32_t) getauxval(AT_HWCAP);
#endif
    return cpu;
}

/* A leaf above the maximum answers with another leaf's bits. */
static bool has(op_avx_cpuid_t cpu, const struct feature *feature)
{
    uint32_t leaf1_ecx = cpu.max_leaf >= 1 ? cpu.leaf1_ecx : 0;
    const uint32_t values[] = {
        [LEAF1_ECX] = leaf1_ecx,
        [LEAF7_EBX] = cpu.max_leaf >= 7 ? cpu.leaf7_ebx : 0,
        [XCR0] = leaf1_ecx & OSXSAVE ? cpu.xcr0 : 0,
        [HWCAP] = cpu.hwcap,
    };
    return (values[feature->source] & feature->bits) == feature->bits;
}

static bool needs(op_avx_flavor_t flavor, const struct feature *feature)
{
    return flavor == OP_AVX_FLAVOR_NEON ? feature->flavor == flavor : feature->flavor <= flavor;
}

const char *op_avx_missing_feature(op_avx_cpuid_t cpu, op_avx_flavor_t flavor)
{
    for (int i = 0; i < FEATURE_COUNT; i++) {
        if (needs(flavor, &features[i]) && !has(cpu, &features[i])) {
            return features[i].name;
        }
    }
    return NULL;
}

const char *op_avx_present_feature(op_avx_cpuid_t cpu, int n)
{
    for (int i = 0; i < FEATURE_COUNT; i++) {
        if (has(cpu, &features[i]) && n-- == 0) {
            return features[i].name;
        }
    }
    return NULL;
}

bool op_avx_has_fma(op_avx_cpuid_t cpu) { return cpu.leaf1_ecx & FMA; }
