/* What the op component offers to the coll components and the tool. They find it among the host's
 * loaded components, so that a process has one copy of the kernels and one choice of flavor. */
#ifndef AVXPLUS_SERVICE_H
#define AVXPLUS_SERVICE_H

#include "ompi/avxplus/host.h"

#include <string.h>

#include "ompi/mca/op/avx/op_avx_kernels.h"
#include "ompi/mca/op/base/base.h"
#include "ompi/op/op.h"
#include "opal/mca/base/base.h"

/* Kept in the component's reserved bytes. Change the number when the structure below changes. */
#define AVXPLUS_SERVICE_TAG "avxplus service 1"

/* Who did the work of a call. */
typedef enum {
    AVXPLUS_PATH_KERNEL,
    AVXPLUS_PATH_MPIX,
    AVXPLUS_PATH_FUSED,
    AVXPLUS_PATH_ORDERED,
    AVXPLUS_PATH_HOST,
    AVXPLUS_PATH_COUNT
} avxplus_path_t;

static inline const char *avxplus_path_name(avxplus_path_t path)
{
    static const char *const names[] = {"kernel", "mpix", "fused", "ordered", "host"};
    return names[path];
}

typedef void avxplus_observer_fn(avxplus_path_t path, const ompi_op_t *op,
                                 const ompi_datatype_t *type, size_t count);

typedef struct {
    ompi_op_base_component_t super;
    const op_avx_table_t *kernels; /* the flavor in use */
    char reason[128];              /* why that one */
    /* NULL for a flavor that this build or CPU lacks. */
    const op_avx_table_t *usable[OP_AVX_FLAVOR_COUNT];
    /* LANE_NONE for a type that has no kernels. */
    op_avx_lane_t (*lane_of)(const ompi_datatype_t *type);
    /* The kernel that the dispatch table leads to; NULL if it is not ours. */
    const op_avx_kernel_t *(*installed)(const ompi_op_t *op, const ompi_datatype_t *type);
    /* See op_avx_fill_identity. */
    bool (*fill_identity)(void *buffer, size_t count, const ompi_datatype_t *type,
                          const ompi_op_t *op);
    /* Told of every reduction, unless it is NULL. */
    avxplus_observer_fn *observer;
} avxplus_service_t;

/* NULL if the op component is absent or off. */
static inline avxplus_service_t *avxplus_find_service(void)
{
    mca_base_component_list_item_t *item;
    OPAL_LIST_FOREACH (item, &ompi_op_base_framework.framework_components,
                       mca_base_component_list_item_t) {
        if (strcmp(item->cli_component->reserved, AVXPLUS_SERVICE_TAG) == 0) {
            return (avxplus_service_t *) item->cli_component;
        }
    }
    return NULL;
}

static inline void avxplus_observe(const avxplus_service_t *service, avxplus_path_t path,
                                   const ompi_op_t *op, const ompi_datatype_t *type, size_t count)
{
    if (OPAL_UNLIKELY(service && service->observer)) {
        service->observer(path, op, type, count);
    }
}

#endif
