/* Lets a libmpix_reduce that was built alone, as pip builds it, use the components. */
#include "ompi/avxplus/common/bridge_open_mpi.h"

__attribute__((visibility("default"))) const avxplus_bridge_t avxplus_bridge = AVXPLUS_BRIDGE;
