/* A program may free a call's handles while its request lives. The host's persistent requests hold
 * none of those, and its non-blocking ones do not hold the communicator. */
#include "ompi/avxplus/host/holds.h"

#include <pthread.h>

#include "ompi/request/request.h"

typedef struct {
    ompi_request_free_fn_t hosts_free;
    ompi_op_t *op;
    ompi_datatype_t *type; /* NULL for a predefined one */
    ompi_communicator_t *comm;
} hold_t;

enum { FIRST_TABLE_SIZE = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static opal_hash_table_t holds; /* by the request's address */
static bool is_open;

static hold_t *take_hold(const ompi_request_t *request)
{
    void *hold = NULL;
    pthread_mutex_lock(&lock);
    opal_hash_table_get_value_uint64(&holds, (uintptr_t) request, &hold);
    opal_hash_table_remove_value_uint64(&holds, (uintptr_t) request);
    pthread_mutex_unlock(&lock);
    return hold;
}

static int free_request(ompi_request_t **request)
{
    if (!REQUEST_COMPLETE(*request)) {
        return MPI_ERR_REQUEST;
    }
    hold_t *hold = take_hold(*request);
    assert(hold);
    /* The host will use the request again. */
    (*request)->req_free = hold->hosts_free;
    int error = hold->hosts_free(request);
    if (hold->type) {
        OBJ_RELEASE(hold->type);
    }
    OBJ_RELEASE(hold->op);
    OBJ_RELEASE(hold->comm);
    avxplus_free(hold);
    return error;
}

static int put_hold(const ompi_request_t *request, hold_t *hold)
{
    int status = OPAL_SUCCESS;
    pthread_mutex_lock(&lock);
    if (!is_open) {
        OBJ_CONSTRUCT(&holds, opal_hash_table_t);
        status = opal_hash_table_init(&holds, FIRST_TABLE_SIZE);
        is_open = true;
    }
    if (status == OPAL_SUCCESS) {
        status = opal_hash_table_set_value_uint64(&holds, (uintptr_t) request, hold);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void avxplus_hold_handles(const avxplus_call_t *call)
{
    ompi_request_t *request = *call->request;
    hold_t *hold = avxplus_malloc(sizeof *hold);
    *hold = (hold_t){.hosts_free = request->req_free, .op = call->op, .comm = call->comm};
    OBJ_RETAIN(hold->op);
    OBJ_RETAIN(hold->comm);
    if (!ompi_datatype_is_predefined(call->type)) {
        hold->type = call->type;
        OBJ_RETAIN(hold->type);
    }
    if (put_hold(request, hold) != OPAL_SUCCESS) {
        avxplus_ports.stop_for_memory();
    }
    request->req_free = free_request;
}

void avxplus_close_holds(void)
{
    if (is_open) {
        OBJ_DESTRUCT(&holds);
        is_open = false;
    }
}
