/* The functions that the module puts into the communicator's table. */
#include "ompi/avxplus/host/work.h"

#include "ompi/avxplus/core/quick.h"
#include "ompi/mca/coll/base/coll_base_functions.h"
#include "ompi/mca/coll/base/coll_tags.h"

static bool is_observed(const avxplus_module_t *module)
{
    return OPAL_UNLIKELY(module->service && module->service->observer);
}

static int hand_down(const avxplus_module_t *module, const avxplus_call_t *call)
{
    if (is_observed(module)) {
        module->service->observer(&(avxplus_event_t){.path = AVXPLUS_PATH_HOST,
                                                     .op = call->op,
                                                     .type = call->type,
                                                     .count = avxplus_total_count(call),
                                                     .comm = call->comm});
    }
    return avxplus_make_call(&module->below, call);
}

/* Whether every call that fits a slot is sure to get the flat plan, with nothing to check first. */
static bool may_skip_planning(const avxplus_module_t *module, avxplus_channel_t *channel)
{
    return avxplus_link_state(channel) == AVXPLUS_SHARED
           && avxplus_is_flat(&module->topology, false) && !module->settings.rule_count
           && module->settings.whole_bytes - 1 >= AVXPLUS_SLOT_BYTES - 1
           && module->deterministic != AVXPLUS_FAILING;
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
    if (!module->quick && may_skip_planning(module, task->channel)) {
        module->quick = task->channel;
    }
    return error;
}

static __attribute__((noinline)) int serve(avxplus_module_t *module, const avxplus_call_t *call)
{
    if (OPAL_UNLIKELY(module->watched)) {
        avxplus_stop_if_overruled(module);
        avxplus_unwatch(module);
    }
    avxplus_work_t work;
    avxplus_reason_t reason = AVXPLUS_OURS;
    int error = avxplus_plan_work(module, call, &work, &reason);
    return error                            ? error
           : reason != AVXPLUS_OURS         ? hand_down(module, call)
           : call->mode == AVXPLUS_BLOCKING ? run_blocking(&work)
                                            : avxplus_post_request(&work, call->request);
}

static inline __attribute__((always_inline)) int run_quickly(const avxplus_module_t *module,
                                                             const avxplus_reducer_t *reducer,
                                                             const avxplus_call_t *call)
{
    avxplus_job_t job = {call->kind, call->root,           avxplus_input(call),
                         call->rbuf, (size_t) call->count, NULL};
    avxplus_status_t status = avxplus_run_quickly(module->quick, reducer, &job);
    return OPAL_LIKELY(!status) ? OMPI_SUCCESS : avxplus_error_of(status);
}

static __attribute__((noinline)) int serve_short(avxplus_module_t *module,
                                                 const avxplus_call_t *call)
{
    avxplus_mpi_reducer_t reducer;
    const avxplus_topology_t *topology = &module->topology;
    int values =
        avxplus_scans(call->kind) ? topology->rank + (call->kind == AVXPLUS_SCAN) : topology->ranks;
    int error = avxplus_find_reducer(module, call, values, &reducer);
    if (error) {
        return error;
    }
    return avxplus_fits_slot(&reducer.core, (size_t) call->count)
                   && (reducer.core.kernel || topology->ranks <= AVXPLUS_FLAT_USER_RANKS)
               ? run_quickly(module, &reducer.core, call)
               : serve(module, call);
}

static inline __attribute__((always_inline)) int enter(avxplus_module_t *module,
                                                       const avxplus_call_t *call)
{
    const opal_datatype_t *type = &call->type->super;
    bool intrinsic = ompi_op_is_intrinsic(call->op);
    bool plain_exscan = call->kind != AVXPLUS_EXSCAN || module->identity == AVXPLUS_OFF;
    avxplus_call_t copy; /* lets the compiler keep the original in registers */
    if (call->mode == AVXPLUS_BLOCKING && !avxplus_scatters(call->kind) && module->quick
        && (size_t) call->count * type->size - 1 < AVXPLUS_SLOT_BYTES && plain_exscan
        && !module->service->observer && !avxplus_uses_device(call)
        && (!intrinsic || ompi_datatype_is_predefined(call->type))) {
        if (OPAL_LIKELY(intrinsic && type->size == avxplus_extent(call->type))) {
            avxplus_reducer_t reducer = avxplus_kernel_reducer(call->op, call->type);
            return run_quickly(module, &reducer, call);
        }
        copy = *call;
        return serve_short(module, &copy);
    }
    if (module->hands_down && intrinsic && module->deterministic == AVXPLUS_OFF && plain_exscan
        && !is_observed(module)) {
        return avxplus_make_call(&module->below, call);
    }
    copy = *call;
    return serve(module, &copy);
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

/* An MPIX op takes its two operands in blocks that fit the stack. */
static __attribute__((noinline)) int serve_reduce_local(const void *in, void *inout,
                                                        avxplus_count_t count,
                                                        ompi_datatype_t *type, ompi_op_t *op,
                                                        mca_coll_base_module_t *self)
{
    enum { BLOCK_BYTES = 2 << 10 };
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
    _Alignas(AVXPLUS_LINE) char scratch[2 * BLOCK_BYTES];
    size_t block = BLOCK_BYTES / reducer.core.partial_size;
    for (size_t first = 0; first < (size_t) count; first += block) {
        char *out = (char *) inout + first * reducer.core.size;
        const avxplus_operand_t operands[] = {
            {(const char *) in + first * reducer.core.size, AVXPLUS_RAW}, {out, AVXPLUS_RAW}};
        avxplus_combine(&reducer.core, &(avxplus_sum_t){operands, 2, 2, AVXPLUS_FINAL}, out,
                        avxplus_smaller(block, (size_t) count - first), scratch);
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
