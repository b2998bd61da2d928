/* Hands out pieces of this process's shared segment. Callers hold the heap's lock. */
#ifndef AVXPLUS_CORE_HEAP_H
#define AVXPLUS_CORE_HEAP_H

#include "ompi/avxplus/core/ports.h"

/* A unit is two cache lines, because CPUs fetch them in pairs. Memory is reserved in steps of
 * AVXPLUS_PAGE; where real pages are larger, reserving any part of one gets all of it. */
enum { AVXPLUS_UNIT = 128, AVXPLUS_PAGE = 4096 };

typedef struct {
    uint32_t first, end;
} avxplus_extent_t;

typedef struct {
    struct avxplus_channel *first, *last;
    size_t count;
} avxplus_channel_list_t;

typedef struct avxplus_heap {
    char *base;
    uint32_t low, high; /* the pages between these are not yet reserved */
    uint32_t bytes;
    uint32_t longest; /* no extent is longer, so that a request in vain costs little */
    int extent_count;
    avxplus_extent_t *extents; /* what is free, in order */
    /* Those of channel.c that have memory to give back, once their peers are done with it. */
    avxplus_channel_list_t lenders, closed;
} avxplus_heap_t;

/* The heap is the segment from `first`, which is above 0 and in its first page, to `end`. That page
 * must be reserved. */
bool avxplus_open_heap(avxplus_heap_t *heap, char *base, uint32_t first, uint32_t end);

/* Returns an offset in the segment, or 0. Lasting pieces come from the low end and passing ones
 * from the high end, so that neither breaks up the other's space. */
uint32_t avxplus_allocate(avxplus_heap_t *heap, size_t bytes, bool lasting);
void avxplus_release(avxplus_heap_t *heap, uint32_t offset, size_t bytes);

#endif
