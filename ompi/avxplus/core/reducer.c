/* Combines several operands in the tree's order, in blocks that stay in the L1 cache. */
#include "ompi/avxplus/core/reducer.h"

#include "ompi/avxplus/core/topology.h"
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
    size_t stride = stride_for(reducer, elements_in_block(reducer, count));
    if (values <= 2 && !reducer->kernel && !reducer->load) {
        return stride; /* a copy of the left operand */
    }
    size_t levels = (size_t) avxplus_height(values) + 1;
    return avxplus_larger(2, levels) * stride;
}

static bool needs_widening(const block_t *block, int index)
{
    return block->reducer->average && block->reducer->average->widen
           && block->sum->operands[index].content == AVXPLUS_RAW;
}

static const char *operand_at(const block_t *block, int index)
{
    const avxplus_operand_t *operand = &block->sum->operands[index];
    return operand->data + block->first * avxplus_size_of(block->reducer, operand->content);
}

static void move(const block_t *block, char *to, const char *from)
{
    if (to != from) {
        avxplus_copy(to, from, block->count * block->reducer->partial_size);
    }
}

/* A user's function may write to both of its arguments, so it gets only copies. */
static void join(const block_t *block, const char *left, const char *right, char *out,
                 char *scratch)
{
    const avxplus_reducer_t *reducer = block->reducer;
    if (reducer->kernel) {
        int per_element = 1;
        if (reducer->average) {
            per_element = reducer->average->wide_per_element;
        }
        avxplus_run_kernel(reducer, left, right, out, (int) block->count * per_element);
        return;
    }
    bool in_scratch = out == scratch || reducer->load
                      || (block->sum->operand_count > 2 && right == scratch + block->stride);
    char *target = out;
    if (in_scratch) {
        target = scratch + block->stride;
    }
    move(block, scratch, left);
    move(block, target, right);
    reducer->apply(reducer, scratch, target, block->count);
    move(block, out, target);
}

/* Whether the remaining operands stand for more values than that. */
static bool has_more_values_than(const block_t *block, int values)
{
    int remaining = 0;
    for (int i = block->next; i < block->sum->operand_count; i++) {
        remaining += block->sum->operands[i].count;
        if (remaining > values) {
            return true;
        }
    }
    return false;
}

/* Returns where the subtree's result is: in `out`, unless it is an operand as it stands. `out` is
 * written last, and is either the first block of `scratch` or not in it. */
static const char *subtree(block_t *block, int values, char *out, char *scratch)
{
    int first = block->next;
    /* Each operand must stand for a whole subtree. */
    assert(first < block->sum->operand_count && block->sum->operands[first].count <= values);
    if (block->sum->operands[first].count == values) {
        block->next++;
        if (!needs_widening(block, first)) {
            return operand_at(block, first);
        }
        block->reducer->average->widen(operand_at(block, first), out, block->count);
        return out;
    }
    if (values == 2 && first + 1 < block->sum->operand_count && needs_widening(block, first)
        && needs_widening(block, first + 1)) {
        block->next += 2;
        block->reducer->average->sum_pair(operand_at(block, first), operand_at(block, first + 1),
                                          out, block->count);
        return out;
    }
    int half = avxplus_left_half(values);
    if (!has_more_values_than(block, half)) {
        return subtree(block, half, out, scratch);
    }
    const char *left = subtree(block, half, scratch, scratch);
    const char *right =
        subtree(block, values - half, scratch + block->stride, scratch + block->stride);
    join(block, left, right, out, scratch);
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
    block_t block = {.reducer = reducer, .sum = sum, .stride = stride_for(reducer, most)};
    for (; block.first < count; block.first += most) {
        char *to = out + block.first * avxplus_size_of(reducer, sum->content);
        block.count = avxplus_smaller(most, count - block.first);
        block.next = 0;
        if (finishes) {
            const char *total = subtree(&block, sum->values, scratch, scratch);
            reducer->average->finish(total, to, block.count, reducer->divisor);
        } else {
            const char *result = subtree(&block, sum->values, to, scratch);
            move(&block, to, result);
        }
    }
}

static void free_held(void **held)
{
    if (*held) {
        avxplus_free(*held);
        *held = NULL;
    }
}

static char *find_scratch(size_t bytes, char stack[STACK_BYTES], void **held)
{
    if (bytes <= STACK_BYTES) {
        return stack;
    }
    free_held(held);
    *held = avxplus_malloc(bytes + AVXPLUS_LINE);
    return avxplus_align_line(*held);
}

void avxplus_combine_unprepared(const avxplus_reducer_t *reducer, const avxplus_sum_t *sum,
                                char *out, size_t count, void **held)
{
    _Alignas(AVXPLUS_LINE) char stack[STACK_BYTES];
    if (sum->operand_count == 2 && !reducer->kernel && !reducer->load
        && count * reducer->size <= sizeof stack) {
        block_t block = {.reducer = reducer, .sum = sum, .count = count, .stride = sizeof stack};
        join(&block, sum->operands[0].data, sum->operands[1].data, out, stack);
        return;
    }
    size_t bytes = avxplus_scratch_bytes(reducer, sum->operand_count, count);
    avxplus_combine(reducer, sum, out, count, find_scratch(bytes, stack, held));
    free_held(held);
}

void avxplus_combine_packing(const avxplus_reducer_t *reducer, const avxplus_sum_t *sum, int own,
                             char *out, size_t count, void **held)
{
    _Alignas(AVXPLUS_LINE) char stack[STACK_BYTES];
    avxplus_operand_t operands[AVXPLUS_GROUP_SIZE];
    avxplus_sum_t packed_sum = {operands, sum->operand_count, sum->values, sum->content};
    assert(sum->operand_count <= AVXPLUS_GROUP_SIZE && !reducer->kernel);
    size_t stride = stride_for(reducer, count);
    size_t bytes = stride + avxplus_scratch_bytes(reducer, sum->operand_count, count);
    char *packed = find_scratch(bytes, stack, held);
    for (int i = 0; i < sum->operand_count; i++) {
        operands[i] = sum->operands[i];
    }
    if (own < sum->operand_count) {
        reducer->load(reducer, operands[own].data, 0, count, packed);
        operands[own].data = packed;
    }
    avxplus_combine(reducer, &packed_sum, packed, count, packed + stride);
    avxplus_store(reducer, packed, out, 0, count);
    free_held(held);
}
