/* The functions that the module puts into the communicator's table. */
#include "ompi/avxplus/host/work.h"

#include "ompi/avxplus/core/flat.h"
#include "ompi/avxplus/host/account.h"
#include "ompi/mca/coll/base/coll_base_functions.h"
#include "ompi/mca/coll/base/coll_tags.h"

static void open_shortcut(avxplus_module_t *module, avxplus_kind_t kind)
{
    const avxplus_settings_t *settings = &module->settings;
    if (avxplus_link_state(module->channels[AVXPLUS_BLOCKING]) != AVXPLUS_SHARED
        || !avxplus_is_flat(&module->topology, false) || module->deterministic == AVXPLUS_FAILING
        || (kind == AVXPLUS_EXSCAN && module->identity != AVXPLUS_OFF)) {
        return;
    }
    size_t bytes = avxplus_whole_bytes(kind, &module->topology, settings);
    for (int i = 0; i < settings->rule_count; i++) {
        const avxplus_rule_t *rule = &settings->rules[i];
        if (rule->kind == kind && rule->mode == AVXPLUS_BLOCKING) {
            bytes = avxplus_smaller(bytes, rule->from ? rule->from - 1 : 0);
        }
    }
    module->flat_bytes[kind] = (uint32_t) bytes;
}

static int run_blocking(avxplus_work_t *work)
{
    avxplus_module_t *module = work->module;
    avxplus_task_t *task = &work->task;
    task->channel = module->channels[AVXPLUS_BLOCKING];
    task->reducer = &work->reducer.core;
    /* Blocking calls come in one order, so ours can share a tag with the host's. */
    task->tag = MCA_COLL_BASE_TAG_REDUCE;
    int error = avxplus_finish_work(work, avxplus_run(task));
    avxplus_drop_work(work);
    if (!module->flat_bytes[task->job.kind]) {
        open_shortcut(module, task->job.kind);
    }
    return error;
}

static int dispatch(avxplus_module_t *module, const avxplus_call_t *call, avxplus_work_t *work,
                    avxplus_reason_t *reason)
{
    int error = avxplus_plan_work(module, call, work, reason);
    return error                            ? error
           : *reason != AVXPLUS_OURS        ? avxplus_make_call(&module->below, call)
           : call->mode == AVXPLUS_BLOCKING ? run_blocking(work)
                                            : avxplus_post_request(work, call->request);
}

/* A call inside another is a component's, such as coll/han's on one node. */
static int dispatch_observed(avxplus_module_t *module, const avxplus_call_t *call,
                             avxplus_work_t *work)
{
    const avxplus_service_t *service = module->service;
    avxplus_reason_t reason = AVXPLUS_OURS;
    bool internal = service->is_internal && service->is_internal(call->type);
    bool outermost = avxplus_start_clock();
    work->internal = internal || !outermost;
    int status = dispatch(module, call, work, &reason);
    if (reason != AVXPLUS_OURS) {
        avxplus_account_for_host(module, call, reason, work->internal);
    }
    if (outermost) {
        avxplus_stop_clock();
    }
    return status;
}

static __attribute__((noinline)) int serve(avxplus_module_t *module, const avxplus_call_t *call,
                                           bool posted)
{
    if (OPAL_UNLIKELY(module->watched)) {
        avxplus_stop_if_overruled(module);
        avxplus_unwatch(module);
    }
    avxplus_work_t work;
    avxplus_reason_t reason = AVXPLUS_OURS;
    work.task.posted = posted;
    work.internal = false;
    work.seconds = 0;
    return avxplus_is_observed(module) ? dispatch_observed(module, call, &work)
                                       : dispatch(module, call, &work, &reason);
}

AVXPLUS_INLINE int serve_copy(avxplus_module_t *module, const avxplus_call_t *call, bool posted)
{
    avxplus_call_t copy = *call; /* lets the compiler keep the original in registers */
    return serve(module, &copy, posted);
}

AVXPLUS_INLINE int run_flat(avxplus_module_t *module, const avxplus_reducer_t *reducer,
                            const avxplus_call_t *call, size_t count)
{
    avxplus_job_t job = {call->kind, call->root, avxplus_input(call), call->rbuf, count, NULL};
    bool posted;
    avxplus_status_t status =
        avxplus_run_flat(module->channels[AVXPLUS_BLOCKING], reducer, &job, &posted);
    return OPAL_LIKELY(!status)    ? OMPI_SUCCESS
           : avxplus_waits(status) ? serve_copy(module, call, posted)
                                   : avxplus_error_of(status);
}

static __attribute__((noinline)) int serve_flat(avxplus_module_t *module,
                                                const avxplus_call_t *call, size_t count)
{
    avxplus_mpi_reducer_t reducer;
    const avxplus_reducer_t *core = &reducer.core;
    int error = avxplus_find_reducer(module, call, avxplus_values_in_result(call), &reducer);
    if (error) {
        return error;
    }
    if (count * core->partial_size > module->flat_bytes[call->kind]
        || avxplus_needs_plan(core, &(avxplus_job_t){.kind = call->kind})
        || (!core->kernel && module->topology.ranks > AVXPLUS_FLAT_USER_RANKS)) {
        return serve(module, call, false);
    }
    if (call->kind == AVXPLUS_ALLREDUCE && !ompi_op_is_intrinsic(call->op)
        && ompi_datatype_is_predefined(call->type) && core->size == core->partial_size) {
        OBJ_RETAIN(call->op);
        if (module->last_reducer.op) {
            OBJ_RELEASE(module->last_reducer.op);
        }
        module->last_reducer = reducer;
    }
    return run_flat(module, core, call, count);
}

AVXPLUS_INLINE int enter(avxplus_module_t *module, const avxplus_call_t *call)
{
    size_t size = call->type->super.size;
    bool intrinsic = ompi_op_is_intrinsic(call->op);
    bool may_go_flat = call->mode == AVXPLUS_BLOCKING && call->kind != AVXPLUS_REDUCE_SCATTER;
    size_t count = may_go_flat ? avxplus_total_count(call) : 0;
    if (may_go_flat && count * size - 1 < module->flat_bytes[call->kind]
        && !module->service->observer && !avxplus_uses_device(call)
        && (!intrinsic || ompi_datatype_is_predefined(call->type))) {
        if (OPAL_LIKELY(intrinsic && size == avxplus_extent(call->type))) {
            avxplus_reducer_t reducer = avxplus_kernel_reducer(call->op, call->type);
            return run_flat(module, &reducer, call, count);
        }
        if (call->kind == AVXPLUS_ALLREDUCE && call->op == module->last_reducer.op
            && call->type == module->last_reducer.type) {
            return run_flat(module, &module->last_reducer.core, call, count);
        }
        avxplus_call_t copy = *call;
        return serve_flat(module, &copy, count);
    }
    if (module->hands_down && intrinsic && module->deterministic == AVXPLUS_OFF
        && (call->kind != AVXPLUS_EXSCAN || module->identity == AVXPLUS_OFF)
        && !avxplus_is_observed(module)) {
        return avxplus_make_call(&module->below, call);
    }
    return serve_copy(module, call, false);
}

#define AS_PARAMETER(c_type, name) c_type name,
#define AS_FIELD(c_type, name) .name = name,
#define DEFINE_ENTRY(name, KIND, SIGNATURE, MODE)                                        \
    static int enter_##name(AVXPLUS_ARGUMENTS(AS_PARAMETER, SIGNATURE, MODE)             \
                                mca_coll_base_module_t *module)                          \
    {                                                                                    \
        const avxplus_call_t call = {AVXPLUS_ARGUMENTS(AS_FIELD, SIGNATURE, MODE).kind = \
                                         AVXPLUS_##KIND,                                 \
                                     .mode = AVXPLUS_##MODE};                            \
        return enter((avxplus_module_t *) module, &call);                                \
    }
AVXPLUS_ALL_FORMS(DEFINE_ENTRY)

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
    avxplus_status_t status = AVXPLUS_DONE;
    for (size_t first = 0; !status && first < (size_t) count; first += PIECE_COUNT) {
        char *out = (char *) inout + first * reducer.core.size;
        const avxplus_operand_t operands[] = {
            {(const char *) in + first * reducer.core.size, AVXPLUS_RAW}, {out, AVXPLUS_RAW}};
        status = avxplus_combine_unprepared(&reducer.core,
                                            &(avxplus_sum_t){operands, 2, 2, AVXPLUS_FINAL}, out,
                                            avxplus_smaller(PIECE_COUNT, (size_t) count - first));
    }
    return avxplus_error_of(status);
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

#define COPY_FORM(name, ...)                            \
    if (module->super.coll_##name) {                    \
        table->coll_##name = module->super.coll_##name; \
        table->coll_##name##_module = &module->super;   \
    }

#define RESTORE_FORM(name, ...)                                           \
    if (table->coll_##name##_module == &module->super) {                  \
        table->coll_##name = module->below.coll_##name;                   \
        table->coll_##name##_module = module->below.coll_##name##_module; \
    }

static int leave_table(mca_coll_base_module_t *self, ompi_communicator_t *comm)
{
    const avxplus_module_t *module = (avxplus_module_t *) self;
    mca_coll_base_comm_coll_t *table = comm->c_coll;
    AVXPLUS_ALL_FORMS(RESTORE_FORM)
    RESTORE_FORM(reduce_local)
    return OMPI_SUCCESS;
}

static void join_table(avxplus_module_t *module)
{
    mca_coll_base_comm_coll_t *table = module->comm->c_coll;
    AVXPLUS_ALL_FORMS(COPY_FORM)
    COPY_FORM(reduce_local)
    module->super.coll_module_disable = leave_table;
}

/* A form that nothing below offers, such as a scan on an intercommunicator, stays empty. */
void avxplus_install_entries(avxplus_module_t *module)
{
#define INSTALL(name, ...) \
    module->super.coll_##name = module->below.coll_##name ? enter_##name : NULL;
    AVXPLUS_ALL_FORMS(INSTALL)
#undef INSTALL
    if (module->parts & AVXPLUS_MPIX && module->below.coll_reduce_local) {
        module->super.coll_reduce_local =
            module->below.coll_reduce_local == mca_coll_base_reduce_local ? enter_reduce_local
                                                                          : serve_reduce_local;
    }
    if (!AVXPLUS_HOST_INSTALLS_MODULES) {
        join_table(module);
    }
}
