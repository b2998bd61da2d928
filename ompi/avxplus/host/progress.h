/* Work that Open MPI's progress engine drives. */
#ifndef AVXPLUS_PROGRESS_H
#define AVXPLUS_PROGRESS_H

#include "ompi/avxplus/host/module.h"

#include "opal/runtime/opal_progress.h"

typedef enum { AVXPLUS_IN_VAIN, AVXPLUS_FURTHER, AVXPLUS_OVER } avxplus_turn_t;

typedef struct avxplus_progress_item {
    struct avxplus_progress_item *next;
    /* Must not block. It may free the item once that is over. Items get their first turn in the
     * order in which they arrive, and one thread at a time works on all of them. */
    avxplus_turn_t (*work)(struct avxplus_progress_item *item, bool first_turn);
} avxplus_progress_item_t;

void avxplus_start_progress(void);
void avxplus_stop_progress(void);

/* For an item that calls no function of a user's. */
void avxplus_start_housekeeping(avxplus_progress_item_t *item);

/* A link and an ack go on in the background, and hold the communicator only until they end. */
void avxplus_start_link(avxplus_module_t *module);
void avxplus_await_ack(avxplus_transfer_t transfer, avxplus_acks_t *acks);

/* These two never wait for another thread, and may be called from inside the progress engine. */
void avxplus_submit(avxplus_progress_item_t *item);
void avxplus_work_on_arrivals(void);

/* A probe runs the host's progress. While that is held, this thread neither works on items there
 * nor gives its core away. */
void avxplus_hold_progress(bool holds);

/* From an item's turn: the host's progress gets another round before the program goes on. */
void avxplus_owe_round(void);

/* One round of the host's progress that does not give the core away. */
void avxplus_drive_busily(void);
static inline void avxplus_drive_host(void)
{
    if (opal_progress_yield_when_idle) {
        avxplus_drive_busily();
    } else {
        opal_progress();
    }
}

#endif
