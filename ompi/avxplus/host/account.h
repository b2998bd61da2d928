/* Tells the report, or a test, of each call and its time. Without an observer none of this runs. */
#ifndef AVXPLUS_ACCOUNT_H
#define AVXPLUS_ACCOUNT_H

#include "ompi/avxplus/host/work.h"

static inline bool avxplus_is_observed(const avxplus_module_t *module)
{
    return OPAL_UNLIKELY(module->service && module->service->observer);
}

/* A thread's clock runs while the program is in a reduction, starts one or waits for one. The first
 * returns false if it runs already. A lap is the time since the last, or 0 if it does not run. */
bool avxplus_start_clock(void);
void avxplus_stop_clock(void);
double avxplus_lap(void);

/* When a call reaches us, from `caller`. If it is timed, the clock must be stopped after it. */
typedef struct {
    bool internal, is_timed;
} avxplus_visit_t;
avxplus_visit_t avxplus_begin_visit(const avxplus_module_t *module, const ompi_datatype_t *type,
                                    const void *caller);

/* At each look of a blocking call that has been waiting for a late rank. */
void avxplus_note_wait(bool is_first_look);

/* When a call has ended. */
void avxplus_account_for_flat(const avxplus_module_t *module, const avxplus_call_t *call,
                              size_t count, bool internal);
void avxplus_account_for_work(const avxplus_work_t *work);
void avxplus_account_for_host(const avxplus_module_t *module, const avxplus_call_t *call,
                              avxplus_reason_t reason, bool internal);

/* These are for the report. The first must come before the ranks swap their addresses. */
void avxplus_open_accounts(void);
void avxplus_close_accounts(void);
void avxplus_gather(const void *rows, size_t bytes, double seconds, avxplus_adder_fn *add,
                    void *to);

#endif
