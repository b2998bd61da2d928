/* What all communicators of a process share. */
#ifndef AVXPLUS_CORE_PROCESS_H
#define AVXPLUS_CORE_PROCESS_H

#include <stdatomic.h>

#include "ompi/avxplus/core/memory.h"
#include "ompi/avxplus/core/topology.h"

typedef struct {
    atomic_int receives; /* under way; see receives.h */
    avxplus_spares_t spares;
    avxplus_topologies_t topologies;
} avxplus_process_t;

#define AVXPLUS_NEW_PROCESS                                                                    \
    {                                                                                          \
        .spares.lock = PTHREAD_MUTEX_INITIALIZER, .topologies.lock = PTHREAD_MUTEX_INITIALIZER \
    }

#endif
