/* Follows a plan once, with a header on every post and message. The vector travels too, if it is
 * short. */
#include "ompi/avxplus/core/run/whole.h"

/* A transfer holds its communicator, so none may be under way when a user's function is left by an
 * exception. Only a blocking call survives that. */
static bool may_be_left(const avxplus_task_t *task)
{
    return !task->reducer->kernel && task->channel->blocking;
}

static void allocate_run(avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    size_t count = avxplus_is_long(task) ? 0 : task->args.count;
    size_t values = (size_t) plan->value_count;
    size_t sends = (size_t) plan->send_count;
    size_t state_bytes = values * sizeof(state_t) + sends * sizeof(avxplus_outgoing_t);
    size_t operand_bytes = (size_t) plan->most_sources * sizeof(avxplus_operand_t);
    size_t scratch_bytes = 0;
    if (count) {
        scratch_bytes = avxplus_scratch_bytes(task->reducer, plan->most_count, count);
    }
    size_t copy_bytes = (values + sends + 1) * spacing(count * task->reducer->partial_size);
    size_t bytes =
        sizeof(run_t) + state_bytes + operand_bytes + AVXPLUS_LINE + scratch_bytes + copy_bytes;

    run_t *run = avxplus_get_scratch(avxplus_spares_of(task), bytes);
    *run = (run_t){.count = count, .result = AVXPLUS_NONE, .end = (char *) run + bytes};
    run->values = (state_t *) (run + 1);
    memset(run->values, 0, state_bytes);
    run->sends = (avxplus_outgoing_t *) (run->values + values);
    run->operands = (avxplus_operand_t *) (run->sends + sends);
    run->scratch = avxplus_align_line((char *) run->operands + operand_bytes);
    run->unused = run->scratch + scratch_bytes;
    run->posted[AVXPLUS_FIRST_SLOT] = task->posted;
    task->run = run;
}

void avxplus_drop_whole(avxplus_task_t *task)
{
    run_t *run = task->run;
    for (int i = 0; i < task->plan->value_count; i++) {
        avxplus_drop_message(task, &run->values[i].incoming);
    }
    avxplus_put_scratch(avxplus_spares_of(task), run);
    task->run = NULL;
}

static void begin(avxplus_task_t *task)
{
    assert(task->plan->key.stripes == 0);
    allocate_run(task);
    int parent = task->plan->parent;
    if (avxplus_is_long(task) && parent != AVXPLUS_NONE) {
        /* A remote parent knows itself by its rank in its own group. */
        if (parent >= avxplus_topology_of(task)->ranks) {
            parent -= avxplus_topology_of(task)->ranks;
        }
        task->header.asks = parent + 1;
    }
}

static avxplus_range_t own_window(const avxplus_task_t *task)
{
    const avxplus_topology_t *topology = avxplus_topology_of(task);
    return avxplus_window(&task->args, topology->ranks, topology->rank);
}

static bool is_last_step(const avxplus_plan_t *plan, int index)
{
    const avxplus_plan_value_t *step = &plan->values[index];
    return index == plan->value_count - 1 && step->delivers && step->first_send == AVXPLUS_NONE;
}

/* The elements that an input or a step has. */
static avxplus_range_t range_to_make(const avxplus_task_t *task, int index)
{
    /* Of a scatter, flat.h posts only what the others need. */
    if (is_last_step(task->plan, index) && task->reducer->kernel) {
        return own_window(task);
    }
    return needed_by(task, avxplus_topology_of(task)->rank, task->plan->values[index].stage - 1);
}

static const char *combine(const avxplus_task_t *task, int index, avxplus_range_t range)
{
    const avxplus_plan_t *plan = task->plan;
    const avxplus_plan_value_t *step = &plan->values[index];
    const avxplus_reducer_t *reducer = task->reducer;
    run_t *run = task->run;
    bool in_output = is_last_step(plan, index) && !reducer->load
                     && avxplus_length(own_window(task)) == run->count;
    char *to;
    if (in_output) {
        to = task->args.out;
    } else {
        to = make_buffer(run, bytes_of(task, index, range));
    }
    for (int i = 0; i < step->sources; i++) {
        const avxplus_source_t *source = &plan->sources[step->first_source + i];
        run->operands[i] = (avxplus_operand_t){locate(task, source->value, range),
                                               plan->values[source->value].content, source->count};
    }
    avxplus_sum_t sum = {run->operands, step->sources, step->count, step->content};
    avxplus_combine(reducer, &sum, to, avxplus_length(range), run->scratch);
    return to;
}

static avxplus_status_t make(avxplus_task_t *task, int index)
{
    const avxplus_plan_value_t *value = &task->plan->values[index];
    run_t *run = task->run;
    state_t *state = &run->values[index];
    if (value->origin == AVXPLUS_RECEIVED) {
        return avxplus_receive_value(task, index);
    }
    if (value->delivers) {
        run->result = index;
    }
    if (!avxplus_carried_count(task)) {
        return AVXPLUS_DONE;
    }
    state->range = range_to_make(task, index);
    if (value->origin == AVXPLUS_INPUT) {
        state->data = task->args.in;
        if (task->reducer->load && avxplus_is_used(value)) {
            char *packed = make_buffer(run, bytes_of(task, index, state->range));
            avxplus_load(task->reducer, task->args.in, 0, run->count, packed);
            state->data = packed;
        }
    } else if (avxplus_only_copies(task->plan, value, task->reducer)) {
        state->data = locate(task, task->plan->sources[value->first_source].value, state->range);
    } else if (avxplus_defers(task) || (may_be_left(task) && !avxplus_have_sends_ended(task))) {
        return AVXPLUS_AWAITS_MESSAGE;
    } else {
        state->data = combine(task, index, state->range);
    }
    return AVXPLUS_DONE;
}

/* Makes the values and starts the sends, in the plan's order, until one must wait. */
static avxplus_status_t follow(avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    run_t *run = task->run;
    for (;;) {
        while (run->next_send < plan->send_count
               && plan->sends[run->next_send].after <= run->next_value) {
            run->next_send = avxplus_send_value(task, run->next_send);
        }
        if (run->next_value == plan->value_count) {
            return AVXPLUS_DONE;
        }
        avxplus_status_t status = make(task, run->next_value);
        if (status) {
            return status;
        }
        run->next_value++;
    }
}

static avxplus_status_t proceed(avxplus_task_t *task)
{
    avxplus_status_t status = follow(task);
    /* A peer may be waiting for a fragment, and must get the last before any reply. */
    if (task->is_early && !avxplus_have_sends_ended(task)) {
        return AVXPLUS_AWAITS_MESSAGE;
    }
    if (!status && !avxplus_hears_all(task->args.kind)) {
        status = avxplus_pass_reply(task);
    }
    if (status) {
        return status;
    }
    if (!avxplus_have_sends_ended(task)) {
        return AVXPLUS_AWAITS_MESSAGE;
    }
    return AVXPLUS_DONE;
}

avxplus_status_t avxplus_whole(avxplus_task_t *task)
{
    if (!task->run) {
        if (avxplus_hold_back(task)) {
            return AVXPLUS_AWAITS_MESSAGE;
        }
        begin(task);
    }
    avxplus_status_t status = proceed(task);
    if (status) {
        return status;
    }
    run_t *run = task->run;
    avxplus_range_t window = own_window(task);
    if (run->result != AVXPLUS_NONE && avxplus_carried_count(task) && avxplus_length(window)) {
        avxplus_store(task->reducer, locate(task, run->result, window), task->args.out, 0,
                      avxplus_length(window));
    }
    /* The receivers of this rank's pieces will look for its staging in its first post. */
    if (avxplus_is_long(task) && task->shared && !run->posted[0]) {
        avxplus_post_value(task, AVXPLUS_FIRST_SLOT, 0, (avxplus_range_t){0, 0});
    }
    avxplus_drop_whole(task);
    return AVXPLUS_DONE;
}
