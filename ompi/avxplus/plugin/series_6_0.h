/* Open MPI 6.0. Include host.h, not this. series_before_6.h says what each name means. */
#ifndef AVXPLUS_SERIES_6_0_H
#define AVXPLUS_SERIES_6_0_H

#include "ompi/avxplus/plugin/series_since_5.h"
#include "ompi/util/count_disp_array.h"
#include "opal/mca/mca.h"

#define AVXPLUS_COLL_VERSION MCA_COLL_BASE_VERSION_3_0_0
#define AVXPLUS_HOST_INSTALLS_MODULES 0

#ifdef AVXPLUS_PLUGIN
#define AVXPLUS_OFFER_STATIC(framework, name)
#else
#define AVXPLUS_OFFER_STATIC(framework, name) MCA_BASE_COMPONENT_INIT(ompi, framework, name)
#endif

typedef const mca_base_component_t **avxplus_static_entry_t;
#define AVXPLUS_STATIC_ENTRY(pointer) (&(pointer))

typedef size_t avxplus_count_t;
typedef ompi_count_array_t avxplus_counts_t;

static inline size_t avxplus_count_at(avxplus_counts_t counts, int rank)
{
    return ompi_count_array_get(counts, (size_t) rank);
}

#endif
