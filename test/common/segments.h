/* The engine's shared memory, as this process has it mapped. */
#ifndef TEST_SEGMENTS_H
#define TEST_SEGMENTS_H

#include "call.h"

#include <stdint.h>
#include <unistd.h>

#define SEGMENT_PREFIX "/dev/shm/avxplus."

typedef struct {
    int count;
    struct {
        uintptr_t start, end;
        bool own, named;
    } each[2 * MAX_RANKS];
} segments_t;

/* The count is -1 if they cannot be read, or are too many. */
static inline void find_segments(segments_t *found)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    found->count = maps ? 0 : -1;
    for (char line[512], *end; found->count >= 0 && fgets(line, sizeof line, maps);) {
        const char *name = strstr(line, SEGMENT_PREFIX);
        if (name && found->count == COUNT_OF(found->each)) {
            found->count = -1;
        } else if (name) {
            int i = found->count++;
            found->each[i].start = strtoul(line, &end, 16);
            found->each[i].end = strtoul(end + 1, NULL, 16);
            found->each[i].own = strtol(name + strlen(SEGMENT_PREFIX), NULL, 10) == getpid();
            found->each[i].named = !strstr(name, "(deleted)");
        }
    }
    if (maps) {
        fclose(maps);
    }
}

#endif
