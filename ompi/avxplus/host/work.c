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
    return module->service->fill_identity(NULL, 0, call->type, call->op)
               ? OMPI_SUCCESS
               : avxplus_refuse("no identity", call);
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

static int root_for(const avxplus_topology_t *topology, int root)
{
    return !topology->remote_ranks ? root
           : root == MPI_ROOT      ? topology->rank
           : root == MPI_PROC_NULL ? AVXPLUS_BYSTANDER
                                   : topology->ranks + root;
}

static size_t *find_starts(const avxplus_call_t *call, int ranks)
{
    size_t *starts = avxplus_malloc(((size_t) ranks + 1) * sizeof *starts);
    for (int rank = 0; rank <= ranks; rank++) {
        starts[rank] = rank ? starts[rank - 1] + avxplus_count_at(call->counts, rank - 1) : 0;
    }
    return starts;
}

/* What only this rank can find wrong. */
static avxplus_status_t equip(const avxplus_call_t *call, avxplus_work_t *work, bool needs_cpu)
{
    if (!avxplus_equip_reducer(&work->reducer, work->task.job.count)) {
        return AVXPLUS_NO_MEMORY;
    }
    if ((avxplus_uses_device(call) || (work->fills_identity && avxplus_is_on_device(call->rbuf)))
        && (needs_cpu || !avxplus_reach_device(&work->reducer))) {
        avxplus_tell(AVXPLUS_HELP, "device buffer");
        return AVXPLUS_BAD_BUFFER;
    }
    return AVXPLUS_DONE;
}

int avxplus_plan_work(avxplus_module_t *module, const avxplus_call_t *call, avxplus_work_t *work,
                      avxplus_reason_t *reason)
{
    const avxplus_topology_t *topology = &module->engine.topology;
    avxplus_task_t *task = &work->task;
    bool identity = call->kind == AVXPLUS_EXSCAN && module->identity != AVXPLUS_OFF;
    /* Only a host that does not check its arguments lets this through. */
    if (ompi_op_is_intrinsic(call->op) && !ompi_datatype_is_predefined(call->type)) {
        *reason = AVXPLUS_NO_KERNELS;
        return OMPI_SUCCESS;
    }
    int error = avxplus_find_reducer(module, call, avxplus_values_in_result(call), &work->reducer);
    if (error) {
        return error;
    }
    avxplus_question_t question = {&task->job, &work->reducer.core, call->form,
                                   .deterministic = needs_order(module, call),
                                   .only_ours = identity || work->reducer.is_mpix};
    if (!module->opened) {
        avxplus_prepare(module, question.only_ours || question.deterministic);
    }
    if ((identity && (error = check_identity(module, call)))
        || (question.deterministic && (error = check_order(module, call)))) {
        return error;
    }
    task->job = (avxplus_job_t){call->kind, root_for(topology, call->root), avxplus_input(call),
                                call->rbuf, avxplus_total_count(call),      NULL};
    if (call->kind == AVXPLUS_REDUCE_SCATTER) {
        task->job.starts = find_starts(call, topology->ranks);
    }
    avxplus_choose(&question, topology, &module->engine.settings, &task->choice);
    *reason = task->choice.reason;
    if (*reason != AVXPLUS_OURS) {
        avxplus_drop_work(work);
        return OMPI_SUCCESS;
    }
    task->is_early = avxplus_admit_call(&module->engine, call->kind, call->form);
    work->module = module;
    work->form = call->form;
    work->fills_identity = identity && topology->rank == 0;
    task->refusal = equip(
        call, work, question.only_ours || (question.deterministic && !ignores_key(module, call)));
    return OMPI_SUCCESS;
}

int avxplus_error_of(avxplus_status_t status)
{
    static const int errors[] = {
        [AVXPLUS_ABANDONED] = MPI_ERR_OTHER,    [AVXPLUS_NO_MEMORY] = MPI_ERR_NO_MEM,
        [AVXPLUS_BAD_BUFFER] = MPI_ERR_BUFFER,  [AVXPLUS_MISMATCH] = MPI_ERR_TRUNCATE,
        [AVXPLUS_LOST_MESSAGE] = MPI_ERR_OTHER, [AVXPLUS_PEER_FAILED] = AVXPLUS_ERR_PROC_FAILED,
        [AVXPLUS_REVOKED] = AVXPLUS_ERR_REVOKED};
    /* There, a rank gives a call up because another has failed. */
    bool is_failure = status == AVXPLUS_ABANDONED && avxplus_fault_tolerance_is_on();
    return errors[is_failure ? AVXPLUS_PEER_FAILED : status];
}

int avxplus_finish_work(const avxplus_work_t *work, avxplus_status_t status)
{
    const avxplus_service_t *service = work->module->service;
    if (!status && work->fills_identity) {
        service->fill_identity(work->task.job.out, work->task.job.count, work->reducer.type,
                               work->reducer.op);
    }
    if (avxplus_is_observed(work->module)) {
        avxplus_account_for_work(work);
    }
    return avxplus_error_of(status);
}

void avxplus_drop_work(const avxplus_work_t *work)
{
    if (work->reducer.layout || work->task.job.starts) {
        avxplus_free(work->reducer.layout);
        avxplus_free((void *) work->task.job.starts);
    }
}
