/* A long vector that a user's function must get in one piece. Plans keep a buffer for each of their
 * values, which here would be many times the vector. So this walks the fixed tree itself, by
 * messages, with two buffers: this rank's total so far, and one that arrives.
 *
 * A scan builds its result in the output. Every other call climbs the tree to a leader, and from
 * there the total goes back down to the ranks that want it. */
#include "ompi/avxplus/core/run/task.h"

typedef enum {
    LOAD_INPUT,
    TRANSFER,
    JOIN_EARLIER, /* the arrival is the left operand of the total */
    JOIN_LATER,
    ADOPT_ARRIVAL, /* as the total */
    START_PREFIX,  /* with the arrival */
    EXTEND_PREFIX,
    DELIVER_TOTAL
} action_t;

typedef struct {
    action_t action;
    /* A transfer sends the total and receives the arrival, at once. Either rank may be none. */
    int receiver, sender;
    avxplus_range_t range;
} step_t;

typedef struct {
    int first, count;
} team_t;

enum { MOST_STEPS_IN_A_LEVEL = 4, MOST_STEPS_BESIDE_LEVELS = 5 };

typedef struct {
    const avxplus_args_t *args;
    const avxplus_topology_t *topology;
    char *memory, *total, *arrival;
    char *replaced; /* the buffer that the output stands in for, if it does */
    char *copy;     /* of an arrival that a scan needs twice, if the function could spoil it */
    avxplus_transfer_t send, receive;
    bool is_sending, is_receiving; /* the step at hand has started to */
    bool has_prefix;
    int next, step_count, most_steps;
    step_t steps[];
} run_t;

static avxplus_range_t everything(const run_t *run)
{
    return (avxplus_range_t){0, run->args->count};
}

static void append(run_t *run, step_t step)
{
    assert(run->step_count < run->most_steps);
    run->steps[run->step_count] = step;
    run->step_count++;
}

static void add_step(run_t *run, action_t action) { append(run, (step_t){.action = action}); }

static void add_transfer(run_t *run, int receiver, int sender, avxplus_range_t range)
{
    append(run, (step_t){TRANSFER, receiver, sender, range});
}

static bool contains(team_t team, int rank)
{
    return rank >= team.first && rank < team.first + team.count;
}

static int leader_of(team_t team, int root)
{
    if (contains(team, root)) {
        return root;
    }
    return team.first;
}

/* A team's halves, as this rank sees them. */
typedef struct {
    team_t own, other;
    bool own_is_earlier;
} halves_t;

/* True if this rank's half is the earlier one. */
static halves_t halve(const run_t *run, team_t team)
{
    team_t earlier = {team.first, avxplus_left_half(team.count)};
    team_t later = {team.first + earlier.count, team.count - earlier.count};
    if (contains(earlier, run->topology->rank)) {
        return (halves_t){.own = earlier, .other = later, .own_is_earlier = true};
    }
    return (halves_t){.own = later, .other = earlier, .own_is_earlier = false};
}

static void add_join(run_t *run, halves_t halves)
{
    add_step(run, halves.own_is_earlier ? JOIN_LATER : JOIN_EARLIER);
}

static void climb(run_t *run, team_t team, int root)
{
    if (team.count == 1) {
        add_step(run, LOAD_INPUT);
        return;
    }
    halves_t halves = halve(run, team);
    climb(run, halves.own, root);
    if (run->topology->rank == leader_of(team, root)) {
        add_transfer(run, AVXPLUS_NONE, leader_of(halves.other, root), everything(run));
        add_join(run, halves);
    } else if (run->topology->rank == leader_of(halves.own, root)) {
        add_transfer(run, leader_of(team, root), AVXPLUS_NONE, everything(run));
    }
}

static avxplus_range_t wanted_by(const run_t *run, team_t team)
{
    int ranks = run->topology->ranks;
    return (avxplus_range_t){avxplus_window(run->args, ranks, team.first).first,
                             avxplus_window(run->args, ranks, team.first + team.count - 1).end};
}

/* The team's first rank has the total. */
static void descend(run_t *run, team_t team)
{
    while (team.count > 1) {
        halves_t halves = halve(run, team);
        team = halves.own;
        if (run->topology->rank != halves.own.first) {
            continue;
        }
        if (halves.own_is_earlier) {
            add_transfer(run, halves.other.first, AVXPLUS_NONE, wanted_by(run, halves.other));
        } else {
            add_transfer(run, AVXPLUS_NONE, halves.other.first, wanted_by(run, halves.own));
            add_step(run, ADOPT_ARRIVAL);
        }
    }
    add_step(run, DELIVER_TOTAL);
}

/* A rank swaps with the one at its place in the other half. No half is more than twice the other,
 * so the ranks that are left over each get a second message of the smaller half's. */
static void swap_totals(run_t *run, team_t own, team_t other, bool sends, bool receives)
{
    int place = run->topology->rank - own.first;
    int receiver = AVXPLUS_NONE;
    int sender = AVXPLUS_NONE;
    if (sends && place < other.count) {
        receiver = other.first + place;
    }
    if (receives) {
        sender = other.first + place % other.count;
    }
    add_transfer(run, receiver, sender, everything(run));
    if (sends && place + own.count < other.count) {
        add_transfer(run, other.first + place + own.count, AVXPLUS_NONE, everything(run));
    }
}

static void scan(run_t *run, team_t team, bool needs_total)
{
    if (team.count == 1) {
        add_step(run, LOAD_INPUT);
        run->has_prefix = run->args->kind == AVXPLUS_SCAN;
        if (run->has_prefix) {
            add_step(run, DELIVER_TOTAL);
        }
        return;
    }
    halves_t halves = halve(run, team);
    bool sends = needs_total || halves.own_is_earlier;
    bool receives = needs_total || !halves.own_is_earlier;
    scan(run, halves.own, sends);
    swap_totals(run, halves.own, halves.other, sends, receives);
    if (needs_total) {
        add_join(run, halves);
    }
    if (!halves.own_is_earlier) {
        action_t action = run->has_prefix ? EXTEND_PREFIX : START_PREFIX;
        add_step(run, action);
        run->has_prefix = true;
    }
}

/* The remote ranks follow the local ones, so `ranks` is the other group's leader. */
static void cross_groups(run_t *run, team_t group)
{
    int remote_leader = run->topology->ranks;
    int root = run->args->root;
    bool is_leader = run->topology->rank == 0;
    if (run->args->kind != AVXPLUS_REDUCE) {
        climb(run, group, 0);
        if (is_leader) {
            add_transfer(run, remote_leader, remote_leader, everything(run));
            add_step(run, ADOPT_ARRIVAL);
        }
        descend(run, group);
    } else if (root == run->topology->rank) {
        add_transfer(run, AVXPLUS_NONE, remote_leader, everything(run));
        add_step(run, ADOPT_ARRIVAL);
        add_step(run, DELIVER_TOTAL);
    } else if (root != AVXPLUS_NO_ROOT) {
        climb(run, group, 0);
        if (is_leader) {
            add_transfer(run, root, AVXPLUS_NONE, everything(run));
        }
    }
}

static void write_steps(run_t *run)
{
    team_t all = {0, run->topology->ranks};
    if (run->topology->remote_ranks) {
        cross_groups(run, all);
    } else if (avxplus_scans(run->args->kind)) {
        scan(run, all, false);
    } else if (run->args->kind != AVXPLUS_REDUCE) {
        climb(run, all, 0);
        descend(run, all);
    } else {
        climb(run, all, run->args->root);
        if (run->topology->rank == run->args->root) {
            add_step(run, DELIVER_TOTAL);
        }
    }
}

static int count_steps(const run_t *run, action_t action)
{
    int count = 0;
    for (int i = 0; i < run->step_count; i++) {
        if (run->steps[i].action == action) {
            count++;
        }
    }
    return count;
}

/* New pages cost more than the function does, so the user's buffers serve where they can. */
static void use_users_buffers(run_t *run)
{
    const avxplus_args_t *args = run->args;
    int joins = count_steps(run, JOIN_EARLIER) + count_steps(run, JOIN_LATER);
    int swaps = count_steps(run, JOIN_LATER) + count_steps(run, ADOPT_ARRIVAL);
    if (count_steps(run, DELIVER_TOTAL) && !avxplus_scatters(args->kind)) {
        /* The output takes the place that ends up as the total, unless it holds the input. */
        bool is_total = swaps % 2 == 0 || (args->in == args->out && joins);
        if (is_total) {
            run->replaced = run->total;
            run->total = args->out;
        } else {
            run->replaced = run->arrival;
            run->arrival = args->out;
        }
    }
    if (!joins && count_steps(run, LOAD_INPUT)) {
        run->total = (char *) args->in;
    }
}

/* After a function has not returned, the output may be gone. */
static void leave_output(run_t *run)
{
    if (run->total == run->args->out) {
        run->total = run->replaced;
    }
    if (run->arrival == run->args->out) {
        run->arrival = run->replaced;
    }
}

void avxplus_prepare_uncut(avxplus_task_t *task)
{
    const avxplus_topology_t *topology = avxplus_topology_of(task);
    int most_steps =
        MOST_STEPS_BESIDE_LEVELS + MOST_STEPS_IN_A_LEVEL * avxplus_height(topology->ranks);
    run_t *run = avxplus_calloc(1, sizeof *run + (size_t) most_steps * sizeof(step_t));
    task->uncut = run;
    run->args = &task->args;
    run->topology = topology;
    run->most_steps = most_steps;
    write_steps(run);

    bool needs_copy = avxplus_scans(task->args.kind) && !task->reducer->load;
    size_t bytes = avxplus_round_up(task->args.count * task->reducer->size, AVXPLUS_LINE);
    size_t buffers = 0;
    if (run->step_count > 0) {
        buffers = needs_copy ? 3 : 2;
    }
    run->memory = avxplus_try_scratch(avxplus_spares_of(task), buffers * bytes);
    if (!run->memory) {
        avxplus_note_error(&task->header, AVXPLUS_NO_MEMORY);
        return;
    }
    if (!buffers) {
        return;
    }
    run->total = run->memory;
    run->arrival = run->total + bytes;
    if (needs_copy) {
        run->copy = run->arrival + bytes;
    }
    if (!task->reducer->load && !avxplus_scans(task->args.kind)) {
        use_users_buffers(run);
    }
}

void avxplus_drop_uncut(avxplus_task_t *task)
{
    run_t *run = task->uncut;
    if (run->memory) {
        avxplus_put_scratch(avxplus_spares_of(task), run->memory);
    }
    avxplus_free(run);
    task->uncut = NULL;
}

/* False until the transfer is over. */
static bool transfer(avxplus_task_t *task, const step_t *step)
{
    run_t *run = task->uncut;
    size_t offset = step->range.first * task->reducer->size;
    size_t bytes = avxplus_length(step->range) * task->reducer->size;
    if (!run->is_sending && step->receiver != AVXPLUS_NONE) {
        avxplus_send(task, step->receiver, run->total + offset, avxplus_bytes_to_send(task, bytes),
                     &run->send);
        run->is_sending = true;
    }
    if (!run->is_receiving && step->sender != AVXPLUS_NONE) {
        if (!avxplus_may_receive(task, step->sender)) {
            return false;
        }
        avxplus_receive(task, step->sender, run->arrival + offset, bytes, &run->receive);
        run->is_receiving = true;
    }
    if (!avxplus_has_arrived(task, &run->receive, bytes) || !avxplus_has_left(task, &run->send)) {
        return false;
    }
    run->is_sending = false;
    run->is_receiving = false;
    return true;
}

static void adopt_arrival(run_t *run)
{
    char *unused = run->total;
    run->total = run->arrival;
    run->arrival = unused;
}

static void compute(const avxplus_task_t *task, action_t action)
{
    run_t *run = task->uncut;
    const avxplus_reducer_t *reducer = task->reducer;
    size_t count = task->args.count;
    avxplus_range_t window = wanted_by(run, (team_t){run->topology->rank, 1});
    switch (action) {
    case LOAD_INPUT:
        if (run->total != task->args.in) {
            avxplus_load(reducer, task->args.in, 0, count, run->total);
        }
        break;
    case JOIN_EARLIER:
        if (run->copy) {
            avxplus_copy(run->copy, run->arrival, count * reducer->size);
            reducer->apply(reducer, run->copy, run->total, count);
        } else {
            reducer->apply(reducer, run->arrival, run->total, count);
        }
        break;
    case JOIN_LATER:
        reducer->apply(reducer, run->total, run->arrival, count);
        adopt_arrival(run);
        break;
    case ADOPT_ARRIVAL:
        adopt_arrival(run);
        break;
    case START_PREFIX:
        avxplus_store(reducer, run->arrival, task->args.out, 0, count);
        break;
    case EXTEND_PREFIX:
        reducer->apply_to_output(reducer, run->arrival, task->args.out, count);
        break;
    default:
        if (avxplus_length(window)) {
            avxplus_store(reducer, run->total + window.first * reducer->size, task->args.out, 0,
                          avxplus_length(window));
        }
    }
}

avxplus_status_t avxplus_uncut(avxplus_task_t *task)
{
    run_t *run = task->uncut;
    if (task->header.error && run->replaced) {
        leave_output(run);
    }
    while (run->next < run->step_count) {
        const step_t *step = &run->steps[run->next];
        if (step->action == TRANSFER) {
            if (!transfer(task, step)) {
                return AVXPLUS_AWAITS_MESSAGE;
            }
        } else if (avxplus_defers(task) && step->action != LOAD_INPUT) {
            return AVXPLUS_AWAITS_MESSAGE;
        } else if (!task->header.error) {
            compute(task, step->action);
        }
        run->next++;
        task->moves++;
    }
    return AVXPLUS_DONE;
}
