/* This process's one shared segment, and those of its peers. */
#include "ompi/avxplus/host/module.h"

#include <pthread.h>
#include <sched.h>

#include "ompi/avxplus/host/shmem.h"
#include "opal/class/opal_hash_table.h"

enum {
    LEAST_BYTES = 2 * AVXPLUS_PAGE,
    MOST_BYTES = 1 << 30,
    /* A segment starts with the CPUs that its process may run on. */
    HEAP_START = sizeof(cpu_set_t)
};

_Static_assert(sizeof(avxplus_segment_name_t) == sizeof(avxplus_shmem_name_t), "names must fit");

typedef struct {
    avxplus_shmem_t shmem;
    bool is_friend;
} segment_t;

bool avxplus_taking_lines_pays;

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;
static avxplus_heap_t heap;
static avxplus_shmem_t own;
static avxplus_shmem_path_t path;
static bool tried;

/* Only links use these, and one link runs at a time. */
static opal_hash_table_t *peers; /* by rank in this job */
static int friends, neighbours;
static cpu_set_t neighbourhood;
static atomic_bool crowded;

static void complain(void) { avxplus_tell(AVXPLUS_HELP, "no segment", AVXPLUS_SHMEM_FOLDER); }

/* Open MPI's own segments take their pages late, and would die of SIGBUS. So a node's ranks keep to
 * a quarter of the folder, and to half of what is free. */
static size_t affordable_bytes(void)
{
    avxplus_shmem_space_t space = avxplus_shmem_space();
    return avxplus_smaller(space.total / 4, space.available / 2)
           / ((size_t) opal_process_info.num_local_peers + 1);
}

bool avxplus_reserve(avxplus_heap_t *self, size_t offset, size_t bytes)
{
    static bool refused;
    refused = refused || avxplus_shmem_space().available / 2 < bytes
              || !avxplus_shmem_reserve(self->base + offset, bytes);
    if (refused) {
        complain();
    }
    return !refused;
}

void avxplus_choose_segment_path(void) { avxplus_shmem_choose_path(&path); }

static bool open_heap(void)
{
    size_t overhead = 2 * avxplus_shmem_page();
    size_t bytes = avxplus_smaller(avxplus_parameters.memory, MOST_BYTES);
    bytes = avxplus_smaller(bytes, affordable_bytes()) / AVXPLUS_PAGE * AVXPLUS_PAGE;
    if (bytes < LEAST_BYTES + overhead || !avxplus_shmem_create(&own, &path, bytes - overhead)
        || !avxplus_shmem_reserve(own.base, AVXPLUS_PAGE) || !(peers = OBJ_NEW(opal_hash_table_t))
        || opal_hash_table_init(peers, 64) != OPAL_SUCCESS) {
        return false;
    }
#ifdef __x86_64__
    __builtin_cpu_init();
    avxplus_taking_lines_pays = __builtin_cpu_is("amd");
#endif
    sched_getaffinity(0, sizeof neighbourhood, &neighbourhood);
    *(cpu_set_t *) own.base = neighbourhood;
    return avxplus_open_heap(&heap, own.base, HEAP_START, (uint32_t) (bytes - overhead));
}

avxplus_heap_t *avxplus_own_heap(void)
{
    if (!tried && avxplus_parameters.memory && !open_heap()) {
        avxplus_shmem_unlink(&own);
        complain();
    }
    tried = true;
    return heap.extents ? &heap : NULL;
}

void avxplus_lock(avxplus_heap_t *self)
{
    if (opal_using_threads()) {
        pthread_mutex_lock(&heap_lock);
    }
}

void avxplus_unlock(avxplus_heap_t *self)
{
    if (opal_using_threads()) {
        pthread_mutex_unlock(&heap_lock);
    }
}

static segment_t *segment_of(const avxplus_module_t *module, int rank)
{
    void *segment = NULL;
    if (peers) {
        opal_hash_table_get_value_uint32(peers, avxplus_name_of(module->comm, rank).vpid, &segment);
    }
    return segment;
}

void avxplus_name_segment(avxplus_module_t *module, avxplus_segment_name_t *name)
{
    avxplus_shmem_name_t own_name = avxplus_shmem_name(&own);
    memcpy(name, &own_name, sizeof *name);
}

bool avxplus_attach(avxplus_module_t *module, int rank, const avxplus_segment_name_t *name)
{
    if (segment_of(module, rank)) {
        return true;
    }
    segment_t *segment = calloc(1, sizeof *segment);
    avxplus_shmem_name_t peer_name;
    memcpy(&peer_name, name, sizeof peer_name);
    if (!segment || !avxplus_shmem_attach(&segment->shmem, &peer_name)
        || opal_hash_table_set_value_uint32(peers, avxplus_name_of(module->comm, rank).vpid,
                                            segment)
               != OPAL_SUCCESS) {
        free(segment);
        complain();
        return false;
    }
    return true;
}

/* The launcher does not know of every limit on where a rank may run. */
static void count_neighbour(const cpu_set_t *cpus)
{
    cpu_set_t common;
    CPU_AND(&common, cpus, (const cpu_set_t *) own.base);
    if (CPU_COUNT(&common)) {
        CPU_OR(&neighbourhood, &neighbourhood, cpus);
        crowded = ++neighbours >= CPU_COUNT(&neighbourhood);
    }
}

void avxplus_befriend(avxplus_module_t *module, int rank)
{
    segment_t *segment = segment_of(module, rank);
    if (!segment->is_friend) {
        segment->is_friend = true;
        count_neighbour((const cpu_set_t *) segment->shmem.base);
        if (++friends == (int) opal_process_info.num_local_peers) {
            avxplus_shmem_unlink(&own);
        }
    }
}

char *avxplus_segment_of(avxplus_module_t *module, int rank)
{
    const segment_t *segment = segment_of(module, rank);
    return segment && segment->is_friend ? segment->shmem.base : NULL;
}

bool avxplus_is_crowded(void) { return atomic_load_explicit(&crowded, memory_order_relaxed); }

void avxplus_close_segments(void)
{
    if (peers) {
        uint32_t rank;
        segment_t *segment;
        OPAL_HASH_TABLE_FOREACH(rank, uint32, segment, peers)
        {
            avxplus_shmem_detach(&segment->shmem);
            free(segment);
        }
        OBJ_RELEASE(peers);
    }
    avxplus_close_heap(&heap);
    avxplus_shmem_detach(&own);
    peers = NULL;
    tried = false;
    crowded = false;
    friends = neighbours = 0;
}
