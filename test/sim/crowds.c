/* Usage: sim_crowds
 *
 * Runs crowds of calls between made-up nodes, over a transport with a short queue of receives. The
 * ports fail if a rank has too many under way, and the scheduler if no rank can advance. */
#include "world.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *name;
    void (*program)(rank_t *);
    int nodes, members, calls;
    size_t count;
} crowd_t;

static const crowd_t *crowd;
static int *everyone;

static void add(const void *a, const void *b, void *out, int *count, struct ompi_datatype_t **type,
                struct ompi_op_base_module_1_0_0_t *module)
{
    for (int i = 0; i < *count; i++) {
        ((long *) out)[i] = ((const long *) a)[i] + ((const long *) b)[i];
    }
}

/* An Allreduce in place, to which each rank gives the call's number. */
static void prepare(request_t *request, avxplus_port_t *comm, avxplus_form_t form, int number)
{
    static const avxplus_reducer_t reducer = {.size = 8, .partial_size = 8, .kernel = add};
    long *vector = malloc(crowd->count * sizeof *vector);
    for (size_t i = 0; i < crowd->count; i++) {
        vector[i] = number;
    }
    *request = (request_t){.task = {.reducer = &reducer,
                                    .args = {AVXPLUS_ALLREDUCE, 0, (char *) vector, (char *) vector,
                                             crowd->count, NULL}}};
    prepare_request(request, comm, form, false);
}

static void finish(request_t *request, avxplus_form_t form, int number)
{
    long *vector = (long *) request->task.args.out;
    assert(vector);
    if (await_request(request) || vector[crowd->count - 1] != (long) number * world.size) {
        fail("call %d has a wrong result", number);
    }
    free(vector);
    free_request(request, form);
}

static void in_flight(rank_t *rank)
{
    avxplus_port_t comm;
    request_t *requests = calloc((size_t) crowd->calls, sizeof *requests);
    open_comm(&comm, 0, everyone, world.size, true);
    for (int i = 0; i < crowd->calls; i++) {
        prepare(&requests[i], &comm, AVXPLUS_NONBLOCKING, i);
        start_request(&requests[i]);
    }
    for (int i = 0; i < crowd->calls; i++) {
        finish(&requests[i], AVXPLUS_NONBLOCKING, i);
    }
    close_comm(&comm);
    free(requests);
}

/* Rank 0 starts all, from the first on. The others run one at a time, from the last on. */
static void in_opposite_orders(rank_t *rank)
{
    avxplus_port_t comm;
    request_t *requests = calloc((size_t) crowd->calls, sizeof *requests);
    open_comm(&comm, 0, everyone, world.size, true);
    for (int i = 0; i < crowd->calls; i++) {
        prepare(&requests[i], &comm, AVXPLUS_PERSISTENT, i);
    }
    for (int i = 0; rank->number == 0 && i < crowd->calls; i++) {
        start_request(&requests[i]);
    }
    for (int i = crowd->calls - 1; i >= 0; i--) {
        if (rank->number != 0) {
            start_request(&requests[i]);
        }
        finish(&requests[i], AVXPLUS_PERSISTENT, i);
    }
    close_comm(&comm);
    free(requests);
}

/* Each communicator's link has receives of its own. */
static void on_new_communicators(rank_t *rank)
{
    avxplus_port_t *comms = calloc((size_t) crowd->calls, sizeof *comms);
    request_t *requests = calloc((size_t) crowd->calls, sizeof *requests);
    for (int i = 0; i < crowd->calls; i++) {
        open_comm(&comms[i], i, everyone, world.size, true);
        prepare(&requests[i], &comms[i], AVXPLUS_NONBLOCKING, i);
        start_request(&requests[i]);
    }
    for (int i = 0; i < crowd->calls; i++) {
        finish(&requests[i], AVXPLUS_NONBLOCKING, i);
        close_comm(&comms[i]);
    }
    free(requests);
    free(comms);
}

static const crowd_t crowds[] = {
    {"2,500 short calls in flight", in_flight, 4, 1, 2500, 1},
    {"100 long calls in flight", in_flight, 6, 2, 100, 16 << 10},
    {"one call of 8 MiB", in_flight, 6, 1, 1, 1 << 20},
    {"300 short calls in opposite orders", in_opposite_orders, 4, 1, 300, 1},
    {"40 long calls in opposite orders", in_opposite_orders, 5, 1, 40, 16 << 10},
    {"60 new communicators", on_new_communicators, 2, 8, 60, 1}};

static void run_crowd(void *queue)
{
    world.size = crowd->nodes * crowd->members;
    world.ranks = zeroed((size_t) world.size * sizeof *world.ranks);
    world.eager_bytes = 4096;
    world.receive_queue = *(int *) queue;
    everyone = zeroed((size_t) world.size * sizeof *everyone);
    for (int i = 0; i < world.size; i++) {
        everyone[i] = i;
        world.ranks[i].node = i / crowd->members;
        world.ranks[i].memory = 1 << 20;
        world.ranks[i].reservable = SIZE_MAX;
    }
    open_ports();
    run_world(crowd->program);
    int most = 0;
    for (int i = 0; i < world.size; i++) {
        most = avxplus_max(most, world.ranks[i].most_receives);
    }
    printf("%d x %d, %s, a queue of %d: at most %d receives under way\n", crowd->nodes,
           crowd->members, crowd->name, world.receive_queue, most);
}

int main(void)
{
    static int queues[] = {16, 2048};
    for (crowd = crowds; crowd < crowds + COUNT_OF(crowds); crowd++) {
        for (int i = 0; i < COUNT_OF(queues); i++) {
            if (!in_child(run_crowd, &queues[i])) {
                printf("that was %s, with a queue of %d\n", crowd->name, queues[i]);
                return 1;
            }
        }
    }
    return 0;
}
