/* What the Python modules need of requests, and cannot have from mpi4py: a wait with a time limit
 * that leaves the interpreter's lock and the core alone, and a persistent Allreduce before MPI 4.
 */
#include "ompi/mpiext/reduce/mpix_reduce_bindings.h"

#include <pthread.h>
#include <sched.h>
#include <time.h>

typedef enum {
    IN_FOREGROUND,
    IN_BACKGROUND, /* leaves the core to the program sooner */
    LOOKING_ON     /* never spins, since another thread may be driving the MPI */
} manner_t;

/* One thread's wait, which may take many calls. Python fills it with zeros. */
typedef struct {
    double last_movement;
    double cheapest_sweep; /* in seconds of CPU */
} wait_t;

#pragma GCC visibility push(default)
/* Read this before collecting the requests for mpix_await_py. */
unsigned mpix_epoch_py(void);
/* Ends every wait, so that a request that one was looking at can be freed. */
void mpix_recall_requests_py(void);
/* Drives the MPI until a request is complete, the epoch is over or the seconds have passed. It
 * frees no request. */
void mpix_await_py(wait_t *wait, const uintptr_t *requests, int count, unsigned epoch,
                   int milliseconds, manner_t manner);
int mpix_has_allreduce_init_py(void);
/* In place without `send`. */
int mpix_allreduce_init_py(const void *send, void *receive, int count, MPI_Fint type, MPI_Fint op,
                           MPI_Fint comm, MPI_Request *request);
#pragma GCC visibility pop

/* All in seconds. A sleep adds a small share to the time that nothing has moved. */
static const double SPIN[] = {[IN_FOREGROUND] = 2e-3, [IN_BACKGROUND] = 2e-4, [LOOKING_ON] = -1};
static const double SLEEP_SHARE = 0.05, LONGEST_SLEEP = 7e-4;
/* MPI does not tell whether data moved, but then a sweep takes this much longer than others. */
static const double MOVEMENT = 25e-6;

enum { FEWEST_TESTS = 8 }; /* in a sweep, since an MPI looks at its network only now and then */

static pthread_rwlock_t sweeping = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static atomic_uint current_epoch;

unsigned mpix_epoch_py(void) { return current_epoch; }

void mpix_recall_requests_py(void)
{
    current_epoch++;
    pthread_rwlock_wrlock(&sweeping);
    pthread_rwlock_unlock(&sweeping);
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double) now.tv_sec + 1e-9 * (double) now.tv_nsec;
}

/* Returns whether the wait is over. An error is left for whoever tests the request next. */
static bool sweep(const uintptr_t *requests, int count, unsigned epoch)
{
    int is_over = 0;
    pthread_rwlock_rdlock(&sweeping);
    for (int i = 0; !is_over && (i < count || i < FEWEST_TESTS); i++) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): mpi4py gives a handle as an integer */
        MPI_Request request = (MPI_Request) requests[i % count];
        if (epoch != current_epoch
            || PMPI_Request_get_status(request, &is_over, MPI_STATUS_IGNORE) != MPI_SUCCESS) {
            is_over = 1;
        }
    }
    pthread_rwlock_unlock(&sweeping);
    return is_over;
}

static bool saw_movement(wait_t *wait, double sweep_seconds)
{
    if (wait->cheapest_sweep == 0 || sweep_seconds < wait->cheapest_sweep) {
        wait->cheapest_sweep = sweep_seconds;
    }
    return sweep_seconds > wait->cheapest_sweep + MOVEMENT;
}

/* A thread that yields to a busy one loses the core for long, where one that wakes gets it. */
static void rest(double still_seconds, manner_t manner)
{
    if (still_seconds > SPIN[manner]) {
        double seconds = SLEEP_SHARE * still_seconds;
        seconds = seconds < LONGEST_SLEEP ? seconds : LONGEST_SLEEP;
        nanosleep(&(struct timespec){0, 1 + (long) (1e9 * seconds)}, NULL);
    } else if (manner == IN_FOREGROUND) {
        sched_yield();
    }
}

void mpix_await_py(wait_t *wait, const uintptr_t *requests, int count, unsigned epoch,
                   int milliseconds, manner_t manner)
{
    double now = seconds_on(CLOCK_MONOTONIC), end = now + 1e-3 * milliseconds;
    if (wait->last_movement == 0) {
        wait->last_movement = now;
    }
    while (now < end) {
        double cpu_before = seconds_on(CLOCK_THREAD_CPUTIME_ID);
        bool is_over = sweep(requests, count, epoch);
        now = seconds_on(CLOCK_MONOTONIC);
        if (is_over) {
            wait->last_movement = 0;
            return;
        }
        if (manner != LOOKING_ON
            && saw_movement(wait, seconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu_before)) {
            wait->last_movement = now;
        }
        rest(now - wait->last_movement, manner);
    }
}

typedef int allreduce_init_fn(const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm, MPI_Info,
                              MPI_Request *);

/* mpi.h does not tell which of them there is: Open MPI 5 has the first, and calls itself MPI 3. */
extern allreduce_init_fn standard_init __asm__("MPI_Allreduce_init")
    __attribute__((weak, visibility("default")));
extern allreduce_init_fn extension_init __asm__("MPIX_Allreduce_init")
    __attribute__((weak, visibility("default")));

int mpix_has_allreduce_init_py(void) { return standard_init || extension_init; }

int mpix_allreduce_init_py(const void *send, void *receive, int count, MPI_Fint type, MPI_Fint op,
                           MPI_Fint comm, MPI_Request *request)
{
    allreduce_init_fn *init = standard_init ? standard_init : extension_init;
    return init(send ? send : MPI_IN_PLACE, receive, count, PMPI_Type_f2c(type), PMPI_Op_f2c(op),
                PMPI_Comm_f2c(comm), MPI_INFO_NULL, request);
}
