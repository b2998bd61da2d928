/* More threads than cores, each of which reduces on a communicator of its own. */
#include "cases.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 12 };

/* Without it, each thread could be done before the next one starts. */
static pthread_barrier_t all_started;

static const char *make_communicators(workload_t *w)
{
    int level;
    MPI_Query_thread(&level);
    if (level < MPI_THREAD_MULTIPLE) {
        return "the host does not offer MPI_THREAD_MULTIPLE";
    }
    workload_t *own = (workload_t *) timing_buffer(THREADS * sizeof *own);
    for (int i = 0; i < THREADS; i++) {
        own[i] = *w;
        own[i].out = timing_buffer(bytes_of(w));
        MPI_Comm_dup(w->comm, &own[i].comm);
        call_allreduce(&own[i]);
    }
    w->state = own;
    return NULL;
}

static void free_communicators(workload_t *w)
{
    workload_t *own = w->state;
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_free(&own[i].comm);
        free(own[i].out);
    }
    free(own);
}

static void *reduce_in_a_row(void *workload)
{
    const workload_t *w = workload;
    pthread_barrier_wait(&all_started);
    for (int i = 0; i < w->requests; i++) {
        call_allreduce(w);
    }
    return NULL;
}

static int call_in_threads(const workload_t *w)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&all_started, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        if (pthread_create(&threads[i], NULL, reduce_in_a_row, (workload_t *) w->state + i) != 0) {
            fputs("bench: cannot start a thread\n", stderr);
            MPI_Abort(w->comm, 1);
        }
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    pthread_barrier_destroy(&all_started);
    return MPI_SUCCESS;
}

const timed_call_t timed_threads = {
    .call = call_in_threads, .begin = make_communicators, .end = free_communicators};
