#include "ompi/avxplus/host/account.h"

static const avxplus_clock_t *timer;

bool avxplus_start_clock(void) { return timer && timer->start(); }

double avxplus_lap(void) { return timer ? timer->lap() : 0; }

void avxplus_stop_clock(void) { timer->stop(); }

void avxplus_note_wait(bool is_first_look)
{
    if (timer) {
        timer->note_wait(is_first_look);
    }
}

avxplus_observation_t avxplus_begin_observed_call(const avxplus_module_t *module,
                                                  const ompi_datatype_t *type, const void *caller)
{
    if (!timer) {
        return (avxplus_observation_t){0};
    }
    return timer->begin_observation(type, (uintptr_t) caller + (uintptr_t) module);
}

static const char *name_of(avxplus_kind_t kind, avxplus_form_t form)
{
    static const char *const names[AVXPLUS_KIND_COUNT][AVXPLUS_FORM_COUNT] = {
        [AVXPLUS_ALLREDUCE] = {"MPI_Allreduce", "MPI_Iallreduce", "MPI_Allreduce_init"},
        [AVXPLUS_REDUCE] = {"MPI_Reduce", "MPI_Ireduce", "MPI_Reduce_init"},
        [AVXPLUS_REDUCE_SCATTER] = {"MPI_Reduce_scatter", "MPI_Ireduce_scatter",
                                    "MPI_Reduce_scatter_init"},
        [AVXPLUS_REDUCE_SCATTER_BLOCK] = {"MPI_Reduce_scatter_block", "MPI_Ireduce_scatter_block",
                                          "MPI_Reduce_scatter_block_init"},
        [AVXPLUS_SCAN] = {"MPI_Scan", "MPI_Iscan", "MPI_Scan_init"},
        [AVXPLUS_EXSCAN] = {"MPI_Exscan", "MPI_Iexscan", "MPI_Exscan_init"}};
    return names[kind][form];
}

/* The observer hears of an MPIX op twice: as that op, and as the collective. `reducer` may be NULL
 * for a predefined op. */
static inline void tell(const avxplus_module_t *module, const avxplus_mpi_reducer_t *reducer,
                        avxplus_event_t *event)
{
    event->comm = module->comm;
    event->nodes = module->engine.topology.nodes;
    if (reducer && reducer->is_mpix) {
        avxplus_event_t own = *event;
        own.path = AVXPLUS_PATH_MPIX;
        own.reason = AVXPLUS_OURS;
        module->service->observer(&own);
    }
    if (reducer && reducer->core.average) {
        event->op = MPI_SUM;
    }
    module->service->observer(event);
}

void avxplus_account_for_flat(const avxplus_module_t *module, const avxplus_call_t *call,
                              size_t count, bool internal)
{
    const avxplus_mpi_reducer_t *reducer = NULL;
    if (call->op == module->answers.last.op) {
        reducer = &module->answers.last;
    }
    tell(module, reducer,
         &(avxplus_event_t){.path = AVXPLUS_PATH_FUSED,
                            .op = call->op,
                            .type = call->type,
                            .count = count,
                            .call = name_of(call->kind, call->form),
                            .internal = internal,
                            .algorithm = AVXPLUS_FLAT_NAME});
}

static avxplus_reason_t why_unshared(const avxplus_comm_t *engine, const avxplus_task_t *task)
{
    if (task->shared || engine->settings.obstacle) {
        return engine->settings.obstacle;
    }
    if (engine->topology.members == 1) {
        return AVXPLUS_ONE_RANK_A_NODE;
    }
    if (task->is_early && avxplus_may_share(task->channel)) {
        return AVXPLUS_EARLY_CALL;
    }
    return AVXPLUS_NO_SHARED_MEMORY;
}

void avxplus_account_for_work(const avxplus_work_t *work)
{
    const avxplus_comm_t *engine = &work->module->engine;
    const avxplus_task_t *task = &work->task;
    tell(work->module, &work->reducer,
         &(avxplus_event_t){.path = task->shared ? AVXPLUS_PATH_FUSED : AVXPLUS_PATH_ORDERED,
                            .op = work->reducer.op,
                            .type = work->reducer.type,
                            .count = task->args.count,
                            .call = name_of(task->args.kind, work->form),
                            .reason = why_unshared(engine, task),
                            .internal = work->internal,
                            .has_returned = work->form != AVXPLUS_BLOCKING,
                            .seconds = work->seconds,
                            .algorithm = avxplus_algorithm_of(task),
                            .direct = task->direct});
}

void avxplus_account_for_host(const avxplus_module_t *module, const avxplus_call_t *call,
                              avxplus_reason_t reason, bool internal)
{
    tell(module, NULL,
         &(avxplus_event_t){.path = AVXPLUS_PATH_HOST,
                            .op = call->op,
                            .type = call->type,
                            .count = avxplus_total_count(call),
                            .call = name_of(call->kind, call->form),
                            .reason = reason,
                            .internal = internal,
                            .request = call->request ? *call->request : NULL});
}

void avxplus_open_accounts(void)
{
    const avxplus_service_t *service = avxplus_find_service();
    timer = service ? service->clock : NULL;
    if (timer) {
        avxplus_announce_report();
        timer->time_completions(avxplus_is_pending);
    }
}

void avxplus_close_accounts(void)
{
    if (timer) {
        timer->time_completions(NULL);
    }
    timer = NULL;
}
