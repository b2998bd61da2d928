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
static int sync_priority; /* 0 unless coll/sync has work */
static unsigned open_colls;

bool avxplus_coll_is_on(avxplus_coll_t coll)
{
    return avxplus_parameters.enabled[coll] && avxplus_parameters.priorities[coll] >= 0;
}

bool avxplus_is_deterministic_by_default(void) { return deterministic; }

static bool any_coll_is_on(void)
{
    return avxplus_coll_is_on(AVXPLUS_ORDERED) || avxplus_coll_is_on(AVXPLUS_FUSED)
           || avxplus_coll_is_on(AVXPLUS_MPIX);
}

/* By now every coll component has its parameters, and the ranks have yet to swap addresses. */
int avxplus_load_engine(void)
{
    if (loaded || !any_coll_is_on()) {
        return OMPI_SUCCESS;
    }
    loaded = true;
    deterministic =
        avxplus_determinism_is_asked()
        || (avxplus_coll_is_on(AVXPLUS_ORDERED) && avxplus_is_set("coll_han_reproducible"));
    bool syncs =
        avxplus_integer("coll_sync_barrier_before") || avxplus_integer("coll_sync_barrier_after");
    sync_priority = syncs ? avxplus_integer("coll_sync_priority") : 0;
    avxplus_check_numbers();
    avxplus_publish_record();
    avxplus_open_accounts();
    return OMPI_SUCCESS;
}

int avxplus_open_coll(avxplus_coll_t coll)
{
    static const avxplus_engine_t engine = {avxplus_rival_of, avxplus_share, avxplus_gather};
    avxplus_service_t *service = avxplus_find_service();
    if (!avxplus_coll_is_on(coll)) {
        return OMPI_ERR_NOT_AVAILABLE;
    }
    if (service) {
        service->engine = &engine;
    }
    if (coll == AVXPLUS_FUSED) {
        avxplus_prepare_segments();
    }
    if (!open_colls) {
        avxplus_fill_ports();
        avxplus_open_requests();
    }
    open_colls |= 1U << coll;
    return OMPI_SUCCESS;
}

static int priority_for(ompi_communicator_t *comm, int usual)
{
    /* MPI_Reduce_local goes to the top layer of MPI_COMM_SELF, and coll/cuda does not hand it down.
     * Open MPI 6 keeps that name for coll/accelerator's parameters. */
    if (comm == MPI_COMM_SELF && avxplus_coll_is_on(AVXPLUS_MPIX)) {
        int cuda = avxplus_integer("coll_cuda_priority");
        return avxplus_max(usual, cuda + 1);
    }
    /* coll/sync must see the calls to count them, and hands them all down. */
    if (sync_priority >= LEAST_SYNC_PRIORITY && sync_priority <= usual
        && ompi_comm_size(comm) > 1) {
        return sync_priority - 1;
    }
    return usual;
}

/* Of two components with one priority, the later wins. */
static bool outranks(avxplus_coll_t coll, avxplus_coll_t other)
{
    const int *priorities = avxplus_parameters.priorities;
    if (priorities[coll] == priorities[other]) {
        return coll > other;
    }
    return priorities[coll] > priorities[other];
}

mca_coll_base_module_t *avxplus_offer(avxplus_coll_t coll, ompi_communicator_t *comm, int *priority)
{
    for (avxplus_coll_t other = 0; other < AVXPLUS_COLL_COUNT; other++) {
        bool is_open = open_colls & (1U << other);
        if (is_open && outranks(other, coll)) {
            return NULL;
        }
    }
    avxplus_read_roster_early(comm);
    *priority = priority_for(comm, avxplus_parameters.priorities[coll]);
    return avxplus_make_module();
}

void avxplus_close_coll(avxplus_coll_t coll)
{
    if (open_colls == 1U << coll) {
        avxplus_close_accounts();
        avxplus_stop_progress();
        avxplus_close_requests();
        avxplus_close_modules();
        avxplus_close_keys();
        avxplus_close_holds();
        avxplus_close_stand_ins();
        avxplus_stop_watching();
        avxplus_close_segments();
        avxplus_forget_roster();
        loaded = false;
    }
    open_colls &= ~(1U << coll);
    avxplus_parameters.enabled[coll] = false;
}
