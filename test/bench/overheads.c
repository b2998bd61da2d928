/* Work that gains little from us, and so shows what we cost: short-lived communicators, windows
 * and files, and waiting on a core that something else wants. */
#include "cases.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MANY_REDUCTIONS = 100 };
static const double lateness = 20e-6;

static bool true_on_all(bool here, MPI_Comm comm)
{
    int all = here;
    MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, comm);
    return all;
}

static int call_reduce(const workload_t *w)
{
    return MPI_Reduce(w->in, w->out, w->count, w->type->handle, w->op_handle, 0, w->comm);
}

static int reduce_on_a_copy(const workload_t *w, int (*call)(const workload_t *), int reductions)
{
    workload_t copy = *w;
    MPI_Comm_dup(w->comm, &copy.comm);
    for (int i = 0; i < reductions; i++) {
        call(&copy);
    }
    return MPI_Comm_free(&copy.comm);
}

static int call_dup_once(const workload_t *w) { return reduce_on_a_copy(w, call_allreduce, 1); }

static int call_dup_many(const workload_t *w)
{
    return reduce_on_a_copy(w, call_allreduce, MANY_REDUCTIONS);
}

static int call_dup_reduces(const workload_t *w)
{
    return reduce_on_a_copy(w, call_reduce, MANY_REDUCTIONS);
}

static int call_window(const workload_t *w)
{
    MPI_Win window;
    int error = MPI_Win_create(w->out, (MPI_Aint) bytes_of(w), 1, MPI_INFO_NULL, w->comm, &window);
    if (error != MPI_SUCCESS) {
        return error;
    }
    MPI_Win_fence(0, window);
    return MPI_Win_free(&window);
}

static const char *try_window(workload_t *w)
{
    MPI_Comm_set_errhandler(w->comm, MPI_ERRORS_RETURN);
    bool works = call_window(w) == MPI_SUCCESS;
    MPI_Comm_set_errhandler(w->comm, MPI_ERRORS_ARE_FATAL);
    return true_on_all(works, w->comm) ? NULL : "the host cannot make a window over this network";
}

static int call_file(const workload_t *w)
{
    MPI_File file;
    int rank, error = MPI_File_open(w->comm, w->state, MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    if (error != MPI_SUCCESS) {
        return error;
    }
    MPI_Comm_rank(w->comm, &rank);
    MPI_File_write_at_all(file, rank * (MPI_Offset) bytes_of(w), w->in, w->count, w->type->handle,
                          MPI_STATUS_IGNORE);
    return MPI_File_close(&file);
}

static void remove_file(workload_t *w)
{
    MPI_Barrier(w->comm);
    unlink(w->state);
    free(w->state);
}

static const char *make_file(workload_t *w)
{
    int rank;
    char *path = w->state = timing_buffer(PATH_MAX);
    const char *folder = getenv("TMPDIR");
    MPI_Comm_rank(w->comm, &rank);
    snprintf(path, PATH_MAX, "%s/avxplus-bench.XXXXXX", folder && *folder ? folder : "/tmp");
    int file = rank == 0 ? mkstemp(path) : -1;
    if (file >= 0) {
        close(file);
    } else {
        *path = '\0';
    }
    MPI_Bcast(path, PATH_MAX, MPI_CHAR, 0, w->comm);
    if (true_on_all(access(path, W_OK) == 0, w->comm)
        && true_on_all(call_file(w) == MPI_SUCCESS, w->comm)) {
        return NULL;
    }
    remove_file(w);
    return "TMPDIR must name a folder in which all ranks can open one file";
}

/* One thread serves both contenders. It inherits the rank's binding, and so shares its core. */
static struct {
    pthread_t thread;
    atomic_bool wanted;
    int users, rank, ranks, turn;
} busy;

static void *spin(void *unused)
{
    while (atomic_load_explicit(&busy.wanted, memory_order_relaxed)) {
    }
    return NULL;
}

static void stop_busy_thread(workload_t *w)
{
    if (--busy.users == 0 && atomic_exchange(&busy.wanted, false)) {
        pthread_join(busy.thread, NULL);
    }
}

static const char *start_busy_thread(workload_t *w)
{
    MPI_Comm_rank(w->comm, &busy.rank);
    MPI_Comm_size(w->comm, &busy.ranks);
    if (busy.users++ == 0) {
        busy.wanted = true;
        busy.wanted = pthread_create(&busy.thread, NULL, spin, NULL) == 0;
    }
    if (true_on_all(busy.wanted, w->comm)) {
        return NULL;
    }
    stop_busy_thread(w);
    return "a rank cannot start a thread";
}

static int call_late_in_turn(const workload_t *w)
{
    busy.turn = (busy.turn + 1) % busy.ranks;
    if (busy.turn == busy.rank) {
        keep_busy(lateness);
    }
    return call_allreduce(w);
}

const timed_call_t timed_dup_once = {.call = call_dup_once};
const timed_call_t timed_dup_many = {.call = call_dup_many};
const timed_call_t timed_dup_reduces = {.call = call_dup_reduces};
const timed_call_t timed_window = {.call = call_window, .begin = try_window};
const timed_call_t timed_file = {.call = call_file, .begin = make_file, .end = remove_file};
const timed_call_t timed_busy = {
    .call = call_late_in_turn, .begin = start_busy_thread, .end = stop_busy_thread};
