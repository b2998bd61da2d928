#include "ompi/avxplus/host/progress.h"

#include "ompi/runtime/mpiruntime.h"
#include "opal/runtime/opal_progress.h"

static _Atomic(avxplus_chore_t *) arrivals; /* newest first */
static atomic_bool registered, busy, has_active;
static avxplus_chore_t *active, **active_end = &active;

static int work_on_active(void)
{
    int finished = 0;
    for (active_end = &active; *active_end;) {
        avxplus_chore_t *chore = *active_end, *next = chore->next;
        if (chore->work(chore, false)) {
            *active_end = next;
            finished++;
        } else {
            active_end = &chore->next;
        }
    }
    return finished;
}

static void admit_arrivals(void)
{
    avxplus_chore_t *oldest = NULL, *next;
    for (avxplus_chore_t *chore = atomic_exchange(&arrivals, NULL); chore; chore = next) {
        next = chore->next;
        chore->next = oldest;
        oldest = chore;
    }
    for (avxplus_chore_t *chore = oldest; chore; chore = next) {
        next = chore->next;
        chore->next = NULL;
        if (!chore->work(chore, true)) {
            *active_end = chore;
            active_end = &chore->next;
        }
    }
}

/* Whoever is busy looks for arrivals again after it stops, so that none waits for a later call. */
static int work(bool on_active)
{
    int finished = 0;
    for (; (on_active || arrivals) && !atomic_exchange(&busy, true); on_active = false) {
        finished += on_active ? work_on_active() : 0;
        if (arrivals) {
            admit_arrivals();
        }
        atomic_store_explicit(&has_active, active != NULL, memory_order_relaxed);
        busy = false;
    }
    return finished;
}

static int progress(void)
{
    return atomic_load_explicit(&has_active, memory_order_relaxed) ? work(true) : 0;
}

void avxplus_submit(avxplus_chore_t *chore)
{
    if (!atomic_load_explicit(&registered, memory_order_relaxed)
        && !atomic_exchange(&registered, true)) {
        opal_progress_register(progress);
    }
    chore->next = atomic_load_explicit(&arrivals, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(&arrivals, &chore->next, chore)) {
    }
}

void avxplus_work_on_arrivals(void) { work(false); }

void avxplus_stop_progress(void)
{
    if (atomic_exchange(&registered, false)) {
        opal_progress_unregister(progress);
    }
    arrivals = active = NULL;
    active_end = &active;
    has_active = false;
}

typedef struct {
    avxplus_chore_t chore;
    avxplus_link_t link;
    avxplus_channel_t *after;
    opal_object_t *holder;
} linking_t;

static bool work_on_link(avxplus_chore_t *chore, bool first_turn)
{
    linking_t *linking = (linking_t *) chore;
    if (linking->after && avxplus_link_state(linking->after) == AVXPLUS_LINKING) {
        return false;
    }
    avxplus_status_t status = avxplus_link(&linking->link);
    if (avxplus_waits(status)) {
        return false;
    }
    /* No call is there to return the error, and the peers would wait for ever. */
    if (status) {
        avxplus_tell(AVXPLUS_HELP, "no link");
        ompi_mpi_abort(linking->link.channels[0]->port->comm, MPI_ERR_INTERN);
    }
    OBJ_RELEASE(linking->holder);
    free(linking);
    return true;
}

bool avxplus_link_later(const avxplus_link_t *link, avxplus_channel_t *after, opal_object_t *holder)
{
    linking_t *linking = malloc(sizeof *linking);
    if (linking) {
        *linking = (linking_t){{NULL, work_on_link}, *link, after, holder};
        OBJ_RETAIN(holder);
        avxplus_submit(&linking->chore);
    }
    return linking != NULL;
}
