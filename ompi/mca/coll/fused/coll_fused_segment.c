/* Makes and frees the shared segments. */
#include "coll_fused.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "opal/mca/shmem/base/base.h"
#include "opal/mca/shmem/shmem.h"

#define FOLDER "/dev/shm"

enum { PAGE_BYTES = 4096, MAX_NAMES = 64 };

typedef char path_t[96];

static pthread_mutex_t names_lock = PTHREAD_MUTEX_INITIALIZER;

/* A segment's file exists only while the ranks attach. In case the job dies just then, the launcher
 * is told to remove it; a process reuses a few names, so that it has to be told only once of each.
 * Creating the file exclusively keeps out other threads and other users. */
static bool claim_name(path_t path)
{
    static uint64_t salt;
    static int registered;
    bool claimed = false;
    pthread_mutex_lock(&names_lock);
    if (!salt && getentropy(&salt, sizeof salt) != 0) {
        salt = (uintptr_t) &salt;
    }
    for (int i = 0; i < MAX_NAMES && !claimed; i++) {
        snprintf(path, sizeof(path_t), FOLDER "/avxplus.%d.%llx.%d", (int) getpid(),
                 (unsigned long long) salt, i);
        if (i == registered) {
            avxplus_remove_at_job_end(path);
            registered++;
        }
        int file = open(path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
        claimed = file >= 0;
        if (claimed) {
            close(file);
        } else if (errno != EEXIST) {
            break;
        }
    }
    pthread_mutex_unlock(&names_lock);
    return claimed;
}

/* Leaves half of what is free to Open MPI's own segments, which take their pages late and would die
 * of SIGBUS. Asking first also spares the user the host's alarming message. */
static bool has_room(size_t bytes)
{
    struct statvfs space;
    return statvfs(FOLDER, &space) == 0
           && (space.f_blocks == 0 || space.f_bavail * space.f_frsize / 2 >= bytes);
}

/* Gets every page now, on this rank's NUMA node. Where a store would raise SIGBUS, a read from
 * /dev/zero only fails. */
static bool reserve_pages(char *region, size_t bytes)
{
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    if (zeros < 0) {
        return false;
    }
    while (bytes > 0) {
        ssize_t filled = read(zeros, region, bytes);
        if (filled > 0) {
            region += filled;
            bytes -= (size_t) filled;
        } else if (filled == 0 || errno != EINTR) {
            break;
        }
    }
    close(zeros);
    return bytes == 0;
}

static bool all_agree(bool mine, const avxplus_layer_t *layer, ompi_communicator_t *comm)
{
    int verdict = mine;
    return layer->below.coll_allreduce(MPI_IN_PLACE, &verdict, 1, MPI_INT, MPI_MIN, comm,
                                       layer->below.coll_allreduce_module)
               == OMPI_SUCCESS
           && verdict;
}

/* True if all ranks have the segment. This one may have it even so. */
static bool share_segment(coll_fused_ring_t *ring, const avxplus_layer_t *layer,
                          ompi_communicator_t *comm)
{
    opal_shmem_ds_t *segment = ring->segment;
    size_t bytes = (size_t) ompi_comm_size(comm) * ring->region_bytes + PAGE_BYTES;
    int rank = ompi_comm_rank(comm);
    path_t path;
    bool claimed = rank == 0 && has_room(bytes) && claim_name(path);
    bool created = claimed && opal_shmem_segment_create(segment, path, bytes) == OPAL_SUCCESS;
    if (!created) {
        segment->seg_size = 0;
    }
    int status = comm->c_coll->coll_bcast(segment, sizeof *segment, MPI_BYTE, 0, comm,
                                          comm->c_coll->coll_bcast_module);
    if (rank != 0) {
        /* The host would take an equal pid, which containers can give, to mean "mapped already". */
        segment->seg_cpid = 0;
    }
    char *base = created || (status == OMPI_SUCCESS && segment->seg_size)
                     ? opal_shmem_segment_attach(segment)
                     : NULL;
    ring->base = base ? base + -(uintptr_t) base % PAGE_BYTES : NULL;
    bool shared = all_agree(
        base && reserve_pages((char *) coll_fused_done_flag(ring, rank), ring->region_bytes), layer,
        comm);

    /* Only the host's mmap component keeps the segment in our file. */
    bool in_our_file = created && strcmp(segment->seg_name, path) == 0;
    if (created) {
        opal_shmem_ds_t copy = *segment; /* unlinking invalidates what detaching needs */
        opal_shmem_unlink(&copy);
    }
    if (claimed && !in_our_file) {
        unlink(path);
    }
    return shared;
}

void coll_fused_open_ring(coll_fused_ring_t *ring, const avxplus_layer_t *layer,
                          ompi_communicator_t *comm)
{
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    size_t bytes = COLL_FUSED_APART + ring->slots * (sizeof(coll_fused_slot_t) + ring->capacity);
    ring->tried = true;
    ring->region_bytes = (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
    ring->segment = calloc(1, sizeof *ring->segment);

    /* Stock kernels would break the promise of a deterministic communicator. Agreeing on that also
     * brings the ranks together, so that the file will not sit waiting for a late one. */
    bool able = ring->segment && layer->service && layer->service->installed(MPI_SUM, MPI_DOUBLE);
    if (!all_agree(able, layer, comm) || !able) {
        coll_fused_close_ring(ring);
    } else if (!share_segment(ring, layer, comm)) {
        coll_fused_close_ring(ring);
        if (ompi_comm_rank(comm) == 0 && !atomic_flag_test_and_set(&reported)) {
            avxplus_tell(COLL_FUSED_HELP, "no segment", (unsigned long) ring->region_bytes / 1024,
                         FOLDER);
        }
    }
}

void coll_fused_close_ring(coll_fused_ring_t *ring)
{
    if (ring->base) {
        opal_shmem_segment_detach(ring->segment);
    }
    free(ring->segment);
    ring->segment = NULL;
    ring->base = NULL;
}
