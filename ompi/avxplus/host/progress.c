#include "ompi/avxplus/host/progress.h"

#include "ompi/runtime/mpiruntime.h"

/* A poll gives up on a list after so many turns in a row that were in vain. */
enum { PATIENCE = 32 };

typedef struct {
    _Atomic(avxplus_chore_t *) arrivals; /* newest first */
    atomic_bool busy, has_active;
    avxplus_chore_t *active, **end, **resumption;
} queue_t;

/* A user's function may wait for a thread that waits for a link or a receipt, so those go apart. */
static queue_t errands = {.end = &errands.active}, calls = {.end = &calls.active};
static atomic_bool registered;
static _Thread_local bool driving;
static _Thread_local int events; /* while driving */

/* Returns where it stopped. */
static avxplus_chore_t **work_from(queue_t *queue, avxplus_chore_t **link, int *fruitful)
{
    for (int vain = 0; *link && vain < PATIENCE;) {
        avxplus_chore_t *chore = *link, *next = chore->next;
        bool is_resumption = queue->resumption == &chore->next;
        avxplus_turn_t turn = chore->work(chore, false);
        vain = turn == AVXPLUS_IN_VAIN ? vain + 1 : 0;
        *fruitful += turn != AVXPLUS_IN_VAIN;
        if (turn != AVXPLUS_OVER) {
            link = &chore->next;
            continue;
        }
        *link = next;
        queue->end = next ? queue->end : link;
        queue->resumption = is_resumption ? link : queue->resumption;
    }
    return link;
}

/* Calls mostly get ready in the order of their starts. Each poll also looks at a few others, so
 * that thousands in flight cost no more than a few, and yet none is passed over. */
static int work_on_active(queue_t *queue)
{
    int fruitful = 0;
    avxplus_chore_t **stop = work_from(queue, &queue->active, &fruitful);
    if (*stop) {
        bool resumes = queue->resumption && *queue->resumption;
        queue->resumption = work_from(queue, resumes ? queue->resumption : stop, &fruitful);
    }
    return fruitful;
}

static void admit_arrivals(queue_t *queue)
{
    avxplus_chore_t *oldest = NULL, *next;
    for (avxplus_chore_t *chore = atomic_exchange(&queue->arrivals, NULL); chore; chore = next) {
        next = chore->next;
        chore->next = oldest;
        oldest = chore;
    }
    for (avxplus_chore_t *chore = oldest; chore; chore = next) {
        next = chore->next;
        chore->next = NULL;
        if (chore->work(chore, true) != AVXPLUS_OVER) {
            *queue->end = chore;
            queue->end = &chore->next;
        }
    }
}

/* Whoever is busy looks for arrivals again after it stops, so that none waits for a later call. */
static int work(queue_t *queue, bool on_active)
{
    int fruitful = 0;
    for (; (on_active || queue->arrivals) && !atomic_exchange(&queue->busy, true);
         on_active = false) {
        fruitful += on_active ? work_on_active(queue) : 0;
        if (queue->arrivals) {
            admit_arrivals(queue);
        }
        atomic_store_explicit(&queue->has_active, queue->active != NULL, memory_order_relaxed);
        queue->busy = false;
    }
    return fruitful;
}

static bool has_active(queue_t *queue)
{
    return atomic_load_explicit(&queue->has_active, memory_order_relaxed);
}

void avxplus_drive_busily(void)
{
    bool was_driving = driving;
    driving = true;
    opal_progress();
    driving = was_driving;
}

/* The host's transports have had their turn by now, and the next poll may be far off. So they get
 * more turns for as long as that brings a call further. The host yields if nobody reports an event.
 */
static int work_on_all(void)
{
    if (!has_active(&errands) && !has_active(&calls)) {
        return opal_progress_yield_when_idle && driving;
    }
    int fruitful = (has_active(&errands) ? work(&errands, true) : 0)
                   + (has_active(&calls) ? work(&calls, true) : 0);
    events = fruitful;
    while (events && !driving) {
        events = 0;
        avxplus_drive_busily();
    }
    return fruitful + driving;
}

static void submit(queue_t *queue, avxplus_chore_t *chore)
{
    chore->next = atomic_load_explicit(&queue->arrivals, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(&queue->arrivals, &chore->next, chore)) {
    }
}

void avxplus_submit(avxplus_chore_t *chore) { submit(&calls, chore); }
void avxplus_work_on_arrivals(void) { work(&calls, false); }

typedef struct {
    avxplus_chore_t chore;
    avxplus_module_t *module;
} linking_t;

static avxplus_turn_t work_on_link(avxplus_chore_t *chore, bool first_turn)
{
    ompi_communicator_t *comm = ((linking_t *) chore)->module->comm;
    avxplus_status_t status = avxplus_link_comm(&((linking_t *) chore)->module->engine);
    if (avxplus_waits(status)) {
        return AVXPLUS_IN_VAIN;
    }
    /* No call is there to return the error, and the peers would wait for ever. */
    if (status) {
        avxplus_tell(AVXPLUS_HELP, "no link");
        ompi_mpi_abort(comm, MPI_ERR_INTERN);
    }
    OBJ_RELEASE(comm);
    avxplus_free(chore);
    return AVXPLUS_OVER;
}

static void run_errand(avxplus_chore_t *chore)
{
    submit(&errands, chore);
    work(&errands, false);
}

void avxplus_start_link(avxplus_module_t *module)
{
    linking_t *linking = avxplus_malloc(sizeof *linking);
    *linking = (linking_t){{NULL, work_on_link}, module};
    OBJ_RETAIN(module->comm);
    run_errand(&linking->chore);
}

typedef struct {
    avxplus_chore_t chore;
    avxplus_transfer_t transfer;
    avxplus_receipts_t *receipts;
} receipt_t;

/* An error is left to the next call, whose own messages meet it too. */
static avxplus_turn_t work_on_receipt(avxplus_chore_t *chore, bool first_turn)
{
    receipt_t *receipt = (receipt_t *) chore;
    if (receipt->transfer && avxplus_waits(avxplus_ports.test(&receipt->transfer, 0))) {
        return AVXPLUS_IN_VAIN;
    }
    avxplus_drop_receipts(receipt->receipts);
    avxplus_free(receipt);
    return AVXPLUS_OVER;
}

void avxplus_await_receipt(avxplus_transfer_t transfer, avxplus_receipts_t *receipts)
{
    receipt_t *receipt = avxplus_malloc(sizeof *receipt);
    *receipt = (receipt_t){{NULL, work_on_receipt}, transfer, receipts};
    run_errand(&receipt->chore);
}

void avxplus_start_progress(void)
{
    if (!atomic_exchange(&registered, true)) {
        opal_progress_register(work_on_all);
    }
}

void avxplus_stop_progress(void)
{
    if (atomic_exchange(&registered, false)) {
        opal_progress_unregister(work_on_all);
    }
    errands = (queue_t){.end = &errands.active};
    calls = (queue_t){.end = &calls.active};
}
