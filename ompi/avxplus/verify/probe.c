#include "probe.h"

#include "ompi/avxplus/host/host_check.h"
#include "ompi/mca/op/avx/op_avx_cpu.h"
#include "ompi/mca/op/avx/op_avx_types.h"

/* Declared here, because its header needs more than some hosts install. */
extern mca_base_framework_t ompi_coll_base_framework;

static _Thread_local unsigned paths;
static avxplus_observer_fn *next_observer;

avxplus_service_t *probe_service(void)
{
    static _Thread_local int host_matches = -1;
    host_matches = host_matches < 0 ? avxplus_host_matches() : host_matches;
    return host_matches ? avxplus_find_service() : NULL;
}

const char *probe_flavor(int op, const mpi_type_t *type)
{
    avxplus_service_t *service = probe_service();
    if (!service) {
        return NULL;
    }
    const op_avx_kernel_t *kernel = service->installed(mpi_op(op), type->handle);
    for (int flavor = 0; kernel && flavor < OP_AVX_FLAVOR_COUNT; flavor++) {
        const op_avx_table_t *table = service->usable[flavor];
        if (table && kernel->two == table->reduce[op][service->lane_of(type->handle)].two) {
            return op_avx_flavor_name(table->flavor);
        }
    }
    return NULL;
}

bool probe_host_accepts(int op, const mpi_type_t *type)
{
    int slot = op_avx_slot_of(type->handle);
    return op < OP_AVG && slot >= 0 && mpi_op(op)->o_func.intrinsic.fns[slot];
}

bool probe_has_coll(const char *component)
{
    mca_base_component_list_item_t *item;
    OPAL_LIST_FOREACH (item, &ompi_coll_base_framework.framework_components,
                       mca_base_component_list_item_t) {
        if (strcmp(item->cli_component->mca_component_name, component) == 0) {
            return true;
        }
    }
    return false;
}

static void note_path(const avxplus_event_t *event)
{
    paths |= 1U << event->path;
    if (next_observer) {
        next_observer(event);
    }
}

void probe_watch(void)
{
    avxplus_service_t *service = probe_service();
    if (service && service->observer != note_path) {
        next_observer = service->observer;
        service->observer = note_path;
    }
}

unsigned probe_take_paths(void)
{
    unsigned taken = paths;
    paths = 0;
    return taken;
}
