/* Direct exchange along each side of a grid, for an Allreduce whose slices would be too many and
 * too short to send one by one. A player sends about 4 sqrt(N) messages, and barely more bytes.
 *
 * The rows are subtrees, and need not be equally long. Each player of a row reduces a range of
 * slices for that row. Each player of all then reduces one slice over the rows. The totals go back
 * the same way. */
#include "ompi/avxplus/core/plans/builder.h"

enum { LEAST_PLAYERS = 8 };

static int rows_for(int players) { return 1 << avxplus_height(players) / 2; }

static avxplus_team_t row_at(const avxplus_builder_t *b, int index)
{
    int rows = rows_for(b->players);
    return avxplus_team_part((avxplus_team_t){0, b->players}, rows, index % rows);
}

/* The slices that a player reduces for its row, and the player of a row that has a slice. */
static avxplus_slices_t range_of(const avxplus_builder_t *b, avxplus_team_t row, int player)
{
    size_t before = (size_t) (player - row.first), all = (size_t) b->players;
    return (avxplus_slices_t){
        b->slices.first + (int) avxplus_divide_up(before * all, (size_t) row.count),
        b->slices.first + (int) avxplus_divide_up((before + 1) * all, (size_t) row.count)};
}

static int holder_in(const avxplus_builder_t *b, avxplus_team_t row, int slice)
{
    return row.first + (int) ((long) slice * row.count / b->players);
}

static int mate(const avxplus_builder_t *b, avxplus_team_t row, int places)
{
    return row.first + (b->player - row.first + places) % row.count;
}

static void reduce_in_row(avxplus_builder_t *b, avxplus_team_t row)
{
    avxplus_slices_t own = range_of(b, row, b->player);
    for (int i = 1; i < row.count; i++) {
        avxplus_give_held(b, mate(b, row, i), range_of(b, row, mate(b, row, i)));
    }
    for (int i = row.count - 1; i > 0; i--) {
        avxplus_take_held(b, mate(b, row, i), (avxplus_team_t){mate(b, row, i), 1}, own);
    }
    b->stage++;
    avxplus_join_held(b, own);
}

static int reduce_over_rows(avxplus_builder_t *b, int own_row)
{
    avxplus_slices_t own = range_of(b, row_at(b, own_row), b->player);
    int length = own.end - own.first;
    for (int i = 0; i < length; i++) {
        int owner = own.first - b->slices.first + (own_row + i) % length;
        if (owner != b->player) {
            avxplus_give_held(b, owner, avxplus_slice(b, owner));
        }
    }
    b->held_count = holder_in(b, row_at(b, own_row), b->player) == b->player ? b->held_count : 0;
    for (int i = 0; i < rows_for(b->players); i++) {
        int holder = holder_in(b, row_at(b, i), b->player);
        if (holder != b->player) {
            avxplus_take_held(b, holder, row_at(b, i), avxplus_slice(b, b->player));
        }
    }
    b->stage++;
    return avxplus_join_held(b, avxplus_slice(b, b->player));
}

/* Lays `own`, if any, beside all that was taken from value `first` on. */
static int assemble(avxplus_builder_t *b, int own, int first, avxplus_slices_t slices)
{
    int end = b->plan->value_count;
    b->stage++;
    avxplus_add_source(b, own, 1);
    for (int taken = first; taken < end; taken++) {
        avxplus_add_source(b, taken, 1);
    }
    return avxplus_add_assembly(b, slices);
}

static int share_over_rows(avxplus_builder_t *b, int own_row, int total)
{
    avxplus_slices_t own = range_of(b, row_at(b, own_row), b->player);
    for (int i = 0; i < rows_for(b->players); i++) {
        int holder = holder_in(b, row_at(b, b->player + i), b->player);
        if (holder != b->player) {
            avxplus_give(b, total, avxplus_rank_of(b, holder), avxplus_slice(b, b->player));
        }
    }
    int first = b->plan->value_count, kept = AVXPLUS_NONE;
    for (int owner = own.first - b->slices.first; owner < own.end - b->slices.first; owner++) {
        if (owner == b->player) {
            kept = total;
        } else {
            avxplus_take(b, avxplus_rank_of(b, owner), avxplus_slice(b, owner), AVXPLUS_FINAL);
        }
    }
    return assemble(b, kept, first, own);
}

static int share_in_row(avxplus_builder_t *b, avxplus_team_t row, int range)
{
    for (int i = 1; i < row.count; i++) {
        avxplus_give(b, range, avxplus_rank_of(b, mate(b, row, i)), range_of(b, row, b->player));
    }
    int first = b->plan->value_count;
    for (int i = row.count - 1; i > 0; i--) {
        avxplus_take(b, avxplus_rank_of(b, mate(b, row, i)), range_of(b, row, mate(b, row, i)),
                     AVXPLUS_FINAL);
    }
    return assemble(b, range, first, b->slices);
}

static int build(avxplus_builder_t *b)
{
    int own_row =
        avxplus_part_with((avxplus_team_t){0, b->players}, rows_for(b->players), b->player);
    reduce_in_row(b, row_at(b, own_row));
    int range = share_over_rows(b, own_row, reduce_over_rows(b, own_row));
    return share_in_row(b, row_at(b, own_row), range);
}

static double cost(const avxplus_shape_t *shape)
{
    if (!avxplus_hears_all(shape->kind) || shape->players < LEAST_PLAYERS) {
        return INFINITY;
    }
    int rows = rows_for(shape->players), ports = shape->by_rank ? shape->most_members : 1;
    double length = (double) shape->players / rows, slice = 1.0 / shape->players;
    return 4 * AVXPLUS_LATENCY + avxplus_combining(shape, 1)
           + (length - 1) * avxplus_sending(shape, 1 / length, shape->node_partials)
           + (length - 1) * avxplus_sending(shape, 1 / length, ports)
           + rows * avxplus_sending(shape, slice, shape->team_partials)
           + rows * avxplus_sending(shape, slice, ports);
}

static int stages(int players) { return 4; }
static int slices(avxplus_kind_t kind, int players) { return players; }

const avxplus_algorithm_t avxplus_grid = {"grid", cost, stages, slices, .build = build};
