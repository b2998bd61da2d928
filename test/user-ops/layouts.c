/* A user's op on random nested types of ints. The host's MPI_Pack says where their data lies. */
#include "test/common/reduction.h"

enum { TYPES = 300, DEEPEST = 4, MOST_INTS = 2048, GAP = 0x5a };

static unsigned state;

static int pick(int choices)
{
    state = state * 1664525 + 1013904223;
    return (int) (state >> 16) % choices;
}

static MPI_Aint extent_of(MPI_Datatype type)
{
    MPI_Aint start, extent;
    MPI_Type_get_extent(type, &start, &extent);
    return extent;
}

static int ints_in(MPI_Datatype type)
{
    int bytes;
    MPI_Type_size(type, &bytes);
    return bytes / (int) sizeof(int);
}

/* It is resized, or a resized part alone would set its bounds. */
static MPI_Datatype struct_of(MPI_Datatype parts[2], int block, int gap)
{
    MPI_Datatype members, made;
    MPI_Aint second = block * extent_of(parts[0]) + 4L * gap;
    MPI_Type_create_struct(2, (int[]){block, 1}, (MPI_Aint[]){0, second}, parts, &members);
    MPI_Type_create_resized(members, 0, second + extent_of(parts[1]), &made);
    MPI_Type_free(&members);
    return made;
}

/* Its data lies within its bounds, and no two of its ints overlap. */
static MPI_Datatype random_type(int depth)
{
    MPI_Datatype made;
    if (depth == 0) {
        MPI_Type_contiguous(1 + pick(3), MPI_INT, &made);
        return made;
    }
    MPI_Datatype parts[2] = {random_type(depth - 1), random_type(pick(depth))};
    int block = 1 + pick(2), blocks = 1 + pick(5), gap = pick(3);
    switch (pick(5)) {
    case 0:
        MPI_Type_vector(blocks, block, block + gap, parts[0], &made);
        break;
    case 1: /* backwards */
        MPI_Type_indexed(3, (int[]){1, block, 1}, (int[]){2 * (block + gap), block + gap, 0},
                         parts[0], &made);
        break;
    case 2:
        made = struct_of(parts, block, gap);
        break;
    case 3:
        MPI_Type_create_resized(parts[0], 0, extent_of(parts[0]) + 4L * gap, &made);
        break;
    default:
        MPI_Type_contiguous(blocks, parts[0], &made);
    }
    MPI_Type_free(&parts[0]);
    MPI_Type_free(&parts[1]);
    return made;
}

static int *packed(const void *buffer, int count, MPI_Datatype type)
{
    int ints = count * ints_in(type), position = 0;
    int *list = zeroed((size_t) ints, sizeof *list);
    MPI_Pack(buffer, count, type, list, ints * (int) sizeof *list, &position, MPI_COMM_SELF);
    return list;
}

static void unpack_and_free(int *list, void *buffer, int count, MPI_Datatype type)
{
    int position = 0;
    MPI_Unpack(list, count * ints_in(type) * (int) sizeof *list, &position, buffer, count, type,
               MPI_COMM_SELF);
    free(list);
}

static void add_ints(void *in, void *inout, int *count, MPI_Datatype *type)
{
    int *terms = packed(in, *count, *type), *sums = packed(inout, *count, *type);
    for (int i = 0; i < *count * ints_in(*type); i++) {
        sums[i] += terms[i];
    }
    unpack_and_free(sums, inout, *count, *type);
    free(terms);
}

static size_t bytes_for(int count, MPI_Datatype type)
{
    return (size_t) count * (size_t) extent_of(type);
}

/* Its ints count up from `first`, times the factor. With a factor of 0, it holds only gaps. */
static char *ramp(int count, MPI_Datatype type, int first, int factor)
{
    int ints = count * ints_in(type);
    char *buffer = memset(zeroed(bytes_for(count, type), 1), GAP, bytes_for(count, type));
    if (factor) {
        int *list = zeroed((size_t) ints, sizeof *list);
        for (int i = 0; i < ints; i++) {
            list[i] = (first + i) * factor;
        }
        unpack_and_free(list, buffer, count, type);
    }
    return buffer;
}

static void expect_ramps(int function, int count, MPI_Datatype type, MPI_Op op)
{
    reduction_t call = reduction_of(function, count, type, op, world);
    char *in = ramp(call.inputs, type, 1, 1), *out = ramp(count, type, 0, 0);
    char *right = ramp(count, type, 1 + call.first * ints_in(type), call.terms);
    EXPECT(reduction_run(&call, in, out) == MPI_SUCCESS);
    EXPECT(!call.terms || memcmp(out, right, bytes_for(count, type)) == 0);
    free(in);
    free(out);
    free(right);
}

/* Rank 1 has the same ints side by side, so that a wrong order of packing shows. */
static void nested(void)
{
    MPI_Op op = op_of(add_ints, true);
    for (int i = 0; i < TYPES; i++) {
        MPI_Datatype type = random_type(1 + i % DEEPEST);
        int ints = ints_in(type), count = 1 + pick(i % 2 ? 2 : 200);
        while (count > 1 && count * ints * size > MOST_INTS) {
            count /= 2;
        }
        if (rank == 1) {
            MPI_Type_free(&type);
            MPI_Type_contiguous(ints, MPI_INT, &type);
        }
        MPI_Type_commit(&type);
        if (count * ints * size <= MOST_INTS) {
            expect_ramps(i % FUNCTION_COUNT, count, type, op);
        }
        MPI_Type_free(&type);
    }
    MPI_Op_free(&op);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"nested", nested}};
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
