/* Looks inside the running process, to prove who serves a call. */
#ifndef HARNESS_PROBE_H
#define HARNESS_PROBE_H

#include "ompi/avxplus/host/service.h"

#include "catalog.h"

/* NULL if our op component is not running, or if this program was built for another host. */
avxplus_service_t *probe_service(void);

/* The flavor whose kernel the dispatch table leads to; NULL if it leads to the host's. */
const char *probe_flavor(int op, const mpi_type_t *type);

bool probe_host_accepts(int op, const mpi_type_t *type);
bool probe_has_coll(const char *component);

/* After probe_watch, probe_take_paths returns a bit for each avxplus_path_t that this thread's
 * calls have taken since it was last called. */
void probe_watch(void);
unsigned probe_take_paths(void);

#endif
