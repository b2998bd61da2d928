/* The options that `avxplus bench` shares with the developers' benchmark. */
#include "bench.h"

#include <stdio.h>

static bool is_type(const char *word) { return mpi_type_named(word) != NULL; }

static bool is_op(const char *word)
{
    bool found = false;
    for (int op = 0; op < OP_AVX_OP_COUNT; op++) {
        found = found || filter_accepts(word, op_names[op]);
    }
    return found;
}

void require_known_ops_and_types(const bench_options_t *o)
{
    require_known("bench", o->ops, is_op, "a predefined op" SEE_INFO);
    require_known("bench", o->types, is_type, "a type of this Open MPI" SEE_INFO);
}

void read_size_option(bench_options_t *o, const char *list)
{
    o->sizes_given = list != NULL;
    if (!list) {
        return;
    }
    o->size_count = parse_sizes(list, o->sizes);
    if (o->size_count == 0) {
        usage_error("bench", "--size needs a list such as 1e,64,8K,2M, each under 2G, not \"%s\"",
                    list);
    }
}

void read_offset_option(bench_options_t *o, const char *list)
{
    bool both = strcmp(list, "0,16") == 0;
    if (both || strcmp(list, "0") == 0) {
        o->offsets[o->offset_count++] = 0;
    }
    if (both || strcmp(list, "16") == 0) {
        o->offsets[o->offset_count++] = 16;
    }
    if (o->offset_count == 0) {
        usage_error("bench", "--offset needs 0, 16 or 0,16, not \"%s\"", list);
    }
}

const char *default_collective_sizes(const bench_options_t *o)
{
    return o->thorough ? "8,64,512,4K,16K,64K,256K,1M,4M,16M,64M" : "8,512,16K,256K,4M";
}

void print_size_heading(const bench_options_t *options, const char *corner, int width)
{
    printf("%-*s", width, corner);
    for (int size = 0; size < options->size_count; size++) {
        printf(" %8s", size_name(options->sizes[size]).text);
    }
}
