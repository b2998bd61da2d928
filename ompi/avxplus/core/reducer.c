/* Combines several operands in the tree's order, in blocks that stay in the L1 cache. */
#include "ompi/avxplus/core/reducer.h"

#include "ompi/avxplus/core/tree.h"

enum {
    KERNEL_BLOCK_BYTES = 2 << 10,
    STACK_BYTES = 1 << 10 /* a thread's whole stack may be 16 KiB */
};

typedef struct {
    const avxplus_reducer_t *reducer;
    const avxplus_sum_t *sum;
    size_t first, count;
    size_t stride; /* between the blocks of scratch */
    int next;      /* operand */
} block_t;

/* The most elements that are combined at a time. */
static size_t elements_in_block(const avxplus_reducer_t *reducer, size_t count)
{
    if (!reducer->kernel || count * reducer->partial_size <= KERNEL_BLOCK_BYTES) {
        return count;
    }
    return KERNEL_BLOCK_BYTES / reducer->partial_size;
}

static size_t stride_for(const avxplus_reducer_t *reducer, size_t block_count)
{
    return avxplus_round_up(block_count * reducer->partial_size, AVXPLUS_LINE);
}

size_t avxplus_scratch_bytes(const avxplus_reducer_t *reducer, int values, size_t count)
{
    if (values <= 2 && reducer->kernel && !reducer->average && !reducer->store) {
        return 0;
    }
    bool one_copy = values <= 2 && !reducer->kernel && !reducer->load;
    return (one_copy ? 1 : avxplus_larger(2, (size_t) avxplus_height(values) + 1))
           * stride_for(reducer, elements_in_block(reducer, count));
}

static bool needs_widening(const block_t *b, int index)
{
    return b->reducer->average && b->reducer->average->widen
           && b->sum->operands[index].content == AVXPLUS_RAW;
}

static const char *operand_at(const block_t *b, int index)
{
    const avxplus_operand_t *operand = &b->sum->operands[index];
    return operand->data + b->first * avxplus_size_of(b->reducer, operand->content);
}

static void move(const block_t *b, char *to, const char *from)
{
    if (to != from) {
        avxplus_copy(to, from, b->count * b->reducer->partial_size);
    }
}

/* A user's function may write to both of its arguments, so it gets only copies. */
static void join(const block_t *b, const char *left, const char *right, char *out, char *scratch)
{
    const avxplus_reducer_t *reducer = b->reducer;
    if (reducer->kernel) {
        int per_element = reducer->average ? reducer->average->wide_per_element : 1;
        avxplus_run_kernel(reducer, left, right, out, (int) b->count * per_element);
        return;
    }
    bool in_scratch =
        out == scratch || reducer->load || (b->sum->taken > 2 && right == scratch + b->stride);
    char *target = in_scratch ? scratch + b->stride : out;
    move(b, scratch, left);
    move(b, target, right);
    reducer->apply(reducer, scratch, target, b->count);
    move(b, out, target);
}

/* Returns where the subtree's result is: in `out`, unless it is an operand as it stands. `out` is
 * written last, and is either the first block of `scratch` or not in it. */
static const char *subtree(block_t *b, int values, char *out, char *scratch)
{
    int first = b->next;
    if (b->sum->operands[first].count == values) {
        b->next++;
        if (!needs_widening(b, first)) {
            return operand_at(b, first);
        }
        b->reducer->average->widen(operand_at(b, first), out, b->count);
        return out;
    }
    if (values == 2 && first + 1 < b->sum->taken && needs_widening(b, first)
        && needs_widening(b, first + 1)) {
        b->next += 2;
        b->reducer->average->sum_pair(operand_at(b, first), operand_at(b, first + 1), out,
                                      b->count);
        return out;
    }
    int half = avxplus_left_half(values), given = 0;
    for (int i = first; i < b->sum->taken && given <= half; i++) {
        given += b->sum->operands[i].count;
    }
    if (given <= half) {
        return subtree(b, half, out, scratch);
    }
    const char *left = subtree(b, half, scratch, scratch);
    const char *right = subtree(b, values - half, scratch + b->stride, scratch + b->stride);
    join(b, left, right, out, scratch);
    return out;
}

void avxplus_combine(const avxplus_reducer_t *reducer, const avxplus_sum_t *sum, char *out,
                     size_t count, char *scratch)
{
    if (avxplus_combine_pair(reducer, sum, out, count)) {
        return;
    }
    bool finishes = reducer->average && sum->content == AVXPLUS_FINAL;
    size_t most = elements_in_block(reducer, count);
    block_t b = {reducer, sum, 0, 0, stride_for(reducer, most), 0};
    for (; b.first < count; b.first += most) {
        char *to = out + b.first * avxplus_size_of(reducer, sum->content);
        b.count = avxplus_smaller(most, count - b.first);
        b.next = 0;
        const char *result = subtree(&b, sum->values, finishes ? scratch : to, scratch);
        if (finishes) {
            reducer->average->finish(result, to, b.count, reducer->divisor);
        } else {
            move(&b, to, result);
        }
    }
}

void avxplus_combine_unprepared(const avxplus_reducer_t *reducer, const avxplus_sum_t *sum,
                                char *out, size_t count)
{
    _Alignas(AVXPLUS_LINE) char stack[STACK_BYTES];
    if (sum->taken == 2 && !reducer->kernel && !reducer->load
        && count * reducer->size <= sizeof stack) {
        join(&(block_t){reducer, sum, 0, count, sizeof stack, 0}, sum->operands[0].data,
             sum->operands[1].data, out, stack);
        return;
    }
    size_t bytes = avxplus_scratch_bytes(reducer, sum->taken, count);
    if (bytes <= sizeof stack) {
        avxplus_combine(reducer, sum, out, count, stack);
        return;
    }
    char *memory = avxplus_malloc(bytes + AVXPLUS_LINE);
    avxplus_combine(reducer, sum, out, count, avxplus_align_line(memory));
    avxplus_free(memory);
}
