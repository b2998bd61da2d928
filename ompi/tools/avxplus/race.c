/* Puts stock's code or ours in force, in one process, and times them in turn. */
#include "avxplus_config.h"
#ifdef AVXPLUS_HAVE_COLL
#define AVXPLUS_COLL
#endif

#include "bench.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "ompi/avxplus/plugin/host_check.h"
#include "ompi/mca/op/avx/op_avx_types.h"
#include "ompi/mca/op/base/functions.h"

/* Declared here, because its header needs more than some hosts install. */
extern mca_base_framework_t ompi_coll_base_framework;

table_entry_t entry_in_force(MPI_Op op, MPI_Datatype type)
{
    int slot = op_avx_slot_of(type);
    return (table_entry_t){{op->o_func.intrinsic.fns[slot], op->o_3buff_intrinsic.fns[slot]},
                           op->o_func.intrinsic.modules[slot]};
}

/* The module that the host's own vector component offers for an op, if any. */
static ompi_op_base_module_t *stock_module(MPI_Op op)
{
    static ompi_op_base_module_t *modules[OMPI_OP_BASE_FORTRAN_OP_MAX];
    ompi_op_base_module_t **module = &modules[op->o_f_to_c_index];
    mca_base_component_list_item_t *item;
    OPAL_LIST_FOREACH (item, &ompi_op_base_framework.framework_components,
                       mca_base_component_list_item_t) {
        const ompi_op_base_component_t *component = (const void *) item->cli_component;
        int priority;
        if (!*module && component != &probe_service()->super) {
            *module = component->opc_op_query(op, &priority);
        }
    }
    return *module;
}

table_entry_t stock_entry(MPI_Op op, MPI_Datatype type)
{
    int slot = op_avx_slot_of(type), index = op->o_f_to_c_index;
    ompi_op_base_module_t *module = stock_module(op);
    if (module && module->opm_fns[slot]) {
        return (table_entry_t){{module->opm_fns[slot], module->opm_3buff_fns[slot]}, module};
    }
    return (table_entry_t){
        {ompi_op_base_functions[index][slot], ompi_op_base_3buff_functions[index][slot]}, NULL};
}

table_entry_t unobserved_entry(int op, MPI_Datatype type)
{
    const avxplus_service_t *service = probe_service();
    return (table_entry_t){service->kernels->reduce[op][service->lane_of(type)],
                           entry_in_force(mpi_op(op), type).module};
}

void hide_coll_components(bool hide)
{
    static opal_list_item_t *hidden[3];
    static int count;
    opal_list_t *list = &ompi_coll_base_framework.framework_components;
    if (!hide) {
        while (count > 0) {
            opal_list_append(list, hidden[--count]);
        }
        return;
    }
    mca_base_component_list_item_t *item, *next;
    OPAL_LIST_FOREACH_SAFE(item, next, list, mca_base_component_list_item_t)
    {
        if (count < COUNT_OF(hidden)
            && filter_accepts("mpix,fused,ordered", item->cli_component->mca_component_name)) {
            hidden[count++] = &item->super;
            opal_list_remove_item(list, &item->super);
        }
    }
}

MPI_Comm comm_of_host(void)
{
    MPI_Comm comm;
    hide_coll_components(true);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    /* A component such as han makes communicators of its own at its first call. */
    MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, comm);
    hide_coll_components(false);
    return comm;
}

/* Exchanges the contender's code with that in force, so a second call undoes the first. */
static void exchange(contender_t *contender)
{
    const workload_t *w = &contender->workload;
    if (!contender->entry.kernel.two) {
        return;
    }
    MPI_Op op = w->op >= OP_AVG ? MPI_SUM : mpi_op(w->op);
    int slot = op_avx_slot_of(w->type->handle);
    table_entry_t old = entry_in_force(op, w->type->handle);
    op->o_func.intrinsic.fns[slot] = contender->entry.kernel.two;
    op->o_3buff_intrinsic.fns[slot] = contender->entry.kernel.three;
    op->o_func.intrinsic.modules[slot] = contender->entry.module;
    contender->entry = old;
#ifdef AVXPLUS_HAVE_COLL
    extern int mca_coll_base_reduce_local(const void *, void *, avxplus_count_t, ompi_datatype_t *,
                                          ompi_op_t *, mca_coll_base_module_t *);
    static mca_coll_base_module_reduce_local_fn_t other = mca_coll_base_reduce_local;
    if (contender->bypass_layers) {
        mca_coll_base_module_reduce_local_fn_t in_force = MPI_COMM_SELF->c_coll->coll_reduce_local;
        MPI_COMM_SELF->c_coll->coll_reduce_local = other;
        other = in_force;
    }
#endif
}

/* Repeating MAX or LOR soon changes nothing, which lets scalar code skip most of its memory
 * traffic. Where the cache keeps nothing anyway, each call can have fresh data. */
static void refresh_data(const contender_t *contender)
{
    const workload_t *w = &contender->workload;
    if (contender->random) {
        timing_pair_anew(w);
    } else if (w->comm == MPI_COMM_NULL && bytes_of(w) > (64 << 20)) {
        timing_fill(w);
    }
}

void race(contender_t *contenders, int count, double batch_seconds, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        for (contender_t *c = contenders; c < contenders + count; c++) {
            exchange(c);
            hide_coll_components(c->host_alone);
            if (c->calls == 0) {
                c->calls = c->random ? 1 : calls_to_fill(&c->workload, batch_seconds);
            }
            refresh_data(c);
            double seconds = time_calls(&c->workload, c->calls);
            c->seconds = c->seconds > 0 ? fmin(c->seconds, seconds) : seconds;
            if (c->batch_count < MOST_BATCHES) {
                c->batches[c->batch_count++] = seconds;
            }
            hide_coll_components(false);
            exchange(c);
        }
    }
}

double median_seconds(const contender_t *contender)
{
    contender_t sorted = *contender;
    return timing_quantile(sorted.batches, sorted.batch_count, 0.5);
}

void show_progress(int done, int total)
{
    if (isatty(STDERR_FILENO)) {
        fprintf(stderr, done < total ? "%3d%%\r" : "    \r", 100 * done / (total ? total : 1));
    }
}
