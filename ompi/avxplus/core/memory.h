/* The process's private memory. A rank that could not take part in a call would leave the others
 * waiting, so what it needs for that never fails: where malloc has nothing, an emergency pool
 * serves, and where that is used up too, the job stops. */
#ifndef AVXPLUS_CORE_MEMORY_H
#define AVXPLUS_CORE_MEMORY_H

#include <stddef.h>

/* As their namesakes, but never NULL. Only avxplus_free takes their memory back. */
void *avxplus_malloc(size_t bytes) __attribute__((malloc, returns_nonnull));
void *avxplus_calloc(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *avxplus_realloc(void *old, size_t old_bytes, size_t bytes) __attribute__((returns_nonnull));
void avxplus_free(void *memory);

/* A call's scratch, if it is small, is left here for the next. Starts as zeros. */
typedef struct {
    size_t *block; /* starts with its size */
} avxplus_spare_t;

/* Scratch is aligned as a line. avxplus_try_scratch is for a long vector, and may give NULL. */
void *avxplus_try_scratch(avxplus_spare_t *spare, size_t bytes);
void *avxplus_get_scratch(avxplus_spare_t *spare, size_t bytes) __attribute__((returns_nonnull));
void avxplus_put_scratch(avxplus_spare_t *spare, void *scratch);

#endif
