/* Usage: sim [--threads] FIRST_SEED PROGRAMS LEAST_RANKS MOST_RANKS [RANKS_ON_A_NODE]
 *
 * Runs each seeded program twice: with shared memory to spare, and with little or none. Every
 * result must be right, and have the same bits both times. */
#include "script.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const algorithm_names[] = {"flat", "groups",    "doubling",  "tree",    "direct",
                                              "grid", "hypercube", "transpose", "inorder", "uncut"};

enum { UNTOUCHED = 0x5a, ALGORITHM_COUNT = COUNT_OF(algorithm_names) };

typedef struct {
    atomic_ulong digests[2]; /* by hardness */
    atomic_long calls, shared, grouped, sliced, direct, helped, mistakes;
    atomic_long by_algorithm[ALGORITHM_COUNT];
} tally_t;

typedef struct {
    request_t request;
    avxplus_reducer_t reducer;
    const call_t *call;
    char *in, *out;
    size_t bytes;
} own_call_t;

static script_t script;
static tally_t *tally;
static bool hard;
static atomic_ulong *allreduce_digests; /* by batch and call */

static char *make_buffer(uint64_t *state, size_t bytes, size_t *arena_used)
{
    if (draw(state, 2) || *arena_used + bytes + 64 > world.arena_bytes) {
        return malloc(bytes + 1);
    }
    char *buffer = current_rank()->arena + *arena_used + (size_t) draw(state, 4) * 16;
    *arena_used += avxplus_round_up(bytes, 64) + 64;
    return buffer;
}

static void drop_buffer(char *buffer)
{
    if (!is_in_own_arena(buffer)) {
        free(buffer);
    }
}

/* The programs' vectors are too short for the chooser to give them many stripes, pieces or sides
 * between nodes. All ranks draw alike. */
static void cut_finer(avxplus_choice_t *choice, const avxplus_topology_t *topology, uint64_t state)
{
    avxplus_plan_key_t *key = &choice->sliced_key;
    if (topology->nodes == 1 || !key->stripes || draw(&state, 3) == 0) {
        return;
    }
    choice->piece_bytes = (size_t) 128 << draw(&state, 7);
    choice->least_piece_bytes = 0;
    if (!key->by_rank && !avxplus_is_by_block(key)) {
        key->stripes = 1 + (int) draw(&state, (size_t) avxplus_min(topology->most_members, 4));
    }
    if (key->sides) {
        int participants = key->by_rank ? topology->ranks : topology->nodes;
        key->sides =
            2 + (int) draw(&state, (size_t) avxplus_height(avxplus_leaves(participants)) - 2);
    }
}

static void prepare(own_call_t *own, const call_t *call, avxplus_port_t *comm, uint64_t *state,
                    size_t *arena_used)
{
    int rank = comm->engine.topology.rank;
    size_t count = rank == call->miscounter ? call->wrong_count : call->count;
    bool in_place = call->in_place && (call->kind != AVXPLUS_REDUCE || rank == call->root);
    own->call = call;
    own->bytes = count * call->operation->extent;
    own->in = make_buffer(state, own->bytes, arena_used);
    own->out = in_place ? own->in : make_buffer(state, own->bytes, arena_used);
    own->reducer =
        call->operation->reducer(avxplus_scans(call->kind) ? rank + (call->kind == AVXPLUS_SCAN)
                                                           : comm->engine.topology.ranks);
    avxplus_task_t *task = &own->request.task;
    task->reducer = &own->reducer;
    task->args = (avxplus_args_t){call->kind, call->root, own->in, own->out, count, call->starts};
    task->refusal = rank == call->refuser ? AVXPLUS_BAD_BUFFER : AVXPLUS_DONE;
    prepare_request(&own->request, comm, call->form, call->deterministic);
    cut_finer(&task->choice, &comm->engine.topology, call->seed);
}

static void start(own_call_t *own, int rank, int round)
{
    memset(own->out, UNTOUCHED, own->bytes);
    for (size_t i = 0; i < own->request.task.args.count; i++) {
        uint64_t value = input_of(own->call, round, rank, i);
        memcpy(own->in + i * own->call->operation->extent, &value, own->reducer.size);
    }
    start_request(&own->request);
}

static avxplus_range_t output_of(const call_t *call, int size, int rank)
{
    size_t block = call->count / (size_t) size;
    switch (call->kind) {
    case AVXPLUS_REDUCE_SCATTER:
        return (avxplus_range_t){call->starts[rank], call->starts[rank + 1]};
    case AVXPLUS_REDUCE_SCATTER_BLOCK:
        return (avxplus_range_t){block * (size_t) rank, block * (size_t) (rank + 1)};
    case AVXPLUS_REDUCE:
        return (avxplus_range_t){0, rank == call->root ? call->count : 0};
    default:
        return (avxplus_range_t){0, rank || call->kind != AVXPLUS_EXSCAN ? call->count : 0};
    }
}

/* Returns a digest of the output. */
static uint64_t verify(const own_call_t *own, const batch_t *batch, int rank, int round)
{
    const call_t *call = own->call;
    const operation_t *operation = call->operation;
    bool promised = call->deterministic || !own->reducer.kernel || batch->is_flat
                    || call->count * own->reducer.size <= 8 << 10;
    avxplus_range_t output = output_of(call, batch->size, rank);
    uint64_t digest = call->seed;
    for (size_t i = 0; i < call->count; i++) {
        uint64_t in = 0, out = 0;
        memcpy(&in, own->in + i * operation->extent, own->reducer.size);
        memcpy(&out, own->out + i * operation->extent, own->reducer.size);
        bool is_output = i < avxplus_length(output);
        uint64_t wrong =
            is_output ? out ^ expected_of(call, batch->size, round, rank, output.first + i) : 0;
        if (wrong & (promised ? UINT64_MAX : operation->in_any_order)) {
            fail("element %zu of %zu is %s, in kind %d and form %d with %s, by %s", i, call->count,
                 wrong & operation->in_any_order ? "wrong" : "out of order", call->kind, call->form,
                 operation->name, avxplus_algorithm_of(&own->request.task));
        }
        bool input_stays = own->in != own->out || !is_output;
        if ((input_stays && in != input_of(call, round, rank, i))
            || (own->in != own->out && !is_output && (char) out != UNTOUCHED)) {
            fail("element %zu, which is no output, was overwritten", i);
        }
        digest = is_output ? mix(digest, out) : digest;
    }
    return digest;
}

static void count_call(const avxplus_task_t *task)
{
    atomic_fetch_add_explicit(&tally->calls, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&tally->shared, task->shared, memory_order_relaxed);
    atomic_fetch_add_explicit(&tally->grouped,
                              task->shared && task->channel->members > AVXPLUS_GROUP_SIZE,
                              memory_order_relaxed);
    atomic_fetch_add_explicit(&tally->sliced, task->choice.is_long, memory_order_relaxed);
    atomic_fetch_add_explicit(&tally->helped, avxplus_has_helpers(&task->choice.whole_key),
                              memory_order_relaxed);
    atomic_fetch_add_explicit(&tally->direct, task->direct, memory_order_relaxed);
    for (int i = 0; i < ALGORITHM_COUNT; i++) {
        atomic_fetch_add_explicit(&tally->by_algorithm[i],
                                  strcmp(avxplus_algorithm_of(task), algorithm_names[i]) == 0,
                                  memory_order_relaxed);
    }
}

static void compare_with_other_ranks(const batch_t *batch, const call_t *call, uint64_t digest)
{
    unsigned long first = 0;
    atomic_ulong *noted =
        &allreduce_digests[(batch - script.batches) * MOST_CALLS + (call - batch->calls)];
    if (!atomic_compare_exchange_strong_explicit(noted, &first, digest, memory_order_relaxed,
                                                 memory_order_relaxed)
        && first != digest) {
        fail("its Allreduce gave other bits than another rank's");
    }
}

/* The buffers are spoilt at once, so that a peer which still reads them gets a wrong result. */
static void finish(own_call_t *own, const batch_t *batch, int rank, int round)
{
    const call_t *call = own->call;
    avxplus_status_t status = await_request(&own->request);
    if (status == AVXPLUS_MISMATCH && call->miscounter != NOBODY) {
        tally->mistakes++;
        _exit(0);
    }
    if (status ? call->refuser == NOBODY : rank == call->refuser) {
        fail("status %d in kind %d and form %d", status, call->kind, call->form);
    }
    if (!status && rank != call->miscounter) {
        uint64_t digest = verify(own, batch, rank, round);
        if (call->refuser == NOBODY && batch->calls[0].miscounter == NOBODY) {
            atomic_fetch_add_explicit(&tally->digests[hard], mix(digest, (uint64_t) rank),
                                      memory_order_relaxed);
        }
        if (call->kind == AVXPLUS_ALLREDUCE && round == 0) {
            compare_with_other_ranks(batch, call, digest);
        }
    }
    memset(own->in, 0xdd, own->bytes);
    memset(own->out, 0xdd, own->bytes);
    count_call(&own->request.task);
}

/* Each rank starts the persistent calls, and finishes all, in an order of its own. */
static void run_round(own_call_t *own_calls, const batch_t *batch, int rank, int round,
                      uint64_t *state)
{
    int count = batch->call_count, first = (int) draw(state, (size_t) count);
    for (int i = 0; i < count; i++) {
        own_call_t *own = &own_calls[(first + i) % count];
        if (own->call->form == AVXPLUS_PERSISTENT) {
            start(own, rank, round);
        }
    }
    for (int i = 0; i < count; i++) {
        own_call_t *own = &own_calls[(first + count - i) % count];
        if (own->call->form == AVXPLUS_PERSISTENT
            || (own->call->form == AVXPLUS_NONBLOCKING && round == 0)) {
            finish(own, batch, rank, round);
        }
    }
}

static void run_batch(const batch_t *batch, uint64_t *state)
{
    avxplus_port_t *comm = malloc(sizeof *comm);
    own_call_t *own_calls = calloc((size_t) batch->call_count, sizeof *own_calls);
    size_t arena_used = 0;
    open_comm(comm, (int) (batch - script.batches), batch->world_ranks, batch->size,
              batch->knows_nodes);
    int rank = comm->engine.topology.rank;
    for (int i = 0; i < batch->call_count; i++) {
        const call_t *call = &batch->calls[i];
        prepare(&own_calls[i], call, comm, state, &arena_used);
        if (call->form != AVXPLUS_PERSISTENT) {
            start(&own_calls[i], rank, 0);
        }
        if (call->form == AVXPLUS_BLOCKING) {
            finish(&own_calls[i], batch, rank, 0);
        }
    }
    for (int round = 0; round < ROUNDS; round++) {
        run_round(own_calls, batch, rank, round, state);
    }
    for (int i = 0; i < batch->call_count; i++) {
        free_request(&own_calls[i].request, batch->calls[i].form);
        drop_buffer(own_calls[i].out == own_calls[i].in ? NULL : own_calls[i].out);
        drop_buffer(own_calls[i].in);
    }
    close_comm(comm);
    free(own_calls);
    free(comm);
}

static void follow_script(rank_t *rank)
{
    uint64_t state = mix(script.batches[0].calls[0].seed + hard, (uint64_t) rank->number);
    for (const batch_t *batch = script.batches; batch < script.batches + script.batch_count;
         batch++) {
        for (int i = 0; i < batch->size; i++) {
            if (batch->world_ranks[i] == rank->number) {
                run_batch(batch, &state);
            }
        }
    }
}

/* Asking for too much makes the heap take back all that no peer needs. */
static void check_nothing_leaks(rank_t *rank)
{
    avxplus_lend(&(avxplus_channel_t){.heap = &rank->heap}, SIZE_MAX / 2, 0);
    if (rank->heap.extent_count != 1 || rank->heap.closed.count || rank->heap.lenders.count) {
        fail("rank %d has not got its shared memory back", rank->number);
    }
}

typedef struct {
    uint64_t seed;
    int least_ranks, most_ranks, members;
} program_t;

static void run_once(void *seed)
{
    set_conditions(mix(*(uint64_t *) seed, hard), hard);
    /* The check keeps notes for all ranks, which threads could not share without a lock. */
    world.checks_plans = !world.threaded;
    open_ports();
    run_world(follow_script);
    if (script.batches[script.batch_count - 1].calls[0].miscounter != NOBODY) {
        fail("no rank noticed the unequal counts");
    }
    for (int i = 0; i < world.size; i++) {
        if (world.ranks[i].process.receives || world.ranks[i].process.topologies.first) {
            fail("rank %d has not given back its receives and topologies", i);
        }
        if (world.ranks[i].memory) {
            check_nothing_leaks(&world.ranks[i]);
        }
    }
}

static void run_twice(void *argument)
{
    program_t *program = argument;
    script = write_script(mix(program->seed, 0), program->least_ranks, program->most_ranks,
                          program->members);
    allreduce_digests = zeroed((size_t) script.batch_count * MOST_CALLS * sizeof(atomic_ulong));
    long mistakes = tally->mistakes;
    for (int i = 0; i < 2; i++) {
        hard = i;
        tally->digests[hard] = 0;
        if (!in_child(run_once, &program->seed)) {
            fail("that was with %s shared memory", hard ? "little" : "ample");
        }
    }
    /* A job that ended on a mistake may have cut other ranks' earlier calls short. */
    if (tally->mistakes == mistakes && tally->digests[0] != tally->digests[1]) {
        fail("the results depend on shared memory, or on who runs when");
    }
}

int main(int argc, char **argv)
{
    world.threaded = argc > 1 && strcmp(argv[1], "--threads") == 0;
    argv += world.threaded;
    argc -= world.threaded;
    if (argc != 5 && argc != 6) {
        fprintf(stderr, "Usage: sim [--threads] FIRST_SEED PROGRAMS LEAST_RANKS MOST_RANKS "
                        "[RANKS_ON_A_NODE]\n");
        return 2;
    }
    program_t program = {strtoull(argv[1], NULL, 10), atoi(argv[3]), atoi(argv[4]),
                         argc == 6 ? atoi(argv[5]) : 0};
    tally = shared_with_child(sizeof *tally);
    for (int i = atoi(argv[2]); i > 0; i--, program.seed++) {
        if (!in_child(run_twice, &program)) {
            printf("FAILED; repeat it with: sim %s%llu 1 %s %s %d\n",
                   world.threaded ? "--threads " : "", (unsigned long long) program.seed, argv[3],
                   argv[4], program.members);
            return 1;
        }
    }
    printf("right: %ld calls of a rank; %ld in shared memory, %ld in groups, %ld sliced, %ld in "
           "shared buffers, %ld with helpers; %ld mistakes found; by",
           tally->calls, tally->shared, tally->grouped, tally->sliced, tally->direct, tally->helped,
           tally->mistakes);
    for (int i = 0; i < ALGORITHM_COUNT; i++) {
        printf(" %s %ld", algorithm_names[i], tally->by_algorithm[i]);
    }
    printf("\n");
    return 0;
}
