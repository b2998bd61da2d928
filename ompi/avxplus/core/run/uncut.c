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
    const avxplus_job_t *job;
    const avxplus_topology_t *topology;
    char *memory, *total, *arrival;
    char *replaced; /* the buffer that the output stands in for, if it does */
    char *copy;     /* of an arrival that a scan needs twice, if the function could spoil it */
    avxplus_transfer_t send, receive;
    bool is_transferring, has_prefix;
    int next, step_count;
    step_t steps[];
} run_t;

static avxplus_range_t everything(const run_t *run)
{
    return (avxplus_range_t){0, run->job->count};
}

static void add_step(run_t *run, action_t action)
{
    run->steps[run->step_count++] = (step_t){.action = action};
}

static void add_transfer(run_t *run, int receiver, int sender, avxplus_range_t range)
{
    run->steps[run->step_count++] = (step_t){TRANSFER, receiver, sender, range};
}

static bool contains(team_t team, int rank)
{
    return rank >= team.first && rank < team.first + team.count;
}

static int leader_of(team_t team, int root) { return contains(team, root) ? root : team.first; }

/* True if this rank's half is the earlier one. */
static bool halve(const run_t *run, team_t team, team_t *own, team_t *other)
{
    team_t earlier = {team.first, avxplus_left_half(team.count)};
    team_t later = {team.first + earlier.count, team.count - earlier.count};
    bool is_earlier = contains(earlier, run->topology->rank);
    *own = is_earlier ? earlier : later;
    *other = is_earlier ? later : earlier;
    return is_earlier;
}

static void climb(run_t *run, team_t team, int root)
{
    team_t own, other;
    if (team.count == 1) {
        add_step(run, LOAD_INPUT);
        return;
    }
    bool is_earlier = halve(run, team, &own, &other);
    climb(run, own, root);
    if (run->topology->rank == leader_of(team, root)) {
        add_transfer(run, AVXPLUS_NONE, leader_of(other, root), everything(run));
        add_step(run, is_earlier ? JOIN_LATER : JOIN_EARLIER);
    } else if (run->topology->rank == leader_of(own, root)) {
        add_transfer(run, leader_of(team, root), AVXPLUS_NONE, everything(run));
    }
}

static avxplus_range_t wanted_by(const run_t *run, team_t team)
{
    int ranks = run->topology->ranks;
    return (avxplus_range_t){avxplus_window(run->job, ranks, team.first).first,
                             avxplus_window(run->job, ranks, team.first + team.count - 1).end};
}

/* The team's first rank has the total. */
static void descend(run_t *run, team_t team)
{
    for (team_t own, other; team.count > 1; team = own) {
        bool is_earlier = halve(run, team, &own, &other);
        if (run->topology->rank != own.first) {
            continue;
        }
        if (is_earlier) {
            add_transfer(run, other.first, AVXPLUS_NONE, wanted_by(run, other));
        } else {
            add_transfer(run, AVXPLUS_NONE, other.first, wanted_by(run, own));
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
    int receiver = sends && place < other.count ? other.first + place : AVXPLUS_NONE;
    int sender = receives ? other.first + place % other.count : AVXPLUS_NONE;
    add_transfer(run, receiver, sender, everything(run));
    if (sends && place + own.count < other.count) {
        add_transfer(run, other.first + place + own.count, AVXPLUS_NONE, everything(run));
    }
}

static void scan(run_t *run, team_t team, bool needs_total)
{
    team_t own, other;
    if (team.count == 1) {
        add_step(run, LOAD_INPUT);
        run->has_prefix = run->job->kind == AVXPLUS_SCAN;
        if (run->has_prefix) {
            add_step(run, DELIVER_TOTAL);
        }
        return;
    }
    bool is_earlier = halve(run, team, &own, &other);
    scan(run, own, needs_total || is_earlier);
    swap_totals(run, own, other, needs_total || is_earlier, needs_total || !is_earlier);
    if (needs_total) {
        add_step(run, is_earlier ? JOIN_LATER : JOIN_EARLIER);
    }
    if (!is_earlier) {
        add_step(run, run->has_prefix ? EXTEND_PREFIX : START_PREFIX);
        run->has_prefix = true;
    }
}

/* The remote ranks follow the local ones, so `ranks` is the other group's leader. */
static void cross_groups(run_t *run, team_t group)
{
    int remote_leader = run->topology->ranks, root = run->job->root;
    bool is_leader = run->topology->rank == 0;
    if (run->job->kind != AVXPLUS_REDUCE) {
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
    } else if (root != AVXPLUS_BYSTANDER) {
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
    } else if (avxplus_scans(run->job->kind)) {
        scan(run, all, false);
    } else if (run->job->kind != AVXPLUS_REDUCE) {
        climb(run, all, 0);
        descend(run, all);
    } else {
        climb(run, all, run->job->root);
        if (run->topology->rank == run->job->root) {
            add_step(run, DELIVER_TOTAL);
        }
    }
}

static int count_steps(const run_t *run, action_t action)
{
    int count = 0;
    for (int i = 0; i < run->step_count; i++) {
        count += run->steps[i].action == action;
    }
    return count;
}

/* New pages cost more than the function does, so the user's buffers serve where they can. */
static void use_users_buffers(run_t *run)
{
    const avxplus_job_t *job = run->job;
    int joins = count_steps(run, JOIN_EARLIER) + count_steps(run, JOIN_LATER);
    int swaps = count_steps(run, JOIN_LATER) + count_steps(run, ADOPT_ARRIVAL);
    if (count_steps(run, DELIVER_TOTAL) && !avxplus_scatters(job->kind)) {
        /* It takes the place that ends up as the total, unless it holds the input. */
        bool is_total = swaps % 2 == 0 || (job->in == job->out && joins);
        char **place = is_total ? &run->total : &run->arrival;
        run->replaced = *place;
        *place = job->out;
    }
    if (!joins && count_steps(run, LOAD_INPUT)) {
        run->total = (char *) job->in;
    }
}

/* After a function has not returned, the output may be gone. */
static void leave_output(run_t *run)
{
    if (run->total == run->job->out) {
        run->total = run->replaced;
    }
    if (run->arrival == run->job->out) {
        run->arrival = run->replaced;
    }
}

void avxplus_prepare_uncut(avxplus_task_t *task)
{
    const avxplus_topology_t *topology = &task->channel->comm->topology;
    size_t most_steps =
        MOST_STEPS_BESIDE_LEVELS + MOST_STEPS_IN_A_LEVEL * (size_t) avxplus_height(topology->ranks);
    run_t *run = task->uncut = avxplus_calloc(1, sizeof *run + most_steps * sizeof(step_t));
    run->job = &task->job;
    run->topology = topology;
    write_steps(run);

    bool needs_copy = avxplus_scans(task->job.kind) && !task->reducer->load;
    size_t bytes = avxplus_round_up(task->job.count * task->reducer->size, AVXPLUS_LINE);
    size_t buffers = run->step_count ? 2 + needs_copy : 0;
    run->memory = avxplus_try_scratch(&avxplus_kept_for(task)->spare, buffers * bytes);
    if (!run->memory) {
        avxplus_note_error(&task->header, AVXPLUS_NO_MEMORY);
    } else if (buffers) {
        run->total = run->memory;
        run->arrival = run->total + bytes;
        run->copy = needs_copy ? run->arrival + bytes : NULL;
    }
    if (run->total && !task->reducer->load && !avxplus_scans(task->job.kind)) {
        use_users_buffers(run);
    }
}

void avxplus_drop_uncut(avxplus_task_t *task)
{
    run_t *run = task->uncut;
    if (run->memory) {
        avxplus_put_scratch(&avxplus_kept_for(task)->spare, run->memory);
    }
    avxplus_free(run);
    task->uncut = NULL;
}

/* False until it is over. After an error, messages are empty, which tells their receivers. */
static bool transfer(avxplus_task_t *task, const step_t *step)
{
    run_t *run = task->uncut;
    size_t offset = step->range.first * task->reducer->size;
    size_t bytes = avxplus_length(step->range) * task->reducer->size;
    if (!run->is_transferring && step->sender != AVXPLUS_NONE) {
        avxplus_receive(task, step->sender, run->arrival + offset, bytes, &run->receive);
    }
    if (!run->is_transferring && step->receiver != AVXPLUS_NONE) {
        avxplus_send(task, step->receiver, run->total + offset, task->header.error ? 0 : bytes,
                     &run->send);
    }
    run->is_transferring =
        !avxplus_has_ended(task, &run->receive, bytes) || !avxplus_has_ended(task, &run->send, 0);
    return !run->is_transferring;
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
    size_t count = task->job.count;
    avxplus_range_t window = wanted_by(run, (team_t){run->topology->rank, 1});
    switch (action) {
    case LOAD_INPUT:
        if (run->total != task->job.in) {
            avxplus_load(reducer, task->job.in, 0, count, run->total);
        }
        break;
    case JOIN_EARLIER:
        if (run->copy) {
            avxplus_copy(run->copy, run->arrival, count * reducer->size);
        }
        reducer->apply(reducer, run->copy ? run->copy : run->arrival, run->total, count);
        break;
    case JOIN_LATER:
        reducer->apply(reducer, run->total, run->arrival, count);
        adopt_arrival(run);
        break;
    case ADOPT_ARRIVAL:
        adopt_arrival(run);
        break;
    case START_PREFIX:
        avxplus_store(reducer, run->arrival, task->job.out, 0, count);
        break;
    case EXTEND_PREFIX:
        reducer->apply_to_output(reducer, run->arrival, task->job.out, count);
        break;
    default:
        if (avxplus_length(window)) {
            avxplus_store(reducer, run->total + window.first * reducer->size, task->job.out, 0,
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
    for (; run->next < run->step_count; run->next++, task->moves++) {
        const step_t *step = &run->steps[run->next];
        if (step->action == TRANSFER) {
            if (!transfer(task, step)) {
                return AVXPLUS_AWAITS_MESSAGE;
            }
        } else if (task->defers && step->action != LOAD_INPUT) {
            return AVXPLUS_AWAITS_MESSAGE;
        } else if (!task->header.error) {
            compute(task, step->action);
        }
    }
    return AVXPLUS_DONE;
}
