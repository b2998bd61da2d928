/* The library's ways into the host, in a build that has Open MPI's internal headers. */
#include "ompi/avxplus/common/bridge_open_mpi.h"
#include "ompi/avxplus/common/identity.h"
#include "ompi/avxplus/plugin/host_check.h"

#include "mpix_reduce_library.h"

const avxplus_bridge_t *mpix_bridge(void)
{
    static const avxplus_bridge_t bridge = AVXPLUS_BRIDGE;
    static atomic_int verdict = -1;
    int matches = atomic_load_explicit(&verdict, memory_order_relaxed);
    if (matches < 0) {
        matches = avxplus_host_matches();
        atomic_store_explicit(&verdict, matches, memory_order_relaxed);
    }
    return matches ? &bridge : NULL;
}

static bool own_identity(void *buffer, size_t count, MPI_Datatype type, MPI_Op op)
{
    return avxplus_fill_identity(buffer, count, type, op);
}

avxplus_identity_fn *mpix_identities(void) { return avxplus_accept_host() ? own_identity : NULL; }

const char *mpix_why_unserved(void)
{
    return mpix_bridge() ? "which is not loaded or is outranked by another. Load it with\n"
                           "\"mpirun ... avxplus run ./program\"; \"avxplus info\" says what a "
                           "plain mpirun loads"
                         : "which cannot run, because avxplus was built for another Open MPI "
                           "(" AVXPLUS_BUILT_FOR "). Rebuild it against this one";
}
