/* The life of the engine in a process. Of our three components, the one with the highest priority
 * offers each communicator one module, which serves for all. */
#include "ompi/avxplus/host/module.h"

#include "ompi/avxplus/plugin/switches.h"
#include "ompi/avxplus/host/account.h"
#include "ompi/avxplus/host/holds.h"
#include "ompi/avxplus/host/progress.h"
#include "ompi/avxplus/host/roster.h"
#include "ompi/avxplus/host/stand_in.h"
#include "ompi/avxplus/host/work.h"

/* Under this, a place below coll/sync would also be below the host's own algorithms. */
enum { LEAST_SYNC_PRIORITY = 37 };

avxplus_parameters_t avxplus_parameters;

static bool loaded, deterministic;
static unsigned open_parts;

bool avxplus_part_is_on(avxplus_part_t part)
{
    return avxplus_parameters.enabled[part] && avxplus_parameters.priorities[part] >= 0;
}

bool avxplus_is_deterministic_by_default(void) { return deterministic; }

/* By now every coll component has its parameters, and the ranks have yet to swap addresses. */
int avxplus_load_parts(void)
{
    if (!loaded
        && (avxplus_part_is_on(AVXPLUS_ORDERED) || avxplus_part_is_on(AVXPLUS_FUSED)
            || avxplus_part_is_on(AVXPLUS_MPIX))) {
        loaded = true;
        deterministic =
            avxplus_determinism_is_asked()
            || (avxplus_part_is_on(AVXPLUS_ORDERED) && avxplus_is_set("coll_han_reproducible"));
        avxplus_check_numbers();
        avxplus_publish_record();
        avxplus_open_accounts();
    }
    return OMPI_SUCCESS;
}

int avxplus_open_part(avxplus_part_t part)
{
    static const avxplus_engine_t engine = {avxplus_rival_of, avxplus_share, avxplus_gather};
    avxplus_service_t *service = avxplus_find_service();
    if (!avxplus_part_is_on(part)) {
        return OMPI_ERR_NOT_AVAILABLE;
    }
    if (service) {
        service->engine = &engine;
    }
    if (part == AVXPLUS_FUSED) {
        avxplus_prepare_segments();
    }
    if (!open_parts) {
        avxplus_fill_ports();
        avxplus_open_requests();
    }
    open_parts |= 1U << part;
    return OMPI_SUCCESS;
}

static int priority_for(ompi_communicator_t *comm, int usual)
{
    /* MPI_Reduce_local goes to the top layer of MPI_COMM_SELF, and coll/cuda does not hand it down.
     * Open MPI 6 keeps that name for coll/accelerator's parameters. */
    if (comm == MPI_COMM_SELF && avxplus_part_is_on(AVXPLUS_MPIX)) {
        int cuda = avxplus_integer("coll_cuda_priority");
        return cuda >= usual ? cuda + 1 : usual;
    }
    /* coll/sync must see the calls to count them, and hands them all down. */
    bool syncs =
        avxplus_integer("coll_sync_barrier_before") || avxplus_integer("coll_sync_barrier_after");
    int sync = syncs && ompi_comm_size(comm) > 1 ? avxplus_integer("coll_sync_priority") : 0;
    return sync >= LEAST_SYNC_PRIORITY && sync <= usual ? sync - 1 : usual;
}

mca_coll_base_module_t *avxplus_offer(avxplus_part_t part, ompi_communicator_t *comm, int *priority)
{
    const int *priorities = avxplus_parameters.priorities;
    for (avxplus_part_t other = 0; other < AVXPLUS_PART_COUNT; other++) {
        if (open_parts >> other & 1 && priorities[other] + (other > part) > priorities[part]) {
            return NULL;
        }
    }
    avxplus_call_roll(comm);
    *priority = priority_for(comm, priorities[part]);
    return avxplus_make_module();
}

void avxplus_close_part(avxplus_part_t part)
{
    if (open_parts == 1U << part) {
        avxplus_close_accounts();
        avxplus_stop_progress();
        avxplus_close_requests();
        avxplus_close_holds();
        avxplus_close_stand_ins();
        avxplus_stop_watching();
        avxplus_close_segments();
        avxplus_forget_roster();
        loaded = false;
    }
    open_parts &= ~(1U << part);
    avxplus_parameters.enabled[part] = false;
}
