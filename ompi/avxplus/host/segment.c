/* This process's one shared segment, and those of its peers. */
#include "ompi/avxplus/host/module.h"

#include <pthread.h>
#include <sched.h>

#include "ompi/avxplus/common/machine.h"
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
    bool is_confirmed;
} segment_t;

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;
static avxplus_heap_t *heap;
static avxplus_shmem_t own;
static avxplus_shmem_path_t path;
static bool tried;
static avxplus_place_t binding;

/* Only links use these, and one link runs at a time. */
static opal_hash_table_t *peers; /* by rank in this job */
static int confirmed_peers, neighbours;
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

/* After one refusal, it asks no more. */
static bool reserve(avxplus_heap_t *self, size_t offset, size_t bytes)
{
    static bool refused;
    if (!refused && bytes <= avxplus_shmem_space().available / 2) {
        if (avxplus_shmem_reserve(own.base + offset, bytes)) {
            return true;
        }
    }
    refused = true;
    complain();
    return false;
}

static bool open_peer_table(void)
{
    enum { FIRST_TABLE_SIZE = 64 };
    peers = OBJ_NEW(opal_hash_table_t);
    if (!peers) {
        return false;
    }
    return opal_hash_table_init(peers, FIRST_TABLE_SIZE) == OPAL_SUCCESS;
}

static void describe_machine(void)
{
    avxplus_ports.dirtying_lines_pays = avxplus_dirtying_lines_pays();
    const char *preloaded = getenv("LD_PRELOAD");
    avxplus_ports.is_under_checker = preloaded && strstr(preloaded, "vgpreload_memcheck");
    sched_getaffinity(0, sizeof neighbourhood, &neighbourhood);
    *(cpu_set_t *) own.base = neighbourhood;
}

static avxplus_heap_t *open_heap(void)
{
    size_t overhead = 2 * avxplus_shmem_page();
    size_t bytes = avxplus_smaller(avxplus_parameters.memory, MOST_BYTES);
    bytes = avxplus_smaller(bytes, affordable_bytes()) / AVXPLUS_PAGE * AVXPLUS_PAGE;
    if (bytes < LEAST_BYTES + overhead) {
        return NULL;
    }
    if (!avxplus_shmem_create(&own, &path, bytes - overhead)) {
        return NULL;
    }
    if (!avxplus_shmem_reserve(own.base, AVXPLUS_PAGE)) {
        return NULL;
    }
    if (!open_peer_table()) {
        return NULL;
    }
    describe_machine();
    return avxplus_open_heap(own.base, HEAP_START, (uint32_t) (bytes - overhead));
}

avxplus_heap_t *avxplus_own_heap(void)
{
    if (!tried && avxplus_parameters.memory) {
        heap = open_heap();
        if (!heap) {
            avxplus_shmem_unlink(&own);
            complain();
        }
    }
    tried = true;
    return heap;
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

static bool add_peer(opal_process_name_t process, const avxplus_shmem_name_t *name)
{
    segment_t *segment = calloc(1, sizeof *segment);
    if (!segment) {
        return false;
    }
    if (!avxplus_shmem_attach(&segment->shmem, name)) {
        free(segment);
        return false;
    }
    if (opal_hash_table_set_value_uint32(peers, process.vpid, segment) != OPAL_SUCCESS) {
        avxplus_shmem_detach(&segment->shmem);
        free(segment);
        return false;
    }
    return true;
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
    if (!add_peer(avxplus_name_of(module->comm, rank), &peer_name)) {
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
        neighbours++;
        crowded = neighbours >= CPU_COUNT(&neighbourhood);
    }
}

static void confirm_attached(avxplus_module_t *module, int rank)
{
    segment_t *segment = segment_of(module, rank);
    assert(segment);
    if (segment->is_confirmed) {
        return;
    }
    segment->is_confirmed = true;
    count_neighbour((const cpu_set_t *) segment->shmem.base);
    confirmed_peers++;
    if (confirmed_peers == (int) opal_process_info.num_local_peers) {
        avxplus_shmem_unlink(&own);
    }
}

static char *base_of(avxplus_module_t *module, int rank)
{
    const segment_t *segment = segment_of(module, rank);
    if (!segment || !segment->is_confirmed) {
        return NULL;
    }
    return segment->shmem.base;
}

/* A hash of one level's entry in a locality; 0 if it has none. */
static uint32_t label_in(const char *locality, const char *level)
{
    const char *entry = strstr(locality, level);
    if (!entry) {
        return 0;
    }
    uint32_t label = 0;
    for (; *entry > ' ' && *entry != ':'; entry++) {
        label = label * 31 + (unsigned char) *entry;
    }
    return label;
}

/* A locality is a list such as SK0:NM1:L34-5:L2... Ranks that are bound to the same several caches,
 * or to none, get the same label, and so group by their numbers. */
static avxplus_place_t place_in(const char *locality)
{
    if (!locality) {
        return (avxplus_place_t){{0}};
    }
    return (avxplus_place_t){
        {label_in(locality, "SK"), label_in(locality, "NM"), label_in(locality, "L3")}};
}

avxplus_place_t avxplus_own_place(void)
{
    if (avxplus_coll_is_on(AVXPLUS_FUSED) && avxplus_parameters.locality
        && *avxplus_parameters.locality) {
        return place_in(avxplus_parameters.locality);
    }
    return binding;
}

void avxplus_prepare_segments(void)
{
    char *locality = avxplus_own_locality();
    binding = place_in(locality);
    free(locality);
    avxplus_shmem_choose_path(&path);
    avxplus_ports.name_segment = name_segment;
    avxplus_ports.attach = attach;
    avxplus_ports.confirm_attached = confirm_attached;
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
    if (heap) {
        avxplus_close_heap(heap);
        heap = NULL;
    }
    avxplus_shmem_detach(&own);
    peers = NULL;
    tried = false;
    crowded = false;
    confirmed_peers = 0;
    neighbours = 0;
}
