/* Hands out pieces of this process's shared segment. Callers hold the heap's lock. */
#ifndef AVXPLUS_CORE_HEAP_H
#define AVXPLUS_CORE_HEAP_H

#include "ompi/avxplus/core/engine.h"

/* A unit is two cache lines, because CPUs fetch them in pairs. */
enum { AVXPLUS_UNIT = 128 };

typedef struct {
    uint32_t first, end;
} avxplus_extent_t;

typedef struct {
    struct avxplus_channel *first, *last;
    size_t count;
} avxplus_channel_list_t;

struct avxplus_heap {
    char *base;
    uint32_t low, high; /* the pages between these are not yet reserved */
    uint32_t bytes;
    uint32_t longest; /* no extent is longer, so that a request in vain costs little */
    int extent_count;
    avxplus_extent_t *extents; /* what is free, in order */
    /* Those of channel.c that have memory to give back, once their peers are done with it. */
    avxplus_channel_list_t lenders, closed;
};

/* As avxplus_open_heap, in the caller's memory. */
bool avxplus_init_heap(avxplus_heap_t *heap, char *base, uint32_t first, uint32_t end);

/* Returns an offset in the segment, or 0. Lasting pieces come from the low end and passing ones
 * from the high end, so that neither breaks up the other's space. */
uint32_t avxplus_allocate(avxplus_heap_t *heap, size_t bytes, bool lasting);
void avxplus_release(avxplus_heap_t *heap, uint32_t offset, size_t bytes);

#endif
