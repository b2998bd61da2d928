/* coll/ordered: on a deterministic communicator, reductions follow the tree in tree.h. */
#ifndef COLL_ORDERED_H
#define COLL_ORDERED_H

#include "ompi/avxplus/layer.h"

#define COLL_ORDERED_HELP "help-coll-ordered.txt"

/* Whether splitting a vector among the ranks beats sending it whole. It does when it is long, and
 * when only its halves are short enough for shared memory's eager protocol. */
static inline bool coll_ordered_worth_splitting(size_t bytes)
{
    return bytes >= (16 << 10) || (bytes >= 4000 && bytes < 8000);
}

typedef struct {
    avxplus_layer_t super;
    avxplus_property_t deterministic;
} coll_ordered_module_t;

/* coll_ordered_module.c */
void coll_ordered_install(avxplus_layer_t *layer);

typedef enum { STEP_EXCHANGE, STEP_COMBINE, STEP_COPY } coll_ordered_action_t;

/* COMBINE is to = from op to, and COPY is to = from, on to_count elements. An EXCHANGE sends from
 * and receives to; either count may be zero. */
typedef struct {
    coll_ordered_action_t action;
    const char *from;
    char *to;
    size_t from_count, to_count;
    int peer, tag;
    ompi_communicator_t *comm;
} coll_ordered_step_t;

/* One rank's part in one reduction. It can run many times. */
typedef struct {
    ompi_datatype_t *type;
    ompi_op_t *op;
    void *scratch;
    ompi_request_t *transfers[2];
    int step_count, next_step;
    coll_ordered_step_t steps[];
} coll_ordered_plan_t;

/* coll_ordered_plan.c: NULL when out of memory. */
coll_ordered_plan_t *coll_ordered_plan(const avxplus_call_t *call);

/* coll_ordered_run.c: takes over the plan. */
int coll_ordered_run(const avxplus_call_t *call, coll_ordered_plan_t *plan);
void coll_ordered_run_shut_down(void);

#endif
