/* This process's one shared segment, and those of its peers. */
#include "ompi/avxplus/host/module.h"

#include <pthread.h>
#include <sched.h>
#include <sys/statvfs.h>

#include "opal/class/opal_hash_table.h"
#include "opal/mca/shmem/base/base.h"
#include "opal/mca/shmem/shmem.h"

#define FOLDER "/dev/shm"

enum {
    LEAST_BYTES = 2 * AVXPLUS_PAGE,
    MOST_BYTES = 1 << 30,
    /* A segment starts with the CPUs that its process may run on. */
    HEAP_START = sizeof(cpu_set_t),
    /* The host's descriptor ends in room for a long path, which need not travel. */
    NAME_BYTES = sizeof(avxplus_segment_name_t) - offsetof(opal_shmem_ds_t, seg_name)
};

typedef struct {
    opal_shmem_ds_t descriptor;
    char *base;
    bool is_friend;
} segment_t;

bool avxplus_taking_lines_pays;

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;
static avxplus_heap_t heap;
static segment_t own;
static char path[NAME_BYTES];
static bool tried, has_name;

/* Only links use these, and one link runs at a time. */
static opal_hash_table_t *peers; /* by rank in this job */
static int friends, neighbours;
static cpu_set_t neighbourhood;
static atomic_bool crowded;

static void complain(void) { avxplus_tell(AVXPLUS_HELP, "no segment", FOLDER); }

/* Open MPI's own segments take their pages late, and would die of SIGBUS. So a node's ranks keep to
 * a quarter of the folder, and to half of what is free. */
static size_t affordable_bytes(void)
{
    struct statvfs space;
    if (statvfs(FOLDER, &space) != 0) {
        return 0;
    }
    size_t for_node = avxplus_smaller(space.f_blocks / 4, space.f_bavail / 2) * space.f_frsize;
    return space.f_blocks ? for_node / ((size_t) opal_process_info.num_local_peers + 1) : SIZE_MAX;
}

/* The pages come from this rank's NUMA node. Where a store would raise SIGBUS, a read from
 * /dev/zero only fails. */
static bool reserve_pages(char *first, size_t bytes)
{
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    while (zeros >= 0 && bytes > 0) {
        ssize_t filled = read(zeros, first, bytes);
        if (filled > 0) {
            first += filled;
            bytes -= (size_t) filled;
        } else if (filled == 0 || errno != EINTR) {
            break;
        }
    }
    if (zeros >= 0) {
        close(zeros);
    }
    return bytes == 0;
}

bool avxplus_reserve(avxplus_heap_t *self, size_t offset, size_t bytes)
{
    static bool refused;
    struct statvfs space;
    refused = refused || statvfs(FOLDER, &space) != 0
              || (space.f_blocks && space.f_bavail * space.f_frsize / 2 < bytes)
              || !reserve_pages(self->base + offset, bytes);
    if (refused) {
        complain();
    }
    return !refused;
}

static char *first_page(char *memory)
{
    return memory ? memory + -(uintptr_t) memory % AVXPLUS_PAGE : NULL;
}

static void remove_name(void)
{
    if (has_name) {
        /* Unlinking invalidates what detaching needs. The copy is too large for a small stack. */
        static opal_shmem_ds_t copy;
        copy = own.descriptor;
        opal_shmem_unlink(&copy);
    }
    has_name = false;
}

/* In case the job dies while the file has a name, the launcher is told to remove it. That takes a
 * moment to arrive, so it is done long before there is a file. */
void avxplus_choose_segment_path(void)
{
    uint64_t salt = 0;
    (void) !getentropy(&salt, sizeof salt);
    snprintf(path, sizeof path, FOLDER "/avxplus.%d.%llx", (int) getpid(),
             (unsigned long long) salt);
    avxplus_remove_at_job_end(path);
}

/* Creating the file exclusively keeps out other users. The host writes a header at once, so that
 * page must be there. */
static bool create(size_t bytes)
{
    int file = open(path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (file < 0) {
        return false;
    }
    bool has_page = posix_fallocate(file, 0, AVXPLUS_PAGE) == 0;
    close(file);
    has_name = has_page && opal_shmem_segment_create(&own.descriptor, path, bytes) == OPAL_SUCCESS;
    /* Only the host's mmap component keeps the segment in our file. */
    if (!has_name || strcmp(own.descriptor.seg_name, path) != 0) {
        unlink(path);
    }
    own.base = has_name ? first_page(opal_shmem_segment_attach(&own.descriptor)) : NULL;
    return own.base && strlen(own.descriptor.seg_name) < NAME_BYTES;
}

/* The host's header, and aligning after it, can cost a page at each end. */
static bool open_heap(void)
{
    size_t bytes = avxplus_smaller(avxplus_parameters.memory, MOST_BYTES);
    bytes = avxplus_smaller(bytes, affordable_bytes()) / AVXPLUS_PAGE * AVXPLUS_PAGE;
    if (bytes < LEAST_BYTES + 2 * AVXPLUS_PAGE || !create(bytes - AVXPLUS_PAGE)
        || !reserve_pages(own.base, AVXPLUS_PAGE) || !(peers = OBJ_NEW(opal_hash_table_t))
        || opal_hash_table_init(peers, 64) != OPAL_SUCCESS) {
        return false;
    }
#ifdef __x86_64__
    __builtin_cpu_init();
    avxplus_taking_lines_pays = __builtin_cpu_is("amd");
#endif
    sched_getaffinity(0, sizeof neighbourhood, &neighbourhood);
    *(cpu_set_t *) own.base = neighbourhood;
    return avxplus_open_heap(&heap, own.base, HEAP_START, (uint32_t) bytes - 2 * AVXPLUS_PAGE);
}

avxplus_heap_t *avxplus_own_heap(void)
{
    if (!tried && avxplus_parameters.memory && !open_heap()) {
        remove_name();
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
    memcpy(name, &own.descriptor, sizeof *name);
}

bool avxplus_attach(avxplus_module_t *module, int rank, const avxplus_segment_name_t *name)
{
    if (segment_of(module, rank)) {
        return true;
    }
    segment_t *segment = calloc(1, sizeof *segment);
    if (segment) {
        memcpy(&segment->descriptor, name, sizeof *name);
        /* The host would take an equal pid, which containers can give, to mean "mapped already". */
        segment->descriptor.seg_cpid = 0;
        segment->base = first_page(opal_shmem_segment_attach(&segment->descriptor));
    }
    if (!segment || !segment->base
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
        count_neighbour((const cpu_set_t *) segment->base);
        if (++friends == (int) opal_process_info.num_local_peers) {
            remove_name();
        }
    }
}

char *avxplus_segment_of(avxplus_module_t *module, int rank)
{
    const segment_t *segment = segment_of(module, rank);
    return segment && segment->is_friend ? segment->base : NULL;
}

bool avxplus_is_crowded(void) { return atomic_load_explicit(&crowded, memory_order_relaxed); }

void avxplus_close_segments(void)
{
    if (peers) {
        uint32_t rank;
        segment_t *segment;
        OPAL_HASH_TABLE_FOREACH(rank, uint32, segment, peers)
        {
            opal_shmem_segment_detach(&segment->descriptor);
            free(segment);
        }
        OBJ_RELEASE(peers);
    }
    avxplus_close_heap(&heap);
    remove_name();
    if (own.base) {
        opal_shmem_segment_detach(&own.descriptor);
    }
    own.base = NULL;
    peers = NULL;
    tried = false;
    crowded = false;
    friends = neighbours = 0;
}
