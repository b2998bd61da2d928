/* What Open MPI 4.1 and 5.0 have in common. */
#ifndef AVXPLUS_SERIES_BEFORE_6_H
#define AVXPLUS_SERIES_BEFORE_6_H

#include "opal/mca/mca.h"

/* Whether the host copies an enabled module's functions into the communicator's table. */
#define AVXPLUS_HOST_INSTALLS_MODULES 1

/* Follows a component's definition, so that the host can link it into libmpi. */
#define AVXPLUS_OFFER_STATIC(framework, name)

/* An entry in a framework's list of static components, made from a lasting pointer variable. */
typedef const mca_base_component_t *avxplus_static_entry_t;
#define AVXPLUS_STATIC_ENTRY(pointer) (pointer)

/* A collective's count, and Reduce_scatter's counts. */
typedef int avxplus_count_t;
typedef const int *avxplus_counts_t;

static inline size_t avxplus_count_at(avxplus_counts_t counts, int rank)
{
    return (size_t) counts[rank];
}

#endif
