/* A communicator's one module, and what the files of the engine's library share. */
#ifndef AVXPLUS_MODULE_H
#define AVXPLUS_MODULE_H

#include "ompi/avxplus/host/call.h"

#include "ompi/avxplus/host/components.h"
#include "ompi/avxplus/common/message.h"
#include "ompi/avxplus/common/service.h"

extern const char *const avxplus_coll_help[];
#define AVXPLUS_HELP avxplus_coll_help

/* What an info key's value says. A misspelt value makes the calls that it concerns fail. */
typedef enum { AVXPLUS_OFF, AVXPLUS_ON, AVXPLUS_FAILING } avxplus_property_t;

typedef struct {
    avxplus_reducer_t core;
    ompi_op_t *op;
    ompi_datatype_t *type;
    bool is_mpix;
    struct avxplus_layout *layout; /* for a user's function on a type with gaps */
} avxplus_mpi_reducer_t;

/* One call that the engine serves, from the decision to its end. */
typedef struct {
    struct avxplus_port *module;
    avxplus_form_t form;
    avxplus_mpi_reducer_t reducer;
    avxplus_task_t task; /* its reducer and channel are left to whoever runs it */
    bool fills_identity;
    bool internal;  /* as in avxplus_event_t */
    double seconds; /* that it took to start */
} avxplus_work_t;

/* The chooser's answers for blocking calls: up to so many bytes, they go flat. */
typedef struct {
    uint32_t kernel_bytes[AVXPLUS_KIND_COUNT]; /* for predefined ops, on types without padding */
    /* For the last other op, which is retained, on its predefined type. */
    uint32_t last_bytes;
    avxplus_kind_t last_kind;
    avxplus_mpi_reducer_t last;
} avxplus_answers_t;

/* To the core, the module is the communicator's port. */
typedef struct avxplus_port {
    mca_coll_base_module_t super;
    ompi_communicator_t *comm;
    avxplus_service_t *service; /* NULL when the op component is off */
    avxplus_property_t deterministic, identity;
    bool is_at_work;         /* still set after a user's function has not returned */
    atomic_uint handed_down; /* as avxplus_declined_calls gives them */
    avxplus_answers_t answers;

    /* Set by the first call, and by the first that may be ours. */
    atomic_bool consulted, opened;
    bool leaves_calls_to_han; /* it is below us, and some rank is incompatible */
    avxplus_comm_t engine;

    /* rivals.c's */
    struct avxplus_port *next_watched;
    atomic_bool watched;

    /* Not retained: the communicator keeps all its modules until it is destroyed. */
    mca_coll_base_comm_coll_t below;
    avxplus_work_t work;        /* the blocking call */
    avxplus_serials_t *serials; /* of the blocking calls, once they have needed them */
} avxplus_module_t;

/* module.c */
avxplus_module_t *avxplus_module_on(const ompi_communicator_t *comm);
mca_coll_base_module_t *avxplus_find_module(const ompi_communicator_t *comm, const char *component);
mca_coll_base_module_t *avxplus_make_module(void);
void avxplus_close_modules(void);
/* Stops the job if the call needs us, and some rank cannot follow. */
void avxplus_prepare(avxplus_module_t *module, bool needs_us);

/* components.c */
bool avxplus_coll_is_on(avxplus_coll_t coll);
bool avxplus_is_deterministic_by_default(void);

/* entry.c: after `below` is set. */
void avxplus_install_entries(avxplus_module_t *module);
void avxplus_forget_answers(avxplus_module_t *module);

/* reduce_local.c: likewise. */
void avxplus_install_reduce_local(avxplus_module_t *module);

/* han.c. In this order: when `below` is set, when the roster is consulted, when the topology is
 * known, and in a blocking call that goes to the host while `leaves_calls_to_han` is set. */
void avxplus_settle_with_old_han(avxplus_module_t *module);
void avxplus_settle_with_han(avxplus_module_t *module);
void avxplus_spare_han_uneven_nodes(avxplus_module_t *module);
void avxplus_leave_calls_to_han(avxplus_module_t *module);

/* properties.c */
int avxplus_subscribe_keys(avxplus_module_t *module);
void avxplus_close_keys(void);

/* rivals.c. A watched module stops the job as soon as it is seen to have a rival. */
const char *avxplus_rival_of(ompi_communicator_t *comm);
bool avxplus_outranks_fused(const ompi_communicator_t *comm);
void avxplus_watch(avxplus_module_t *module);
void avxplus_unwatch(avxplus_module_t *module);
void avxplus_stop_if_overruled(const avxplus_module_t *module);
void avxplus_stop_watching(void);

/* settings.c. The first two read any component's parameter, and give 0 if there is none. */
int avxplus_integer(const char *name);
bool avxplus_is_set(const char *name);
void avxplus_check_numbers(void);
unsigned avxplus_pinned_kinds(void);
void avxplus_read_settings(avxplus_settings_t *settings, ompi_communicator_t *comm);

/* segment.c. The heap is NULL if this process has no shared memory. */
void avxplus_prepare_segments(void);
avxplus_heap_t *avxplus_own_heap(void);
avxplus_place_t avxplus_own_place(void);
bool avxplus_is_crowded(void);
void avxplus_close_segments(void);

/* ports.c */
void avxplus_fill_ports(void);
/* Must follow every blocking call. */
void avxplus_stop_waiting(void);
/* For a task that is about to start. `kept` outlives it, is NULL at first, and must be freed. */
void avxplus_number_messages(const avxplus_module_t *module, avxplus_task_t *task,
                             avxplus_serials_t **kept);

/* shares.c: as in avxplus_engine_t, and as in avxplus_ports_t. */
avxplus_share_fn avxplus_share;
bool avxplus_is_shared(avxplus_module_t *module, const void *buffer, size_t bytes);
const char *avxplus_reach(avxplus_module_t *module, int rank, uintptr_t address);

static inline opal_process_name_t avxplus_name_of(const ompi_communicator_t *comm, int rank)
{
    return ompi_group_get_proc_name(comm->c_local_group, rank);
}

#endif
