/* Everything that differs between series of Open MPI, or between a plug-in and a build inside
 * Open MPI's source tree.
 *
 * A build for one version must load into another far enough to step aside. So a host variable
 * that not all of them have is declared weak. */
#ifndef AVXPLUS_HOST_H
#define AVXPLUS_HOST_H

#ifdef AVXPLUS_PLUGIN
#include "avxplus_config.h"
#endif

#define AVXPLUS_OP_NAME "avxplus"

#include "ompi_config.h"

#include <stdbool.h>

/* The launcher's answer about a key. "Not found" is about the data that it has so far. */
typedef enum { AVXPLUS_FOUND, AVXPLUS_NOT_FOUND, AVXPLUS_UNANSWERED } avxplus_lookup_t;

/* The part of each under AVXPLUS_COLL needs headers that an op component can do without. */
#if OMPI_MAJOR_VERSION == 4 && OMPI_MINOR_VERSION == 1
#include "ompi/avxplus/plugin/series_4_1.h"
#elif OMPI_MAJOR_VERSION == 5 && OMPI_MINOR_VERSION == 0
#include "ompi/avxplus/plugin/series_5_0.h"
#elif OMPI_MAJOR_VERSION == 6 && OMPI_MINOR_VERSION == 0
#include "ompi/avxplus/plugin/series_6_0.h"
#else
#error "avxplus supports Open MPI 4.1, 5.0 and 6.0"
#endif

#endif
