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

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;
static avxplus_heap_t heap;
static avxplus_shmem_t own;
static avxplus_shmem_path_t path;
static bool tried;
static avxplus_place_t binding;

/* Only links use these, and one link runs at a time. */
static opal_hash_table_t *peers; /* by rank in this job */
static int friends, neighbours;
static cpu_set_t neighbourhood;
static atomic_bool crowded;

static void complain(void)
{
    static atomic_bool has_complained;
    if (!atomic_exchange(&has_complained, true)) {
        avxplus_tell(AVXPLUS_HELP, "no segment", AVXPLUS_SHMEM_FOLDER);
    }
}

/* Open MPI's own segments take their pages late, and would die of SIGBUS. So a node's ranks keep to
 * a quarter of the folder, and to half of what is free. */
static size_t affordable_bytes(void)
{
    avxplus_shmem_space_t space = avxplus_shmem_space();
    return avxplus_smaller(space.total / 4, space.available / 2)
           / ((size_t) opal_process_info.num_local_peers + 1);
}

static bool reserve(avxplus_heap_t *self, size_t offset, size_t bytes)
{
    static bool refused;
    refused = refused || avxplus_shmem_space().available / 2 < bytes
              || !avxplus_shmem_reserve(self->base + offset, bytes);
    if (refused) {
        complain();
    }
    return !refused;
}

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
    avxplus_ports.taking_lines_pays = __builtin_cpu_is("amd");
#endif
    const char *preloaded = getenv("LD_PRELOAD");
    avxplus_ports.is_under_checker = preloaded && strstr(preloaded, "vgpreload_memcheck");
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

static void lock(avxplus_heap_t *self)
{
    if (opal_using_threads()) {
        pthread_mutex_lock(&heap_lock);
    }
}

static void unlock(avxplus_heap_t *self)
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

static void name_segment(avxplus_module_t *module, avxplus_segment_name_t *name)
{
    avxplus_shmem_name_t own_name = avxplus_shmem_name(&own);
    memcpy(name, &own_name, sizeof *name);
}

static bool attach(avxplus_module_t *module, int rank, const avxplus_segment_name_t *name)
{
    if (segment_of(module, rank)) {
        return true;
    }
    avxplus_shmem_name_t peer_name;
    memcpy(&peer_name, name, sizeof peer_name);
    /* Nothing is wrong with ranks that each have a folder of their own. */
    if (avxplus_shmem_is_elsewhere(&peer_name)) {
        return false;
    }
    segment_t *segment = calloc(1, sizeof *segment);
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

static void befriend(avxplus_module_t *module, int rank)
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

static char *base_of(avxplus_module_t *module, int rank)
{
    const segment_t *segment = segment_of(module, rank);
    return segment && segment->is_friend ? segment->shmem.base : NULL;
}

/* A locality is a list such as SK0:NM1:L34-5:L2... Ranks that are bound to the same several caches,
 * or to none, get the same label, and so group by their numbers. */
static avxplus_place_t place_in(const char *locality)
{
    static const char *const levels[AVXPLUS_PLACE_LEVELS] = {"SK", "NM", "L3"};
    avxplus_place_t place = {{0}};
    for (int i = 0; locality && i < AVXPLUS_PLACE_LEVELS; i++) {
        for (const char *at = strstr(locality, levels[i]); at && *at > ' ' && *at != ':'; at++) {
            place.label[i] = place.label[i] * 31 + (unsigned char) *at;
        }
    }
    return place;
}

avxplus_place_t avxplus_own_place(void)
{
    const char *given = avxplus_part_is_on(AVXPLUS_FUSED) ? avxplus_parameters.locality : NULL;
    return given && *given ? place_in(given) : binding;
}

void avxplus_prepare_segments(void)
{
    char *locality = avxplus_own_locality();
    binding = place_in(locality);
    free(locality);
    avxplus_shmem_choose_path(&path);
    avxplus_ports.name_segment = name_segment;
    avxplus_ports.attach = attach;
    avxplus_ports.befriend = befriend;
    avxplus_ports.segment_of = base_of;
    avxplus_ports.reserve = reserve;
    avxplus_ports.lock = lock;
    avxplus_ports.unlock = unlock;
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
