/* The library's ways into the host, in a build that has only mpi.h. On Open MPI it finds the
 * components, if those of its own release are loaded. */
#include "mpix_reduce_library.h"

#ifdef OPEN_MPI

#include <dlfcn.h>

/* The host would unload the engine in MPI_Finalize, after which accumulators still work. */
static const avxplus_bridge_t *find_bridge(void)
{
    Dl_info engine;
    const avxplus_bridge_t *bridge = dlsym(RTLD_DEFAULT, AVXPLUS_BRIDGE_SYMBOL);
    return bridge && strcmp(bridge->tag, AVXPLUS_BRIDGE_TAG) == 0 && dladdr(bridge, &engine)
                   && dlopen(engine.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)
               ? bridge
               : NULL;
}

const avxplus_bridge_t *mpix_bridge(void)
{
    static _Atomic(const avxplus_bridge_t *) bridge;
    static atomic_bool looked;
    int initialized = 0;
    if (!looked && PMPI_Initialized(&initialized) == MPI_SUCCESS && initialized) {
        bridge = find_bridge();
        looked = true;
    }
    return bridge;
}

const char *mpix_why_unserved(void)
{
    return "of avxplus " AVXPLUS_VERSION
           ", which is not loaded or is outranked. This libmpix_reduce "
           "was built alone.\nInstall that release for this Open MPI, and load it with\n"
           "\"mpirun ... avxplus run ./program\". Exact sums work without it";
}

#else

const avxplus_bridge_t *mpix_bridge(void) { return NULL; }

const char *mpix_why_unserved(void)
{
    return "which exists for Open MPI only. Exact sums work on any MPI";
}

#endif

avxplus_identity_fn *mpix_identities(void)
{
    const avxplus_bridge_t *bridge = mpix_bridge();
    return bridge ? bridge->identity() : NULL;
}
