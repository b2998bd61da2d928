/* Keeps a user's op, type and communicator alive for a request of the host's. */
#ifndef AVXPLUS_HOLDS_H
#define AVXPLUS_HOLDS_H

#include "ompi/avxplus/host/call.h"

/* Once the host has made the call's request. They are released when that is freed. */
void avxplus_hold_handles(const avxplus_call_t *call);

void avxplus_close_holds(void);

#endif
