#include "ompi/avxplus/host/progress.h"

#include "ompi/runtime/mpiruntime.h"

/* A poll gives up on a list after so many turns in a row that were in vain. */
enum { PATIENCE = 32 };

typedef struct {
    _Atomic(avxplus_progress_item_t *) arrivals; /* newest first */
    atomic_bool busy, has_active;
    avxplus_progress_item_t *active;
    /* Links in the active list: its last, and the one at which the next poll goes on. */
    avxplus_progress_item_t **end, **resumption;
} queue_t;

/* A user's function may wait for a thread that waits for a link or an ack, so those go apart. */
static queue_t housekeeping = {.end = &housekeeping.active}, calls = {.end = &calls.active};
static atomic_bool registered;
static _Thread_local bool driving, held, owes_round;
static _Thread_local int events; /* while driving */

/* Gives items their turns, and counts those that were not in vain. Returns where it stopped. */
static avxplus_progress_item_t **work_from(queue_t *queue, avxplus_progress_item_t **link,
                                           int *fruitful)
{
    int vain_turns = 0;
    while (*link && vain_turns < PATIENCE) {
        /* An item that is over may be freed in its turn. */
        avxplus_progress_item_t *item = *link;
        avxplus_progress_item_t *next = item->next;
        bool is_resumption = queue->resumption == &item->next;
        avxplus_turn_t turn = item->work(item, false);
        if (turn == AVXPLUS_IN_VAIN) {
            vain_turns++;
        } else {
            vain_turns = 0;
            *fruitful += 1;
        }
        if (turn != AVXPLUS_OVER) {
            link = &item->next;
            continue;
        }
        *link = next;
        if (!next) {
            queue->end = link;
        }
        if (is_resumption) {
            queue->resumption = link;
        }
    }
    return link;
}

/* Calls mostly get ready in the order of their starts. Each poll also looks at a few others, so
 * that thousands in flight cost no more than a few, and yet none is passed over. */
static int work_on_active(queue_t *queue)
{
    int fruitful = 0;
    avxplus_progress_item_t **link = work_from(queue, &queue->active, &fruitful);
    if (!*link) {
        return fruitful;
    }
    if (queue->resumption && *queue->resumption) {
        link = queue->resumption;
    }
    queue->resumption = work_from(queue, link, &fruitful);
    return fruitful;
}

static avxplus_progress_item_t *reverse(avxplus_progress_item_t *list)
{
    avxplus_progress_item_t *reversed = NULL;
    while (list) {
        avxplus_progress_item_t *item = list;
        list = item->next;
        item->next = reversed;
        reversed = item;
    }
    return reversed;
}

/* An atomic step waits until this core's posts have crossed to their readers, so a process without
 * threads takes none. */
static avxplus_progress_item_t *take_arrivals(queue_t *queue)
{
    if (opal_using_threads()) {
        return atomic_exchange(&queue->arrivals, NULL);
    }
    avxplus_progress_item_t *newest = atomic_load_explicit(&queue->arrivals, memory_order_relaxed);
    atomic_store_explicit(&queue->arrivals, NULL, memory_order_relaxed);
    return newest;
}

static bool try_to_lock(queue_t *queue)
{
    if (opal_using_threads()) {
        return !atomic_exchange(&queue->busy, true);
    }
    bool was_busy = atomic_load_explicit(&queue->busy, memory_order_relaxed);
    atomic_store_explicit(&queue->busy, true, memory_order_relaxed);
    return !was_busy;
}

static void unlock(queue_t *queue)
{
    if (opal_using_threads()) {
        queue->busy = false;
    } else {
        atomic_store_explicit(&queue->busy, false, memory_order_relaxed);
    }
}

static void admit_arrivals(queue_t *queue)
{
    avxplus_progress_item_t *oldest = reverse(take_arrivals(queue));
    while (oldest) {
        avxplus_progress_item_t *item = oldest;
        oldest = item->next;
        item->next = NULL;
        avxplus_turn_t turn = item->work(item, true);
        if (turn != AVXPLUS_OVER) {
            *queue->end = item;
            queue->end = &item->next;
        }
    }
}

static void admit_and_unlock(queue_t *queue)
{
    if (queue->arrivals) {
        admit_arrivals(queue);
    }
    atomic_store_explicit(&queue->has_active, queue->active != NULL, memory_order_relaxed);
    unlock(queue);
}

/* The thread that has the lock looks for arrivals again after it unlocks, so that none waits for a
 * later call. */
static void work_on_arrivals(queue_t *queue)
{
    while (queue->arrivals && try_to_lock(queue)) {
        admit_and_unlock(queue);
    }
}

static bool has_active(queue_t *queue)
{
    return atomic_load_explicit(&queue->has_active, memory_order_relaxed);
}

/* Returns the number of turns that were not in vain. */
static int poll_queue(queue_t *queue)
{
    if (!has_active(queue) || !try_to_lock(queue)) {
        return 0;
    }
    int fruitful = work_on_active(queue);
    admit_and_unlock(queue);
    work_on_arrivals(queue);
    return fruitful;
}

void avxplus_hold_progress(bool holds) { held = holds; }

void avxplus_owe_round(void) { owes_round = true; }

void avxplus_drive_busily(void)
{
    bool was_driving = driving;
    driving = true;
    do {
        owes_round = false;
        opal_progress();
    } while (owes_round);
    driving = was_driving;
}

/* The host's transports have had their turn by now, and the next poll may be far off. So they get
 * more turns for as long as that brings a call further. The host yields if nobody reports an
 * event. */
static int work_on_all(void)
{
    if (!has_active(&housekeeping) && !has_active(&calls)) {
        return opal_progress_yield_when_idle && (driving || held);
    }
    if (held) {
        return 1;
    }
    int fruitful = poll_queue(&housekeeping);
    fruitful += poll_queue(&calls);
    events = fruitful;
    if (driving) {
        return fruitful + 1;
    }
    while (owes_round || (events && (has_active(&housekeeping) || has_active(&calls)))) {
        events = 0;
        avxplus_drive_busily();
    }
    return fruitful;
}

static void submit(queue_t *queue, avxplus_progress_item_t *item)
{
    item->next = atomic_load_explicit(&queue->arrivals, memory_order_relaxed);
    if (!opal_using_threads()) {
        atomic_store_explicit(&queue->arrivals, item, memory_order_relaxed);
        return;
    }
    while (!atomic_compare_exchange_weak(&queue->arrivals, &item->next, item)) {
    }
}

void avxplus_submit(avxplus_progress_item_t *item) { submit(&calls, item); }
void avxplus_work_on_arrivals(void) { work_on_arrivals(&calls); }

typedef struct {
    avxplus_progress_item_t item;
    avxplus_module_t *module;
} linking_t;

static avxplus_turn_t work_on_link(avxplus_progress_item_t *item, bool first_turn)
{
    avxplus_module_t *module = ((linking_t *) item)->module;
    ompi_communicator_t *comm = module->comm;
    avxplus_status_t status = avxplus_link_comm(&module->engine);
    if (avxplus_waits(status)) {
        return AVXPLUS_IN_VAIN;
    }
    /* No call is there to return the error, and the peers would wait for ever. */
    if (status) {
        avxplus_tell(AVXPLUS_HELP, "no link");
        ompi_mpi_abort(comm, MPI_ERR_INTERN);
    }
    OBJ_RELEASE(comm);
    avxplus_free(item);
    return AVXPLUS_OVER;
}

void avxplus_start_housekeeping(avxplus_progress_item_t *item)
{
    submit(&housekeeping, item);
    work_on_arrivals(&housekeeping);
}

void avxplus_start_link(avxplus_module_t *module)
{
    linking_t *linking = avxplus_malloc(sizeof *linking);
    *linking = (linking_t){{NULL, work_on_link}, module};
    OBJ_RETAIN(module->comm);
    avxplus_start_housekeeping(&linking->item);
}

typedef struct {
    avxplus_progress_item_t item;
    avxplus_transfer_t transfer;
    avxplus_acks_t *acks;
} ack_t;

/* An error is left to the next call, whose own messages meet it too. */
static avxplus_turn_t work_on_ack(avxplus_progress_item_t *item, bool first_turn)
{
    ack_t *ack = (ack_t *) item;
    if (ack->transfer) {
        avxplus_status_t status = avxplus_ports.test(&ack->transfer, 0);
        if (avxplus_waits(status)) {
            return AVXPLUS_IN_VAIN;
        }
    }
    avxplus_drop_acks(ack->acks);
    avxplus_free(ack);
    return AVXPLUS_OVER;
}

void avxplus_await_ack(avxplus_transfer_t transfer, avxplus_acks_t *acks)
{
    ack_t *ack = avxplus_malloc(sizeof *ack);
    *ack = (ack_t){{NULL, work_on_ack}, transfer, acks};
    avxplus_start_housekeeping(&ack->item);
}

void avxplus_start_progress(void)
{
    if (!registered && !atomic_exchange(&registered, true)) {
        opal_progress_register(work_on_all);
    }
}

void avxplus_stop_progress(void)
{
    if (atomic_exchange(&registered, false)) {
        opal_progress_unregister(work_on_all);
    }
    housekeeping = (queue_t){.end = &housekeeping.active};
    calls = (queue_t){.end = &calls.active};
}
