/* A make-believe job: ranks in one process that run the real core, with no MPI. */
#ifndef SIM_WORLD_H
#define SIM_WORLD_H

#include <pthread.h>

#ifndef AVXPLUS_SIM
#define AVXPLUS_SIM
#endif

#include "ompi/avxplus/core/engine.h"
#include "ompi/avxplus/core/run/flat.h"

#define COUNT_OF(array) ((int) (sizeof(array) / sizeof *(array)))

typedef struct {
    avxplus_heap_t heap; /* first, for the ports that are given one */
    int number;

    /* The caller of open_ports sets these. */
    int node;
    avxplus_place_t place;
    size_t memory;         /* its segment's size; 0 for none */
    size_t reservable;     /* how much of that it can get pages for */
    bool cannot_attach;    /* to its peers' segments */
    unsigned sluggishness; /* it misses all but one of so many turns */

    double now; /* modelled nanoseconds, in a timed world */

    /* ports.c's */
    char *segment, *arena; /* the arena stands for MPIX_Alloc_shared's memory */
    bool *reserved_pages, *confirmed_peers, *addressees;
    pthread_mutex_t heap_lock, inbox_lock;
    struct transfer *arrived, *expected;
    avxplus_process_t process;
    atomic_int queued;   /* receives that have not met their messages */
    atomic_int receives; /* that have not been seen to end */
    int most_receives;
    long short_messages;          /* to other nodes: more than a header, and less than 32 KiB */
    long messages_out, bytes_out; /* to other nodes */
    int far_peers;                /* ranks there that it has sent to */
    int hops;                     /* between nodes, on the longest way to all that it has heard */
    size_t backlog, most_backlog; /* bytes sent to it that it has not received */

    /* requests.c's */
    pthread_mutex_t progress_lock;
    struct request *requests;
    _Atomic(struct request *) new_links; /* for the progress engine to take over */
    atomic_bool ended;
} rank_t;

/* One rank's end of a communicator. */
struct avxplus_port {
    rank_t *self;
    int id;
    const int *world_ranks;
    avxplus_comm_t engine;
    int next_tag;
    avxplus_serials_t *serials; /* of the blocking calls */
    bool knows_nodes;
};

typedef struct {
    int size;
    rank_t *ranks;
    size_t arena_bytes;
    bool threaded;       /* real threads, two for each rank, in place of the seeded scheduler */
    bool timed;          /* or the rank whose `now` is earliest runs */
    uint64_t seed;       /* the scheduler's */
    unsigned preemption; /* a rank loses its turn at one in so many shared accesses; 0 for never */
    size_t eager_bytes;  /* a longer send ends only once it is received */
    int receive_queue;  /* a receive past so many waits for room, as on libfabric; 0 for no limit */
    bool overtakes;     /* messages of one sender and label arrive in any order */
    bool checks_plans;  /* before they run; with plan_check.c */
    bool moves_no_data; /* in messages past their heads, so that counting is quick */
    avxplus_settings_t settings;
    /* If set, these are told of each access to a segment, and of each look that was in vain. */
    void (*watcher)(const rank_t *owner, size_t offset, size_t bytes, bool write);
    void (*pauser)(void);
} world_t;

extern world_t world;

static inline uint64_t mix(uint64_t a, uint64_t b)
{
    uint64_t x = (a ^ b >> 29) * 0xd6e8feb86659fd93 + b * 0x9e3779b97f4a7c15 + 1;
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93;
    return x ^ x >> 32;
}

/* The next of a seeded sequence, from 0 to below `limit`. */
static inline unsigned draw(uint64_t *state, size_t limit)
{
    *state = mix(*state, 1);
    return limit ? (unsigned) (*state % limit) : 0;
}

/* scheduler.c. A world runs once, in a process of its own: in_child gives whether that passed. */
bool in_child(void (*body)(void *), void *argument);
void *shared_with_child(size_t bytes);
void run_world(void (*program)(rank_t *));
rank_t *current_rank(void);
void note_change(void);
void maybe_preempt(void);
void let_others_run(void);
void pause_rank(void);
bool by_chance(unsigned one_in);
void *zeroed(size_t bytes);
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* ports.c */
void open_ports(void);
void deliver_messages(rank_t *rank);
bool is_in_own_arena(const void *buffer);
bool is_in_a_peer(const void *address);

/* plan_check.c. It looks at all ranks' plans for a key, the first time that any rank asks. */
void check_plan(avxplus_port_t *comm, const avxplus_plan_key_t *key);

/* requests.c does for the core what ompi/avxplus/host does. */
typedef struct request {
    avxplus_task_t task;
    avxplus_comm_t *linking;       /* for a link, in place of a call */
    avxplus_channel_t *introduced; /* or for an introduction */
    _Atomic avxplus_status_t status;
    struct request *next;
} request_t;

void open_comm(avxplus_port_t *comm, int id, const int *world_ranks, int size, bool knows_nodes);
void start_link(avxplus_port_t *comm);
void close_comm(avxplus_port_t *comm);
/* The caller sets the task's reducer, job and refusal first. */
void prepare_request(request_t *request, avxplus_port_t *comm, avxplus_form_t form,
                     bool deterministic);
void start_request(request_t *request);
avxplus_status_t await_request(request_t *request);
void free_request(request_t *request, avxplus_form_t form);
void make_progress(rank_t *rank);

#endif
