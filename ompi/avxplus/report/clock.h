/* The time that a thread spends in reductions. avxplus_clock_t has the contract. */
#ifndef AVXPLUS_REPORT_CLOCK_H
#define AVXPLUS_REPORT_CLOCK_H

#include "report.h"

/* A completion is a test or a wait. */
typedef enum { IN_CALL, IN_INTERNAL_CALL, IN_COMPLETION } report_activity_t;

/* In ticks. */
typedef struct {
    uint64_t since; /* 0 while it is stopped */
    uint64_t last_look, waited;
    uint64_t polled; /* in tests and waits that ended none of the engine's calls */
    uintptr_t depth; /* of the stack, where it was started */
    report_activity_t activity;
} report_clock_t;

extern _Thread_local report_clock_t report_clock;
extern double report_tick_seconds;

const avxplus_clock_t *report_make_clock(void);

/* Two readings of the system's clock would take as long as a short reduction. */
static inline uint64_t report_ticks(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t) now.tv_sec * 1000000000 + (uint64_t) now.tv_nsec;
#endif
}

static inline double report_seconds_in(uint64_t ticks)
{
    return (double) (int64_t) ticks * report_tick_seconds;
}

/* A clock that was started further down the stack was left running by an op that threw. */
static inline bool report_start_clock(report_clock_t *clock, report_activity_t activity)
{
    uintptr_t depth = (uintptr_t) __builtin_frame_address(0);
    if (clock->since && depth < clock->depth) {
        return false;
    }
    clock->depth = depth;
    clock->activity = activity;
    clock->waited = 0;
    clock->since = report_ticks();
    return true;
}

/* Two cores' counters may differ a little. */
static inline uint64_t report_lap(report_clock_t *clock)
{
    uint64_t since = clock->since;
    clock->since = since ? report_ticks() : 0;
    return clock->since > since ? clock->since - since : 0;
}

/* The time of a call that has ended. A request that ends inside another reduction, or inside a
 * call that waits for something else, has cost the program nothing there. */
static inline void report_charge(report_clock_t *clock, const avxplus_event_t *event,
                                 report_sums_t *sums)
{
    if (event->has_returned) {
        uint64_t ticks = clock->polled + (clock->activity == IN_COMPLETION ? report_lap(clock) : 0);
        sums->seconds = event->seconds + report_seconds_in(ticks);
        clock->polled = 0;
    } else {
        sums->seconds = report_seconds_in(report_lap(clock));
        sums->waiting = event->path == AVXPLUS_PATH_HOST ? 0 : report_seconds_in(clock->waited);
    }
}

#endif
