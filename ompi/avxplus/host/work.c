/* Checks a call, asks the chooser who serves it, and describes it as a task. */
#include "ompi/avxplus/host/work.h"

#include "ompi/avxplus/host/account.h"
#include "ompi/avxplus/host/functions.h"

/* Every rank checks, so that all of them fail and none is left waiting. */
static int check_identity(const avxplus_module_t *module, const avxplus_call_t *call)
{
    if (module->identity == AVXPLUS_FAILING) {
        return MPI_ERR_INFO_VALUE;
    }
    if (!module->service) {
        return avxplus_fail("no kernels", MPI_ERR_OP);
    }
    if (!module->service->fill_identity(NULL, 0, call->type, call->op)) {
        return avxplus_refuse("no identity", call);
    }
    return OMPI_SUCCESS;
}

static bool has_our_kernel(const avxplus_module_t *module, const avxplus_call_t *call)
{
    return module->service && module->service->installed(call->op, call->type);
}

/* Integers give the same bits in any order. Open MPI reduces ints for itself, so those must work
 * whatever else is wrong. */
static bool needs_order(const avxplus_module_t *module, const avxplus_call_t *call)
{
    const avxplus_topology_t *topology = &module->engine.topology;
    if (module->deterministic == AVXPLUS_OFF || topology->ranks + topology->remote_ranks == 1
        || (call->type == MPI_INT && ompi_op_is_intrinsic(call->op))) {
        return false;
    }
    return !has_our_kernel(module, call) || module->service->lane_of(call->type) > LANE_MASK64;
}

/* These calls are served the same way whatever the key says, so the key puts no limits on them. */
static bool ignores_key(const avxplus_module_t *module, const avxplus_call_t *call)
{
    return call->form == AVXPLUS_BLOCKING && !avxplus_scans(call->kind)
           && avxplus_is_flat(&module->engine.topology);
}

static int check_order(const avxplus_module_t *module, const avxplus_call_t *call)
{
    if (module->deterministic == AVXPLUS_FAILING && !ignores_key(module, call)) {
        return MPI_ERR_INFO_VALUE;
    }
    if (ompi_op_is_intrinsic(call->op) && !has_our_kernel(module, call)) {
        avxplus_tell(AVXPLUS_HELP, "no kernel", call->op->o_name, call->type->name);
        return MPI_ERR_OP;
    }
    return OMPI_SUCCESS;
}

/* The core numbers an intercommunicator's remote ranks after its local ones. */
static int root_for(const avxplus_topology_t *topology, int root)
{
    if (!topology->remote_ranks) {
        return root;
    }
    if (root == MPI_ROOT) {
        return topology->rank;
    }
    if (root == MPI_PROC_NULL) {
        return AVXPLUS_NO_ROOT;
    }
    return topology->ranks + root;
}

static size_t *find_starts(const avxplus_call_t *call, int ranks)
{
    size_t *starts = avxplus_malloc(((size_t) ranks + 1) * sizeof *starts);
    starts[0] = 0;
    for (int rank = 0; rank < ranks; rank++) {
        starts[rank + 1] = starts[rank] + avxplus_count_at(call->counts, rank);
    }
    return starts;
}

static avxplus_args_t args_of(const avxplus_call_t *call, const avxplus_topology_t *topology)
{
    avxplus_args_t args = {.kind = call->kind,
                           .root = root_for(topology, call->root),
                           .in = avxplus_input(call),
                           .out = call->rbuf,
                           .count = avxplus_total_count(call)};
    if (call->kind == AVXPLUS_REDUCE_SCATTER) {
        args.starts = find_starts(call, topology->ranks);
    }
    return args;
}

/* Returns an error that only this rank can find. */
static avxplus_status_t equip(const avxplus_call_t *call, avxplus_work_t *work, bool needs_cpu)
{
    if (!avxplus_equip_reducer(&work->reducer, work->task.args.count)) {
        return AVXPLUS_NO_MEMORY;
    }
    bool uses_device =
        avxplus_uses_device(call) || (work->fills_identity && avxplus_is_on_device(call->rbuf));
    if (!uses_device) {
        return AVXPLUS_DONE;
    }
    if (needs_cpu || !avxplus_reach_device(&work->reducer)) {
        avxplus_tell(AVXPLUS_HELP, "device buffer");
        return AVXPLUS_BAD_BUFFER;
    }
    return AVXPLUS_DONE;
}

static int check_info_keys(const avxplus_module_t *module, const avxplus_call_t *call,
                           bool wants_identity, bool deterministic)
{
    if (wants_identity) {
        int error = check_identity(module, call);
        if (error) {
            return error;
        }
    }
    if (deterministic) {
        return check_order(module, call);
    }
    return OMPI_SUCCESS;
}

int avxplus_plan_work(avxplus_module_t *module, const avxplus_call_t *call, avxplus_work_t *work,
                      avxplus_reason_t *reason)
{
    const avxplus_topology_t *topology = &module->engine.topology;
    avxplus_task_t *task = &work->task;
    /* Only a host that does not check its arguments lets this through. */
    if (ompi_op_is_intrinsic(call->op) && !ompi_datatype_is_predefined(call->type)) {
        *reason = AVXPLUS_NO_KERNELS;
        return OMPI_SUCCESS;
    }
    int error = avxplus_find_reducer(module, call, avxplus_values_in_result(call), &work->reducer);
    if (error) {
        return error;
    }
    bool wants_identity = call->kind == AVXPLUS_EXSCAN && module->identity != AVXPLUS_OFF;
    avxplus_question_t question = {.args = &task->args,
                                   .reducer = &work->reducer.core,
                                   .form = call->form,
                                   .deterministic = needs_order(module, call),
                                   .only_ours = wants_identity || work->reducer.is_mpix};
    if (!module->opened) {
        avxplus_prepare(module, question.only_ours || question.deterministic);
    }
    error = check_info_keys(module, call, wants_identity, question.deterministic);
    if (error) {
        return error;
    }
    task->args = args_of(call, topology);
    avxplus_choose(&question, topology, &module->engine.settings, &task->choice);
    *reason = task->choice.reason;
    if (*reason != AVXPLUS_OURS) {
        avxplus_drop_work(work);
        return OMPI_SUCCESS;
    }
    assert(module->opened);
    task->is_early = avxplus_admit_call(&module->engine, call->kind, call->form);
    work->module = module;
    work->form = call->form;
    work->fills_identity = wants_identity && topology->rank == 0;
    bool needs_cpu = question.only_ours || (question.deterministic && !ignores_key(module, call));
    task->refusal = equip(call, work, needs_cpu);
    return OMPI_SUCCESS;
}

int avxplus_error_of(avxplus_status_t status)
{
    static const int errors[] = {
        [AVXPLUS_ABANDONED] = MPI_ERR_OTHER,    [AVXPLUS_NO_MEMORY] = MPI_ERR_NO_MEM,
        [AVXPLUS_BAD_BUFFER] = MPI_ERR_BUFFER,  [AVXPLUS_MISMATCH] = MPI_ERR_TRUNCATE,
        [AVXPLUS_LOST_MESSAGE] = MPI_ERR_OTHER, [AVXPLUS_PEER_FAILED] = AVXPLUS_ERR_PROC_FAILED,
        [AVXPLUS_REVOKED] = AVXPLUS_ERR_REVOKED};
    assert(!avxplus_waits(status));
    /* Under fault tolerance, a rank gives a call up because another has failed. */
    if (status == AVXPLUS_ABANDONED && avxplus_fault_tolerance_is_on()) {
        return errors[AVXPLUS_PEER_FAILED];
    }
    return errors[status];
}

int avxplus_finish_work(const avxplus_work_t *work, avxplus_status_t status)
{
    const avxplus_service_t *service = work->module->service;
    if (!status && work->fills_identity) {
        service->fill_identity(work->task.args.out, work->task.args.count, work->reducer.type,
                               work->reducer.op);
    }
    if (avxplus_is_observed(work->module)) {
        avxplus_account_for_work(work);
    }
    return avxplus_error_of(status);
}

void avxplus_drop_work(const avxplus_work_t *work)
{
    if (work->reducer.layout || work->task.args.starts) {
        avxplus_free(work->reducer.layout);
        avxplus_free((void *) work->task.args.starts);
    }
}
