/* What the runners see of a communicator, beyond engine.h. */
#ifndef AVXPLUS_CORE_COMM_H
#define AVXPLUS_CORE_COMM_H

#include "ompi/avxplus/core/engine.h"
#include "ompi/avxplus/core/plans/plan.h"
#include "ompi/avxplus/core/shm/link.h"

/* What one call leaves for the next. */
typedef struct avxplus_kept {
    avxplus_plan_cache_t plans;
    avxplus_spare_t spare;
} avxplus_kept_t;

/* Starts the link, unless that has been done. All members must get here in the end. */
void avxplus_want_link(avxplus_comm_t *comm);

#endif
