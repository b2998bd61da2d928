/* Usage: sim_network LEAST_NODES MOST_NODES
 *
 * Counts what calls send between made-up nodes, for each number of them, and fails if a bound is
 * broken. */
#include "world.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SHORT = 8, MOST_SHORT = 2 << 10, LONG = 4 << 20, MOST_FULLER_NODES = 64 };

typedef struct {
    avxplus_kind_t kind;
    size_t bytes;
    int nodes, members;
    bool deterministic;
    int calls;
} trial_t;

/* Each is that of the worst node or rank. */
typedef struct {
    double sizes_sent, hops, peers, backlog, receives, short_messages, senders;
} outcome_t;

static trial_t trial;
static outcome_t *outcome;
static char *input, *output; /* for all ranks, since only the traffic matters */
static int *everyone, misses;

static void skip_sum(const void *a, const void *b, void *out, int *count,
                     struct ompi_datatype_t **type, struct ompi_op_base_module_1_0_0_t *module)
{
}

static void make_calls(rank_t *rank)
{
    static const avxplus_reducer_t reducer = {.size = 8, .partial_size = 8, .kernel = skip_sum};
    avxplus_port_t comm;
    open_comm(&comm, 0, everyone, world.size, true);
    for (int call = 0; call < trial.calls; call++) {
        request_t request = {
            .task = {.reducer = &reducer,
                     .args = {trial.kind, 0, input, output, trial.bytes / 8, NULL}}};
        prepare_request(&request, &comm, AVXPLUS_BLOCKING, trial.deterministic);
        start_request(&request);
        if (await_request(&request)) {
            fail("the call failed");
        }
    }
    close_comm(&comm);
}

static void run_trial(void *unused)
{
    world.size = trial.nodes * trial.members;
    world.ranks = zeroed((size_t) world.size * sizeof *world.ranks);
    world.moves_no_data = true;
    world.receive_queue = 16;
    world.eager_bytes = trial.calls > 1 ? 64 << 10 : 0;
    everyone = zeroed((size_t) world.size * sizeof *everyone);
    input = zeroed(trial.bytes);
    output = zeroed(trial.bytes);
    for (int i = 0; i < world.size; i++) {
        rank_t *rank = &world.ranks[everyone[i] = i];
        rank->node = i / trial.members;
        rank->memory = trial.members > 1 ? 1 << 20 : 0;
        rank->reservable = SIZE_MAX;
    }
    world.ranks[0].sluggishness = trial.calls > 1 ? 30 : 0;
    open_ports();
    run_world(make_calls);
    double sent = 0;
    for (const rank_t *rank = world.ranks; rank < world.ranks + world.size; rank++) {
        sent = (rank->number % trial.members ? sent : 0) + (double) rank->bytes_out;
        outcome->sizes_sent = fmax(outcome->sizes_sent, sent / (double) trial.bytes);
        outcome->receives = fmax(outcome->receives, rank->most_receives);
        outcome->short_messages = fmax(outcome->short_messages, (double) rank->short_messages);
        outcome->senders += rank->node == 0 && (size_t) rank->bytes_out > trial.bytes / 16;
        outcome->hops = fmax(outcome->hops, rank->hops);
        outcome->peers = fmax(outcome->peers, rank->far_peers);
        outcome->backlog = fmax(outcome->backlog, (double) rank->most_backlog);
    }
}

static outcome_t measure(trial_t wanted)
{
    trial = wanted;
    *outcome = (outcome_t){0};
    if (!in_child(run_trial, NULL)) {
        exit(1);
    }
    return *outcome;
}

static void report(const char *what, double count, double bound)
{
    bool holds = count > 0 && count <= bound;
    printf(" %s %.4g (%.4g)%s;", what, count, bound, holds ? "" : " FAILED");
    misses += !holds;
}

/* A step takes two levels of the tree, or up to four where a node has the ranks. */
static void count_steps(int nodes, int members)
{
    int levels = members >= 5 ? 4 : 2;
    printf("%d x %d:", nodes, members);
    static const avxplus_kind_t kinds[] = {AVXPLUS_ALLREDUCE, AVXPLUS_REDUCE,
                                           AVXPLUS_REDUCE_SCATTER_BLOCK};
    static const char *const names[] = {"short: steps of Allreduce", "of Reduce",
                                        "of a reduce-scatter"};
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        size_t bytes = SHORT;
        if (avxplus_scatters(kinds[i])) {
            bytes *= (size_t) nodes * (size_t) members;
        }
        if (bytes <= MOST_SHORT) {
            outcome_t seen = measure((trial_t){kinds[i], bytes, nodes, members, false, 1});
            report(names[i], seen.hops, ceil(ceil(log2(nodes)) / levels));
        }
    }
}

static void count(int nodes, int members)
{
    count_steps(nodes, members);
    outcome_t seen = measure((trial_t){AVXPLUS_ALLREDUCE, LONG, nodes, members, false, 1});
    report("long: sizes sent", seen.sizes_sent, 2.1);
    report("peers", seen.peers, nodes <= 64 ? 32 : 96);
    report("receives", seen.receives, 256);
    /* Each node then holds one subtree of the fixed tree. */
    if (members == 1 || (nodes & (nodes - 1)) == 0) {
        outcome_t fixed = measure((trial_t){AVXPLUS_ALLREDUCE, LONG, nodes, members, true, 1});
        report("deterministic", fixed.sizes_sent, seen.sizes_sent);
    }
    printf("\n");
}

/* A round is many times what the ranks' shared memory holds. Only the vector's last piece may be
 * short: one message to each peer at most. */
static void count_senders(void)
{
    printf("24 x 4, 12 MiB:");
    outcome_t seen = measure((trial_t){AVXPLUS_ALLREDUCE, 12 << 20, 24, 4, false, 1});
    report("ranks of a node that do not send, plus one", 4 - seen.senders + 1, 1);
    report("messages under 32 KiB, plus one", seen.short_messages + 1, 24);
    printf("\n");
}

static void count_backlog(int nodes)
{
    enum { BYTES = 4 << 10, CALLS = 3000 };
    printf("%d x 1, 3,000 Reduces:", nodes);
    outcome_t seen = measure((trial_t){AVXPLUS_REDUCE, BYTES, nodes, 1, false, CALLS});
    report("MiB that await a slow root", seen.backlog / (1 << 20), 2.1 * (nodes - 1));
    printf("\n");
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "Usage: sim_network LEAST_NODES MOST_NODES\n");
        return 2;
    }
    outcome = shared_with_child(sizeof *outcome);
    printf("Counted for nodes x ranks on each, with the bounds in brackets.\n");
    for (int nodes = atoi(argv[1]); nodes <= atoi(argv[2]); nodes++) {
        count(nodes, 1);
        if (nodes <= MOST_FULLER_NODES) {
            count(nodes, 2);
        }
        if (nodes <= MOST_FULLER_NODES || avxplus_is_power_of_two(nodes)) {
            count_steps(nodes, nodes <= MOST_FULLER_NODES ? 5 : 16);
            printf("\n");
        }
        if (nodes == 24) {
            count_senders();
        }
        if (nodes <= 3) {
            count_backlog(nodes);
        }
    }
    return misses > 0;
}
