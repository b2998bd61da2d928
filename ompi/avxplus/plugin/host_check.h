/* Is the running Open MPI the one that this code was built for? Until that is known, nothing may
 * be trusted but public MPI calls and the size that every OPAL class records of itself. */
#ifndef AVXPLUS_HOST_CHECK_H
#define AVXPLUS_HOST_CHECK_H

#include "ompi/avxplus/plugin/host.h"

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

/* For a plug-in, configure asks the host. */
#ifndef AVXPLUS_BUILT_FOR
#define AVXPLUS_QUOTE(text) #text
#define AVXPLUS_DOTTED(a, b, c) AVXPLUS_QUOTE(a) "." AVXPLUS_QUOTE(b) "." AVXPLUS_QUOTE(c)
#define AVXPLUS_BUILT_FOR \
    AVXPLUS_DOTTED(OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION) OMPI_GREEK_VERSION
#endif

typedef struct {
    char text[32];
} avxplus_version_t;

static inline avxplus_version_t avxplus_running_version(void)
{
    /* The standard ABI's limit, which may be above our own. It is too much for a small stack. */
    char *banner = calloc(8192, 1);
    int length;
    avxplus_version_t version = {"unknown"};
    if (banner) {
        PMPI_Get_library_version(banner, &length);
        (void) sscanf(banner, "%*[^0-9]%31[0-9a-z.]", version.text);
    }
    free(banner);
    return version;
}

/* Each row lists releases between which nothing changes in the structures, constants and inline
 * functions that we use. A release that is in no row needs a build of its own. */
static inline bool avxplus_releases_are_alike(const char *one, const char *other)
{
    static const char rows[][8][8] = {
        {"4.1.2", "4.1.3", "4.1.4", "4.1.5", "4.1.6", "4.1.7", "4.1.8"},
        {"5.0.0", "5.0.1", "5.0.2", "5.0.3", "5.0.4", "5.0.5", "5.0.6"},
        {"5.0.7", "5.0.8", "5.0.9"},
    };
    for (size_t row = 0; row < sizeof rows / sizeof *rows; row++) {
        int found = 0;
        for (int i = 0; *rows[row][i]; i++) {
            found += (strcmp(rows[row][i], one) == 0) + (strcmp(rows[row][i], other) == 0);
        }
        if (found == 2) {
            return true;
        }
    }
    return strcmp(one, other) == 0;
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

/* The first predefined type whose size is not the one that our kernels take it for, as when the
 * host's Fortran had -fdefault-integer-8; NULL if there is none. Pairs follow from their parts, and
 * a type that the host lacks has no size. It reads the host's structures, so their layout must
 * match. */
static inline const char *avxplus_resized_type(void)
{
#define SIZED(type, bytes) \
    {                      \
#type, type, bytes \
    }
    const struct {
        const char *name;
        MPI_Datatype type;
        size_t bytes;
    } types[] = {SIZED(MPI_INTEGER, OMPI_SIZEOF_FORTRAN_INTEGER),
                 SIZED(MPI_LOGICAL, OMPI_SIZEOF_FORTRAN_LOGICAL),
                 SIZED(MPI_REAL, OMPI_SIZEOF_FORTRAN_REAL),
                 SIZED(MPI_DOUBLE_PRECISION, OMPI_SIZEOF_FORTRAN_DOUBLE_PRECISION),
                 SIZED(MPI_LONG, sizeof(long)),
                 SIZED(MPI_LONG_DOUBLE, sizeof(long double)),
                 SIZED(MPI_C_BOOL, sizeof(bool)),
                 SIZED(MPI_AINT, sizeof(MPI_Aint)),
                 SIZED(MPI_OFFSET, sizeof(MPI_Offset)),
                 SIZED(MPI_COUNT, sizeof(MPI_Count))};
#undef SIZED
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (types[i].type->super.size != 0 && types[i].type->super.size != types[i].bytes) {
            return types[i].name;
        }
    }
    return NULL;
}

static inline bool avxplus_host_matches(void)
{
    return avxplus_releases_are_alike(avxplus_running_version().text, AVXPLUS_BUILT_FOR)
           && avxplus_layout_matches() && !avxplus_resized_type();
}

/* For a host that does not match. */
static inline void avxplus_explain_mismatch(void)
{
    avxplus_version_t running = avxplus_running_version();
    char detail[64] = "";
    if (avxplus_releases_are_alike(running.text, AVXPLUS_BUILT_FOR)) {
        bool laid_out_alike = avxplus_layout_matches();
        snprintf(detail, sizeof detail, " with another %s%s",
                 laid_out_alike ? "size of " : "structure layout",
                 laid_out_alike ? avxplus_resized_type() : "");
    }
    fprintf(stderr,
            "avxplus was built for Open MPI %s, but this is Open MPI %s%s. It steps aside and "
            "stock code runs; rebuild it against this Open MPI.\n",
            AVXPLUS_BUILT_FOR, running.text, detail);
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
        avxplus_explain_mismatch();
        setenv("AVXPLUS_HOST_REPORTED", "1", 1);
    }
    return false;
}

#endif
