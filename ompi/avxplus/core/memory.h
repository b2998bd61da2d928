/* The process's private memory. A rank that could not take part in a call would leave the others
 * waiting, so what it needs for that never fails: where malloc has nothing, an emergency pool
 * serves, and where that is used up too, the job stops. */
#ifndef AVXPLUS_CORE_MEMORY_H
#define AVXPLUS_CORE_MEMORY_H

#include <pthread.h>
#include <stddef.h>

/* As their namesakes, but never NULL. Only avxplus_free takes their memory back. */
void *avxplus_malloc(size_t bytes) __attribute__((malloc, returns_nonnull));
void *avxplus_calloc(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *avxplus_realloc(void *old, size_t old_bytes, size_t bytes) __attribute__((returns_nonnull));
void avxplus_free(void *memory);

enum { AVXPLUS_MOST_SPARES = 16 };

/* The scratch that calls have last given back, as far as it is small. Later calls take it over. */
typedef struct {
    pthread_mutex_t lock;
    int count;
    size_t bytes;
    size_t *blocks[AVXPLUS_MOST_SPARES]; /* oldest first; each starts with its size */
} avxplus_spares_t;

/* Scratch is aligned as a line. avxplus_try_scratch is for a long vector, and may give NULL. */
void *avxplus_try_scratch(avxplus_spares_t *spares, size_t bytes);
void *avxplus_get_scratch(avxplus_spares_t *spares, size_t bytes) __attribute__((returns_nonnull));
void avxplus_put_scratch(avxplus_spares_t *spares, void *scratch);
void avxplus_free_spares(avxplus_spares_t *spares);

#endif
