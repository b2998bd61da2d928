/* coll/mpix: the MPIX ops, and the identity for rank 0 of an Exscan. */
#include "ompi/avxplus/host/components.h"

#include "ompi/avxplus/plugin/component.h"

static void register_nothing(const mca_coll_base_component_t *self) {}

AVXPLUS_COLL_COMPONENT(mca_coll_mpix_component, mpix, AVXPLUS_MPIX, AVXPLUS_MPIX_PRIORITY,
                       "Priority of the MPIX ops", register_nothing)
