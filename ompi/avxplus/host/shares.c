/* The memory from MPIX_Alloc_shared, in which ranks read each other's buffers where they lie.
 *
 * Freeing waits for nobody, so a garbage collector may do it. The addresses stay taken until later
 * allocations retire them in two steps: a rank forgets a region when all ranks have freed it, and
 * unmaps it when all have forgotten it. So no rank ever lacks a share that is in use, or knows one
 * whose address has been reused.
 *
 * MPI_Win_allocate_shared would not do: its pages come late and may raise SIGBUS, freeing it
 * blocks, and it does not outlive MPI_Finalize, as a numpy array must. */
#include "ompi/avxplus/host/module.h"

#include <pthread.h>

#include "ompi/avxplus/host/shmem.h"

/* Ordered so that the ranks agree on the first cause, by taking the greatest. */
typedef enum { NO_OBSTACLE, NO_MEMORY, UNREACHABLE, NO_ROOM, NO_FILE } obstacle_t;

static const char *const reasons[] = {
    [NO_MEMORY] = "a rank is out of memory",
    [UNREACHABLE] = "a rank cannot map the file in " AVXPLUS_SHMEM_FOLDER,
    [NO_ROOM] = AVXPLUS_SHMEM_FOLDER " cannot hold it with room left for Open MPI",
    [NO_FILE] = "no file can be made in " AVXPLUS_SHMEM_FOLDER,
};

/* One rank's share. */
typedef struct {
    uint64_t process;  /* first, for compare_processes */
    uintptr_t address; /* in that process */
    size_t offset, bytes;
} holding_t;

/* In a segment's first page, which the shares follow. */
typedef struct {
    atomic_int freed, forgotten;
} tally_t;

typedef struct region {
    struct region *next;
    avxplus_shmem_t shmem;
    holding_t own;
    int count;
    holding_t holdings[]; /* by rank while it is made, then sorted */
} region_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(region_t *) regions;
static region_t *forgotten;

static uint64_t process_at(const ompi_communicator_t *comm, int rank)
{
    opal_process_name_t name = avxplus_name_of(comm, rank);
    return (uint64_t) name.jobid << 32 | name.vpid;
}

static int compare_processes(const void *left, const void *right)
{
    uint64_t left_process = *(const uint64_t *) left;
    uint64_t right_process = *(const uint64_t *) right;
    if (left_process == right_process) {
        return 0;
    }
    return left_process < right_process ? -1 : 1;
}

static tally_t *tally_of(const region_t *region) { return (void *) region->shmem.base; }

static void forget_freed_regions(void)
{
    region_t *in_use = regions;
    region_t **link = &in_use;
    while (*link) {
        region_t *region = *link;
        if (tally_of(region)->freed == region->count) {
            *link = region->next;
            region->next = forgotten;
            forgotten = region;
            tally_of(region)->forgotten++;
        } else {
            link = &region->next;
        }
    }
    regions = in_use;
}

static void unmap_forgotten_regions(void)
{
    region_t **link = &forgotten;
    while (*link) {
        region_t *region = *link;
        if (tally_of(region)->forgotten == region->count) {
            *link = region->next;
            avxplus_shmem_detach(&region->shmem);
            free(region);
        } else {
            link = &region->next;
        }
    }
}

static void retire_freed_regions(void)
{
    pthread_mutex_lock(&lock);
    forget_freed_regions();
    unmap_forgotten_regions();
    pthread_mutex_unlock(&lock);
}

/* Open MPI's own segments, of up to 16 MiB a rank, take their pages late and would die of SIGBUS.
 * The floor is absolute, so that many allocations cannot wear it down. */
static bool has_room(size_t bytes, int ranks)
{
    const size_t per_rank = 16 << 20;
    size_t in_job = (size_t) opal_process_info.num_local_peers + 1;
    avxplus_shmem_space_t space = avxplus_shmem_space();
    size_t kept = space.total / 8 + per_rank * avxplus_larger(in_job, (size_t) ranks);
    return space.available >= kept && space.available - kept >= bytes;
}

/* It gathers, because the report would take a reduction for one of the program's. */
static obstacle_t agree(obstacle_t mine, MPI_Comm node)
{
    int ranks = ompi_comm_size(node);
    unsigned char own = (unsigned char) mine;
    unsigned char all[ranks];
    PMPI_Allgather(&own, 1, MPI_BYTE, all, 1, MPI_BYTE, node);
    for (int i = 0; i < ranks; i++) {
        if (all[i] > own) {
            own = all[i];
        }
    }
    return (obstacle_t) own;
}

static void swap_holdings(region_t *region, MPI_Comm node)
{
    PMPI_Allgather(&region->own, sizeof region->own, MPI_BYTE, region->holdings, sizeof region->own,
                   MPI_BYTE, node);
}

/* Finds this rank's offset. Returns the segment's size, or SIZE_MAX if that is beyond any
 * memory. */
static size_t lay_out(region_t *region, MPI_Comm node)
{
    size_t bytes = avxplus_shmem_page();
    swap_holdings(region, node);
    for (int i = 0; i < region->count; i++) {
        if (i == ompi_comm_rank(node)) {
            region->own.offset = bytes;
        }
        if (region->holdings[i].bytes > PTRDIFF_MAX - bytes) {
            return SIZE_MAX;
        }
        bytes += region->holdings[i].bytes;
    }
    return bytes;
}

static obstacle_t create(region_t *region, size_t bytes)
{
    static _Thread_local avxplus_shmem_path_t path;
    if (!has_room(bytes, region->count)) {
        return NO_ROOM;
    }
    if (!*path.text) {
        avxplus_shmem_choose_path(&path);
    }
    if (!avxplus_shmem_create(&region->shmem, &path, bytes)) {
        return NO_FILE;
    }
    return NO_OBSTACLE;
}

/* The file loses its name before it gets its pages, so a killed job can leave none of them. */
static obstacle_t map_everywhere(region_t *region, MPI_Comm node)
{
    bool first = ompi_comm_rank(node) == 0;
    size_t bytes = lay_out(region, node);
    obstacle_t obstacle = NO_OBSTACLE;
    if (first) {
        obstacle = create(region, bytes);
    }
    obstacle = agree(obstacle, node);
    if (obstacle) {
        return obstacle;
    }
    avxplus_shmem_name_t name = avxplus_shmem_name(&region->shmem);
    PMPI_Bcast(&name, sizeof name, MPI_BYTE, 0, node);
    if (!first && !avxplus_shmem_attach(&region->shmem, &name)) {
        obstacle = UNREACHABLE;
    }
    obstacle = agree(obstacle, node);
    avxplus_shmem_unlink(&region->shmem);
    return obstacle;
}

static obstacle_t reserve_everywhere(const region_t *region, MPI_Comm node)
{
    size_t from = region->own.offset;
    if (ompi_comm_rank(node) == 0) {
        from = 0;
    }
    size_t end = region->own.offset + region->own.bytes;
    /* Others may have taken room since the first rank looked. */
    obstacle_t obstacle = NO_OBSTACLE;
    if (!avxplus_shmem_reserve(region->shmem.base + from, end - from)
        || !has_room(0, region->count)) {
        obstacle = NO_ROOM;
    }
    return agree(obstacle, node);
}

/* No rank returns before every rank knows the region. */
static void publish(region_t *region, MPI_Comm node)
{
    region->own.address = (uintptr_t) region->shmem.base + region->own.offset;
    swap_holdings(region, node);
    qsort(region->holdings, (size_t) region->count, sizeof *region->holdings, compare_processes);
    pthread_mutex_lock(&lock);
    region->next = regions;
    regions = region;
    pthread_mutex_unlock(&lock);
    PMPI_Barrier(node);
}

const char *avxplus_share(MPI_Comm node, size_t bytes, avxplus_share_t *share)
{
    size_t page = avxplus_shmem_page();
    int count = ompi_comm_size(node);
    region_t *region = calloc(1, sizeof *region + (size_t) count * sizeof *region->holdings);
    obstacle_t obstacle = region ? NO_OBSTACLE : NO_MEMORY;
    obstacle = agree(obstacle, node);
    retire_freed_regions();
    if (!region || obstacle) {
        free(region);
        return reasons[NO_MEMORY];
    }
    region->count = count;
    region->own.process = process_at(node, ompi_comm_rank(node));
    region->own.bytes = avxplus_round_up(avxplus_larger(bytes, 1), page);
    obstacle = map_everywhere(region, node);
    if (!obstacle) {
        obstacle = reserve_everywhere(region, node);
    }
    if (obstacle) {
        avxplus_shmem_detach(&region->shmem);
        free(region);
        return reasons[obstacle];
    }
    *share = (avxplus_share_t){region->shmem.base + region->own.offset, region->own.bytes,
                               &tally_of(region)->freed};
    publish(region, node);
    return NULL;
}

static const holding_t *share_of(const region_t *region, const avxplus_module_t *module, int rank)
{
    uint64_t process = process_at(module->comm, rank);
    return bsearch(&process, region->holdings, (size_t) region->count, sizeof *region->holdings,
                   compare_processes);
}

static bool covers(const holding_t *share, uintptr_t address, size_t bytes)
{
    return share && bytes <= share->bytes && address - share->address <= share->bytes - bytes;
}

static bool has_all_members(const region_t *region, const avxplus_module_t *module)
{
    const avxplus_topology_t *topology = &module->engine.topology;
    for (int member = 0; member < topology->members; member++) {
        if (!share_of(region, module, topology->member_ranks[member])) {
            return false;
        }
    }
    return true;
}

bool avxplus_is_shared(avxplus_module_t *module, const void *buffer, size_t bytes)
{
    if (!atomic_load_explicit(&regions, memory_order_relaxed)) {
        return false;
    }
    pthread_mutex_lock(&lock);
    const region_t *region = regions;
    while (region && !covers(&region->own, (uintptr_t) buffer, bytes)) {
        region = region->next;
    }
    bool is_shared = region && has_all_members(region, module);
    pthread_mutex_unlock(&lock);
    return is_shared;
}

const char *avxplus_reach(avxplus_module_t *module, int rank, uintptr_t address)
{
    const char *here = NULL;
    pthread_mutex_lock(&lock);
    for (const region_t *region = regions; region; region = region->next) {
        const holding_t *share = share_of(region, module, rank);
        if (covers(share, address, 1)) {
            here = region->shmem.base + share->offset + (address - share->address);
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    return here;
}
