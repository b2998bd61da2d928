/* The border between core/ and host/: all that host/ may use. Plans, channels and the runners'
 * state are incomplete types here.
 *
 * Fill in avxplus_ports, and open a heap and a communicator. For a call, ask avxplus_choose, and
 * then run a task. A short blocking call that the chooser has answered before needs only
 * avxplus_run_flat. That must be inlined, so its one caller also includes run/flat.h. */
#ifndef AVXPLUS_CORE_ENGINE_H
#define AVXPLUS_CORE_ENGINE_H

#include "ompi/avxplus/core/args.h"
#include "ompi/avxplus/core/choose.h"
#include "ompi/avxplus/core/header.h"
#include "ompi/avxplus/core/memory.h"
#include "ompi/avxplus/core/ports.h"
#include "ompi/avxplus/core/process.h"
#include "ompi/avxplus/core/reducer.h"
#include "ompi/avxplus/core/topology.h"

typedef struct avxplus_heap avxplus_heap_t;
typedef struct avxplus_channel avxplus_channel_t;

/* The heap is the segment from `first`, which is above 0 and in its first page, to `end`. That page
 * must be reserved. NULL if out of memory. */
avxplus_heap_t *avxplus_open_heap(char *base, uint32_t first, uint32_t end);

/* At the end of the process. Peers may still be reading, so it leaves the segment as it is. */
void avxplus_close_heap(avxplus_heap_t *heap);

/* One for blocking calls, and one for non-blocking calls. A persistent call has its own. */
enum { AVXPLUS_COMM_CHANNELS = 2 };

/* What the engine keeps for one rank of a communicator. One thread at a time makes the blocking
 * calls, and one at a time works on all the others. */
typedef struct avxplus_comm {
    avxplus_channel_t *channels[AVXPLUS_COMM_CHANNELS]; /* by form */
    avxplus_topology_t topology;
    avxplus_process_t *process;
    avxplus_port_t *port;
    avxplus_settings_t settings;

    /* The rest is the core's. */
    struct avxplus_plan_cache *plans; /* two: for blocking calls, and for the others */
    struct avxplus_link *link;        /* until it is made */
    atomic_bool link_is_started;
    /* By form: the one-way calls so far, until none is early any more. All ranks count alike. */
    atomic_uint early_calls[AVXPLUS_COMM_CHANNELS];
} avxplus_comm_t;

/* The caller has set the process, port and settings, and the topology's ranks, and zeroed the rest.
 * Without `node_ids`, ranks share nothing. The heap is asked for only if it is needed, and may be
 * NULL. */
void avxplus_open_comm(avxplus_comm_t *comm, const uint64_t *node_ids,
                       avxplus_heap_t *(*get_heap)(void), avxplus_place_t place);

/* A link needs every member, but a Reduce or a scan must not wait for a rank whose data it does not
 * need. So such a call is early, and starts with messages, until all ranks know that all have come.
 * Ask once for each call, in their order. For a persistent one, the answer is for its first run. */
bool avxplus_admit_call(avxplus_comm_t *comm, avxplus_kind_t kind, avxplus_form_t form);

/* Call it until it stops waiting. It never blocks. */
avxplus_status_t avxplus_link_comm(avxplus_comm_t *comm);

/* No call or link may be under way. It does not wait for the peers. */
void avxplus_close_comm(avxplus_comm_t *comm);

typedef enum {
    AVXPLUS_STARTING,
    AVXPLUS_FLAT,
    AVXPLUS_WHOLE,
    AVXPLUS_AGREED,
    AVXPLUS_SLICING
} avxplus_phase_t;

enum { AVXPLUS_MOST_POSITIONS = 2 };

/* For one rank: the messages of one tag that were sent to it, and received from it. */
typedef struct {
    uint32_t sent, received;
} avxplus_serials_t;

/* One call as a resumable task. A blocking call drives it itself, a non-blocking one is driven from
 * the progress engine, and a persistent one is started again and again. */
typedef struct avxplus_task {
    /* The caller sets these. */
    avxplus_channel_t *channel;
    const avxplus_reducer_t *reducer;
    avxplus_args_t args;
    avxplus_choice_t choice;
    int tag, ack_tag;
    avxplus_serials_t *serials; /* by rank; NULL unless messages can overtake each other */
    bool is_early;              /* as avxplus_admit_call answers */
    /* An error that only this rank knows of. It joins in without data, to tell the others. */
    avxplus_status_t refusal;
    bool posted; /* avxplus_run_flat has posted the input; false again once the task is over */
    /* The caller that starts a request may hold a lock that a user's function takes. So the first
     * turn calls no such function, and makes no probe, which would run other requests. */
    bool is_first_turn;
    /* For now, it lets other calls get on, where it could go ahead at a cost. This must end. */
    bool is_patient;

    /* What a finished task says of its path. */
    bool shared;
    bool direct;    /* peers read a buffer of the user's where it lies */
    unsigned moves; /* grows whenever the call gets much further */

    /* The rest is the core's. */
    avxplus_phase_t phase;
    uint64_t position;
    int positions, claimed;
    struct avxplus_slot *slots[AVXPLUS_MOST_POSITIONS];
    avxplus_header_t header;
    struct avxplus_plan *plan;
    void *run;   /* the phase's own state */
    void *uncut; /* uncut.c's, which has its memory before the headers are sent */
    avxplus_channel_t *introduced;
    struct avxplus_task *older, *newer;
} avxplus_task_t;

/* All ranks start a channel's tasks in the same order. */
void avxplus_start(avxplus_task_t *task);

/* Never blocks. Call it until it stops waiting; the task is then over. */
avxplus_status_t avxplus_advance(avxplus_task_t *task);

/* Waits for a task that has been started. */
avxplus_status_t avxplus_run(avxplus_task_t *task);

/* A user's function may never return. Its task must then be kept, and given to this before the
 * channel's next call. It touches no buffer of the user's any more. */
void avxplus_abandon(avxplus_task_t *task);
/* In place of avxplus_abandon, if there is no next call. Such a task has no transfer under way. */
void avxplus_discard(avxplus_task_t *task);

/* The names that the report shows. */
#define AVXPLUS_FLAT_NAME "flat"
const char *avxplus_algorithm_of(const avxplus_task_t *task);

/* Whether blocking calls like one that has just run can be left to avxplus_run_flat. */
bool avxplus_may_run_flat(avxplus_comm_t *comm, const avxplus_reducer_t *reducer,
                          const avxplus_args_t *args);

/* Ranks may start persistent calls in different orders, so each has a channel of its own. If that
 * is linking, an introduction must tell the node's other ranks where it is. The introduction counts
 * as a non-blocking call. Until it is over, the channel must stay open. */
avxplus_channel_t *avxplus_open_own_channel(avxplus_comm_t *comm);
bool avxplus_is_linking(avxplus_channel_t *channel);
void avxplus_start_introduction(avxplus_task_t *task, avxplus_channel_t *channel);

/* Whether a channel has shared memory, or may yet get it. */
bool avxplus_may_share(avxplus_channel_t *channel);

/* No call may be under way. It does not wait for the peers. */
void avxplus_close_channel(avxplus_channel_t *channel);

#endif
