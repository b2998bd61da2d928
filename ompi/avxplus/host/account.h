/* Tells the report, or a test, of each call. Without an observer none of this runs. */
#ifndef AVXPLUS_ACCOUNT_H
#define AVXPLUS_ACCOUNT_H

#include "ompi/avxplus/host/work.h"

static inline bool avxplus_is_observed(const avxplus_module_t *module)
{
    return OPAL_UNLIKELY(module->service && module->service->observer);
}

/* The report's clock; see avxplus_clock_t. Without a report, it never runs. */
bool avxplus_start_clock(void);
void avxplus_stop_clock(void);
double avxplus_lap(void);
void avxplus_note_wait(bool is_first_look);

/* When a call reaches us, from `caller`. If it is timed, the clock must be stopped after it. */
avxplus_observation_t avxplus_begin_observed_call(const avxplus_module_t *module,
                                                  const ompi_datatype_t *type, const void *caller);

/* When a call has ended. */
void avxplus_account_for_flat(const avxplus_module_t *module, const avxplus_call_t *call,
                              size_t count, bool internal);
void avxplus_account_for_work(const avxplus_work_t *work);
void avxplus_account_for_host(const avxplus_module_t *module, const avxplus_call_t *call,
                              avxplus_reason_t reason, bool internal);

/* Opening must come before the ranks swap their addresses. */
void avxplus_open_accounts(void);
void avxplus_close_accounts(void);

/* gather.c: each rank that keeps a report says so, and at the end sends it to rank 0. */
void avxplus_announce_report(void);
void avxplus_gather(const void *rows, size_t bytes, double seconds, avxplus_adder_fn *add,
                    void *to);

#endif
