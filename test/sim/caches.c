/* The model: a line can be read one latency after it was written, and serves its readers one after
 * another. A core has several misses under way at once, but what follows a flag waits for it. The
 * link between the sockets carries one line at a time each way. The constants below are assumed. */
#include "caches.h"

#include <math.h>

enum { MISSES_AT_ONCE = 8, SEGMENT_LINES = (4 << 20) / AVXPLUS_LINE };
static const double ns_to_serve_a_reader = 10, ns_for_an_own_line = 1, ns_on_the_link = 1;

typedef unsigned __int128 cores_t;

typedef struct {
    cores_t copies, counted_by;
    double written_at;
    int readers; /* of what was written then */
} line_t;

typedef struct {
    usage_t usage;
    bool measuring;
    double misses_end, measuring_since, waiting_since;
    cores_t same_l3;
    line_t *lines;
} core_t;

static core_t cores[MOST_CORES];
static const double *latency;
static double link_free_at[2]; /* by the reader's socket */

static distance_t distance(const rank_t *a, const rank_t *b)
{
    return a->place.label[0] != b->place.label[0]   ? ACROSS_SOCKETS
           : a->place.label[2] != b->place.label[2] ? IN_A_SOCKET
                                                    : IN_AN_L3;
}

/* A line comes from the reader's own L3 if it is there, and otherwise from its writer. Returns
 * whether it crossed the link. */
static bool read_line(rank_t *self, line_t *line, const rank_t *owner)
{
    core_t *core = &cores[self->number];
    cores_t own = (cores_t) 1 << self->number;
    if (core->measuring && !(line->counted_by & own)) {
        line->counted_by |= own;
        core->usage.lines_read++;
    }
    if (line->copies & own) {
        return false;
    }
    distance_t source = line->copies & core->same_l3 ? IN_AN_L3 : distance(self, owner);
    double served = line->written_at + ns_to_serve_a_reader * line->readers++;
    line->copies |= own;
    core->misses_end = fmax(core->misses_end, fmax(self->now, served) + latency[source]);
    self->now += latency[source] / MISSES_AT_ONCE;
    return source == ACROSS_SOCKETS;
}

static void watch(const rank_t *owner, size_t offset, size_t bytes, bool write)
{
    rank_t *self = current_rank();
    core_t *core = &cores[self->number];
    bool is_look = !write && bytes == sizeof(avxplus_flag_t);
    if (!is_look) {
        core->waiting_since = self->now = fmax(self->now, core->misses_end);
        let_others_run();
    }
    double start = self->now, *link = &link_free_at[self->place.label[0]];
    long crossed = 0;
    for (size_t i = offset / AVXPLUS_LINE; i <= (offset + bytes - 1) / AVXPLUS_LINE; i++) {
        line_t *line = &cores[owner->number].lines[i];
        self->now += is_look ? 0 : ns_for_an_own_line;
        if (write) {
            *line = (line_t){.counted_by = line->counted_by, .written_at = self->now};
        } else if (owner != self) {
            crossed += read_line(self, line, owner);
        }
    }
    if (crossed) {
        *link = fmax(*link, start) + ns_on_the_link * (double) crossed;
        core->misses_end = fmax(core->misses_end, *link);
        core->usage.bytes_crossed += crossed * AVXPLUS_LINE;
    }
}

/* Looking less often in a long wait keeps the model quick, and makes that wait 3% too long at most.
 */
static void pause_core(void)
{
    rank_t *self = current_rank();
    const core_t *core = &cores[self->number];
    self->now =
        fmax(self->now + fmax(10, (self->now - core->waiting_since) / 32), core->misses_end);
}

void follow_caches(const double latencies[DISTANCES])
{
    latency = latencies;
    world.timed = true;
    world.watcher = watch;
    world.pauser = pause_core;
    for (int i = 0; i < world.size; i++) {
        cores[i].lines = zeroed(SEGMENT_LINES * sizeof(line_t));
        for (int other = 0; other < world.size; other++) {
            cores[i].same_l3 |=
                (cores_t) (distance(&world.ranks[i], &world.ranks[other]) == IN_AN_L3) << other;
        }
    }
}

static double time_now(void)
{
    return fmax(current_rank()->now, cores[current_rank()->number].misses_end);
}

void start_measuring(void)
{
    core_t *core = &cores[current_rank()->number];
    core->usage = (usage_t){0};
    core->measuring = true;
    core->measuring_since = time_now();
}

usage_t usage_so_far(void)
{
    core_t *core = &cores[current_rank()->number];
    core->usage.nanoseconds = time_now() - core->measuring_since;
    return core->usage;
}
