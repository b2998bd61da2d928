/* Stand-in for a header that opal/mca/threads/tsd.h includes and Debian does not install. */
#ifndef AVXPLUS_PTHREADS_TSD_H
#define AVXPLUS_PTHREADS_TSD_H

#include <pthread.h>

typedef pthread_key_t opal_tsd_key_t;

#define opal_tsd_get(key, value) ((void) (*(value) = pthread_getspecific(key)))

#endif
