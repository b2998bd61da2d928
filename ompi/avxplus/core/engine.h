/* All of the engine that host/ and test/sim may use.
 *
 * Fill in avxplus_ports (ports.h), and open a heap (shm/heap.h) and a communicator (comm.h). For a
 * call, ask avxplus_choose (choose.h), and then run a task (run/task.h). A short blocking call that
 * the chooser has answered before needs only avxplus_run_flat (run/flat.h). */
#ifndef AVXPLUS_CORE_ENGINE_H
#define AVXPLUS_CORE_ENGINE_H

#include "ompi/avxplus/core/run/flat.h"
#include "ompi/avxplus/core/run/task.h"

#endif
