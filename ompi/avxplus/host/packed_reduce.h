/* Hands a user's function to the host's Reduce with the elements packed. */
#ifndef AVXPLUS_PACKED_REDUCE_H
#define AVXPLUS_PACKED_REDUCE_H

#include "ompi/avxplus/host/module.h"

bool avxplus_needs_packed_reduce(const avxplus_module_t *module, const avxplus_call_t *call);

/* As avxplus_make_call, for a call that needs it. */
int avxplus_reduce_packed(const mca_coll_base_comm_coll_t *below, const avxplus_call_t *call);

#endif
