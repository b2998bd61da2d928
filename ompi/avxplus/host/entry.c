/* The functions that the module puts into the communicator's table. */
#include "ompi/avxplus/host/work.h"

#include "ompi/avxplus/core/run/flat.h"
#include "ompi/avxplus/host/account.h"
#include "ompi/avxplus/host/holds.h"
#include "ompi/avxplus/host/packed_reduce.h"
#include "ompi/avxplus/host/progress.h"
#include "ompi/avxplus/host/stand_in.h"
#include "ompi/mca/coll/base/coll_tags.h"

void avxplus_forget_answers(avxplus_module_t *module)
{
    if (module->answers.last.op) {
        OBJ_RELEASE(module->answers.last.op);
    }
    memset(&module->answers, 0, sizeof module->answers);
}

AVXPLUS_INLINE bool has_plain_kernel(ompi_op_t *op, const ompi_datatype_t *type)
{
    return ompi_op_is_intrinsic(op) && ompi_datatype_is_predefined(type)
           && type->super.size == avxplus_extent(type);
}

static void remember_answer(avxplus_module_t *module)
{
    const avxplus_task_t *task = &module->work.task;
    const avxplus_mpi_reducer_t *reducer = &module->work.reducer;
    avxplus_answers_t *answers = &module->answers;
    if (!task->choice.flat_bytes || task->is_early
        || !avxplus_may_run_flat(&module->engine, task->reducer, &task->args)) {
        return;
    }
    /* The short path checks no info key, and holds no type. */
    bool wants_identity = task->args.kind == AVXPLUS_EXSCAN && module->identity != AVXPLUS_OFF;
    if (wants_identity || module->deterministic == AVXPLUS_FAILING
        || !ompi_datatype_is_predefined(reducer->type)) {
        return;
    }
    if (has_plain_kernel(reducer->op, reducer->type)) {
        answers->kernel_bytes[task->args.kind] = (uint32_t) task->choice.flat_bytes;
        return;
    }
    OBJ_RETAIN(reducer->op);
    if (answers->last.op) {
        OBJ_RELEASE(answers->last.op);
    }
    answers->last = *reducer;
    answers->last_kind = task->args.kind;
    answers->last_bytes = (uint32_t) task->choice.flat_bytes;
}

/* A call through shared memory that never had to wait has not yet let the program's sends and RMA
 * advance. That must come last: on stock, one probe then finds what a peer sent before its call. */
AVXPLUS_INLINE void end_blocking_call(bool went_by_messages)
{
    if (opal_using_threads()) {
        avxplus_stop_waiting();
    }
    if (!went_by_messages) {
        avxplus_drive_host();
    }
}

/* Every rank gets here for the same call, even if a user's function left it early on some. */
static void end_blocking_work(avxplus_module_t *module)
{
    avxplus_settings_t *settings = &module->engine.settings;
    module->is_at_work = false;
    if (!module->work.task.shared && !module->work.task.is_early && !settings->is_unshared) {
        settings->is_unshared = true;
        module->handed_down = avxplus_declined_calls(&module->engine.topology, settings);
    }
    avxplus_drop_work(&module->work);
}

static int run_blocking(avxplus_module_t *module)
{
    avxplus_work_t *work = &module->work;
    avxplus_task_t *task = &work->task;
    task->channel = module->engine.channels[AVXPLUS_BLOCKING];
    task->reducer = &work->reducer.core;
    task->is_first_turn = false;
    task->is_patient = false;
    /* Blocking calls come in one order, so ours can share a tag with the host's. */
    task->tag = MCA_COLL_BASE_TAG_REDUCE;
    task->ack_tag = AVXPLUS_BLOCKING_ACK_TAG;
    avxplus_number_messages(module, task, &module->serials);
    module->is_at_work = true;
    avxplus_start(task);
    avxplus_status_t status = avxplus_run(task);
    int error = avxplus_finish_work(work, status);
    if (!error) {
        remember_answer(module);
    }
    end_blocking_work(module);
    end_blocking_call(module->engine.topology.members == 1 && module->engine.topology.nodes > 1);
    return error;
}

/* We serve a user's function on short vectors. A type that works there must also work on a long
 * vector, which the host gets. */
static int hand_down_function(const avxplus_module_t *module, const avxplus_call_t *call)
{
    if (avxplus_needs_packed_reduce(module, call)) {
        return avxplus_reduce_packed(&module->below, call);
    }
    int error = avxplus_call_with_stand_in(&module->below, call);
    if (!error && call->form != AVXPLUS_BLOCKING) {
        avxplus_hold_handles(call);
    }
    return error;
}

static int hand_down(avxplus_module_t *module, const avxplus_call_t *call, avxplus_reason_t reason,
                     bool internal)
{
    if (module->leaves_calls_to_han && call->form == AVXPLUS_BLOCKING) {
        avxplus_leave_calls_to_han(module);
    }
    int error;
    if (reason == AVXPLUS_LONG_USER_VECTOR) {
        error = hand_down_function(module, call);
    } else {
        error = avxplus_make_call(&module->below, call);
    }
    if (avxplus_is_observed(module)) {
        avxplus_account_for_host(module, call, reason, internal);
    }
    return error;
}

static int plan(avxplus_module_t *module, const avxplus_call_t *call, bool internal,
                avxplus_work_t *work, avxplus_reason_t *reason)
{
    if (OPAL_UNLIKELY(module->watched)) {
        avxplus_stop_if_overruled(module);
        avxplus_unwatch(module);
    }
    work->internal = internal;
    work->seconds = 0;
    return avxplus_plan_work(module, call, work, reason);
}

static __attribute__((noinline)) int
serve_blocking(avxplus_module_t *module, const avxplus_call_t *call, bool posted, bool internal)
{
    /* A user's function has left the last blocking call without returning. */
    if (OPAL_UNLIKELY(module->is_at_work)) {
        avxplus_abandon(&module->work.task);
        end_blocking_work(module);
    }
    module->work.task.posted = posted;
    avxplus_reason_t reason = AVXPLUS_OURS;
    int error = plan(module, call, internal, &module->work, &reason);
    if (error) {
        return error;
    }
    if (reason != AVXPLUS_OURS) {
        return hand_down(module, call, reason, internal);
    }
    return run_blocking(module);
}

/* The work is planned where it will stay. A copy would wait for the stores that made it, and so for
 * the last call's post. */
static __attribute__((noinline)) int serve_request(avxplus_module_t *module,
                                                   const avxplus_call_t *call, bool internal)
{
    avxplus_work_t *work = avxplus_take_request();
    work->task.posted = false;
    avxplus_reason_t reason = AVXPLUS_OURS;
    int error = plan(module, call, internal, work, &reason);
    if (!error && reason == AVXPLUS_OURS) {
        return avxplus_post_request(work, call->request);
    }
    avxplus_return_request(work);
    if (error) {
        return error;
    }
    return hand_down(module, call, reason, internal);
}

/* The copies let the compiler keep the original call in registers. */
AVXPLUS_INLINE int serve_copy(avxplus_module_t *module, const avxplus_call_t *call, bool posted,
                              bool internal)
{
    avxplus_call_t copy = *call;
    return serve_blocking(module, &copy, posted, internal);
}

AVXPLUS_INLINE int run_flat(avxplus_module_t *module, const avxplus_reducer_t *reducer,
                            const avxplus_call_t *call, size_t count, bool internal)
{
    avxplus_args_t args = {call->kind, call->root, avxplus_input(call), call->rbuf, count, NULL};
    bool posted;
    avxplus_status_t status = avxplus_run_flat(&module->engine, reducer, &args, &posted);
    if (OPAL_UNLIKELY(avxplus_waits(status))) {
        return serve_copy(module, call, posted, internal);
    }
    if (avxplus_is_observed(module)) {
        avxplus_call_t copy = *call;
        avxplus_account_for_flat(module, &copy, count, internal);
    }
    end_blocking_call(false);
    if (OPAL_LIKELY(!status)) {
        return OMPI_SUCCESS;
    }
    return avxplus_error_of(status);
}

/* An empty vector wraps round, and so is never within a limit. */
AVXPLUS_INLINE bool is_within(size_t bytes, size_t limit) { return bytes - 1 < limit; }

AVXPLUS_INLINE bool has_kernel_answer(const avxplus_answers_t *answers, const avxplus_call_t *call,
                                      size_t count)
{
    return is_within(count * call->type->super.size, answers->kernel_bytes[call->kind])
           && has_plain_kernel(call->op, call->type);
}

AVXPLUS_INLINE bool has_last_answer(const avxplus_answers_t *answers, const avxplus_call_t *call,
                                    size_t count)
{
    return call->op == answers->last.op && call->type == answers->last.type
           && call->kind == answers->last_kind
           && is_within(count * answers->last.core.partial_size, answers->last_bytes);
}

AVXPLUS_INLINE int dispatch(avxplus_module_t *module, const avxplus_call_t *call, bool internal)
{
    const avxplus_answers_t *answers = &module->answers;
    if (call->form != AVXPLUS_BLOCKING) {
        return serve_request(module, call, internal);
    }
    if (call->kind != AVXPLUS_REDUCE_SCATTER && !module->is_at_work) {
        size_t count = avxplus_total_count(call);
        if (OPAL_LIKELY(has_kernel_answer(answers, call, count) && !avxplus_uses_device(call))) {
            avxplus_reducer_t reducer = avxplus_kernel_reducer(call->op, call->type);
            return run_flat(module, &reducer, call, count, internal);
        }
        if (has_last_answer(answers, call, count) && !avxplus_uses_device(call)) {
            return run_flat(module, &answers->last.core, call, count, internal);
        }
    }
    return serve_copy(module, call, false, internal);
}

/* Whether the chooser has given the host all calls like this one, so that it need not be asked. */
AVXPLUS_INLINE bool is_handed_down(avxplus_module_t *module, const avxplus_call_t *call)
{
    unsigned handed_down = atomic_load_explicit(&module->handed_down, memory_order_relaxed);
    if (!(handed_down & avxplus_bit_of(call->kind, call->form))) {
        return false;
    }
    bool wants_identity = call->kind == AVXPLUS_EXSCAN && module->identity != AVXPLUS_OFF;
    return ompi_op_is_intrinsic(call->op) && module->deterministic == AVXPLUS_OFF
           && !wants_identity;
}

static __attribute__((noinline)) int
hand_down_observed(const avxplus_module_t *module, const avxplus_call_t *call, const void *caller)
{
    const avxplus_comm_t *engine = &module->engine;
    avxplus_observation_t observation = avxplus_begin_observed_call(module, call->type, caller);
    int error = avxplus_make_call(&module->below, call);
    avxplus_reason_t reason =
        avxplus_reason_to_decline(call->kind, call->form, &engine->topology, &engine->settings);
    avxplus_account_for_host(module, call, reason, observation.internal);
    if (observation.is_timed) {
        avxplus_stop_clock();
    }
    return error;
}

/* An observer changes nothing of a call's way through the engine. */
AVXPLUS_INLINE int enter(avxplus_module_t *module, const avxplus_call_t *call)
{
    if (OPAL_UNLIKELY(is_handed_down(module, call))) {
        if (avxplus_is_observed(module)) {
            avxplus_call_t copy = *call;
            return hand_down_observed(module, &copy, __builtin_return_address(0));
        }
        return avxplus_make_call(&module->below, call);
    }
    avxplus_observation_t observation = {0};
    if (avxplus_is_observed(module)) {
        observation = avxplus_begin_observed_call(module, call->type, __builtin_return_address(0));
    }
    int error = dispatch(module, call, observation.internal);
    if (OPAL_UNLIKELY(observation.is_timed)) {
        avxplus_stop_clock();
    }
    return error;
}

/* Each entry has the name of its field in the host's table, such as coll_allreduce. It is
 * flattened, or the compiler would give up on inlining its short path. */
#define AS_PARAMETER(c_type, name) c_type name,
#define AS_FIELD(c_type, name) .name = name,
#define DEFINE_ENTRY(function, its_module, KIND, FORM, OPERANDS, REQUEST)                  \
    static __attribute__((flatten)) int function(                                          \
        AVXPLUS_ARGUMENTS(AS_PARAMETER, OPERANDS, REQUEST) mca_coll_base_module_t *module) \
    {                                                                                      \
        const avxplus_call_t call = {                                                      \
            .kind = KIND, .form = FORM, AVXPLUS_ARGUMENTS(AS_FIELD, OPERANDS, REQUEST)};   \
        return enter((avxplus_module_t *) module, &call);                                  \
    }
AVXPLUS_ALL_CALLS(DEFINE_ENTRY)

#define COPY_CALL(function, its_module, ...)      \
    if (module->super.function) {                 \
        table->function = module->super.function; \
        table->its_module = &module->super;       \
    }

#define RESTORE_CALL(function, its_module, ...)       \
    if (table->its_module == &module->super) {        \
        table->function = module->below.function;     \
        table->its_module = module->below.its_module; \
    }

static int leave_table(mca_coll_base_module_t *self, ompi_communicator_t *comm)
{
    const avxplus_module_t *module = (avxplus_module_t *) self;
    mca_coll_base_comm_coll_t *table = comm->c_coll;
    AVXPLUS_ALL_CALLS(RESTORE_CALL)
    RESTORE_CALL(coll_reduce_local, coll_reduce_local_module)
    return OMPI_SUCCESS;
}

static void join_table(avxplus_module_t *module)
{
    mca_coll_base_comm_coll_t *table = module->comm->c_coll;
    AVXPLUS_ALL_CALLS(COPY_CALL)
    COPY_CALL(coll_reduce_local, coll_reduce_local_module)
    module->super.coll_module_disable = leave_table;
}

/* A call that nothing below offers, such as a scan on an intercommunicator, stays empty. */
void avxplus_install_entries(avxplus_module_t *module)
{
#define INSTALL(function, ...) module->super.function = module->below.function ? function : NULL;
    AVXPLUS_ALL_CALLS(INSTALL)
#undef INSTALL
    if (avxplus_coll_is_on(AVXPLUS_MPIX) && module->below.coll_reduce_local) {
        avxplus_install_reduce_local(module);
    }
    if (!AVXPLUS_HOST_INSTALLS_MODULES) {
        join_table(module);
    }
}
