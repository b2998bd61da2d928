/* Usage: sim_count counts|model
 *
 * Runs Allreduces on made-up nodes of 128 ranks. Prints what they move, or their modelled times
 * beside two other designs, and fails if a target is missed. */
#include "caches.h"

#include <stdio.h>
#include <stdlib.h>

typedef enum { ENGINE, FLAT, DOUBLING, DESIGNS } design_t;

typedef struct {
    const char *name;
    int cores_in_l3;
    double latencies[DISTANCES];
} machine_t;

/* Two sockets each. The latencies, in ns, are those of nviennot/core-to-core-latency. */
static const machine_t milan = {"Milan", 8, {23, 107, 197}},
                       ice_lake = {"Ice Lake", 64, {51, 51, 108}};

typedef struct {
    machine_t machine;
    int nodes;
    bool round_robin;
    design_t design;
    size_t bytes, whole_bytes;
    int calls; /* the last is measured */
} trial_t;

/* The most of any rank or node, unless it says otherwise. */
typedef struct {
    double mean_lines, lines, all_bytes_crossed, messages, bytes_sent, mean_nanoseconds;
} outcome_t;

static trial_t trial;
static outcome_t *outcome;
static char *input, *output; /* for all ranks, since only the traffic matters */
static int *everyone, misses;

static void pass_over(const void *a, const void *b, void *out, int *count,
                      struct ompi_datatype_t **type, struct ompi_op_base_module_1_0_0_t *module)
{
    avxplus_touch(a, (size_t) *count * sizeof(double), false);
    avxplus_touch(b, (size_t) *count * sizeof(double), false);
    avxplus_touch(out, (size_t) *count * sizeof(double), true);
}

/* The other designs post each step of a call in a place of its own, right after its flag. */
static char *post_of(int rank, int step)
{
    size_t spacing = avxplus_round_up(trial.bytes + sizeof(avxplus_flag_t), AVXPLUS_UNIT);
    return world.ranks[rank].segment + AVXPLUS_PAGE + (size_t) step * spacing;
}

static void post(int step, uint64_t call, size_t bytes)
{
    char *place = post_of(current_rank()->number, step);
    avxplus_touch(place + sizeof(avxplus_flag_t), bytes, true);
    avxplus_announce((avxplus_flag_t *) place, call);
}

static void read_posts(int first, int ranks, int step, uint64_t call, size_t offset, size_t bytes)
{
    for (int rank = first; rank < first + ranks; rank++) {
        while (avxplus_read((avxplus_flag_t *) post_of(rank, step)) < call) {
            pause_rank();
        }
    }
    for (int rank = first; rank < first + ranks; rank++) {
        avxplus_touch(post_of(rank, step) + sizeof(avxplus_flag_t) + offset, bytes, false);
    }
}

/* Every rank reads every other: a short vector whole, and of a long one a slice, twice. */
static void allreduce_flat(int rank, uint64_t call)
{
    size_t slice = trial.bytes / (size_t) world.size;
    int step = (int) (call % 2) * 2;
    post(step, call, trial.bytes);
    if (trial.bytes <= 256) {
        read_posts(0, world.size, step, call, 0, trial.bytes);
        return;
    }
    read_posts(0, world.size, step, call, slice * (size_t) rank, slice);
    post(step + 1, call, slice);
    read_posts(0, world.size, step + 1, call, 0, slice);
}

static void allreduce_doubling(int rank, uint64_t call)
{
    for (int gap = 1, step = (int) (call % 2); gap < world.size; gap *= 2, step += 2) {
        post(step, call, trial.bytes);
        read_posts(rank ^ gap, 1, step, call, 0, trial.bytes);
    }
}

static void allreduce_engine(avxplus_port_t *comm)
{
    static const avxplus_reducer_t reducer = {.size = 8, .partial_size = 8, .kernel = pass_over};
    request_t request = {
        .task = {.reducer = &reducer,
                 .args = {AVXPLUS_ALLREDUCE, 0, input, output, trial.bytes / 8, NULL}}};
    prepare_request(&request, comm, AVXPLUS_BLOCKING, false);
    start_request(&request);
    if (await_request(&request) || !request.task.shared) {
        fail("shared memory did not serve the call");
    }
}

static void keep_most(double *most, double value) { *most = value > *most ? value : *most; }

static void make_calls(rank_t *rank)
{
    avxplus_port_t comm;
    if (trial.design == ENGINE) {
        open_comm(&comm, 0, everyone, world.size, true);
    }
    for (int call = 1; call <= trial.calls; call++) {
        rank->messages_out = rank->bytes_out = 0;
        if (call == trial.calls && world.watcher) {
            start_measuring();
        }
        if (trial.design == ENGINE) {
            allreduce_engine(&comm);
        } else {
            (trial.design == FLAT ? allreduce_flat : allreduce_doubling)(rank->number,
                                                                         (uint64_t) call);
        }
    }
    usage_t usage = world.watcher ? usage_so_far() : (usage_t){0};
    outcome->mean_lines += (double) usage.lines_read / world.size;
    outcome->all_bytes_crossed += (double) usage.bytes_crossed;
    keep_most(&outcome->lines, (double) usage.lines_read);
    outcome->mean_nanoseconds += usage.nanoseconds / world.size;
}

static void place_ranks(void)
{
    for (int i = 0; i < world.size; i++) {
        rank_t *rank = &world.ranks[everyone[i] = i];
        int seat = trial.round_robin ? i / trial.nodes : i % MOST_CORES;
        unsigned core =
            (unsigned) (trial.round_robin ? seat % 2 * MOST_CORES / 2 + seat / 2 : seat);
        unsigned socket = core / (MOST_CORES / 2);
        rank->node = trial.round_robin ? i % trial.nodes : i / MOST_CORES;
        rank->place =
            (avxplus_place_t){{socket, socket, core / (unsigned) trial.machine.cores_in_l3}};
        /* The budget sets the pieces' length, and not the bytes that a node sends. */
        rank->memory = trial.nodes == 1 ? 4 << 20 : 512 << 10;
        rank->reservable = SIZE_MAX;
    }
}

static void run_trial(void *unused)
{
    world.size = trial.nodes * MOST_CORES;
    world.ranks = zeroed((size_t) world.size * sizeof *world.ranks);
    world.settings.whole_bytes = trial.whole_bytes;
    everyone = zeroed((size_t) world.size * sizeof *everyone);
    input = zeroed(trial.bytes);
    output = zeroed(trial.bytes);
    place_ranks();
    if (trial.nodes == 1) {
        follow_caches(trial.machine.latencies);
    }
    open_ports();
    for (int i = 0; trial.design != ENGINE && i < world.size; i++) {
        memset(world.ranks[i].reserved_pages, true, world.ranks[i].memory / AVXPLUS_PAGE);
    }
    run_world(make_calls);
    for (int node = 0; node < trial.nodes; node++) {
        long bytes = 0;
        for (const rank_t *rank = world.ranks; rank < world.ranks + world.size; rank++) {
            keep_most(&outcome->messages, (double) rank->messages_out);
            bytes += rank->node == node ? rank->bytes_out : 0;
        }
        keep_most(&outcome->bytes_sent, (double) bytes);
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

static void report(const char *what, double count, double target)
{
    bool met = count > 0 && count <= target;
    printf("  %-62s %6.2f (at most %g)%s\n", what, count, target, met ? "" : " FAILED");
    misses += !met;
}

static void count(bool round_robin)
{
    enum { LONG = 4 << 20 };
    printf("Counted, for 2 sockets x 8 L3s x 8 cores, placed %s:\n",
           round_robin ? "round-robin" : "in blocks");
    outcome_t seen = measure((trial_t){milan, 1, round_robin, ENGINE, 8, .calls = 8});
    report("8 B: other ranks' cache lines read, mean", seen.mean_lines, 4);
    report("8 B: the same, most", seen.lines, 32);
    seen = measure((trial_t){milan, 1, round_robin, ENGINE, LONG, .calls = 1});
    report("4 MiB: bytes that cross between sockets, over the size", seen.all_bytes_crossed / LONG,
           2.5);
    seen = measure((trial_t){milan, 16, round_robin, ENGINE, 8, .calls = 2});
    report("16 nodes, 8 B: messages that a rank sends", seen.messages, 3);
    seen = measure((trial_t){milan, 16, round_robin, ENGINE, LONG, .calls = 1});
    report("16 nodes, 4 MiB: bytes that a node sends, over the size", seen.bytes_sent / LONG, 2);
}

/* Variant 0 is the machine as it is. The others halve or double one latency, or all. */
enum { VARIANTS = 1 + 2 * (DISTANCES + 1) };

static double modelled(const machine_t *machine, int variant, design_t design, size_t bytes,
                       size_t whole_bytes)
{
    trial_t wanted = {*machine, 1, false, design, bytes, whole_bytes, bytes > 4096 ? 2 : 6};
    for (int i = 0, changed = (variant - 1) / 2; variant && i < DISTANCES; i++) {
        wanted.machine.latencies[i] *= changed != i && changed != DISTANCES ? 1
                                       : variant % 2                        ? 0.5
                                                                            : 2;
    }
    return measure(wanted).mean_nanoseconds / 1000;
}

static const char *how_often(int wins)
{
    return wins == VARIANTS ? "always" : wins ? "sometimes" : "never";
}

/* The defaults rest on two rankings: groups beat the flat design, and a vector's length decides
 * between going whole and in slices. */
static void model(const machine_t *machine)
{
    static const size_t sizes[] = {8, 256, 16 << 10, 128 << 10};
    printf("Modelled, in microseconds, for a node like %s:\n%8s %8s %8s %9s   %-11s %-15s %s\n",
           machine->name, "bytes", "ours", "flat", "doubling", "beats flat", "beats doubling",
           "beats our other way");
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        size_t other_way = sizes[i] <= 256 ? 1 : AVXPLUS_MOST_WHOLE_BYTES;
        double times[VARIANTS][DESIGNS];
        int wins[DESIGNS] = {0};
        for (int v = 0; v < VARIANTS; v++) {
            for (design_t design = ENGINE; design < DESIGNS; design++) {
                times[v][design] = modelled(machine, v, design, sizes[i], 0);
                wins[design] += times[v][ENGINE] < times[v][design];
            }
            wins[ENGINE] += times[v][ENGINE] < modelled(machine, v, ENGINE, sizes[i], other_way);
        }
        bool holds = wins[FLAT] == VARIANTS && wins[ENGINE] == VARIANTS;
        printf("%8zu %8.2f %8.2f %9.2f   %-11s %-15s %s%s\n", sizes[i], times[0][ENGINE],
               times[0][FLAT], times[0][DOUBLING], how_often(wins[FLAT]), how_often(wins[DOUBLING]),
               how_often(wins[ENGINE]), holds ? "" : " FAILED");
        misses += !holds;
    }
}

int main(int argc, char **argv)
{
    outcome = shared_with_child(sizeof *outcome);
    if (argc == 2 && strcmp(argv[1], "counts") == 0) {
        count(false);
        count(true);
    } else if (argc == 2 && strcmp(argv[1], "model") == 0) {
        model(&milan);
        model(&ice_lake);
    } else {
        fprintf(stderr, "Usage: sim_count counts|model\n");
        return 2;
    }
    return misses > 0;
}
