/* Work that Open MPI's progress engine drives. One thread at a time does all of it. */
#ifndef AVXPLUS_PROGRESS_H
#define AVXPLUS_PROGRESS_H

#include "ompi/avxplus/host/module.h"

typedef struct avxplus_chore {
    struct avxplus_chore *next;
    /* Must not block. Returns true when the chore is over, and may free it then. Chores get their
     * first turn in the order in which they arrive. */
    bool (*work)(struct avxplus_chore *chore, bool first_turn);
} avxplus_chore_t;

/* Neither waits for another thread, and both may be called from inside the progress engine. */
void avxplus_submit(avxplus_chore_t *chore);
void avxplus_work_on_arrivals(void);

/* Submits a copy of the link, to run once `after`, if any, is linked. Retains `holder` till then.
 */
bool avxplus_link_later(const avxplus_link_t *link, avxplus_channel_t *after,
                        opal_object_t *holder);

void avxplus_stop_progress(void);

#endif
