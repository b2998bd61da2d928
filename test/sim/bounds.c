/* Usage: sim_bounds LEAST_NODES MOST_NODES
 *
 * Asks the chooser about calls on made-up nodes, builds every rank's plans, and fails if one breaks
 * a bound. Nothing runs, so the nodes can be thousands. */
#include "world.h"

#include <stdio.h>
#include <stdlib.h>

enum { SHORT = 8, MOST_RANKS = 4096, MOST_STAGES = 64 };

typedef struct {
    const char *name;
    int members, members_of_last;
    bool is_round_robin;
} layout_t;

static const layout_t layouts[] = {{"1", 1, 1, false},       {"2", 2, 2, false},
                                   {"3", 3, 3, false},       {"6", 6, 6, false},
                                   {"6, or 1", 6, 1, false}, {"8, or 5", 8, 5, false},
                                   {"4 in turn", 4, 4, true}};

static const size_t lengths[] = {SHORT, 32 << 10, 1 << 20, 64 << 20};
static const avxplus_kind_t kinds[] = {AVXPLUS_ALLREDUCE, AVXPLUS_REDUCE,
                                       AVXPLUS_REDUCE_SCATTER_BLOCK, AVXPLUS_SCAN};

/* The most of any rank, with other nodes. */
typedef struct {
    int peers, sends_in_step;
} counts_t;

static avxplus_topologies_t topologies = {.lock = PTHREAD_MUTEX_INITIALIZER};
static int misses;

static void skip_sum(const void *a, const void *b, void *out, int *count,
                     struct ompi_datatype_t **type, struct ompi_op_base_module_1_0_0_t *module)
{
}

static void open_topology(avxplus_topology_t *topology, const layout_t *layout, int nodes)
{
    *topology =
        (avxplus_topology_t){.ranks = (nodes - 1) * layout->members + layout->members_of_last};
    uint64_t *node_ids = calloc((size_t) topology->ranks, sizeof *node_ids);
    for (int rank = 0; rank < topology->ranks; rank++) {
        int node = layout->is_round_robin ? rank % nodes : rank / layout->members;
        node_ids[rank] = (uint64_t) node;
    }
    avxplus_open_topology(topology, node_ids, &topologies);
    free(node_ids);
}

/* The topology of rank 0, as another rank has it. `places` has room for its members. */
static avxplus_topology_t seen_by(avxplus_topology_t topology, int rank, avxplus_placed_t *places)
{
    int node = topology.node_of[rank];
    topology.rank = rank;
    topology.member_ranks = topology.by_node + topology.node_start[node];
    topology.members = avxplus_ranks_on(&topology, node, 1);
    topology.member = avxplus_member_of(&topology, rank);
    topology.by_place = places;
    for (int member = 0; member < topology.members; member++) {
        places[member] = (avxplus_placed_t){.rank = topology.member_ranks[member]};
    }
    return topology;
}

/* `last_met` is by rank: who has last counted it, plus one. */
static bool is_new_peer(const avxplus_topology_t *topology, int *last_met, int peer)
{
    if (avxplus_member_of(topology, peer) >= 0 || last_met[peer] == topology->rank + 1) {
        return false;
    }
    last_met[peer] = topology->rank + 1;
    return true;
}

static void count_plan(const avxplus_topology_t *topology, const avxplus_plan_key_t *key,
                       int *last_met, counts_t *counts)
{
    avxplus_plan_t *plan = avxplus_make_plan(topology, key);
    int sends_by_stage[MOST_STAGES] = {0};
    for (const avxplus_send_t *send = plan->sends; send < plan->sends + plan->send_count; send++) {
        counts->peers += is_new_peer(topology, last_met, send->receiver.rank);
        bool crosses = avxplus_member_of(topology, send->receiver.rank) < 0;
        if (crosses && !key->stripes && !send->receiver.joins) {
            sends_by_stage[send->stage]++;
            counts->sends_in_step = avxplus_max(counts->sends_in_step, sends_by_stage[send->stage]);
        }
    }
    for (int i = 0; i < plan->value_count; i++) {
        if (plan->values[i].origin == AVXPLUS_RECEIVED) {
            counts->peers += is_new_peer(topology, last_met, plan->values[i].sender.rank);
        }
    }
    avxplus_put_plan(plan);
}

static counts_t count_call(const avxplus_topology_t *first, const avxplus_choice_t *choice)
{
    counts_t most = {0};
    int *last_met = calloc((size_t) first->ranks, sizeof *last_met);
    avxplus_placed_t *places = calloc((size_t) first->most_members, sizeof *places);
    for (int rank = 0; rank < first->ranks; rank++) {
        avxplus_topology_t topology = seen_by(*first, rank, places);
        counts_t own = {0};
        count_plan(&topology, &choice->whole_key, last_met, &own);
        if (choice->is_long) {
            count_plan(&topology, &choice->sliced_key, last_met, &own);
        }
        most.peers = avxplus_max(most.peers, own.peers);
        most.sends_in_step = avxplus_max(most.sends_in_step, own.sends_in_step);
    }
    free(places);
    free(last_met);
    return most;
}

/* The root is neither on the first node nor the first rank of its own. */
static avxplus_choice_t choose(const avxplus_topology_t *topology, avxplus_kind_t kind,
                               size_t bytes, bool deterministic)
{
    static const avxplus_reducer_t reducer = {.size = 8, .partial_size = 8, .kernel = skip_sum};
    avxplus_args_t args = {.kind = kind, .root = topology->ranks - 1, .count = bytes / 8};
    if (avxplus_scatters(kind)) {
        args.count = avxplus_round_up(args.count, (size_t) topology->ranks);
    }
    avxplus_question_t question = {&args, &reducer, AVXPLUS_BLOCKING, deterministic, false};
    avxplus_choice_t choice;
    avxplus_choose(&question, topology, &(avxplus_settings_t){0}, &choice);
    return choice;
}

static bool is_same_way(const avxplus_choice_t *a, const avxplus_choice_t *b)
{
    return a->is_long == b->is_long && avxplus_same_key(&a->whole_key, &b->whole_key)
           && (!a->is_long || avxplus_same_key(&a->sliced_key, &b->sliced_key));
}

static int most_peers_for(int nodes) { return nodes <= 64 ? 32 : 96; }
static int most_sends_for(int nodes) { return avxplus_is_power_of_two(nodes) ? 3 : 6; }

static void check_kind(const avxplus_topology_t *topology, const layout_t *layout,
                       avxplus_kind_t kind, bool deterministic, counts_t *most)
{
    avxplus_choice_t last = {0};
    for (int i = 0; i < COUNT_OF(lengths); i++) {
        avxplus_choice_t choice = choose(topology, kind, lengths[i], deterministic);
        if (i > 0 && is_same_way(&choice, &last)) {
            continue;
        }
        last = choice;
        counts_t counts = count_call(topology, &choice);
        if (avxplus_scans(kind)) {
            counts.sends_in_step = 0; /* a scan takes one level at a time */
        }
        if (counts.peers > most_peers_for(topology->nodes)
            || counts.sends_in_step > most_sends_for(topology->nodes)) {
            printf("FAILED: %d x %s, kind %d, %zu bytes%s: %d peers, %d sends in a step, by %s\n",
                   topology->nodes, layout->name, kind, lengths[i],
                   deterministic ? ", deterministic" : "", counts.peers, counts.sends_in_step,
                   (choice.is_long ? choice.sliced_key : choice.whole_key).algorithm->name);
            misses++;
        }
        most->peers = avxplus_max(most->peers, counts.peers);
        most->sends_in_step = avxplus_max(most->sends_in_step, counts.sends_in_step);
    }
}

static void check_nodes(int nodes)
{
    counts_t most = {0};
    for (const layout_t *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++) {
        if (nodes * layout->members > MOST_RANKS) {
            continue;
        }
        avxplus_topology_t topology;
        open_topology(&topology, layout, nodes);
        for (int i = 0; i < COUNT_OF(kinds); i++) {
            check_kind(&topology, layout, kinds[i], false, &most);
            if (layout->members > 1) {
                check_kind(&topology, layout, kinds[i], true, &most);
            }
        }
        avxplus_close_topology(&topology, &topologies);
    }
    printf("%d nodes: peers %d (%d); sends in a short call's step %d (%d)\n", nodes, most.peers,
           most_peers_for(nodes), most.sends_in_step, most_sends_for(nodes));
    misses += most.peers == 0;
}

/* 64 MiB on 100 nodes of 96 ranks. */
static void check_senders(void)
{
    avxplus_topology_t topology;
    open_topology(&topology, &(layout_t){"96", 96, 96, false}, 100);
    avxplus_choice_t choice = choose(&topology, AVXPLUS_ALLREDUCE, 64 << 20, false);
    size_t slices = (size_t) avxplus_slices_in_stripe(&choice.sliced_key, topology.nodes);
    size_t share_bytes = choice.least_piece_bytes * slices / (size_t) topology.nodes;
    bool holds = choice.sliced_key.stripes >= 8 && share_bytes >= 32 << 10;
    printf("100 x 96, 64 MiB: %d senders a node, and messages of %zu bytes or more%s\n",
           choice.sliced_key.stripes, share_bytes, holds ? "" : " FAILED");
    misses += !holds;
    avxplus_close_topology(&topology, &topologies);
}

/* 131,072 ranks. A communicator that is placed otherwise must get its own. */
static void check_sharing(void)
{
    avxplus_topology_t first, second, other;
    open_topology(&first, &(layout_t){"128", 128, 128, false}, 1024);
    open_topology(&second, &(layout_t){"128", 128, 128, false}, 1024);
    open_topology(&other, &(layout_t){"128 in turn", 128, 128, true}, 1024);
    bool holds = first.node_of == second.node_of && first.by_node == second.by_node
                 && first.subtrees == second.subtrees && other.node_of[1] == 1;
    avxplus_close_topology(&first, &topologies);
    holds = holds && second.node_of[128] == 1;
    avxplus_close_topology(&second, &topologies);
    avxplus_close_topology(&other, &topologies);
    holds = holds && !topologies.first;
    printf("1,024 x 128: like communicators share a topology%s\n", holds ? "" : " FAILED");
    misses += !holds;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "Usage: sim_bounds LEAST_NODES MOST_NODES\n");
        return 2;
    }
    printf("Counted from the plans, with the bounds in brackets.\n");
    check_senders();
    check_sharing();
    for (int nodes = atoi(argv[1]); nodes <= atoi(argv[2]); nodes++) {
        check_nodes(nodes);
    }
    return misses > 0;
}
