#include "ompi/avxplus/core/shm/heap.h"

#include <stdlib.h>

#include "ompi/avxplus/core/job.h"

/* Users' long buffers tend to start just past the start of a page. Ours keep away from there, for
 * the sake of avxplus_copy. */
enum { SKEW = 11 * AVXPLUS_UNIT };

/* One part in so many is for passing pieces alone. */
enum { PASSING_SHARE = 8 };

bool avxplus_open_heap(avxplus_heap_t *heap, char *base, uint32_t first, uint32_t end)
{
    *heap = (avxplus_heap_t){.base = base,
                             .low = AVXPLUS_PAGE,
                             .high = end,
                             .bytes = end,
                             .longest = end,
                             .extent_count = 1};
    heap->extents = malloc((end / AVXPLUS_UNIT / 2 + 1) * sizeof *heap->extents);
    if (heap->extents) {
        heap->extents[0] = (avxplus_extent_t){first, end - SKEW};
    }
    return heap->extents != NULL;
}

static bool reserve(avxplus_heap_t *heap, uint32_t first, uint32_t end, bool lasting)
{
    if (end <= heap->low || first >= heap->high || heap->low == heap->high) {
        return true;
    }
    uint32_t from = heap->low, to = heap->high;
    if (lasting) {
        to = (uint32_t) avxplus_smaller(to, avxplus_round_up(end, AVXPLUS_PAGE));
    } else {
        from = (uint32_t) avxplus_larger(from, (size_t) first / AVXPLUS_PAGE * AVXPLUS_PAGE);
    }
    if (!avxplus_ports.reserve(heap, from, to - from)) {
        return false;
    }
    *(lasting ? &heap->low : &heap->high) = lasting ? to : from;
    return true;
}

static void remove_extent(avxplus_heap_t *heap, int index)
{
    memmove(&heap->extents[index], &heap->extents[index + 1],
            (size_t) (--heap->extent_count - index) * sizeof *heap->extents);
}

uint32_t avxplus_allocate(avxplus_heap_t *heap, size_t bytes, bool lasting)
{
    bytes = avxplus_round_up(bytes, AVXPLUS_UNIT);
    if (bytes > heap->longest) {
        return 0;
    }
    for (int i = 0; i < heap->extent_count; i++) {
        int index = lasting ? i : heap->extent_count - 1 - i;
        avxplus_extent_t *extent = &heap->extents[index];
        if (extent->end - extent->first < bytes) {
            continue;
        }
        uint32_t first = lasting ? extent->first : extent->end - (uint32_t) bytes;
        uint32_t end = first + (uint32_t) bytes;
        if ((lasting && end > heap->bytes - heap->bytes / PASSING_SHARE)
            || !reserve(heap, first, end, lasting)) {
            return 0;
        }
        *extent = lasting ? (avxplus_extent_t){end, extent->end}
                          : (avxplus_extent_t){extent->first, first};
        if (extent->first == extent->end) {
            remove_extent(heap, index);
        }
        return first;
    }
    heap->longest = (uint32_t) bytes - 1;
    return 0;
}

void avxplus_release(avxplus_heap_t *heap, uint32_t offset, size_t bytes)
{
    avxplus_extent_t *extents = heap->extents;
    uint32_t end = offset + (uint32_t) avxplus_round_up(bytes, AVXPLUS_UNIT);
    int next = 0;
    for (int past = heap->extent_count, middle; next < past;) {
        middle = (next + past) / 2;
        *(extents[middle].first > offset ? &past : &next) =
            middle + (extents[middle].first < offset);
    }
    bool joins_next = next < heap->extent_count && extents[next].first == end;
    if (next > 0 && extents[next - 1].end == offset) {
        extents[next - 1].end = joins_next ? extents[next].end : end;
        if (joins_next) {
            remove_extent(heap, next);
        }
        next--;
    } else if (joins_next) {
        extents[next].first = offset;
    } else {
        memmove(&extents[next + 1], &extents[next],
                (size_t) (heap->extent_count++ - next) * sizeof *extents);
        extents[next] = (avxplus_extent_t){offset, end};
    }
    heap->longest =
        (uint32_t) avxplus_larger(heap->longest, extents[next].end - extents[next].first);
}
