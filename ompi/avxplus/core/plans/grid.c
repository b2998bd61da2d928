/* Direct exchange along each side of a grid, for an Allreduce whose slices would be too many and
 * too short to send one by one. A participant sends about 4 sqrt(N) messages, and barely more
 * bytes.
 *
 * The rows are subtrees, and need not be equally long. Each participant of a row reduces a range of
 * slices for that row. Each participant of all then reduces one slice over the rows. The totals go
 * back the same way. */
#include "ompi/avxplus/core/plans/builder.h"

enum { LEAST_PLAYERS = 8 };

static int rows_for(int participants) { return 1 << (avxplus_height(participants) / 2); }

static avxplus_team_t row_at(const avxplus_builder_t *builder, int index)
{
    int rows = rows_for(builder->participants);
    return avxplus_team_part(avxplus_everyone(builder), rows, index % rows);
}

/* The slices that a participant reduces for its row. */
static avxplus_slices_t range_of(const avxplus_builder_t *builder, avxplus_team_t row,
                                 int participant)
{
    size_t column = (size_t) (participant - row.first);
    size_t slices = (size_t) builder->participants;
    int first = (int) avxplus_divide_up(column * slices, (size_t) row.count);
    int end = (int) avxplus_divide_up((column + 1) * slices, (size_t) row.count);
    return (avxplus_slices_t){builder->slices.first + first, builder->slices.first + end};
}

/* The participant of a row whose range has this participant's own slice. */
static int holder_in(const avxplus_builder_t *builder, avxplus_team_t row)
{
    return row.first + (int) ((long) builder->participant * row.count / builder->participants);
}

/* The participants whose own slices make up a range. */
static avxplus_team_t owners_of(const avxplus_builder_t *builder, avxplus_slices_t range)
{
    return (avxplus_team_t){range.first - builder->slices.first, range.end - range.first};
}

static int peer_in_row(const avxplus_builder_t *builder, avxplus_team_t row, int places)
{
    return row.first + (builder->participant - row.first + places) % row.count;
}

static void reduce_in_row(avxplus_builder_t *builder, avxplus_team_t row)
{
    avxplus_slices_t own_range = range_of(builder, row, builder->participant);
    for (int places = 1; places < row.count; places++) {
        int peer = peer_in_row(builder, row, places);
        avxplus_send_held(builder, peer, range_of(builder, row, peer));
    }
    for (int places = row.count - 1; places > 0; places--) {
        int peer = peer_in_row(builder, row, places);
        avxplus_receive_held(builder, peer, avxplus_team_of_one(peer), own_range);
    }
    builder->stage++;
    avxplus_join_held(builder, own_range);
}

static int reduce_over_rows(avxplus_builder_t *builder, int own_row)
{
    avxplus_team_t row = row_at(builder, own_row);
    avxplus_team_t owners = owners_of(builder, range_of(builder, row, builder->participant));
    avxplus_slices_t own_slice = avxplus_slice(builder, builder->participant);
    for (int i = 0; i < owners.count; i++) {
        int owner = owners.first + (own_row + i) % owners.count;
        if (owner != builder->participant) {
            avxplus_send_held(builder, owner, avxplus_slice(builder, owner));
        }
    }
    if (holder_in(builder, row) != builder->participant) {
        builder->held_count = 0;
    }
    for (int i = 0; i < rows_for(builder->participants); i++) {
        int holder = holder_in(builder, row_at(builder, i));
        if (holder != builder->participant) {
            avxplus_receive_held(builder, holder, row_at(builder, i), own_slice);
        }
    }
    builder->stage++;
    return avxplus_join_held(builder, own_slice);
}

/* Returns the totals of this participant's range. */
static int share_over_rows(avxplus_builder_t *builder, avxplus_team_t row, int total)
{
    avxplus_slices_t own_slice = avxplus_slice(builder, builder->participant);
    for (int i = 0; i < rows_for(builder->participants); i++) {
        int holder = holder_in(builder, row_at(builder, builder->participant + i));
        if (holder != builder->participant) {
            avxplus_add_send(builder, total, avxplus_rank_of(builder, holder), own_slice);
        }
    }
    avxplus_slices_t own_range = range_of(builder, row, builder->participant);
    avxplus_team_t owners = owners_of(builder, own_range);
    int first_received = builder->plan->value_count;
    int kept = AVXPLUS_NONE;
    for (int owner = owners.first; owner < owners.first + owners.count; owner++) {
        if (owner == builder->participant) {
            kept = total;
        } else {
            avxplus_add_receive(builder, avxplus_rank_of(builder, owner),
                                avxplus_slice(builder, owner), AVXPLUS_FINAL);
        }
    }
    return avxplus_assemble_received(builder, kept, first_received, own_range);
}

static int share_in_row(avxplus_builder_t *builder, avxplus_team_t row, int totals)
{
    avxplus_slices_t own_range = range_of(builder, row, builder->participant);
    for (int places = 1; places < row.count; places++) {
        int peer = peer_in_row(builder, row, places);
        avxplus_add_send(builder, totals, avxplus_rank_of(builder, peer), own_range);
    }
    int first_received = builder->plan->value_count;
    for (int places = row.count - 1; places > 0; places--) {
        int peer = peer_in_row(builder, row, places);
        avxplus_add_receive(builder, avxplus_rank_of(builder, peer), range_of(builder, row, peer),
                            AVXPLUS_FINAL);
    }
    return avxplus_assemble_received(builder, totals, first_received, builder->slices);
}

static int build(avxplus_builder_t *builder)
{
    int rows = rows_for(builder->participants);
    int own_row = avxplus_part_with(avxplus_everyone(builder), rows, builder->participant);
    avxplus_team_t row = row_at(builder, own_row);
    reduce_in_row(builder, row);
    int slice_total = reduce_over_rows(builder, own_row);
    int range_totals = share_over_rows(builder, row, slice_total);
    return share_in_row(builder, row, range_totals);
}

static double cost(const avxplus_shape_t *shape)
{
    if (!avxplus_hears_all(shape->kind) || shape->participants < LEAST_PLAYERS) {
        return INFINITY;
    }
    int rows = rows_for(shape->participants);
    int ports = shape->participants_on_node;
    double length = (double) shape->participants / rows;
    double slice = 1.0 / shape->participants;
    return 4 * AVXPLUS_LATENCY + avxplus_combining(shape, 1)
           + (length - 1) * avxplus_sending(shape, 1 / length, shape->node_partials)
           + (length - 1) * avxplus_sending(shape, 1 / length, ports)
           + rows * avxplus_sending(shape, slice, shape->team_partials)
           + rows * avxplus_sending(shape, slice, ports);
}

static int stages(int participants) { return 4; }
static int slices(avxplus_kind_t kind, int participants) { return participants; }

const avxplus_algorithm_t avxplus_grid = {
    .name = "grid", .cost = cost, .stages = stages, .slices = slices, .build = build};
