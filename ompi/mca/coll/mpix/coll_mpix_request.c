/* Non-blocking and persistent calls: a request around one request of the layer below. It has to be
 * one, made during the user's call, because collectives match by the order in which they are made.
 */
#include "coll_mpix.h"

#include "ompi/avxplus/request.h"

typedef struct {
    const avxplus_layer_t *layer;
    avxplus_call_t call, inner_call;
    coll_mpix_recipe_t recipe; /* steps is NULL if the op goes down as it is */
    bool fill_identity;
    size_t in_count, out_count;
    char *scratch; /* the widened input, then the sums */
    ompi_request_t *inner;
    int wide_counts[];
} work_t;

static int begin(void *argument)
{
    work_t *work = argument;
    if (work->scratch) {
        work->recipe.steps->widen(avxplus_input(&work->call), work->scratch, work->in_count);
    }
    if (work->call.mode != AVXPLUS_PERSISTENT) {
        return avxplus_make_call(&work->layer->below, &work->inner_call);
    }
    /* A call with nothing to do gets a request that is always complete and cannot be started. */
    return work->inner->req_type == OMPI_REQUEST_NOOP ? OMPI_SUCCESS
                                                      : work->inner->req_start(1, &work->inner);
}

static int advance(void *argument)
{
    work_t *work = argument;
    if (!REQUEST_COMPLETE(work->inner)) {
        return OMPI_ERR_WOULD_BLOCK;
    }
    opal_atomic_rmb();
    int status = work->inner->req_status.MPI_ERROR;
    if (work->call.mode == AVXPLUS_PERSISTENT) {
        work->inner->req_state = OMPI_REQUEST_INACTIVE;
    }
    if (status == OMPI_SUCCESS && work->recipe.steps) {
        work->recipe.steps->finish(work->inner_call.rbuf, work->call.rbuf, work->out_count,
                                   work->recipe.divisor);
    }
    if (status == OMPI_SUCCESS && work->fill_identity) {
        work->layer->service->fill_identity(work->call.rbuf, work->in_count, work->call.type,
                                            work->call.op);
    }
    return status;
}

static void dispose(void *argument)
{
    work_t *work = argument;
    if (work->inner) {
        ompi_request_free(&work->inner);
    }
    free(work->scratch);
    free(work);
}

static int plan_sum(work_t *work)
{
    const coll_mpix_recipe_t *recipe = &work->recipe;
    avxplus_call_t *sum = &work->inner_call;
    int growth = recipe->steps->wide_per_element;
    sum->op = MPI_SUM;
    sum->type = recipe->wide_type;
    if (!recipe->steps->widen) {
        return OMPI_SUCCESS;
    }
    if (avxplus_total_count(sum) > (size_t) (INT_MAX / growth)) {
        avxplus_tell(COLL_MPIX_HELP, "too long", INT_MAX / growth);
        return MPI_ERR_COUNT;
    }
    work->scratch = malloc((work->in_count + work->out_count) * recipe->wide_size + 1);
    if (!work->scratch) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    for (int rank = 0; sum->counts && rank < ompi_comm_size(sum->comm); rank++) {
        work->wide_counts[rank] = sum->counts[rank] * growth;
    }
    sum->counts = sum->counts ? work->wide_counts : NULL;
    sum->count *= growth;
    sum->sbuf = work->scratch;
    sum->rbuf = work->scratch + work->in_count * recipe->wide_size;
    return OMPI_SUCCESS;
}

int coll_mpix_post(const avxplus_layer_t *layer, const avxplus_call_t *call,
                   const coll_mpix_recipe_t *recipe, bool fill_identity)
{
    static const avxplus_worker_t worker = {begin, advance, dispose};
    work_t *work = malloc(sizeof *work
                          + (call->counts ? (size_t) ompi_comm_size(call->comm) * sizeof(int) : 0));
    if (!work) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    *work = (work_t){
        .layer = layer,
        .call = *call,
        .inner_call = *call,
        .fill_identity = fill_identity,
        .in_count = avxplus_has_input(call) ? avxplus_total_count(call) : 0,
        .out_count =
            avxplus_has_output(call) ? avxplus_count_for(call, ompi_comm_rank(call->comm)) : 0,
    };
    work->inner_call.request = &work->inner;
    int status = OMPI_SUCCESS;
    if (recipe) {
        work->recipe = *recipe;
        status = plan_sum(work);
    }
    if (status == OMPI_SUCCESS && call->mode == AVXPLUS_PERSISTENT) {
        status = avxplus_make_call(&layer->below, &work->inner_call);
    }
    if (status != OMPI_SUCCESS) {
        dispose(work);
        return status;
    }
    return avxplus_request_post(call, &worker, work);
}

void coll_mpix_request_shut_down(void) { avxplus_request_shut_down(); }
