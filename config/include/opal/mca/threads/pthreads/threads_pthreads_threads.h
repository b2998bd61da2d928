/* Stand-in for a header that opal/mca/threads/threads.h includes and Debian does not install. */
#ifndef AVXPLUS_PTHREADS_THREADS_H
#define AVXPLUS_PTHREADS_THREADS_H

#include <sched.h>

static inline void opal_thread_yield(void) { sched_yield(); }

#endif
