/* Direct exchange, for long vectors: each player owns a slice, gets it from all the others, and
 * gives the total to those that want it. No port carries more than it must.
 *
 * Players take their turns in a circle, so that they do not all send to the same one at once. */
#include "ompi/avxplus/core/plans/builder.h"

/* The root of a Reduce owns no slice: its port is busy with the totals. */
static int slices(avxplus_kind_t kind, int players) { return players - (kind == AVXPLUS_REDUCE); }

static avxplus_slices_t slice_of(const avxplus_builder_t *b, int player)
{
    return avxplus_slice(b, player - (b->root_player >= 0 && player > b->root_player));
}

static int after(const avxplus_builder_t *b, int places)
{
    return (b->player + places) % b->players;
}

static int reduce_own_slice(avxplus_builder_t *b)
{
    for (int i = 1; i < b->players; i++) {
        if (after(b, i) != b->root_player) {
            avxplus_give_held(b, after(b, i), slice_of(b, after(b, i)));
        }
    }
    bool owns = b->player != b->root_player;
    for (int i = b->players - 1; owns && i > 0; i--) {
        avxplus_take_held(b, after(b, i), (avxplus_team_t){after(b, i), 1}, slice_of(b, b->player));
    }
    b->stage++;
    return owns ? avxplus_join_held(b, slice_of(b, b->player)) : AVXPLUS_NONE;
}

static bool wants_all(const avxplus_builder_t *b, int player)
{
    return b->root_player < 0 || player == b->root_player;
}

static int build(avxplus_builder_t *b)
{
    int own = reduce_own_slice(b);
    for (int i = 1; own != AVXPLUS_NONE && i < b->players; i++) {
        if (wants_all(b, after(b, i))) {
            avxplus_give(b, own, avxplus_rank_of(b, after(b, i)), slice_of(b, b->player));
        }
    }
    if (!wants_all(b, b->player)) {
        return AVXPLUS_NONE;
    }
    int first = b->plan->value_count;
    for (int i = b->players - 1; i > 0; i--) {
        avxplus_take(b, avxplus_rank_of(b, after(b, i)), slice_of(b, after(b, i)), AVXPLUS_FINAL);
    }
    b->stage++;
    avxplus_add_source(b, own, 1);
    for (int i = 0; i < b->players - 1; i++) {
        avxplus_add_source(b, first + i, 1);
    }
    return avxplus_add_assembly(b, b->slices);
}

static double cost(const avxplus_shape_t *shape)
{
    int others = shape->players - 1, ports = shape->by_rank ? shape->most_members : 1;
    if (avxplus_scans(shape->kind) || (shape->kind == AVXPLUS_REDUCE && others < 2)) {
        return INFINITY;
    }
    double share = 1.0 / slices(shape->kind, shape->players);
    double in = others * avxplus_sending(shape, share, shape->node_partials);
    double out = others * avxplus_sending(shape, share, ports);
    /* A root's totals come in while its input still goes out. */
    return 2 * AVXPLUS_LATENCY + in + (shape->kind == AVXPLUS_REDUCE ? out / shape->rounds : out)
           + avxplus_combining(shape, 1);
}

static double cost_of_blocks(const avxplus_shape_t *shape)
{
    int stripes = shape->by_rank ? 1 : shape->most_members;
    double blocks = (double) stripes * shape->players;
    return shape->even_blocks
               ? AVXPLUS_LATENCY + avxplus_combining(shape, 1)
                     + (blocks - stripes) * avxplus_sending(shape, 1 / blocks, shape->node_partials)
               : INFINITY;
}

static int stages(int players) { return 2; }

const avxplus_algorithm_t avxplus_direct = {"direct", cost, stages, slices, .build = build};
const avxplus_algorithm_t avxplus_direct_blocks = {"direct", cost_of_blocks,   stages,
                                                   slices,   reduce_own_slice, .by_block = true};
