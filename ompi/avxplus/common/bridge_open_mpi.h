/* The bridge itself, for the engine and for a libmpix_reduce that has Open MPI's internal headers.
 * Use it only on the host that it was built for. */
#ifndef AVXPLUS_BRIDGE_OPEN_MPI_H
#define AVXPLUS_BRIDGE_OPEN_MPI_H

#include "ompi/avxplus/common/service.h"

#include <stdio.h>

static avxplus_service_t *running_service(void)
{
    return ompi_op_base_framework.framework_flags & MCA_BASE_FRAMEWORK_FLAG_OPEN
               ? avxplus_find_service()
               : NULL;
}

static void name_op(MPI_Op op, const char *name)
{
    snprintf(op->o_name, sizeof op->o_name, "%s", name);
}

static void observe_exact(MPI_Op (*op)(void), MPI_Datatype type, size_t count)
{
    const avxplus_service_t *service = running_service();
    if (service && service->observer && count > 0) {
        avxplus_observe(service, AVXPLUS_PATH_KERNEL, op(), type, count);
    }
}

static op_avx_flavor_t flavor_in_use(void)
{
    const avxplus_service_t *service = running_service();
    return service ? service->kernels->flavor : OP_AVX_FLAVOR_COUNT;
}

static bool fill_identity(void *buffer, size_t count, MPI_Datatype type, MPI_Op op)
{
    return running_service()->fill_identity(buffer, count, type, op);
}

static avxplus_identity_fn *identity(void) { return running_service() ? fill_identity : NULL; }

static avxplus_share_fn *sharer(void)
{
    const avxplus_service_t *service = running_service();
    return service && service->engine ? service->engine->share : NULL;
}

#define AVXPLUS_BRIDGE                                                                             \
    {                                                                                              \
        AVXPLUS_BRIDGE_TAG, name_op, avxplus_is_on_device, observe_exact, flavor_in_use, identity, \
            sharer                                                                                 \
    }

#endif
