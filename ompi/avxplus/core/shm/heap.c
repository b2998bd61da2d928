#include "ompi/avxplus/core/shm/heap.h"

#include <stdlib.h>

#include "ompi/avxplus/core/args.h"

/* Users' long buffers tend to start just past the start of a page. Ours keep away from there, for
 * the sake of avxplus_copy. */
enum { SKEW = 11 * AVXPLUS_UNIT };

/* The heap's bytes over this are for passing pieces alone. */
enum { PASSING_SHARE = 8 };

/* Reserving takes system calls, so each time an end of the heap grows by this part of itself. */
enum { GROWTH_SHARE = 8 };

bool avxplus_init_heap(avxplus_heap_t *heap, char *base, uint32_t first, uint32_t end)
{
    assert(first > 0 && first <= AVXPLUS_PAGE && first % AVXPLUS_UNIT == 0);
    *heap = (avxplus_heap_t){.base = base,
                             .low = AVXPLUS_PAGE,
                             .high = end,
                             .bytes = end,
                             .longest = end,
                             .extent_count = 1};
    size_t most_extents = end / AVXPLUS_UNIT / 2 + 1;
    heap->extents = malloc(most_extents * sizeof *heap->extents);
    if (!heap->extents) {
        return false;
    }
    heap->extents[0] = (avxplus_extent_t){first, end - SKEW};
    return true;
}

avxplus_heap_t *avxplus_open_heap(char *base, uint32_t first, uint32_t end)
{
    avxplus_heap_t *heap = avxplus_malloc(sizeof *heap);
    if (!avxplus_init_heap(heap, base, first, end)) {
        avxplus_free(heap);
        return NULL;
    }
    return heap;
}

static bool is_reserved(const avxplus_heap_t *heap, uint32_t first, uint32_t end)
{
    return end <= heap->low || first >= heap->high || heap->low == heap->high;
}

static bool reserve_up_to(avxplus_heap_t *heap, uint32_t end)
{
    size_t wanted = avxplus_larger(end, heap->low + heap->low / GROWTH_SHARE);
    uint32_t low = (uint32_t) avxplus_smaller(heap->high, avxplus_round_up(wanted, AVXPLUS_PAGE));
    if (!avxplus_ports.reserve(heap, heap->low, low - heap->low)) {
        return false;
    }
    heap->low = low;
    return true;
}

static bool reserve_down_to(avxplus_heap_t *heap, uint32_t first)
{
    size_t growth = avxplus_smaller(heap->high, (heap->bytes - heap->high) / GROWTH_SHARE);
    size_t wanted = avxplus_smaller(first, heap->high - growth);
    uint32_t high = (uint32_t) avxplus_larger(heap->low, wanted / AVXPLUS_PAGE * AVXPLUS_PAGE);
    if (!avxplus_ports.reserve(heap, high, heap->high - high)) {
        return false;
    }
    heap->high = high;
    return true;
}

static uint32_t length_of(avxplus_extent_t extent) { return extent.end - extent.first; }

static void remove_extent(avxplus_heap_t *heap, int index)
{
    heap->extent_count--;
    size_t later = (size_t) (heap->extent_count - index);
    memmove(&heap->extents[index], &heap->extents[index + 1], later * sizeof *heap->extents);
}

static void insert_extent(avxplus_heap_t *heap, int index, avxplus_extent_t extent)
{
    size_t later = (size_t) (heap->extent_count - index);
    memmove(&heap->extents[index + 1], &heap->extents[index], later * sizeof *heap->extents);
    heap->extents[index] = extent;
    heap->extent_count++;
}

/* These cut a piece off an extent that is long enough, and return its offset or 0. */
static uint32_t cut_lasting(avxplus_heap_t *heap, avxplus_extent_t *extent, uint32_t bytes)
{
    uint32_t first = extent->first;
    uint32_t end = first + bytes;
    if (end > heap->bytes - heap->bytes / PASSING_SHARE) {
        return 0;
    }
    if (!is_reserved(heap, first, end) && !reserve_up_to(heap, end)) {
        return 0;
    }
    extent->first = end;
    return first;
}

static uint32_t cut_passing(avxplus_heap_t *heap, avxplus_extent_t *extent, uint32_t bytes)
{
    uint32_t first = extent->end - bytes;
    if (!is_reserved(heap, first, extent->end) && !reserve_down_to(heap, first)) {
        return 0;
    }
    extent->end = first;
    return first;
}

/* These return -1 if no extent is long enough. */
static int lowest_fit(const avxplus_heap_t *heap, size_t bytes)
{
    for (int index = 0; index < heap->extent_count; index++) {
        if (length_of(heap->extents[index]) >= bytes) {
            return index;
        }
    }
    return -1;
}

static int highest_fit(const avxplus_heap_t *heap, size_t bytes)
{
    for (int index = heap->extent_count - 1; index >= 0; index--) {
        if (length_of(heap->extents[index]) >= bytes) {
            return index;
        }
    }
    return -1;
}

uint32_t avxplus_allocate(avxplus_heap_t *heap, size_t bytes, bool lasting)
{
    assert(bytes > 0);
    bytes = avxplus_round_up(bytes, AVXPLUS_UNIT);
    if (bytes > heap->longest) {
        return 0;
    }
    int index;
    if (lasting) {
        index = lowest_fit(heap, bytes);
    } else {
        index = highest_fit(heap, bytes);
    }
    if (index < 0) {
        heap->longest = (uint32_t) bytes - 1;
        return 0;
    }
    avxplus_extent_t *extent = &heap->extents[index];
    uint32_t offset;
    if (lasting) {
        offset = cut_lasting(heap, extent, (uint32_t) bytes);
    } else {
        offset = cut_passing(heap, extent, (uint32_t) bytes);
    }
    if (length_of(*extent) == 0) {
        remove_extent(heap, index);
    }
    return offset;
}

static int first_extent_after(const avxplus_heap_t *heap, uint32_t offset)
{
    int low = 0;
    int high = heap->extent_count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (heap->extents[middle].first > offset) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

void avxplus_release(avxplus_heap_t *heap, uint32_t offset, size_t bytes)
{
    avxplus_extent_t *extents = heap->extents;
    uint32_t end = offset + (uint32_t) avxplus_round_up(bytes, AVXPLUS_UNIT);
    int next = first_extent_after(heap, offset);
    /* None of it may be free already. */
    assert(next == 0 || extents[next - 1].end <= offset);
    assert(next == heap->extent_count || end <= extents[next].first);
    bool joins_previous = next > 0 && extents[next - 1].end == offset;
    bool joins_next = next < heap->extent_count && extents[next].first == end;
    if (joins_previous && joins_next) {
        extents[next - 1].end = extents[next].end;
        remove_extent(heap, next);
    } else if (joins_previous) {
        extents[next - 1].end = end;
    } else if (joins_next) {
        extents[next].first = offset;
    } else {
        insert_extent(heap, next, (avxplus_extent_t){offset, end});
    }
    int freed = joins_previous ? next - 1 : next;
    heap->longest = (uint32_t) avxplus_larger(heap->longest, length_of(extents[freed]));
}
