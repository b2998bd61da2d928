/* Is the running Open MPI the one that this code was built for? Until that is known, nothing may
 * be trusted but public MPI calls and the size that every OPAL class records of itself. */
#ifndef AVXPLUS_HOST_CHECK_H
#define AVXPLUS_HOST_CHECK_H

#include "ompi/avxplus/host/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpi.h"
#include "ompi/op/op.h"

#ifdef AVXPLUS_COLL
#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/coll/coll.h"
#endif

#define AVXPLUS_QUOTE(text) #text
#define AVXPLUS_DOTTED(a, b, c) AVXPLUS_QUOTE(a) "." AVXPLUS_QUOTE(b) "." AVXPLUS_QUOTE(c)
#define AVXPLUS_BUILT_FOR \
    AVXPLUS_DOTTED(OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION)

typedef struct {
    char text[32];
} avxplus_version_t;

static inline avxplus_version_t avxplus_running_version(void)
{
    char banner[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    avxplus_version_t version = {"unknown"};
    PMPI_Get_library_version(banner, &length);
    (void) sscanf(banner, "%*[^0-9]%31[0-9.]", version.text);
    return version;
}

static inline bool avxplus_layout_matches(void)
{
#define SAME_SIZE(type) (type##_class.cls_sizeof == sizeof(type))
    return SAME_SIZE(ompi_op_t) && SAME_SIZE(ompi_op_base_module_t) && SAME_SIZE(ompi_datatype_t)
#ifdef AVXPLUS_COLL
           && SAME_SIZE(ompi_communicator_t)
           && SAME_SIZE(ompi_group_t)
           /* We use only a process's head. The rest varies with the transports that were built. */
           && ompi_proc_t_class.cls_parent->cls_sizeof == sizeof(opal_proc_t)
           && SAME_SIZE(mca_coll_base_module_t) && SAME_SIZE(ompi_request_t)
           && SAME_SIZE(ompi_coll_base_nbc_request_t)
#endif
        ;
#undef SAME_SIZE
}

static inline bool avxplus_host_matches(void)
{
    return strcmp(avxplus_running_version().text, AVXPLUS_BUILT_FOR) == 0
           && avxplus_layout_matches();
}

/* As avxplus_host_matches, with one message for the job. The components share no code at run time,
 * so the environment remembers that it was printed. */
static inline bool avxplus_accept_host(void)
{
    if (avxplus_host_matches()) {
        return true;
    }
    const char *rank = getenv("PMIX_RANK");
    if (!getenv("AVXPLUS_HOST_REPORTED") && (!rank || strcmp(rank, "0") == 0)) {
        avxplus_version_t running = avxplus_running_version();
        fprintf(stderr,
                "avxplus was built for Open MPI %s, but this is Open MPI %s%s. It steps aside and "
                "stock code runs; rebuild it against this Open MPI.\n",
                AVXPLUS_BUILT_FOR, running.text,
                strcmp(running.text, AVXPLUS_BUILT_FOR) ? "" : " with another structure layout");
        setenv("AVXPLUS_HOST_REPORTED", "1", 1);
    }
    return false;
}

#endif
