/* Carries out a plan, at once or as a request. */
#include "coll_ordered.h"

#include "ompi/avxplus/request.h"
#include "ompi/mca/pml/pml.h"

static int take_step(coll_ordered_plan_t *plan, const coll_ordered_step_t *step)
{
    int status = OMPI_SUCCESS;
    if (step->action == STEP_EXCHANGE) {
        if (step->to_count) {
            status = MCA_PML_CALL(irecv(step->to, step->to_count, plan->type, step->peer, step->tag,
                                        step->comm, &plan->transfers[0]));
        }
        if (step->from_count && status == OMPI_SUCCESS) {
            status =
                MCA_PML_CALL(isend(step->from, step->from_count, plan->type, step->peer, step->tag,
                                   MCA_PML_BASE_SEND_STANDARD, step->comm, &plan->transfers[1]));
        }
    } else if (step->to_count && step->action == STEP_COMBINE) {
        ompi_op_reduce(plan->op, (char *) step->from, step->to, step->to_count, plan->type);
    } else if (step->to_count) {
        status = ompi_datatype_copy_content_same_ddt(plan->type, step->to_count, step->to,
                                                     (char *) step->from);
    }
    return status;
}

static int proceed(coll_ordered_plan_t *plan, bool may_block)
{
    int status = OMPI_SUCCESS;
    while (status == OMPI_SUCCESS) {
        for (int i = 0; i < 2; i++) {
            if (!plan->transfers[i]) {
                continue;
            }
            if (may_block) {
                ompi_request_wait_completion(plan->transfers[i]);
            } else if (!REQUEST_COMPLETE(plan->transfers[i])) {
                return OMPI_ERR_WOULD_BLOCK;
            }
            opal_atomic_rmb();
            status = plan->transfers[i]->req_status.MPI_ERROR;
            ompi_request_free(&plan->transfers[i]);
            plan->transfers[i] = NULL;
            if (status != OMPI_SUCCESS) {
                return status;
            }
        }
        if (plan->next_step == plan->step_count) {
            break;
        }
        status = take_step(plan, &plan->steps[plan->next_step++]);
    }
    return status;
}

static int advance(void *plan) { return proceed(plan, false); }

/* Sends what it can right away, so that the peers need not wait for this rank's next MPI call. */
static int begin(void *plan)
{
    ((coll_ordered_plan_t *) plan)->next_step = 0;
    int status = advance(plan);
    return status == OMPI_ERR_WOULD_BLOCK ? OMPI_SUCCESS : status;
}

/* After a failure a transfer may still be using the scratch, which then has to stay. */
static void dispose(void *work)
{
    coll_ordered_plan_t *plan = work;
    if (!plan->transfers[0] && !plan->transfers[1]) {
        free(plan->scratch);
    }
    free(plan);
}

int coll_ordered_run(const avxplus_call_t *call, coll_ordered_plan_t *plan)
{
    static const avxplus_worker_t worker = {begin, advance, dispose};
    if (call->mode != AVXPLUS_BLOCKING) {
        return avxplus_request_post(call, &worker, plan);
    }
    int status = proceed(plan, true);
    dispose(plan);
    return status;
}

void coll_ordered_run_shut_down(void) { avxplus_request_shut_down(); }
