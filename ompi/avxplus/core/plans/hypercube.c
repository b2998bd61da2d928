/* A scan on a hypercube, for short vectors and within a node. In each group of ranks, every rank
 * gets the totals of the parts before its own, and joins them to its result. If a larger group will
 * need this one's total, it gets the later parts' too. That is the fixed tree without the later
 * ranks. */
#include "ompi/avxplus/core/plans/builder.h"

/* A group with up to this many leaves has parts that all read each other. */
enum { TWO_LEVELS = AVXPLUS_GROUP_SIZE * AVXPLUS_GROUP_SIZE / 2 };

typedef struct {
    int prefix, total;
} sums_t;

static bool lies_in_one_node(const avxplus_topology_t *t, avxplus_team_t team)
{
    int member = avxplus_member_of(t, team.first), last = member + team.count - 1;
    return member >= 0 && last < t->members && t->member_ranks[last] == team.first + team.count - 1;
}

/* Also says where the group's ranks post. */
static __attribute__((noinline)) int count_parts(const avxplus_builder_t *b, avxplus_team_t team,
                                                 avxplus_which_slot_t *slot)
{
    avxplus_group_t parts[AVXPLUS_GROUP_SIZE];
    bool near = b->key.shared && lies_in_one_node(b->topology, team);
    *slot = !near || avxplus_leaves(team.count) > TWO_LEVELS ? AVXPLUS_NO_SLOT
            : team.count <= AVXPLUS_GROUP_SIZE               ? AVXPLUS_FIRST_SLOT
                                                             : AVXPLUS_SECOND_SLOT;
    return avxplus_split(b, (avxplus_group_t){false, team.first, team.count},
                         near || team.count == 3, parts);
}

static void give_total(avxplus_builder_t *b, int total, avxplus_team_t own, avxplus_team_t other)
{
    for (int taker = other.first; taker < other.first + other.count; taker++) {
        if (avxplus_giver_in(own, other, taker) == b->topology->rank) {
            avxplus_give(b, total, taker, b->slices);
        }
    }
}

/* Joins the totals of the first `before` parts to this rank's own value, and `after` more to that.
 * The totals are consecutive values. */
static int join(avxplus_builder_t *b, int first, int before, int own, int after, int parts)
{
    for (int i = 0; i <= before + after; i++) {
        avxplus_add_source(b, i == before ? own : first + i - (i > before), 1);
    }
    return avxplus_add_sum(b, b->slices, parts);
}

static sums_t scan(avxplus_builder_t *b, avxplus_team_t team, bool wants_total, int stage)
{
    if (team.count == 1) {
        return (sums_t){b->key.kind == AVXPLUS_SCAN ? b->input : AVXPLUS_NONE, b->input};
    }
    avxplus_which_slot_t slot;
    int rank = b->topology->rank, parts = count_parts(b, team, &slot);
    int mine = avxplus_part_with(team, parts, rank);
    avxplus_team_t own = avxplus_team_part(team, parts, mine);
    sums_t sums = scan(b, own, wants_total || mine < parts - 1, stage - 1);
    b->stage = stage;
    b->slot = slot;
    for (int part = parts - 1; part >= (wants_total ? 0 : mine); part--) {
        if (part != mine) {
            give_total(b, sums.total, own, avxplus_team_part(team, parts, part));
        }
    }
    int first = b->plan->value_count;
    for (int part = 0; part < (wants_total ? parts : mine); part++) {
        avxplus_team_t other = avxplus_team_part(team, parts, part);
        if (part != mine) {
            avxplus_take(b, avxplus_giver_in(other, own, rank), b->slices,
                         other.count == 1 ? AVXPLUS_RAW : AVXPLUS_PARTIAL);
        }
    }
    b->stage++;
    bool are_alike = wants_total && mine == parts - 1 && sums.prefix == sums.total;
    int total =
        wants_total ? join(b, first, mine, sums.total, parts - 1 - mine, parts) : AVXPLUS_NONE;
    return (sums_t){are_alike ? total
                    : mine    ? join(b, first, mine, sums.prefix, 0, parts)
                              : sums.prefix,
                    total};
}

int avxplus_scan_ranks(avxplus_builder_t *b, int first, int count)
{
    return scan(b, (avxplus_team_t){first, count}, false, b->stage + avxplus_height(count) - 1)
        .prefix;
}

static int build(avxplus_builder_t *b) { return avxplus_scan_ranks(b, 0, b->players); }

static double cost(const avxplus_shape_t *shape)
{
    int height = avxplus_height(shape->players);
    int between_nodes = avxplus_height((shape->players - 1) / shape->most_members + 1);
    return avxplus_scans(shape->kind) && shape->by_rank
               ? between_nodes
                         * (AVXPLUS_LATENCY + shape->most_members * avxplus_sending(shape, 1, 1))
                     + avxplus_combining(shape, height)
               : INFINITY;
}

const avxplus_algorithm_t avxplus_hypercube = {"hypercube", cost, avxplus_height, .build = build,
                                               .overtakes_input = true};
