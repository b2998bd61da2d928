/* The functions that the module puts into the communicator's table. */
#include "ompi/avxplus/host/work.h"

#include "ompi/avxplus/host/account.h"
#include "ompi/avxplus/host/holds.h"
#include "ompi/avxplus/host/packed_reduce.h"
#include "ompi/avxplus/host/progress.h"
#include "ompi/avxplus/host/stand_in.h"
#include "ompi/mca/coll/base/coll_base_functions.h"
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
        || !avxplus_may_run_flat(&module->engine, task->reducer, &task->job)
        || module->deterministic == AVXPLUS_FAILING || !ompi_datatype_is_predefined(reducer->type)
        || (task->job.kind == AVXPLUS_EXSCAN && module->identity != AVXPLUS_OFF)) {
        return;
    }
    if (has_plain_kernel(reducer->op, reducer->type)) {
        answers->kernel_bytes[task->job.kind] = (uint32_t) task->choice.flat_bytes;
        return;
    }
    OBJ_RETAIN(reducer->op);
    if (answers->last.op) {
        OBJ_RELEASE(answers->last.op);
    }
    answers->last = *reducer;
    answers->last_kind = task->job.kind;
    answers->last_bytes = (uint32_t) task->choice.flat_bytes;
}

/* A call that never had to wait has not yet let the program's sends and RMA advance. */
AVXPLUS_INLINE void end_blocking_call(void)
{
    if (opal_using_threads()) {
        avxplus_stop_waiting();
    }
    avxplus_drive_host();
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
    task->defers = task->is_patient = false;
    /* Blocking calls come in one order, so ours can share a tag with the host's. */
    task->tag = MCA_COLL_BASE_TAG_REDUCE;
    task->receipt_tag = AVXPLUS_BLOCKING_RECEIPT_TAG;
    avxplus_number_messages(module, task, &module->serials);
    module->is_at_work = true;
    avxplus_start(task);
    int error = avxplus_finish_work(work, avxplus_run(task));
    if (!error) {
        remember_answer(module);
    }
    end_blocking_work(module);
    end_blocking_call();
    return error;
}

/* What works on a short vector, which is ours, must not fail on a long one. */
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

static __attribute__((noinline)) int serve(avxplus_module_t *module, const avxplus_call_t *call,
                                           bool posted, bool internal)
{
    avxplus_work_t own, *work = call->form == AVXPLUS_BLOCKING ? &module->work : &own;
    avxplus_reason_t reason = AVXPLUS_OURS;
    if (OPAL_UNLIKELY(module->watched)) {
        avxplus_stop_if_overruled(module);
        avxplus_unwatch(module);
    }
    if (OPAL_UNLIKELY(work != &own && module->is_at_work)) {
        avxplus_abandon(&work->task);
        end_blocking_work(module);
    }
    work->task.posted = posted;
    work->internal = internal;
    work->seconds = 0;
    int error = avxplus_plan_work(module, call, work, &reason);
    if (error || reason == AVXPLUS_OURS) {
        return error          ? error
               : work == &own ? avxplus_post_request(work, call->request)
                              : run_blocking(module);
    }
    if (module->leaves_calls_to_han && call->form == AVXPLUS_BLOCKING) {
        avxplus_leave_calls_to_han(module);
    }
    error = reason == AVXPLUS_LONG_USER_VECTOR ? hand_down_function(module, call)
                                               : avxplus_make_call(&module->below, call);
    if (avxplus_is_observed(module)) {
        avxplus_account_for_host(module, call, reason, internal);
    }
    return error;
}

/* The copies let the compiler keep the original call in registers. */
AVXPLUS_INLINE int serve_copy(avxplus_module_t *module, const avxplus_call_t *call, bool posted,
                              bool internal)
{
    avxplus_call_t copy = *call;
    return serve(module, &copy, posted, internal);
}

AVXPLUS_INLINE int run_flat(avxplus_module_t *module, const avxplus_reducer_t *reducer,
                            const avxplus_call_t *call, size_t count, bool internal)
{
    avxplus_job_t job = {call->kind, call->root, avxplus_input(call), call->rbuf, count, NULL};
    bool posted;
    avxplus_status_t status = avxplus_run_flat(&module->engine, reducer, &job, &posted);
    if (OPAL_UNLIKELY(avxplus_waits(status))) {
        return serve_copy(module, call, posted, internal);
    }
    if (avxplus_is_observed(module)) {
        avxplus_call_t copy = *call;
        avxplus_account_for_flat(module, &copy, count, internal);
    }
    end_blocking_call();
    return OPAL_LIKELY(!status) ? OMPI_SUCCESS : avxplus_error_of(status);
}

AVXPLUS_INLINE int dispatch(avxplus_module_t *module, const avxplus_call_t *call, bool internal)
{
    const avxplus_answers_t *answers = &module->answers;
    if (call->form == AVXPLUS_BLOCKING && call->kind != AVXPLUS_REDUCE_SCATTER
        && !module->is_at_work) {
        size_t count = avxplus_total_count(call);
        if (OPAL_LIKELY(count * call->type->super.size - 1 < answers->kernel_bytes[call->kind]
                        && has_plain_kernel(call->op, call->type) && !avxplus_uses_device(call))) {
            avxplus_reducer_t reducer = avxplus_kernel_reducer(call->op, call->type);
            return run_flat(module, &reducer, call, count, internal);
        }
        if (call->op == answers->last.op && call->type == answers->last.type
            && call->kind == answers->last_kind
            && count * answers->last.core.partial_size - 1 < answers->last_bytes
            && !avxplus_uses_device(call)) {
            return run_flat(module, &answers->last.core, call, count, internal);
        }
    }
    return serve_copy(module, call, false, internal);
}

/* An observer changes nothing of a call's way through the engine. */
AVXPLUS_INLINE int enter(avxplus_module_t *module, const avxplus_call_t *call)
{
    avxplus_visit_t visit = {0};
    if (avxplus_is_observed(module)) {
        visit = avxplus_begin_visit(module, call->type, __builtin_return_address(0));
    } else if (atomic_load_explicit(&module->handed_down, memory_order_relaxed)
                   & avxplus_bit_of(call->kind, call->form)
               && ompi_op_is_intrinsic(call->op) && module->deterministic == AVXPLUS_OFF
               && (call->kind != AVXPLUS_EXSCAN || module->identity == AVXPLUS_OFF)) {
        return avxplus_make_call(&module->below, call);
    }
    int error = dispatch(module, call, visit.internal);
    if (OPAL_UNLIKELY(visit.is_timed)) {
        avxplus_stop_clock();
    }
    return error;
}

/* An entry is flattened, or the compiler would give up on inlining its short path. */
#define AS_PARAMETER(c_type, name) c_type name,
#define AS_FIELD(c_type, name) .name = name,
#define DEFINE_ENTRY(name, KIND, SIGNATURE, FORM)                                        \
    static __attribute__((flatten)) int enter_##name(                                    \
        AVXPLUS_ARGUMENTS(AS_PARAMETER, SIGNATURE, FORM) mca_coll_base_module_t *module) \
    {                                                                                    \
        const avxplus_call_t call = {AVXPLUS_ARGUMENTS(AS_FIELD, SIGNATURE, FORM).kind = \
                                         AVXPLUS_##KIND,                                 \
                                     .form = AVXPLUS_##FORM};                            \
        return enter((avxplus_module_t *) module, &call);                                \
    }
AVXPLUS_ALL_CALLS(DEFINE_ENTRY)

static __attribute__((noinline)) int serve_reduce_local(const void *in, void *inout,
                                                        avxplus_count_t count,
                                                        ompi_datatype_t *type, ompi_op_t *op,
                                                        mca_coll_base_module_t *self)
{
    enum { PIECE_COUNT = 1 << 30 }; /* a kernel counts in an int */
    const avxplus_module_t *module = (avxplus_module_t *) self;
    avxplus_call_t call = {
        .sbuf = in, .rbuf = inout, .count = count, .type = type, .op = op, .comm = module->comm};
    avxplus_mpi_reducer_t reducer = {.is_mpix = false};
    int error = ompi_op_is_intrinsic(op) ? 0 : avxplus_find_reducer(module, &call, 2, &reducer);
    if (error || !reducer.is_mpix) {
        return error ? error
                     : module->below.coll_reduce_local(in, inout, count, type, op,
                                                       module->below.coll_reduce_local_module);
    }
    if (avxplus_uses_device(&call)) {
        return avxplus_fail("device buffer", MPI_ERR_BUFFER);
    }
    avxplus_observe(module->service, AVXPLUS_PATH_MPIX, op, type, (size_t) count);
    for (size_t first = 0; first < (size_t) count; first += PIECE_COUNT) {
        char *out = (char *) inout + first * reducer.core.size;
        const avxplus_operand_t operands[] = {
            {(const char *) in + first * reducer.core.size, AVXPLUS_RAW, 1}, {out, AVXPLUS_RAW, 1}};
        avxplus_combine_unprepared(&reducer.core, &(avxplus_sum_t){operands, 2, 2, AVXPLUS_FINAL},
                                   out, avxplus_smaller(PIECE_COUNT, (size_t) count - first));
    }
    return OMPI_SUCCESS;
}

/* The host's own function only calls the kernel. Doing that here keeps this layer from adding a
 * jump to a call that takes a few nanoseconds. */
static int enter_reduce_local(const void *in, void *inout, avxplus_count_t count,
                              ompi_datatype_t *type, ompi_op_t *op, mca_coll_base_module_t *module)
{
    int elements = (int) count;
    if (OPAL_UNLIKELY(!ompi_op_is_intrinsic(op) || !ompi_datatype_is_predefined(type)
                      || (avxplus_count_t) elements != count || elements < 0)) {
        return serve_reduce_local(in, inout, count, type, op, module);
    }
    int slot = ompi_op_ddt_map[type->id];
    op->o_func.intrinsic.fns[slot](in, inout, &elements, &type, op->o_func.intrinsic.modules[slot]);
    return OMPI_SUCCESS;
}

#define COPY_CALL(name, ...)                            \
    if (module->super.coll_##name) {                    \
        table->coll_##name = module->super.coll_##name; \
        table->coll_##name##_module = &module->super;   \
    }

#define RESTORE_CALL(name, ...)                                           \
    if (table->coll_##name##_module == &module->super) {                  \
        table->coll_##name = module->below.coll_##name;                   \
        table->coll_##name##_module = module->below.coll_##name##_module; \
    }

static int leave_table(mca_coll_base_module_t *self, ompi_communicator_t *comm)
{
    const avxplus_module_t *module = (avxplus_module_t *) self;
    mca_coll_base_comm_coll_t *table = comm->c_coll;
    AVXPLUS_ALL_CALLS(RESTORE_CALL)
    RESTORE_CALL(reduce_local)
    return OMPI_SUCCESS;
}

static void join_table(avxplus_module_t *module)
{
    mca_coll_base_comm_coll_t *table = module->comm->c_coll;
    AVXPLUS_ALL_CALLS(COPY_CALL)
    COPY_CALL(reduce_local)
    module->super.coll_module_disable = leave_table;
}

/* A call that nothing below offers, such as a scan on an intercommunicator, stays empty. */
void avxplus_install_entries(avxplus_module_t *module)
{
#define INSTALL(name, ...) \
    module->super.coll_##name = module->below.coll_##name ? enter_##name : NULL;
    AVXPLUS_ALL_CALLS(INSTALL)
#undef INSTALL
    if (avxplus_part_is_on(AVXPLUS_MPIX) && module->below.coll_reduce_local) {
        module->super.coll_reduce_local =
            module->below.coll_reduce_local == mca_coll_base_reduce_local ? enter_reduce_local
                                                                          : serve_reduce_local;
    }
    if (!AVXPLUS_HOST_INSTALLS_MODULES) {
        join_table(module);
    }
}
