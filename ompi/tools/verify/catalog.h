/* The MPI ops and types by name. Uses only standard MPI, so that it builds against any MPI. */
#ifndef HARNESS_CATALOG_H
#define HARNESS_CATALOG_H

#include <mpi.h>

#include "format.h"

/* MPI's own groups of types. Only C and Fortran integers, reals and complex types are numbers. */
typedef enum {
    C_INTEGER,
    OTHER_INTEGER,
    FLOATING,
    LOGICAL,
    BYTE,
    CHARACTER,
    PAIRED,
    EXTENSION
} type_group_t;

typedef struct {
    const char *name;
    MPI_Datatype handle;
    const format_t *format;
    type_group_t group;
} mpi_type_t;

/* The types that this MPI has. Call after MPI_Init, first from one thread only. */
const mpi_type_t *mpi_types(int *count);
const mpi_type_t *mpi_type_named(const char *name);
MPI_Op mpi_op(int op);

/* Whether the MPI standard, or for the extensions our contract, defines the op on the type. Open
 * MPI accepts more. */
bool is_standard_pair(int op, const mpi_type_t *type);

/* Whether a comma-separated filter, which may be NULL, lets a name through. It ignores case and the
 * prefixes MPI_ and MPIX_. */
bool filter_accepts(const char *filter, const char *name);

#endif
