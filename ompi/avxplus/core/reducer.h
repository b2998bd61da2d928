/* How the elements of one call combine, and how they get into and out of the user's buffers. */
#ifndef AVXPLUS_CORE_REDUCER_H
#define AVXPLUS_CORE_REDUCER_H

#include "ompi/avxplus/core/args.h"
#include "ompi/avxplus/core/memory.h"
#include "ompi/avxplus/core/ports.h"
#include "ompi/mca/op/avx/op_avx_table.h"

/* An input, a partial result, or a finished one. Only an average's partial results are wider. */
typedef enum { AVXPLUS_RAW, AVXPLUS_PARTIAL, AVXPLUS_FINAL } avxplus_content_t;

typedef struct avxplus_reducer avxplus_reducer_t;
struct avxplus_reducer {
    size_t size, partial_size; /* bytes from one element to the next, as they travel */
    size_t padding;            /* bytes that the last element of a user's buffer may lack */

    /* A kernel and its last two arguments, or else a user's function. */
    op_avx_reduce3_fn *kernel;
    struct ompi_datatype_t *type;
    struct ompi_op_base_module_1_0_0_t *module;
    /* The function gets only the whole vector. It may spoil `left`, unless there is a `load`. For
     * apply_to_output, `right` is a buffer of the user's. */
    void (*apply)(const avxplus_reducer_t *reducer, void *left, void *right, size_t count);
    void (*apply_to_output)(const avxplus_reducer_t *reducer, void *left, void *right,
                            size_t count);

    const op_avx_average_t *average; /* NULL unless results need finishing */
    int divisor;
    uint32_t format; /* of an element, where ranks must agree on more than its size */

    /* Each is NULL where a plain copy does. With `load`, a user's buffer is never an operand. */
    void (*load)(const avxplus_reducer_t *reducer, const char *buffer, size_t first, size_t count,
                 char *to);
    void (*store)(const avxplus_reducer_t *reducer, const char *from, char *buffer, size_t first,
                  size_t count);
};

typedef struct {
    const char *data;
    avxplus_content_t content;
    int count; /* of the tree's values that it stands for, which form a subtree */
} avxplus_operand_t;

enum { AVXPLUS_LINE = 64 };

static inline size_t avxplus_size_of(const avxplus_reducer_t *reducer, avxplus_content_t content)
{
    return content == AVXPLUS_PARTIAL ? reducer->partial_size : reducer->size;
}

/* Bytes of scratch, aligned to a line, that avxplus_combine needs for a tree of so many values. */
size_t avxplus_scratch_bytes(const avxplus_reducer_t *reducer, int values, size_t count);

/* The tree of `values`, without those after the last operand. `out` may be one of the operands. */
typedef struct {
    const avxplus_operand_t *operands;
    int operand_count, values;
    avxplus_content_t content; /* of the result: partial or final */
} avxplus_sum_t;

void avxplus_combine(const avxplus_reducer_t *reducer, const avxplus_sum_t *sum, char *out,
                     size_t count, char *scratch);
/* The same, finding its own scratch. If a user's function does not return, that stays in `*held`,
 * and the next call frees it. */
void avxplus_combine_unprepared(const avxplus_reducer_t *reducer, const avxplus_sum_t *sum,
                                char *out, size_t count, void **held);
/* That again, for a reducer that loads, and at most a group of operands. `out` is a buffer of the
 * user's, and so is the operand `own`, if there are that many. */
void avxplus_combine_packing(const avxplus_reducer_t *reducer, const avxplus_sum_t *sum, int own,
                             char *out, size_t count, void **held);

static inline void *avxplus_align_line(void *memory)
{
    return (char *) memory + -(uintptr_t) memory % AVXPLUS_LINE;
}

AVXPLUS_INLINE void avxplus_run_kernel(const avxplus_reducer_t *reducer, const char *left,
                                       const char *right, char *out, int count)
{
    struct ompi_datatype_t *type = reducer->type;
    reducer->kernel(left, right, out, &count, &type, reducer->module);
}

/* False unless one call of a kernel does it all. */
AVXPLUS_INLINE bool avxplus_combine_pair(const avxplus_reducer_t *reducer, const avxplus_sum_t *sum,
                                         char *out, size_t count)
{
    const avxplus_operand_t *pair = sum->operands;
    const op_avx_average_t *average = reducer->average;
    if (sum->operand_count != 2 || !reducer->kernel) {
        return false;
    }
    if (!average) {
        avxplus_run_kernel(reducer, pair[0].data, pair[1].data, out, (int) count);
        return true;
    }
    bool at_once =
        average->finish_pair && sum->content == AVXPLUS_FINAL
        && (!average->widen || (pair[0].content == AVXPLUS_RAW && pair[1].content == AVXPLUS_RAW));
    if (at_once) {
        average->finish_pair(pair[0].data, pair[1].data, out, count, reducer->divisor);
    }
    return at_once;
}

AVXPLUS_INLINE void avxplus_load(const avxplus_reducer_t *reducer, const char *buffer, size_t first,
                                 size_t count, char *to)
{
    if (reducer->load) {
        reducer->load(reducer, buffer, first, count, to);
    } else {
        avxplus_copy(to, buffer + first * reducer->size, count * reducer->size - reducer->padding);
    }
}

AVXPLUS_INLINE void avxplus_store(const avxplus_reducer_t *reducer, const char *from, char *buffer,
                                  size_t first, size_t count)
{
    if (!reducer->load && from == buffer + first * reducer->size) {
        return;
    }
    if (reducer->store) {
        reducer->store(reducer, from, buffer, first, count);
    } else {
        avxplus_copy(buffer + first * reducer->size, from, count * reducer->size);
    }
}

#endif
