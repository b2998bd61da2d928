/* A scan of a long vector over many nodes, on a binary tree whose participants lie in order: each
 * has the earlier ones of its team on its left, and the later ones on its right. The teams' totals
 * go up, and then the totals of all before each team come down. A participant has three peers, and
 * sends the vector at most three times. The order is not the fixed tree's.
 *
 * The scan is exclusive, and stack.c adds the node's own ranks. */
#include "ompi/avxplus/core/plans/builder.h"

/* A participant's place in the tree. */
typedef struct {
    avxplus_team_t team, left, right;
    int parent, depth;
} place_t;

static int middle_of(avxplus_team_t team) { return team.first + team.count / 2; }
static int depth_of_tree(int participants) { return avxplus_height(participants + 1); }

static place_t find_place(const avxplus_builder_t *builder)
{
    place_t place = {.team = avxplus_everyone(builder), .parent = AVXPLUS_NONE};
    for (;; place.depth++) {
        int middle = middle_of(place.team);
        place.left = (avxplus_team_t){place.team.first, middle - place.team.first};
        place.right = (avxplus_team_t){middle + 1, place.team.count - place.left.count - 1};
        if (middle == builder->participant) {
            return place;
        }
        place.parent = middle;
        place.team = builder->participant < middle ? place.left : place.right;
    }
}

/* Only later participants need a team's total. */
static bool is_needed(const avxplus_builder_t *builder, avxplus_team_t team)
{
    return team.count > 0 && team.first + team.count < builder->participants;
}

/* Each of these two takes AVXPLUS_NONE for nothing. */
static int join(avxplus_builder_t *builder, int earlier, int later)
{
    if (earlier == AVXPLUS_NONE) {
        return later;
    }
    if (later == AVXPLUS_NONE) {
        return earlier;
    }
    avxplus_add_source(builder, earlier, 1);
    avxplus_add_source(builder, later, 1);
    return avxplus_add_sum(builder, builder->slices, 2);
}

static int keep(avxplus_builder_t *builder, int value)
{
    if (value == AVXPLUS_NONE) {
        return value;
    }
    return avxplus_copy_if_received(builder, value);
}

static int receive_total(avxplus_builder_t *builder, int sender, avxplus_team_t team)
{
    if (!is_needed(builder, team)) {
        return AVXPLUS_NONE;
    }
    return avxplus_add_receive(builder, avxplus_rank_of(builder, sender), builder->slices,
                               avxplus_content_of(builder, team));
}

static void send_total(avxplus_builder_t *builder, int total, int receiver)
{
    avxplus_add_send(builder, total, avxplus_rank_of(builder, receiver), builder->slices);
}

static int build(avxplus_builder_t *builder)
{
    place_t place = find_place(builder);
    int top_stage = builder->stage + depth_of_tree(builder->participants) - 1;

    builder->stage = top_stage - place.depth - 1;
    int left = receive_total(builder, middle_of(place.left), place.left);
    int right = receive_total(builder, middle_of(place.right), place.right);
    builder->stage++;
    int through_own = join(builder, left, builder->held[0].value);
    left = keep(builder, left);
    if (is_needed(builder, place.team)) {
        send_total(builder, join(builder, through_own, right), place.parent);
    }

    builder->stage = top_stage + place.depth;
    int before = receive_total(builder, place.parent, (avxplus_team_t){0, place.team.first});
    builder->stage++;
    before = keep(builder, before);
    if (place.left.count > 0 && before != AVXPLUS_NONE) {
        send_total(builder, before, middle_of(place.left));
    }
    if (place.right.count > 0) {
        send_total(builder, join(builder, before, through_own), middle_of(place.right));
    }
    return join(builder, before, left);
}

static bool suits(const avxplus_shape_t *shape)
{
    return avxplus_scans(shape->key->kind) && !shape->key->fixed && !shape->key->by_rank;
}

static double cost(const avxplus_shape_t *shape)
{
    double vector = avxplus_sending(shape, 1, 1);
    double hop = shape->latency + 2 * vector / shape->rounds;
    return 2 * (depth_of_tree(shape->participants) - 1) * hop + 3 * vector
           + avxplus_combining(shape, 4);
}

static int peers(const avxplus_plan_key_t *key, int participants) { return 3; }

static int stages(const avxplus_plan_key_t *key, int participants)
{
    return 2 * depth_of_tree(participants);
}

const avxplus_algorithm_t avxplus_inorder = {.name = "inorder",
                                             .suits = suits,
                                             .cost = cost,
                                             .peers = peers,
                                             .stages = stages,
                                             .build = build,
                                             .overtakes_input = true};
