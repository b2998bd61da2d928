/* coll/ordered: deterministic communicators. */
#include "ompi/avxplus/host/components.h"

#include "ompi/avxplus/plugin/component.h"

static void register_enable(const mca_coll_base_component_t *self)
{
    avxplus_register_determinism(&self->collm_version);
}

AVXPLUS_COLL_COMPONENT(mca_coll_ordered_component, ordered, AVXPLUS_ORDERED,
                       AVXPLUS_ORDERED_PRIORITY, "Priority of the deterministic reductions",
                       register_enable)
