/* MPIX_Alloc_shared and MPIX_Free_shared. The engine makes the memory, since only it can use it. */
#include "mpix_reduce_library.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALIGNMENT = 64 };

typedef struct allocation {
    struct allocation *next;
    avxplus_share_t share; /* ordinary memory has no `freed` */
    pid_t owner;
} allocation_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static allocation_t *allocations;

static void explain_once(const char *reason, MPI_Aint size)
{
    static atomic_flag explained = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&explained)) {
        dprintf(
            STDERR_FILENO,
            "avxplus: MPIX_Alloc_shared of %lld bytes gives ordinary memory, because %s. Results "
            "are the same; long reductions are slower.\n",
            (long long) size, reason);
    }
}

/* Collective. Leaves the memory NULL if there is none of either kind. */
static int find_memory(avxplus_share_t *share, MPI_Aint size, MPI_Comm comm)
{
    MPI_Comm node;
    int rank, ranks;
    int status = PMPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    if (status != MPI_SUCCESS) {
        return status;
    }
    PMPI_Comm_set_errhandler(node, MPI_ERRORS_ARE_FATAL);
    PMPI_Comm_rank(node, &rank);
    PMPI_Comm_size(node, &ranks);
    const avxplus_bridge_t *bridge = mpix_bridge();
    avxplus_share_fn *sharer = bridge ? bridge->sharer() : NULL;
    int all_can = sharer && ranks > 1;
    PMPI_Allreduce(MPI_IN_PLACE, &all_can, 1, MPI_INT, MPI_MIN, node);
    const char *reason = sharer && all_can ? sharer(node, (size_t) size, share) : NULL;
    PMPI_Comm_free(&node);
    if (!share->memory) {
        share->memory = aligned_alloc(ALIGNMENT, ((size_t) size / ALIGNMENT + 1) * ALIGNMENT);
    }
    if (reason && rank == 0 && share->memory) {
        explain_once(reason, size);
    }
    return MPI_SUCCESS;
}

/* Gives every rank a fault if any has one. */
static mpix_fault_t spread(mpix_fault_t fault, MPI_Comm comm)
{
    int code = fault.code;
    int status = PMPI_Allreduce(MPI_IN_PLACE, &code, 1, MPI_INT, MPI_MAX, comm);
    code = status == MPI_SUCCESS ? code : status;
    return fault.code ? fault : (mpix_fault_t){code, "it failed on another rank"};
}

static mpix_fault_t check_arguments(MPI_Aint size, const void *baseptr)
{
    if (size < 0) {
        return (mpix_fault_t){MPI_ERR_SIZE, "the size is negative"};
    }
    return baseptr ? MPIX_NO_FAULT : (mpix_fault_t){MPI_ERR_ARG, "baseptr is null"};
}

/* False if that is not memory in use. */
static bool release(const void *memory)
{
    pthread_mutex_lock(&lock);
    allocation_t **link = &allocations, *a;
    while ((a = *link) && a->share.memory != memory) {
        link = &a->next;
    }
    if (a) {
        *link = a->next;
    }
    pthread_mutex_unlock(&lock);
    if (!a) {
        return false;
    }
    if (!a->share.freed) {
        free(a->share.memory);
    } else if (a->owner == getpid()) { /* a forked child must leave the pages alone */
        madvise(a->share.memory, a->share.bytes, MADV_REMOVE);
        ++*a->share.freed;
    }
    free(a);
    return true;
}

int MPIX_Alloc_shared(MPI_Aint size, MPI_Comm comm, void *baseptr)
{
    const mpix_fault_t no_memory = {MPI_ERR_NO_MEM, "there is not that much memory"};
    bool null = !comm || comm == MPI_COMM_NULL;
    int inter = 0;
    if (null || PMPI_Comm_test_inter(comm, &inter) != MPI_SUCCESS || inter) {
        return mpix_raise(__func__, (mpix_fault_t){MPI_ERR_COMM, "it needs an intracommunicator"},
                          null ? MPI_COMM_WORLD : comm);
    }
    allocation_t *a = calloc(1, sizeof *a);
    mpix_fault_t fault = spread(a ? check_arguments(size, baseptr) : no_memory, comm);
    int status =
        fault.code ? mpix_raise(__func__, fault, comm) : find_memory(&a->share, size, comm);
    if (fault.code || status != MPI_SUCCESS) {
        free(a);
        return status;
    }
    void *memory = a->share.memory;
    a->owner = getpid();
    pthread_mutex_lock(&lock);
    a->next = allocations;
    allocations = a;
    pthread_mutex_unlock(&lock);

    fault = spread(memory ? MPIX_NO_FAULT : no_memory, comm);
    if (fault.code) {
        release(memory);
        return mpix_raise(__func__, fault, comm);
    }
    memcpy(baseptr, &memory, sizeof memory);
    return MPI_SUCCESS;
}

int MPIX_Free_shared(void *base)
{
    const mpix_fault_t unknown = {MPI_ERR_BASE,
                                  "MPIX_Alloc_shared did not give that address, or it was freed"};
    return base && release(base) ? MPI_SUCCESS : mpix_raise(__func__, unknown, MPI_COMM_WORLD);
}
