#include "ompi/avxplus/core/choose_network.h"

#include <limits.h>
#include <math.h>

#include "ompi/avxplus/core/plans/exchange.h"

/* The cheapest of these serves a long call. */
static const struct {
    const avxplus_algorithm_t *algorithm;
    int radix, sides;
} ways[] = {{&avxplus_doubling, .radix = 2},    {&avxplus_doubling, .radix = 4},
            {&avxplus_tree, .radix = 2},        {&avxplus_tree, .radix = 4},
            {.algorithm = &avxplus_direct},     {.algorithm = &avxplus_direct_blocks},
            {&avxplus_grid, .sides = 2},        {&avxplus_grid, .sides = 3},
            {&avxplus_grid, .sides = 4},        {&avxplus_grid, .sides = 5},
            {&avxplus_grid_blocks, .sides = 2}, {&avxplus_grid_blocks, .sides = 3},
            {&avxplus_grid_blocks, .sides = 4}, {&avxplus_grid_blocks, .sides = 5},
            {.algorithm = &avxplus_hypercube},  {.algorithm = &avxplus_transpose},
            {.algorithm = &avxplus_inorder}};

enum { WAY_COUNT = sizeof ways / sizeof *ways };

enum {
    /* A network card needs messages this long, and from so many cores. */
    FULL_MESSAGE_BYTES = 32 << 10,
    WANTED_SENDERS = 8,
    LEAST_MESSAGE_BYTES = 1 << 10,
    /* The results of a one-way call overlap with its inputs only if there are several rounds. That
     * is worth fewer senders to a scan, and shorter messages to a Reduce. */
    ONE_WAY_ROUNDS = 4,
    LEAST_REDUCE_MESSAGE_BYTES = 12 << 10,
    /* A poll can rely on only one round, so a very long call that is polled has long ones. */
    POLLED_ROUND_BYTES = 1 << 20,
    /* A scan's round must fit the staging whole. */
    SCAN_ROUND_BYTES = 1 << 20,
    /* Each peer on another node may cost a socket. */
    FEW_NODES = 64,
    PEERS_ON_FEW_NODES = 32,
    PEERS_ON_MANY_NODES = 96
};

bool avxplus_is_algorithm(const char *name)
{
    for (int i = 0; i < WAY_COUNT; i++) {
        if (strcmp(ways[i].algorithm->name, name) == 0) {
            return true;
        }
    }
    return false;
}

/* The largest radix for which every node has the carriers. A user's function would have to be
 * called too often. */
int avxplus_radix_across_nodes(const avxplus_question_t *call, const avxplus_topology_t *topology)
{
    int radix = AVXPLUS_LEADERS_RADIX;
    if (!call->reducer->kernel || topology->nodes < 2 * radix) {
        return radix;
    }
    int carriers = avxplus_min(topology->least_members, AVXPLUS_MOST_CARRIERS);
    while (2 * radix - 1 <= carriers * AVXPLUS_PARTS_OF_A_CARRIER) {
        radix *= 2;
    }
    return radix;
}

static avxplus_shape_t shape_of(const avxplus_question_t *call, const avxplus_topology_t *topology,
                                const avxplus_settings_t *settings, const avxplus_plan_key_t *key)
{
    avxplus_shape_t shape = {.key = key,
                             .participants = topology->nodes,
                             .latency = AVXPLUS_USUAL_LATENCY,
                             .bytes = (double) avxplus_partial_bytes_of(call),
                             .rounds = 1,
                             .most_members = topology->most_members,
                             .in_blocks = topology->in_blocks,
                             .participants_on_node = 1,
                             .node_partials = 1,
                             .team_partials = 1};
    if (settings->latency) {
        shape.latency = (double) settings->latency;
    }
    if (key->by_rank) {
        shape.participants = topology->ranks;
        shape.participants_on_node = topology->most_members;
        shape.node_partials = topology->most_members;
        shape.team_partials = topology->most_members;
    } else if (key->fixed) {
        shape.node_partials = topology->most_in_a_node;
        shape.team_partials = topology->most_in_nodes;
    }
    return shape;
}

/* The peers that a sliced plan may give a rank. The whole plan has some others. test/sim counts
 * that they stay within the bound together. */
static int peers_allowed(const avxplus_topology_t *topology, avxplus_kind_t kind)
{
    int bound = topology->nodes <= FEW_NODES ? PEERS_ON_FEW_NODES : PEERS_ON_MANY_NODES;
    if (topology->ranks - topology->least_members <= bound) {
        return INT_MAX;
    }
    if (avxplus_scans(kind)) {
        int in_hypercube = topology->in_blocks ? topology->nodes : topology->ranks;
        return bound - 2 * avxplus_height(in_hypercube);
    }
    return bound - bound / 4;
}

/* Into how many shares a stripe falls. A share is the slices of one participant, and the shortest
 * message has a piece of each. */
static size_t shares_in_stripe(const avxplus_shape_t *shape)
{
    int slices = avxplus_slices_in_stripe(shape->key, shape->participants);
    return (size_t) avxplus_min(slices, shape->participants);
}

/* The bytes of a round. On many nodes it grows, so that its messages stay long. */
static size_t round_bytes_for(const avxplus_shape_t *shape)
{
    if (avxplus_scans(shape->key->kind)) {
        return SCAN_ROUND_BYTES;
    }
    if (shape->key->by_rank) {
        return AVXPLUS_NETWORK_ROUND_BYTES;
    }
    size_t stripes = WANTED_SENDERS;
    if (avxplus_is_by_block(shape->key)) {
        stripes = (size_t) shape->most_members;
    }
    size_t full_bytes = stripes * shares_in_stripe(shape) * FULL_MESSAGE_BYTES;
    /* A leader keeps a round of each partial result. */
    return avxplus_larger(AVXPLUS_NETWORK_ROUND_BYTES, full_bytes / (size_t) shape->node_partials);
}

/* One way to slice a call between nodes. */
typedef struct {
    avxplus_plan_key_t key;
    size_t piece_bytes, least_piece_bytes;
    double cost;
    bool is_forced; /* the user has named its algorithm, and that suits the call */
    bool has_few_peers;
} candidate_t;

/* A rank of a small node leads several stripes, and has the peers of each. */
static void choose_stripes(const avxplus_question_t *call, const avxplus_topology_t *topology,
                           const avxplus_shape_t *shape, candidate_t *candidate)
{
    avxplus_plan_key_t *key = &candidate->key;
    int most_led =
        peers_allowed(topology, key->kind) / key->algorithm->peers(key, shape->participants);
    size_t most_stripes = (size_t) most_led * (size_t) topology->least_members;
    if (key->by_rank) {
        key->stripes = 1;
    } else if (avxplus_is_by_block(key)) {
        key->stripes = topology->most_members;
    } else {
        size_t rounds = avxplus_scans(key->kind) ? ONE_WAY_ROUNDS : 1;
        size_t round_bytes =
            avxplus_smaller(avxplus_bytes_of(call) / rounds, round_bytes_for(shape));
        size_t full_stripes = round_bytes / shares_in_stripe(shape) / FULL_MESSAGE_BYTES;
        key->stripes =
            avxplus_clamp(avxplus_smaller(full_stripes, most_stripes), topology->most_members);
    }
    candidate->has_few_peers = (size_t) key->stripes <= most_stripes;
}

/* Returns the number of rounds. */
static size_t choose_pieces(const avxplus_question_t *call, const avxplus_shape_t *shape,
                            candidate_t *candidate)
{
    const avxplus_plan_key_t *key = &candidate->key;
    size_t shares = shares_in_stripe(shape) * (size_t) key->stripes;
    size_t share_bytes = avxplus_bytes_of(call) / shares + 1;
    size_t message_bytes = AVXPLUS_MESSAGE_BYTES;
    if (key->kind == AVXPLUS_REDUCE && key->algorithm == &avxplus_direct) {
        int rounds = avxplus_clamp(share_bytes / LEAST_REDUCE_MESSAGE_BYTES, ONE_WAY_ROUNDS);
        size_t rounded_up = share_bytes / (size_t) rounds + 2 * (size_t) AVXPLUS_LINE;
        message_bytes = avxplus_smaller(message_bytes, rounded_up);
    }
    if (call->form != AVXPLUS_BLOCKING && avxplus_bytes_of(call) > AVXPLUS_NETWORK_ROUND_BYTES) {
        message_bytes = avxplus_larger(message_bytes, POLLED_ROUND_BYTES / shares);
    }
    message_bytes = avxplus_smaller(message_bytes, round_bytes_for(shape) / shares);
    message_bytes = avxplus_larger(message_bytes, LEAST_MESSAGE_BYTES);
    size_t least_bytes = message_bytes >= FULL_MESSAGE_BYTES ? FULL_MESSAGE_BYTES : 0;

    size_t slices = (size_t) avxplus_slices_in_stripe(key, shape->participants);
    size_t pieces_in_message = slices / shares_in_stripe(shape);
    candidate->piece_bytes = message_bytes / pieces_in_message;
    candidate->least_piece_bytes = avxplus_divide_up(least_bytes, pieces_in_message);
    return avxplus_count_pieces(share_bytes, message_bytes, least_bytes);
}

static bool is_better(const candidate_t *candidate, const candidate_t *best)
{
    if (candidate->is_forced != best->is_forced) {
        return candidate->is_forced;
    }
    if (candidate->has_few_peers != best->has_few_peers) {
        return candidate->has_few_peers;
    }
    return candidate->cost < best->cost;
}

static void consider(const avxplus_question_t *call, const avxplus_topology_t *topology,
                     const avxplus_settings_t *settings, avxplus_plan_key_t key, bool even_blocks,
                     candidate_t *best)
{
    candidate_t candidate = {.key = key};
    avxplus_shape_t shape = shape_of(call, topology, settings, &candidate.key);
    shape.even_blocks = even_blocks;
    if (!key.algorithm->suits(&shape)) {
        return;
    }
    choose_stripes(call, topology, &shape, &candidate);
    shape.rounds = (double) choose_pieces(call, &shape, &candidate);
    candidate.cost = key.algorithm->cost(&shape);
    candidate.is_forced =
        settings->algorithm && strcmp(key.algorithm->name, settings->algorithm) == 0;
    if (is_better(&candidate, best)) {
        *best = candidate;
    }
}

static candidate_t choose_sliced(const avxplus_question_t *call, const avxplus_topology_t *topology,
                                 const avxplus_settings_t *settings, avxplus_plan_key_t key)
{
    /* Ranks take part one by one only where nodes cannot combine much of the fixed tree. */
    bool may_go_by_rank = avxplus_scans(key.kind) || (key.fixed && topology->most_in_nodes > 1);
    bool even_blocks = avxplus_has_even_blocks(call, topology);
    candidate_t best = {.cost = INFINITY};
    for (int i = 0; i < WAY_COUNT; i++) {
        key.algorithm = ways[i].algorithm;
        key.radix = ways[i].radix;
        key.sides = ways[i].sides;
        key.by_rank = false;
        consider(call, topology, settings, key, even_blocks, &best);
        if (may_go_by_rank) {
            key.by_rank = true;
            consider(call, topology, settings, key, even_blocks, &best);
        }
    }
    assert(best.cost < INFINITY);
    return best;
}

/* One message of the whole plan may carry several partial results. */
bool avxplus_fits_whole(const avxplus_question_t *call, const avxplus_topology_t *topology,
                        const avxplus_choice_t *choice)
{
    const avxplus_plan_key_t *key = &choice->whole_key;
    size_t bytes = avxplus_partial_bytes_of(call);
    if (key->ends_in_blocks && topology->most_members == 1
        && avxplus_parts_in_step(topology->nodes, key->radix) == topology->nodes) {
        /* The call's scratch still grows with the whole vector. */
        size_t block = avxplus_longest_window(call->args, topology->ranks);
        bytes = avxplus_larger(block * call->reducer->partial_size, bytes / 2);
    }
    if (key->fixed && !key->by_rank) {
        bytes *= (size_t) topology->most_in_nodes;
    }
    if (avxplus_has_helpers(key)) {
        bytes *= AVXPLUS_PARTS_OF_A_CARRIER;
    }
    return bytes <= choice->room;
}

/* A sliced call first follows the whole plan with no data. If it is one-way, a reply then comes
 * back the same way. */
static double cost_of_headers(avxplus_shape_t shape)
{
    shape.bytes = 0;
    double cost = shape.key->algorithm->cost(&shape);
    if (avxplus_hears_all(shape.key->kind)) {
        return cost;
    }
    return 2 * cost;
}

bool avxplus_goes_whole_across_nodes(const avxplus_question_t *call,
                                     const avxplus_topology_t *topology,
                                     const avxplus_settings_t *settings, avxplus_choice_t *choice)
{
    avxplus_shape_t shape = shape_of(call, topology, settings, &choice->whole_key);
    bool fits = avxplus_fits_whole(call, topology, choice);
    if (settings->whole_bytes && shape.bytes > (double) settings->whole_bytes) {
        fits = false;
    }
    bool is_tiny = shape.bytes * shape.team_partials <= avxplus_least_message(&shape);
    if (fits && (settings->whole_bytes || is_tiny)) {
        return true;
    }
    /* What the data costs in the whole plan. No sliced plan costs less than the latency. */
    double data_cost = INFINITY;
    if (fits) {
        data_cost = shape.key->algorithm->cost(&shape) - cost_of_headers(shape);
    }
    if (data_cost <= shape.latency && !settings->algorithm) {
        return true;
    }
    candidate_t sliced = choose_sliced(call, topology, settings, choice->sliced_key);
    choice->sliced_key = sliced.key;
    choice->piece_bytes = sliced.piece_bytes;
    choice->least_piece_bytes = sliced.least_piece_bytes;
    /* A forced algorithm counts as free, but its headers do not. */
    if (sliced.is_forced) {
        return data_cost < 0;
    }
    return data_cost <= sliced.cost;
}
