/* What the runners see of a communicator, beyond engine.h. */
#ifndef AVXPLUS_CORE_COMM_H
#define AVXPLUS_CORE_COMM_H

#include "ompi/avxplus/core/engine.h"
#include "ompi/avxplus/core/plans/plan.h"
#include "ompi/avxplus/core/shm/link.h"

/* Starts the link, unless that has been done. All members must get here in the end. */
void avxplus_want_link(avxplus_comm_t *comm);

#endif
