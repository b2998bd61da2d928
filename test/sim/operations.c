/* A made-up element has a sum in its low half, and in its high half a hash that is neither
 * associative nor commutative. The sum proves that every rank counted once; the hash, the order. */
#include "operations.h"

static uint64_t same(uint64_t value) { return value; }
static uint64_t as_it_is(uint64_t total, int values) { return total; }

static uint64_t join_hashes(uint64_t left, uint64_t right)
{
    return mix(left >> 32, right >> 32) << 32 | (uint32_t) (left + right);
}

static void hash_kernel(const void *a, const void *b, void *out, int *count,
                        struct ompi_datatype_t **type, struct ompi_op_base_module_1_0_0_t *module)
{
    avxplus_touch(a, (size_t) *count * sizeof(uint64_t), false);
    avxplus_touch(b, (size_t) *count * sizeof(uint64_t), false);
    avxplus_touch(out, (size_t) *count * sizeof(uint64_t), true);
    for (int i = 0; i < *count; i++) {
        ((uint64_t *) out)[i] = join_hashes(((const uint64_t *) a)[i], ((const uint64_t *) b)[i]);
    }
}

static avxplus_reducer_t by_kernel(int values)
{
    return (avxplus_reducer_t){.size = 8, .partial_size = 8, .kernel = hash_kernel};
}

/* It spoils its left operand, as a user's function may. */
static void hash_function(const avxplus_reducer_t *reducer, void *left, void *right, size_t count)
{
    if (is_in_a_peer(left) || is_in_a_peer(right)) {
        fail("a user's function got a peer's data");
    }
    hash_kernel(left, right, right, &(int){(int) count}, NULL, NULL);
    memset(left, 0xee, count * reducer->size);
}

static avxplus_reducer_t by_function(int values)
{
    return (avxplus_reducer_t){
        .size = 8, .partial_size = 8, .apply = hash_function, .apply_to_output = hash_function};
}

static void pack(const avxplus_reducer_t *reducer, const char *buffer, size_t first, size_t count,
                 char *to)
{
    avxplus_touch(to, count * 8, true);
    for (size_t i = 0; i < count; i++) {
        memcpy(to + i * 8, buffer + (first + i) * 16, 8);
    }
}

static void unpack(const avxplus_reducer_t *reducer, const char *from, char *buffer, size_t first,
                   size_t count)
{
    avxplus_touch(from, count * 8, false);
    for (size_t i = 0; i < count; i++) {
        memcpy(buffer + (first + i) * 16, from + i * 8, 8);
    }
}

static void hash_packed(const avxplus_reducer_t *reducer, void *left, void *right, size_t count)
{
    hash_kernel(left, right, right, &(int){(int) count}, NULL, NULL);
}

static void hash_into_gaps(const avxplus_reducer_t *reducer, void *left, void *right, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t *element = (uint64_t *) right + 2 * i;
        *element = join_hashes(((uint64_t *) left)[i], *element);
    }
}

static avxplus_reducer_t with_gaps(int values)
{
    return (avxplus_reducer_t){.size = 8,
                               .partial_size = 8,
                               .apply = hash_packed,
                               .apply_to_output = hash_into_gaps,
                               .load = pack,
                               .store = unpack};
}

static uint64_t narrow_input(uint64_t random) { return (uint32_t) random; }
static uint64_t widen_hash(uint64_t value) { return value >> 16 << 32 | (uint16_t) value; }

static uint64_t finish_hash(uint64_t total, int values)
{
    return (uint32_t) (mix(total >> 32, 0) << 16) | (uint16_t) (total + (uint64_t) values);
}

static void widen_hashes(const void *in, void *wide, size_t count)
{
    avxplus_touch(in, count * 4, false);
    for (size_t i = 0; i < count; i++) {
        ((uint64_t *) wide)[i] = widen_hash(((const uint32_t *) in)[i]);
    }
}

static void finish_hashes(const void *sums, void *out, size_t count, int divisor)
{
    avxplus_touch(out, count * 4, true);
    for (size_t i = 0; i < count; i++) {
        ((uint32_t *) out)[i] = (uint32_t) finish_hash(((const uint64_t *) sums)[i], divisor);
    }
}

static void sum_hash_pair(const void *a, const void *b, void *wide, size_t count)
{
    avxplus_touch(a, count * 4, false);
    avxplus_touch(b, count * 4, false);
    for (size_t i = 0; i < count; i++) {
        ((uint64_t *) wide)[i] = join_hashes(widen_hash(((const uint32_t *) a)[i]),
                                             widen_hash(((const uint32_t *) b)[i]));
    }
}

static avxplus_reducer_t by_wide_hash(int values)
{
    static const op_avx_average_t steps = {LANE_U64,      1,   widen_hashes, finish_hashes,
                                           sum_hash_pair, NULL};
    return (avxplus_reducer_t){
        .size = 4, .partial_size = 8, .kernel = hash_kernel, .average = &steps, .divisor = values};
}

/* The real kernels get small whole numbers as bfloat16, whose float sums are exact. */
static uint64_t nearest_bfloat16(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static uint64_t small_bfloat16(uint64_t random)
{
    return nearest_bfloat16((float) (random % 511) - 255);
}

static uint64_t whole_number(uint64_t value)
{
    uint32_t bits = (uint32_t) value << 16;
    float number;
    memcpy(&number, &bits, sizeof number);
    return (uint64_t) (int64_t) number;
}

static uint64_t sum(uint64_t a, uint64_t b) { return a + b; }
static uint64_t larger(uint64_t a, uint64_t b) { return (int64_t) a > (int64_t) b ? a : b; }
static uint64_t smaller(uint64_t a, uint64_t b) { return (int64_t) a < (int64_t) b ? a : b; }

static uint64_t mean(uint64_t total, int values)
{
    return nearest_bfloat16((float) (int64_t) total / (float) values);
}

static uint64_t rounded(uint64_t total, int values) { return mean(total, 1); }

static avxplus_reducer_t by_average(int values)
{
    return (avxplus_reducer_t){.size = 2,
                               .partial_size = 4,
                               .kernel = op_avx_table_scalar.reduce[OP_AVX_SUM][LANE_F32].three,
                               .average = &op_avx_table_scalar.average[LANE_BF16],
                               .divisor = values};
}

static avxplus_reducer_t by_wide_sum(int values) { return by_average(1); }

static avxplus_reducer_t by_extreme(op_avx_op_t op)
{
    return (avxplus_reducer_t){
        .size = 2, .partial_size = 2, .kernel = op_avx_table_scalar.reduce[op][LANE_BF16].three};
}

static avxplus_reducer_t by_maximum(int values) { return by_extreme(OP_AVX_MAX); }
static avxplus_reducer_t by_minimum(int values) { return by_extreme(OP_AVX_MIN); }

const operation_t operations[] = {
    {"a kernel", 8, by_kernel, same, same, join_hashes, as_it_is, UINT32_MAX},
    {"a user's function", 8, by_function, same, same, join_hashes, as_it_is, UINT32_MAX},
    {"a type with gaps", 16, with_gaps, same, same, join_hashes, as_it_is, UINT32_MAX},
    {"a widened op", 4, by_wide_hash, narrow_input, widen_hash, join_hashes, finish_hash,
     UINT16_MAX},
    {"MPIX_AVG", 2, by_average, small_bfloat16, whole_number, sum, mean, UINT64_MAX},
    {"MPIX_SUM_WIDE", 2, by_wide_sum, small_bfloat16, whole_number, sum, rounded, UINT64_MAX},
    {"MPIX_MAX", 2, by_maximum, small_bfloat16, whole_number, larger, rounded, UINT64_MAX},
    {"MPIX_MIN", 2, by_minimum, small_bfloat16, whole_number, smaller, rounded, UINT64_MAX}};
const int operation_count = COUNT_OF(operations);

/* Each value from `middle` to `end` gets the total of those before `middle` as its left operand. */
static void join_halves(const operation_t *operation, uint64_t *values, int middle, int end)
{
    for (int i = middle; i < end; i++) {
        values[i] = operation->join(values[middle - 1], values[i]);
    }
}

static int first_rank_of(int leaf, int pairs) { return leaf < pairs ? 2 * leaf : leaf + pairs; }

void scan_in_order(const operation_t *operation, uint64_t *values, int ranks)
{
    int leaves = 1;
    while (2 * leaves <= ranks) {
        leaves *= 2;
    }
    int pairs = ranks - leaves;
    for (int rank = 0; rank < ranks; rank++) {
        values[rank] = operation->widen(values[rank]);
    }
    for (int pair = 0; pair < pairs; pair++) {
        join_halves(operation, values, 2 * pair + 1, 2 * pair + 2);
    }
    for (int half = 1; half < leaves; half *= 2) {
        for (int leaf = 0; leaf < leaves; leaf += 2 * half) {
            join_halves(operation, values, first_rank_of(leaf + half, pairs),
                        first_rank_of(leaf + 2 * half, pairs));
        }
    }
    for (int rank = 0; rank < ranks; rank++) {
        values[rank] = operation->finish(values[rank], rank + 1);
    }
}
