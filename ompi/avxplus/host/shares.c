/* The memory from MPIX_Alloc_shared, in which ranks read each other's buffers where they lie. */
#include "ompi/avxplus/host/module.h"

#include <pthread.h>

typedef struct {
    uint64_t process; /* first, for compare_processes */
    avxplus_share_t share;
} holding_t;

typedef struct region {
    struct region *next;
    avxplus_share_t own;
    size_t count;
    holding_t holdings[]; /* sorted */
} region_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(region_t *) regions;

static uint64_t process_at(const ompi_communicator_t *comm, int rank)
{
    opal_process_name_t name = avxplus_name_of(comm, rank);
    return (uint64_t) name.jobid << 32 | name.vpid;
}

static int compare_processes(const void *a, const void *b)
{
    return (*(const uint64_t *) a > *(const uint64_t *) b)
           - (*(const uint64_t *) a < *(const uint64_t *) b);
}

static const avxplus_share_t *share_of(const region_t *region, const avxplus_module_t *module,
                                       int rank)
{
    uint64_t process = process_at(module->comm, rank);
    const holding_t *holding =
        bsearch(&process, region->holdings, region->count, sizeof *holding, compare_processes);
    return holding ? &holding->share : NULL;
}

static bool covers(const avxplus_share_t *share, uintptr_t address, size_t bytes)
{
    return share && bytes <= share->bytes && address - share->address <= share->bytes - bytes;
}

bool avxplus_share(ompi_communicator_t *node, const avxplus_share_t *shares)
{
    size_t count = (size_t) ompi_comm_size(node);
    region_t *region = malloc(sizeof *region + count * sizeof *region->holdings);
    if (!region) {
        return false;
    }
    region->own = shares[ompi_comm_rank(node)];
    region->count = count;
    for (size_t rank = 0; rank < count; rank++) {
        region->holdings[rank] = (holding_t){process_at(node, (int) rank), shares[rank]};
    }
    qsort(region->holdings, count, sizeof *region->holdings, compare_processes);
    pthread_mutex_lock(&lock);
    region->next = regions;
    regions = region;
    pthread_mutex_unlock(&lock);
    return true;
}

void avxplus_unshare(const void *address)
{
    pthread_mutex_lock(&lock);
    region_t *region = regions, *before = NULL;
    for (; region && region->own.address != (uintptr_t) address; region = region->next) {
        before = region;
    }
    if (region && before) {
        before->next = region->next;
    } else if (region) {
        regions = region->next;
    }
    pthread_mutex_unlock(&lock);
    free(region);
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
    for (int i = 0; region && i < module->topology.members; i++) {
        region = share_of(region, module, module->topology.member_ranks[i]) ? region : NULL;
    }
    pthread_mutex_unlock(&lock);
    return region != NULL;
}

const char *avxplus_reach(avxplus_module_t *module, int rank, uintptr_t address)
{
    const char *here = NULL;
    pthread_mutex_lock(&lock);
    for (const region_t *region = regions; region && !here; region = region->next) {
        const avxplus_share_t *share = share_of(region, module, rank);
        here = covers(share, address, 1) ? share->here + (address - share->address) : NULL;
    }
    pthread_mutex_unlock(&lock);
    return here;
}
