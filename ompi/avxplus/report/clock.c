#include "clock.h"

_Thread_local report_clock_t report_clock;
double report_tick_seconds;

/* The closest of a few readings, since the process may lose its core between the two clocks. */
static void read_both_clocks(uint64_t *tick, double *seconds)
{
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < 4; i++) {
        uint64_t before = report_ticks();
        double now = avxplus_seconds();
        uint64_t width = report_ticks() - before;
        if (width <= narrowest) {
            narrowest = width;
            *tick = before + width / 2;
            *seconds = now;
        }
    }
}

static double measure_tick(void)
{
    uint64_t first_tick = 0, last_tick = 0;
    double first = 0, last = 0;
    read_both_clocks(&first_tick, &first);
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    read_both_clocks(&last_tick, &last);
    return (last - first) / (double) (last_tick - first_tick);
}

/* A call inside another is a component's, such as coll/han's on one node. */
static avxplus_observation_t begin_observation(const ompi_datatype_t *type, uintptr_t site)
{
    report_clock_t *clock = &report_clock;
    bool internal = report_is_internal_collective(type, site);
    bool outermost = report_start_clock(clock, internal ? IN_INTERNAL_CALL : IN_CALL);
    return (avxplus_observation_t){internal || !outermost, outermost};
}

static bool start(void) { return report_start_clock(&report_clock, IN_CALL); }

static void stop(void) { report_clock.since = 0; }

static double lap(void) { return report_seconds_in(report_lap(&report_clock)); }

static void note_wait(bool is_first_look)
{
    report_clock_t *clock = &report_clock;
    if (clock->since) {
        uint64_t now = report_ticks();
        bool goes_on = !is_first_look && clock->last_look >= clock->since && now > clock->last_look;
        clock->waited += goes_on ? now - clock->last_look : 0;
        clock->last_look = now;
    }
}

const avxplus_clock_t *report_make_clock(void)
{
    static const avxplus_clock_t clock = {begin_observation,      start, stop, lap, note_wait,
                                          report_time_completions};
    report_tick_seconds = measure_tick();
    return &clock;
}
