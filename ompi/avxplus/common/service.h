/* What op/avxplus offers to the coll components and the tool. They find it among the host's
 * loaded components, so that a process has one copy of the kernels and one choice of flavor. */
#ifndef AVXPLUS_SERVICE_H
#define AVXPLUS_SERVICE_H

#include "ompi/avxplus/plugin/host.h"

#include <string.h>
#include <time.h>

#include "ompi/avxplus/common/bridge.h"
#include "ompi/avxplus/common/reasons.h"
#include "ompi/mca/op/avx/op_avx_table.h"
#include "ompi/mca/op/base/base.h"
#include "ompi/op/op.h"
#include "opal/mca/base/base.h"

/* Kept in the component's reserved bytes. Change the number when the structure below changes. */
#define AVXPLUS_SERVICE_TAG "avxplus service 7"

/* Who did the work of a call. */
typedef enum {
    AVXPLUS_PATH_KERNEL,
    AVXPLUS_PATH_MPIX,
    AVXPLUS_PATH_FUSED,
    AVXPLUS_PATH_ORDERED,
    AVXPLUS_PATH_HOST,
    AVXPLUS_PATH_COUNT
} avxplus_path_t;

static inline const char *avxplus_path_name(avxplus_path_t path)
{
    static const char *const names[] = {"kernel", "mpix", "fused", "ordered", "host"};
    return names[path];
}

/* One call of a kernel, or one collective call. The engine tells of a non-blocking call when it
 * completes, from whichever thread completes it. */
typedef struct {
    /* In this order it has 80 bytes. gcc clears more with `rep stos`, which takes 15 ns. */
    avxplus_path_t path;
    avxplus_reason_t reason; /* why it did not go through shared memory */
    const ompi_op_t *op;
    const ompi_datatype_t *type;
    size_t count;
    const struct ompi_communicator_t *comm; /* NULL for a kernel */
    const char *call;                       /* MPI's name for a collective */
    struct ompi_request_t *request;         /* the host's, for a call that it has yet to finish */
    bool internal;                          /* a collective that the program did not ask for */
    /* The rest is for calls that the engine served. */
    bool direct;       /* peers read this rank's input or output where it lies */
    bool has_returned; /* it is non-blocking or persistent, and starting it took `seconds` */
    int nodes;
    double seconds;
    const char *algorithm;
} avxplus_event_t;

typedef void avxplus_observer_fn(const avxplus_event_t *event);

typedef struct {
    bool internal, is_timed;
} avxplus_observation_t;

typedef bool avxplus_is_pending_fn(const struct ompi_request_t *request);

/* The report's clock. A thread's runs while the program is in a reduction, starts one or waits for
 * one. The report reads it when it is told of the call. */
typedef struct {
    /* Starts it for a collective call. `site` tells the places that make one apart. */
    avxplus_observation_t (*begin_observation)(const ompi_datatype_t *type, uintptr_t site);
    bool (*start)(void); /* false if it runs already */
    void (*stop)(void);
    double (*lap)(void); /* the seconds since the start or the last lap; 0 if it does not run */
    /* Now and then while a blocking call waits for a late rank. */
    void (*note_wait)(bool is_first_look);
    /* Makes it run in every test or wait for the engine's requests and the host's; NULL ends that.
     */
    void (*time_completions)(avxplus_is_pending_fn *is_pending);
} avxplus_clock_t;

typedef void avxplus_adder_fn(void *to, const void *rows, size_t bytes, double seconds);

/* What the collective engine offers to the library and the tool. */
typedef struct {
    /* The component that takes a communicator's reductions away from us; NULL if none does. */
    const char *(*rival)(struct ompi_communicator_t *comm);
    avxplus_share_fn *share;
    /* In MPI_Finalize: rank 0 adds the report of each other rank that keeps one. */
    void (*gather)(const void *rows, size_t bytes, double seconds, avxplus_adder_fn *add, void *to);
} avxplus_engine_t;

typedef struct {
    ompi_op_base_component_t super;
    const op_avx_table_t *kernels; /* the flavor in use */
    const char *reason;            /* why that one */
    /* NULL for a flavor that this build or CPU lacks. */
    const op_avx_table_t *usable[OP_AVX_FLAVOR_COUNT];
    /* LANE_NONE for a type that has no kernels. */
    op_avx_lane_t (*lane_of)(const ompi_datatype_t *type);
    /* The kernel that the dispatch table leads to; NULL if it is not ours. */
    const op_avx_kernel_t *(*installed)(const ompi_op_t *op, const ompi_datatype_t *type);
    /* See avxplus_fill_identity. */
    bool (*fill_identity)(void *buffer, size_t count, const ompi_datatype_t *type,
                          const ompi_op_t *op);
    /* Puts the host's kernels back, for the rest of the job. */
    void (*withdraw)(void);
    /* Told of every reduction, unless it is NULL. */
    avxplus_observer_fn *observer;
    /* NULL while the report is off. */
    const avxplus_clock_t *clock;
    /* NULL while no coll component of ours runs. */
    const avxplus_engine_t *engine;
} avxplus_service_t;

/* NULL if none has that tag in its reserved bytes. */
static inline const void *avxplus_find_op_component(const char *tag)
{
    mca_base_component_list_item_t *item;
    OPAL_LIST_FOREACH (item, &ompi_op_base_framework.framework_components,
                       mca_base_component_list_item_t) {
        if (strcmp(item->cli_component->reserved, tag) == 0) {
            return item->cli_component;
        }
    }
    return NULL;
}

/* NULL if op/avxplus is absent or off. */
static inline avxplus_service_t *avxplus_find_service(void)
{
    avxplus_service_t *service =
        (avxplus_service_t *) avxplus_find_op_component(AVXPLUS_SERVICE_TAG);
    return service && service->kernels ? service : NULL;
}

static inline double avxplus_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double) now.tv_sec + 1e-9 * (double) now.tv_nsec;
}

static inline void avxplus_observe(const avxplus_service_t *service, avxplus_path_t path,
                                   const ompi_op_t *op, const ompi_datatype_t *type, size_t count)
{
    if (OPAL_UNLIKELY(service && service->observer)) {
        service->observer(&(avxplus_event_t){.path = path, .op = op, .type = type, .count = count});
    }
}

#endif
