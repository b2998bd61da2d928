#include "script.h"

#include <stdlib.h>

enum { ELEMENTS_IN_A_BATCH = 600000, LONGEST = 60000 };

#define ONE_OF(state, ...) \
    ((const size_t[]){__VA_ARGS__})[draw(state, COUNT_OF(((size_t[]){__VA_ARGS__})))]

/* Small numbers are as likely as large ones. */
static size_t up_to(uint64_t *state, size_t most)
{
    size_t bits = (size_t) (64 - __builtin_clzll(most));
    return 1 + draw(state, avxplus_smaller(most, (size_t) 2 << draw(state, bits)));
}

static void shuffle(uint64_t *state, int *values, int count)
{
    for (int i = count - 1; i > 0; i--) {
        int other = (int) draw(state, (size_t) i + 1), kept = values[i];
        values[i] = values[other];
        values[other] = kept;
    }
}

/* In blocks, round-robin, or at random and so unevenly. */
static unsigned deal(uint64_t *state, unsigned way, int index, int count, size_t bins)
{
    return way == 0   ? (unsigned) ((size_t) index * bins / (size_t) count)
           : way == 1 ? (unsigned) ((size_t) index % bins)
                      : (unsigned) up_to(state, bins) - 1;
}

static size_t count_nodes(uint64_t *state, int members)
{
    if (members) {
        return (size_t) (world.size / members);
    }
    if (draw(state, 5) < 2) {
        return 1;
    }
    if (draw(state, 2)) {
        return up_to(state, (size_t) world.size);
    }
    return avxplus_divide_up((size_t) world.size, ONE_OF(state, 1, 1, 2, 3, 5, 6));
}

static void place_ranks(uint64_t *state, int members)
{
    size_t nodes = count_nodes(state, members);
    size_t caches = ONE_OF(state, 1, 2, 6, 16, 24, 96), in_numa = ONE_OF(state, 1, 2, 4, 24);
    unsigned over_nodes = members ? draw(state, 4) / 3 : draw(state, 3),
             over_caches = draw(state, 3);
    for (int i = 0; i < world.size; i++) {
        unsigned cache = deal(state, over_caches, i, world.size, caches);
        unsigned numa = cache / (unsigned) in_numa;
        world.ranks[i].node = (int) deal(state, over_nodes, i, world.size, nodes);
        world.ranks[i].place = (avxplus_place_t){{numa / 2, numa, cache}};
    }
}

uint64_t input_of(const call_t *call, int round, int rank, size_t element)
{
    return call->operation->input(
        mix(call->seed + (uint64_t) round, element << 16 | (unsigned) rank));
}

static size_t kept_ranks(const call_t *call, int size)
{
    return avxplus_scans(call->kind) ? (size_t) size : 1;
}

static uint64_t *results_of(const call_t *call, int size, int round, size_t element)
{
    return call->expected + ((size_t) round * call->count + element) * kept_ranks(call, size);
}

uint64_t expected_of(const call_t *call, int size, int round, int rank, size_t element)
{
    int last = avxplus_scans(call->kind) ? rank - (call->kind == AVXPLUS_EXSCAN) : 0;
    return results_of(call, size, round, element)[last];
}

static void work_out(call_t *call, int size)
{
    size_t kept = kept_ranks(call, size);
    uint64_t *values = malloc((size_t) size * sizeof *values);
    call->expected = zeroed(ROUNDS * call->count * kept * sizeof *values);
    for (int round = 0; round < (call->form == AVXPLUS_PERSISTENT ? ROUNDS : 1); round++) {
        for (size_t i = 0; i < call->count; i++) {
            for (int rank = 0; rank < size; rank++) {
                values[rank] = input_of(call, round, rank, i);
            }
            scan_in_order(call->operation, values, size);
            memcpy(results_of(call, size, round, i), values + size - kept, kept * sizeof *values);
        }
    }
    free(values);
}

static void cut_into_blocks(uint64_t *state, call_t *call, size_t size)
{
    size_t block = call->count / size + 1;
    call->count = block * size;
    if (call->kind == AVXPLUS_REDUCE_SCATTER) {
        call->starts = zeroed((size + 1) * sizeof *call->starts);
        for (size_t rank = 0; rank < size; rank++) {
            call->count = call->starts[rank + 1] = call->starts[rank] + block * draw(state, 3);
        }
    }
}

static call_t write_call(uint64_t *state, int size, size_t most)
{
    call_t call = {.seed = *state, .refuser = NOBODY, .miscounter = NOBODY};
    call.kind = (avxplus_kind_t) draw(state, AVXPLUS_KIND_COUNT + 1) % AVXPLUS_KIND_COUNT;
    call.form = (avxplus_form_t) draw(state, AVXPLUS_FORM_COUNT);
    call.operation = &operations[draw(state, 3) ? draw(state, (size_t) operation_count) : 0];
    call.root = (int) draw(state, (size_t) size);
    call.count = draw(state, 4) ? up_to(state, most) : most - draw(state, most / 2 + 1);
    call.in_place = !draw(state, 3);
    call.deterministic = !draw(state, 3);
    call.refuser = draw(state, 24) ? NOBODY : (int) draw(state, (size_t) size);
    if (avxplus_scatters(call.kind)) {
        cut_into_blocks(state, &call, (size_t) size);
    }
    return call;
}

static void choose_members(uint64_t *state, batch_t *batch, bool everyone)
{
    batch->world_ranks = zeroed((size_t) world.size * sizeof(int));
    for (int i = 0; i < world.size; i++) {
        batch->world_ranks[i] = i;
    }
    batch->size = world.size;
    if (!everyone) {
        shuffle(state, batch->world_ranks, world.size);
        batch->size -= (int) draw(state, (size_t) world.size - 1);
    }
    batch->knows_nodes = draw(state, 10);
    batch->is_flat = batch->size <= 16;
    for (int i = 0; i < batch->size; i++) {
        batch->is_flat &=
            world.ranks[batch->world_ranks[i]].node == world.ranks[batch->world_ranks[0]].node;
    }
}

/* A run of like calls lets some ranks get far ahead of others. */
static void write_batch(uint64_t *state, batch_t *batch)
{
    bool alike = !draw(state, 3);
    size_t most_calls = batch->size > 64 ? MOST_CALLS / 4 : MOST_CALLS;
    batch->call_count = (int) (alike ? most_calls : up_to(state, most_calls));
    size_t most = avxplus_smaller(LONGEST, ELEMENTS_IN_A_BATCH / (size_t) batch->size
                                               / (size_t) batch->call_count);
    for (int i = 0; i < batch->call_count; i++) {
        call_t *call = &batch->calls[i];
        *call = alike && i ? call[-1] : write_call(state, batch->size, most);
        call->seed = mix(call->seed, (uint64_t) i);
        work_out(call, batch->size);
    }
}

/* The job ends on the error, as under MPI's default handler, so this is its last call. */
static void write_mistake(uint64_t *state, batch_t *batch)
{
    call_t *call = &batch->calls[0];
    batch->call_count = 1;
    do {
        *call = write_call(state, batch->size, 9000);
    } while (avxplus_scatters(call->kind));
    call->refuser = NOBODY;
    call->miscounter = (int) draw(state, (size_t) batch->size);
    call->wrong_count = draw(state, 2) ? call->count + 1 : up_to(state, 9000);
    call->wrong_count += call->wrong_count == call->count;
    work_out(call, batch->size);
}

script_t write_script(uint64_t seed, int least_ranks, int most_ranks, int members)
{
    uint64_t *state = &seed;
    world.size =
        least_ranks - 1 + (int) up_to(state, (size_t) most_ranks - (size_t) least_ranks + 1);
    world.ranks = zeroed((size_t) world.size * sizeof *world.ranks);
    world.arena_bytes = 16 << 20;
    world.settings.whole_bytes = ONE_OF(state, 0, 0, 0, 64, 1024);
    static const char *const algorithms[] = {NULL,   NULL,   "direct",    "direct",
                                             "grid", "grid", "transpose", "inorder"};
    world.settings.algorithm = algorithms[draw(state, COUNT_OF(algorithms))];
    world.settings.latency = ONE_OF(state, 0, 0, 250, 250000);
    place_ranks(state, members);
    script_t script = {.batch_count = 2 + (int) draw(state, 3)};
    script.batches = zeroed((size_t) script.batch_count * sizeof *script.batches);
    for (int i = 0; i < script.batch_count; i++) {
        bool mistaken = i == script.batch_count - 1 && !world.threaded && !draw(state, 3);
        choose_members(state, &script.batches[i], draw(state, 3));
        (mistaken ? write_mistake : write_batch)(state, &script.batches[i]);
    }
    return script;
}

void set_conditions(uint64_t seed, bool hard)
{
    uint64_t *state = &seed;
    size_t usual = hard ? ONE_OF(state, 8, 24, 64, 256) << 10 : 4 << 20;
    int starved_node =
        hard && draw(state, 2) ? world.ranks[draw(state, (size_t) world.size)].node : -1;
    size_t odd_one_in = (size_t) world.size * 4;
    world.seed = mix(seed, 0);
    world.preemption = (unsigned) ONE_OF(state, 2, 8, 64) * (world.size > 64 ? 8 : 1);
    avxplus_ports.dirtying_lines_pays = draw(state, 4);
    world.eager_bytes = ONE_OF(state, 0, 4096, 65536);
    world.receive_queue = (int) ONE_OF(state, 0, 9, 16);
    world.overtakes = draw(state, 2);
    for (int i = 0; i < world.size; i++) {
        rank_t *rank = &world.ranks[i];
        bool odd = hard && !draw(state, odd_one_in);
        rank->memory = rank->node == starved_node && world.seed % 2 ? 0 : usual;
        rank->reservable = odd ? draw(state, 8) * (size_t) AVXPLUS_PAGE : SIZE_MAX;
        rank->cannot_attach = hard && !draw(state, odd_one_in);
        rank->sluggishness = draw(state, (size_t) world.size) < 2 ? 30 : 0;
    }
}
