/* A scan of a long vector: each player owns a slice, gets it from all the others, scans it alone,
 * and gives each player its part of the results. A port carries twice the vector, however many the
 * players. The results follow the fixed tree over the players.
 *
 * Among nodes the scan is exclusive, and stack.c adds the node's own ranks. */
#include "ompi/avxplus/core/plans/builder.h"

#include <stdlib.h>

static int after(const avxplus_builder_t *b, int places)
{
    return (b->player + places) % b->players;
}

/* 1 if a player's result leaves out its own value. */
static int lag(const avxplus_builder_t *b)
{
    return !b->key.by_rank || b->key.kind == AVXPLUS_EXSCAN;
}

/* The totals of the subtrees before the one at hand, from the nearest back. */
typedef struct before {
    const struct before *earlier;
    int total, count;
} before_t;

static void add_earlier(avxplus_builder_t *b, const before_t *before)
{
    if (before) {
        add_earlier(b, before->earlier);
        avxplus_add_source(b, before->total, before->count);
    }
}

/* Replaces the held value of each player with the total up to it. Returns the team's total, unless
 * the team is the last. */
static int scan(avxplus_builder_t *b, avxplus_team_t team, const before_t *before)
{
    avxplus_slices_t slice = avxplus_slice(b, b->player);
    if (team.count == 1) {
        if (team.first >= b->held_count) {
            return AVXPLUS_NONE;
        }
        int own = b->held[team.first].value;
        add_earlier(b, &(before_t){before, own, 1});
        b->held[team.first].value = avxplus_add_sum(b, slice, b->players);
        return own;
    }
    avxplus_team_t left = avxplus_team_part(team, 2, 0), right = avxplus_team_part(team, 2, 1);
    before_t first = {before, scan(b, left, before), left.count};
    int second = scan(b, right, &first);
    if (team.first + team.count == b->players) {
        return AVXPLUS_NONE;
    }
    avxplus_add_source(b, first.total, left.count);
    avxplus_add_source(b, second, right.count);
    return avxplus_add_sum(b, slice, team.count);
}

static void scan_own_slice(avxplus_builder_t *b)
{
    int givers = b->players - lag(b);
    for (int i = 1; b->player < givers && i < b->players; i++) {
        avxplus_give_held(b, after(b, i), avxplus_slice(b, after(b, i)));
    }
    b->held_count = b->player < givers ? b->held_count : 0;
    for (int i = b->players - 1; i > 0; i--) {
        if (after(b, i) < givers) {
            avxplus_take_held(b, after(b, i), (avxplus_team_t){after(b, i), 1},
                              avxplus_slice(b, b->player));
        }
    }
    b->stage++;
    qsort(b->held, (size_t) b->held_count, sizeof *b->held, avxplus_compare_subtrees);
    scan(b, (avxplus_team_t){0, b->players}, NULL);
}

static int build(avxplus_builder_t *b)
{
    scan_own_slice(b);
    for (int i = 1; i < b->players; i++) {
        if (after(b, i) > 0) {
            avxplus_give(b, b->held[after(b, i) - lag(b)].value, avxplus_rank_of(b, after(b, i)),
                         avxplus_slice(b, b->player));
        }
    }
    if (b->player == 0) {
        return lag(b) ? AVXPLUS_NONE : b->input;
    }
    int first = b->plan->value_count;
    avxplus_content_t content = avxplus_content_of(b, (avxplus_team_t){0, b->player + 1 - lag(b)});
    for (int i = b->players - 1; i > 0; i--) {
        avxplus_take(b, avxplus_rank_of(b, after(b, i)), avxplus_slice(b, after(b, i)), content);
    }
    b->stage++;
    avxplus_add_source(b, b->held[b->player - lag(b)].value, 1);
    for (int i = 0; i < b->players - 1; i++) {
        avxplus_add_source(b, first + i, 1);
    }
    return avxplus_add_assembly(b, b->slices);
}

static double cost(const avxplus_shape_t *shape)
{
    if (!avxplus_scans(shape->kind) || (shape->fixed && !shape->by_rank)) {
        return INFINITY;
    }
    return 2
               * (AVXPLUS_LATENCY
                  + (shape->players - 1)
                        * avxplus_sending(shape, 1.0 / shape->players, shape->node_partials))
           + avxplus_combining(shape, avxplus_height(shape->players));
}

static int stages(int players) { return 2; }
static int slices(avxplus_kind_t kind, int players) { return players; }

const avxplus_algorithm_t avxplus_transpose = {"transpose", cost,  stages,
                                               slices,      build, .overtakes_input = true};
