/* Open MPI 5.0. Include host.h, not this. */
#ifndef AVXPLUS_SERIES_5_0_H
#define AVXPLUS_SERIES_5_0_H

#include "ompi/avxplus/plugin/series_before_6.h"
#include "ompi/avxplus/plugin/series_since_5.h"

#define AVXPLUS_COLL_VERSION MCA_COLL_BASE_VERSION_2_4_0

#endif
