/* A segment is a file in /dev/shm that never has a name, so no way of ending the job can leave it
 * behind. The other ranks open it through the first rank's entry in /proc.
 *
 * MPI_Win_allocate_shared would not do: its pages come late and may raise SIGBUS, freeing it
 * blocks, and it does not outlive MPI_Finalize, as a numpy array must. */
#include "mpix_reduce_segment.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define FOLDER "/dev/shm"

/* Ordered so that the ranks agree on the first cause, by taking the greatest. */
typedef enum { NO_OBSTACLE, NO_MEMORY, UNREACHABLE, NO_ROOM, NO_FILE } obstacle_t;

static const char *const reasons[] = {
    [NO_MEMORY] = "a rank is out of memory or of address space",
    [UNREACHABLE] = "the ranks cannot open each other's files through /proc",
    [NO_ROOM] = FOLDER " cannot hold it with room left for Open MPI",
    [NO_FILE] = "no file can be made in " FOLDER,
};

typedef struct {
    int pid, descriptor; /* in the first rank; the descriptor is negative if there is no file */
    dev_t device;
    ino_t inode;
} file_id_t;

static size_t page_bytes(void) { return (size_t) sysconf(_SC_PAGESIZE); }

/* Open MPI's own segments, of up to 16 MiB a rank, take their pages late and would die of SIGBUS.
 * The floor is absolute, so that many allocations cannot wear it down. */
static bool has_room(size_t bytes, int ranks)
{
    const uint64_t per_rank = 16 << 20;
    const char *in_job = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    long neighbours = in_job ? strtol(in_job, NULL, 10) : 0;
    struct statvfs space;
    if (statvfs(FOLDER, &space) != 0) {
        return false;
    }
    uint64_t available = (uint64_t) space.f_bavail * space.f_frsize;
    uint64_t kept = (uint64_t) space.f_blocks * space.f_frsize / 8
                    + per_rank * (uint64_t) (neighbours > ranks ? neighbours : ranks);
    return space.f_blocks == 0 || (available >= kept && available - kept >= bytes);
}

/* Going over the limit would raise SIGXFSZ. */
static bool within_file_limit(size_t bytes)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes <= limit.rlim_cur;
}

static obstacle_t create_file(const mpix_segment_t *segment, file_id_t *id)
{
    struct stat status;
    if (!has_room(segment->bytes, segment->ranks) || !within_file_limit(segment->bytes)) {
        return NO_ROOM;
    }
    int file = open(FOLDER, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (file < 0) {
        return NO_FILE;
    }
    if (ftruncate(file, (off_t) segment->bytes) != 0 || fstat(file, &status) != 0) {
        close(file);
        return NO_FILE;
    }
    id->pid = getpid();
    id->descriptor = file;
    id->device = status.st_dev;
    id->inode = status.st_ino;
    return NO_OBSTACLE;
}

/* In another container the pid may be a stranger's, so look before opening. */
static int open_file(const file_id_t *id)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", id->pid, id->descriptor);
    bool found = id->descriptor >= 0 && stat(path, &status) == 0 && status.st_dev == id->device
                 && status.st_ino == id->inode;
    return found ? open(path, O_RDWR | O_CLOEXEC) : -1;
}

/* Gets the pages now, on this rank's NUMA node. A signal undoes a call, so each is short. */
static bool reserve_pages(int file, size_t from, size_t end)
{
    const size_t most = 2 << 20;
    while (from < end) {
        size_t bytes = end - from < most ? end - from : most;
        if (fallocate(file, 0, (off_t) from, (off_t) bytes) == 0) {
            from += bytes;
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

static obstacle_t attach(mpix_segment_t *segment, int file, size_t offset, int rank)
{
    if (file < 0) {
        return UNREACHABLE;
    }
    char *base = mmap(NULL, segment->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (base == MAP_FAILED) {
        return NO_MEMORY;
    }
    segment->base = base;
    segment->mine = base + offset;
    /* Others may have taken room since the first rank looked. */
    return reserve_pages(file, rank == 0 ? 0 : offset, offset + segment->my_bytes)
                   && has_room(0, segment->ranks)
               ? NO_OBSTACLE
               : NO_ROOM;
}

static obstacle_t agree(obstacle_t mine, MPI_Comm node)
{
    int worst = (int) mine;
    PMPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_INT, MPI_MAX, node);
    return (obstacle_t) worst;
}

static void swap_shares(const mpix_segment_t *segment, avxplus_share_t *shares, MPI_Comm node)
{
    avxplus_share_t mine = {.address = (uintptr_t) segment->mine, .bytes = segment->my_bytes};
    PMPI_Allgather(&mine, sizeof mine, MPI_BYTE, shares, sizeof mine, MPI_BYTE, node);
}

static obstacle_t map_file(mpix_segment_t *segment, const avxplus_share_t *shares, MPI_Comm node)
{
    int rank;
    size_t offset = 0;
    PMPI_Comm_rank(node, &rank);
    segment->bytes = page_bytes();
    for (int i = 0; i < segment->ranks; i++) {
        offset = i == rank ? segment->bytes : offset;
        if (shares[i].bytes > PTRDIFF_MAX - segment->bytes) {
            return NO_ROOM;
        }
        segment->bytes += shares[i].bytes;
    }
    file_id_t id = {.descriptor = -1};
    obstacle_t obstacle = rank == 0 ? create_file(segment, &id) : NO_OBSTACLE;
    PMPI_Bcast(&id, sizeof id, MPI_BYTE, 0, node);
    int file = rank == 0 ? id.descriptor : open_file(&id);
    obstacle = agree(obstacle ? obstacle : attach(segment, file, offset, rank), node);
    if (file >= 0) {
        close(file);
    }
    return obstacle;
}

static const avxplus_engine_t *find_engine(void)
{
    const avxplus_service_t *service = mpix_service();
    return service ? service->engine : NULL;
}

static obstacle_t show_to_engine(mpix_segment_t *segment, avxplus_share_t *shares, MPI_Comm node)
{
    const avxplus_engine_t *engine = find_engine();
    char *here = segment->base + page_bytes();
    swap_shares(segment, shares, node);
    for (int i = 0; i < segment->ranks; here += shares[i++].bytes) {
        shares[i].here = here;
    }
    segment->known_to_engine = engine && engine->share(node, shares);
    return agree(engine && !segment->known_to_engine ? NO_MEMORY : NO_OBSTACLE, node);
}

const char *mpix_open_segment(mpix_segment_t *segment, size_t size, MPI_Comm node)
{
    size_t page = page_bytes();
    *segment = (mpix_segment_t){.my_bytes = size ? (size + page - 1) / page * page : page};
    PMPI_Comm_size(node, &segment->ranks);
    avxplus_share_t *shares = calloc((size_t) segment->ranks, sizeof *shares);
    obstacle_t obstacle = agree(shares ? NO_OBSTACLE : NO_MEMORY, node);
    if (shares && !obstacle) {
        swap_shares(segment, shares, node);
        obstacle = map_file(segment, shares, node);
        obstacle = obstacle ? obstacle : show_to_engine(segment, shares, node);
    }
    free(shares);
    if (obstacle) {
        mpix_hide_from_engine(segment);
        mpix_unmap_segment(segment);
    }
    return reasons[obstacle];
}

void mpix_release_share(const mpix_segment_t *segment)
{
    madvise(segment->mine, segment->my_bytes, MADV_REMOVE);
}

void mpix_hide_from_engine(mpix_segment_t *segment)
{
    const avxplus_engine_t *engine = segment->known_to_engine ? find_engine() : NULL;
    if (engine) {
        engine->unshare(segment->mine);
    }
    segment->known_to_engine = false;
}

void mpix_unmap_segment(mpix_segment_t *segment)
{
    if (segment->base) {
        munmap(segment->base, segment->bytes);
    }
    segment->base = NULL;
}
