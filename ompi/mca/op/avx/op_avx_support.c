/* op_avx_support and op_avx_capabilities, with the names and bits that sites' settings use. */
#include "op_avx.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "op_avx_cpu.h"
#include "opal/util/argv.h"

static const struct {
    const char *name;
    long bit;
    op_avx_flavor_t flavor;
} levels[] = {
    {"SSE", 0x1, OP_AVX_FLAVOR_SCALAR},       {"SSE2", 0x2, OP_AVX_FLAVOR_SCALAR},
    {"SSE3", 0x4, OP_AVX_FLAVOR_SCALAR},      {"SSE4.1", 0x8, OP_AVX_FLAVOR_SCALAR},
    {"AVX", 0x10, OP_AVX_FLAVOR_AVX},         {"AVX2", 0x20, OP_AVX_FLAVOR_AVX2},
    {"AVX512F", 0x100, OP_AVX_FLAVOR_AVX512}, {"AVX512BW", 0x200, OP_AVX_FLAVOR_AVX512},
};

enum { LEVEL_COUNT = sizeof levels / sizeof *levels };

int op_avx_capabilities(void)
{
    op_avx_cpuid_t cpu = op_avx_read_cpuid();
    int bits = 0;
    for (int i = 0; i < LEVEL_COUNT; i++) {
        if (!op_avx_missing_feature(cpu, levels[i].flavor)) {
            bits |= (int) levels[i].bit;
        }
    }
    return bits;
}

/* A level's name or a number; -1 for anything else. */
static long bits_of(const char *word)
{
    word += strspn(word, " ");
    for (int i = 0; i < LEVEL_COUNT; i++) {
        if (strcasecmp(word, levels[i].name) == 0) {
            return levels[i].bit;
        }
    }
    char *end;
    long bits = strtol(word, &end, 0);
    return *end || bits < 0 ? -1 : bits;
}

/* A text that is empty or unreadable caps nothing. */
bool op_avx_read_support(const char *text, op_avx_flavor_t *cap)
{
    *cap = OP_AVX_FLAVOR_AVX512;
    if (!text || !*text) {
        return true;
    }
    long bits = 0;
    char **words = opal_argv_split(text, ',');
    for (int i = 0; words && words[i]; i++) {
        bits |= bits_of(words[i]);
    }
    opal_argv_free(words);
    if (bits < 0) {
        return false;
    }
    *cap = OP_AVX_FLAVOR_SCALAR;
    for (int i = 0; i < LEVEL_COUNT; i++) {
        if (bits & levels[i].bit) {
            *cap = levels[i].flavor;
        }
    }
    return true;
}
