/* Checks a call, asks the core who serves it, and describes it as a task. */
#include "ompi/avxplus/host/work.h"

#include "ompi/avxplus/host/account.h"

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
    const avxplus_topology_t *topology = &module->topology;
    if (module->deterministic == AVXPLUS_OFF || topology->ranks + topology->remote_ranks == 1
        || (call->type == MPI_INT && ompi_op_is_intrinsic(call->op))) {
        return false;
    }
    return !has_our_kernel(module, call) || module->service->lane_of(call->type) > LANE_MASK64;
}

/* These calls are served the same way whatever the key says, so the key puts no limits on them. */
static bool ignores_key(const avxplus_module_t *module, const avxplus_call_t *call)
{
    return call->mode == AVXPLUS_BLOCKING && !avxplus_scans(call->kind)
           && avxplus_is_flat(&module->topology, false);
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
    size_t *starts = malloc(((size_t) ranks + 1) * sizeof *starts);
    for (int rank = 0; starts && rank <= ranks; rank++) {
        starts[rank] = rank ? starts[rank - 1] + avxplus_count_at(call->counts, rank - 1) : 0;
    }
    return starts;
}

/* What only this rank can find wrong. */
static avxplus_status_t equip(const avxplus_call_t *call, avxplus_work_t *work, bool needs_cpu)
{
    avxplus_job_t *job = &work->task.job;
    if (call->kind == AVXPLUS_REDUCE_SCATTER
        && !(job->starts = find_starts(call, work->module->topology.ranks))) {
        return AVXPLUS_NO_MEMORY;
    }
    if ((avxplus_uses_device(call) || (work->fills_identity && avxplus_is_on_device(call->rbuf)))
        && (needs_cpu || !avxplus_reach_device(&work->reducer))) {
        avxplus_tell(AVXPLUS_HELP, "device buffer");
        return AVXPLUS_BAD_BUFFER;
    }
    return avxplus_equip_reducer(&work->reducer, job->count) ? AVXPLUS_DONE : AVXPLUS_NO_MEMORY;
}

int avxplus_plan_work(avxplus_module_t *module, const avxplus_call_t *call, avxplus_work_t *work,
                      avxplus_reason_t *reason)
{
    bool identity = call->kind == AVXPLUS_EXSCAN && module->identity != AVXPLUS_OFF;
    bool ordered = needs_order(module, call);
    int error = module->prepared ? OMPI_SUCCESS : avxplus_prepare(module);
    error = error || !identity ? error : check_identity(module, call);
    error = error || !ordered ? error : check_order(module, call);
    /* Only a host that does not check its arguments lets this through. */
    if (!error && ompi_op_is_intrinsic(call->op) && !ompi_datatype_is_predefined(call->type)) {
        *reason = AVXPLUS_NO_KERNELS;
        return OMPI_SUCCESS;
    }
    error =
        error ? error
              : avxplus_find_reducer(module, call, avxplus_values_in_result(call), &work->reducer);
    if (error) {
        return error;
    }
    const avxplus_reducer_t *reducer = &work->reducer.core;
    avxplus_question_t question = {.kind = call->kind,
                                   .mode = call->mode,
                                   .count = avxplus_total_count(call),
                                   .size = reducer->size,
                                   .partial_size = reducer->partial_size,
                                   .by_user = !reducer->kernel,
                                   .in_rank_order =
                                       !reducer->kernel && !ompi_op_is_commute(call->op),
                                   .deterministic = ordered,
                                   .only_ours = identity || work->reducer.is_mpix};
    work->task.choice = avxplus_choose(&question, &module->topology, &module->settings);
    *reason = work->task.choice.reason;
    if (*reason == AVXPLUS_OURS) {
        work->module = module;
        work->mode = call->mode;
        work->fills_identity = identity && module->topology.rank == 0;
        work->task.job =
            (avxplus_job_t){call->kind,          root_for(&module->topology, call->root),
                            avxplus_input(call), call->rbuf,
                            question.count,      NULL};
        work->task.refusal =
            equip(call, work, question.only_ours || (ordered && !ignores_key(module, call)));
    }
    return OMPI_SUCCESS;
}

int avxplus_error_of(avxplus_status_t status)
{
    static const int errors[] = {[AVXPLUS_NO_MEMORY] = MPI_ERR_NO_MEM,
                                 [AVXPLUS_BAD_BUFFER] = MPI_ERR_BUFFER,
                                 [AVXPLUS_MISMATCH] = MPI_ERR_TRUNCATE,
                                 [AVXPLUS_LOST_MESSAGE] = MPI_ERR_OTHER};
    return errors[status];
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
    if (work->reducer.layouts || work->task.job.starts) {
        free(work->reducer.layouts);
        free((void *) work->task.job.starts);
    }
}
