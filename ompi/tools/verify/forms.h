/* The three forms of a collective call, and the ways to complete its request. */
#ifndef HARNESS_FORMS_H
#define HARNESS_FORMS_H

#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

typedef enum { BLOCKING, NONBLOCKING, PERSISTENT, FORM_COUNT } form_t;

extern const char *const form_names[FORM_COUNT];

#ifdef OMPI_HAVE_MPI_EXT_PCOLLREQ
#define PERSISTENT_FORM(name) MPIX_##name##_init
#else
#define PERSISTENT_FORM(name) MPI_##name##_init
#endif

/* The arguments are those of the blocking call. */
#define CALL_IN_FORM(form, name, nonblocking_name, request, ...)            \
    ((form) == BLOCKING      ? MPI_##name(__VA_ARGS__)                      \
     : (form) == NONBLOCKING ? MPI_##nonblocking_name(__VA_ARGS__, request) \
                             : PERSISTENT_FORM(name)(__VA_ARGS__, MPI_INFO_NULL, request))

typedef enum {
    BY_WAIT,
    BY_WAITALL,
    BY_WAITANY,
    BY_WAITSOME,
    BY_TEST,
    BY_TESTALL,
    BY_TESTANY,
    BY_TESTSOME,
    BY_GET_STATUS,
    WAY_COUNT
} way_t;

/* Completes them all, or returns the first error. The ways that take one request start with the
 * last. */
int complete_requests(int count, MPI_Request *requests, way_t way);

#endif
