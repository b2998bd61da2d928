/* The CPUID decoder, on made-up registers. */
#include <stdbool.h>
#include <stdio.h>

#include "ompi/mca/op/avx/op_avx_cpu.h"

/* Leaf 1's ECX and leaf 7's EBX. */
#define NEHALEM_ECX 0x0098e3bdU
#define SANDY_BRIDGE_ECX 0x1fbae3ffU
#define HASWELL_ECX 0x7ffafbffU
#define HASWELL_EBX 0x000027abU
#define KNIGHTS_LANDING_EBX 0x1c0d23abU
#define SKYLAKE_X_EBX 0xd39ffffbU
#define BIT(n) (1U << (n))

static const struct {
    const char *name;
    op_avx_cpuid_t cpu;
    op_avx_flavor_t best;
} machines[] = {
    {"another architecture", {0}, OP_AVX_FLAVOR_SCALAR},
    {"Neoverse N1", {.hwcap = 0x10119fff}, OP_AVX_FLAVOR_NEON},
    {"Arm with floats but no NEON", {.hwcap = BIT(0)}, OP_AVX_FLAVOR_SCALAR},
    {"Nehalem", {11, NEHALEM_ECX, 0, 0, 0}, OP_AVX_FLAVOR_SCALAR},
    {"Sandy Bridge", {13, SANDY_BRIDGE_ECX, 0, 0x07, 0}, OP_AVX_FLAVOR_AVX},
    {"Haswell", {13, HASWELL_ECX, HASWELL_EBX, 0x07, 0}, OP_AVX_FLAVOR_AVX2},
    {"Haswell without OSXSAVE",
     {13, HASWELL_ECX & ~BIT(27), HASWELL_EBX, 0x07, 0},
     OP_AVX_FLAVOR_SCALAR},
    {"Haswell, YMM state off", {13, HASWELL_ECX, HASWELL_EBX, 0x03, 0}, OP_AVX_FLAVOR_SCALAR},
    {"Haswell, F16C hidden", {13, HASWELL_ECX & ~BIT(29), HASWELL_EBX, 0x07, 0}, OP_AVX_FLAVOR_AVX},
    {"Knights Landing", {13, HASWELL_ECX, KNIGHTS_LANDING_EBX, 0xe7, 0}, OP_AVX_FLAVOR_AVX2},
    {"Skylake-X", {22, HASWELL_ECX, SKYLAKE_X_EBX, 0xe7, 0}, OP_AVX_FLAVOR_AVX512},
    {"Skylake-X, AVX-512 state off", {22, HASWELL_ECX, SKYLAKE_X_EBX, 0x07, 0}, OP_AVX_FLAVOR_AVX2},
    {"Skylake-X, half of that state off",
     {22, HASWELL_ECX, SKYLAKE_X_EBX, 0x67, 0},
     OP_AVX_FLAVOR_AVX2},
    {"Skylake-X, DQ hidden",
     {22, HASWELL_ECX, SKYLAKE_X_EBX & ~BIT(17), 0xe7, 0},
     OP_AVX_FLAVOR_AVX2},
    {"Skylake-X, BW hidden",
     {22, HASWELL_ECX, SKYLAKE_X_EBX & ~BIT(30), 0xe7, 0},
     OP_AVX_FLAVOR_AVX2},
    {"Skylake-X, VL hidden",
     {22, HASWELL_ECX, SKYLAKE_X_EBX & ~BIT(31), 0xe7, 0},
     OP_AVX_FLAVOR_AVX2},
    {"Skylake-X, AVX hidden",
     {22, HASWELL_ECX & ~BIT(28), SKYLAKE_X_EBX, 0xe7, 0},
     OP_AVX_FLAVOR_SCALAR},
    {"maximum leaf 2, junk in leaf 7", {2, HASWELL_ECX, ~0U, 0xe7, 0}, OP_AVX_FLAVOR_AVX},
};

int main(void)
{
    int failures = 0;
    for (size_t i = 0; i < sizeof machines / sizeof *machines; i++) {
        for (op_avx_flavor_t flavor = 0; flavor < OP_AVX_FLAVOR_COUNT; flavor++) {
            const char *missing = op_avx_missing_feature(machines[i].cpu, flavor);
            bool runs = machines[i].best == OP_AVX_FLAVOR_NEON
                            ? flavor == OP_AVX_FLAVOR_SCALAR || flavor == OP_AVX_FLAVOR_NEON
                            : flavor <= machines[i].best;
            if (!missing != runs) {
                printf("FAILED: %s, %s: %s missing\n", machines[i].name, op_avx_flavor_name(flavor),
                       missing ? missing : "nothing");
                failures++;
            }
        }
    }
    return failures != 0;
}
