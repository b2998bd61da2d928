/* Hands a user's function to the host, on types for which the host would overrun its scratch. */
#ifndef AVXPLUS_STAND_IN_H
#define AVXPLUS_STAND_IN_H

#include "ompi/avxplus/host/call.h"

/* As avxplus_make_call, on an intracommunicator. */
int avxplus_call_with_stand_in(const mca_coll_base_comm_coll_t *below, const avxplus_call_t *call);

void avxplus_close_stand_ins(void);

#endif
