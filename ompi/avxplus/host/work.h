/* Turns a call into work for the engine, and ends it. */
#ifndef AVXPLUS_WORK_H
#define AVXPLUS_WORK_H

#include "ompi/avxplus/host/reducers.h"

/* work.c. Planning gives the reason if the call is the host's; otherwise the work must be dropped.
 * Finishing turns the task's outcome into the call's. */
int avxplus_plan_work(avxplus_module_t *module, const avxplus_call_t *call, avxplus_work_t *work,
                      avxplus_reason_t *reason);
int avxplus_finish_work(const avxplus_work_t *work, avxplus_status_t status);
void avxplus_drop_work(const avxplus_work_t *work);
int avxplus_error_of(avxplus_status_t status);

/* request.c. Posting takes over the work. A request that is not ours is never pending. */
void avxplus_open_requests(void);
void avxplus_close_requests(void);
/* A request is taken for its work to be planned in. It is then either posted or returned. */
avxplus_work_t *avxplus_take_request(void);
void avxplus_return_request(avxplus_work_t *work);
int avxplus_post_request(avxplus_work_t *work, ompi_request_t **handle);
bool avxplus_is_pending(const ompi_request_t *handle);

#endif
