/* Open MPI reduces for itself when it makes a communicator, a window or a file, through the same
 * table as a program does. Only the stack tells the two apart. */
#include "report.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdatomic.h>

#include "ompi/avxplus/common/extensions.h"

enum { FRAMES = 32, KNOWN_FRAMES = 251, MOST_TRUSTED_CALLS = 4096 };

typedef enum { OTHER, REDUCES, MAKES_OBJECTS, OTHER_MPI, IN_THE_HOST, IN_OUR_LIBRARY } frame_t;

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    while (*prefixes && strncmp(name, *prefixes, strlen(*prefixes)) != 0) {
        prefixes++;
    }
    return *prefixes != NULL;
}

static frame_t look_up(const void *address)
{
    static const char *const makers[] = {"Cart_",      "Comm_",    "Dist_graph_", "File_",
                                         "Graph_",     "Init",     "Intercomm_",  "Win_allocate",
                                         "Win_create", "Win_free", NULL};
    static const char *const host_files[] = {"/mca_io_", "/libmpi.so", "/libopen_mpi.so", NULL};
    Dl_info found;
    if (!dladdr(address, &found)) {
        return OTHER;
    }
    const char *name = found.dli_sname ? found.dli_sname + (found.dli_sname[0] == 'P') : "";
    const char *file = found.dli_fname ? strrchr(found.dli_fname, '/') : NULL;
    if (strncmp(name, "MPI_", 4) == 0) {
        return strcasestr(name, "reduce") || strcasestr(name, "scan") ? REDUCES
               : starts_with_any(name + 4, makers)                    ? MAKES_OBJECTS
                                                                      : OTHER_MPI;
    }
    return !file                               ? OTHER
           : starts_with_any(file, host_files) ? IN_THE_HOST
           : strstr(file, "/libmpix_reduce.")  ? IN_OUR_LIBRARY
                                               : OTHER;
}

/* dladdr reads whole symbol tables. */
static frame_t frame_at(const void *address)
{
    static _Atomic uintptr_t known[KNOWN_FRAMES];
    _Atomic uintptr_t *slot = &known[(uintptr_t) address % KNOWN_FRAMES];
    uintptr_t entry = *slot;
    if (entry >> 3 != (uintptr_t) address) {
        *slot = entry = (uintptr_t) address << 3 | look_up(address);
    }
    return (frame_t) (entry & 7);
}

/* The innermost MPI function on the stack. ROMIO and our library call MPI as a program does, but
 * the library's reductions of other types are the exact sums, which the program asked for. */
static __attribute__((noinline)) frame_t read_stack(const ompi_datatype_t *type)
{
    void *frames[FRAMES];
    bool on_integers = avxplus_lane_of(type) != LANE_NONE && avxplus_lane_of(type) <= LANE_U64;
    int count = on_integers ? backtrace(frames, FRAMES) : 0;
    for (int i = 0; i + 1 < count; i++) {
        frame_t frame = frame_at(frames[i]);
        if (frame == REDUCES || frame == MAKES_OBJECTS || frame == OTHER_MPI) {
            frame_t caller = frame_at(frames[i + 1]);
            bool inner = caller == IN_THE_HOST || (caller == IN_OUR_LIBRARY && type == MPI_INT);
            return inner ? MAKES_OBJECTS : frame;
        }
    }
    return REDUCES;
}

/* Reading the stack takes as long as fifty short reductions. But a call from the same site, at the
 * same depth of the stack, almost surely has the same callers. In case it has not, the stack is
 * read again after 1, 2, 4 and more calls. Threads may race for a slot, which only costs a reading.
 */
static inline frame_t running_call(const ompi_datatype_t *type, uintptr_t site)
{
    static struct {
        _Atomic uintptr_t key_and_frame;
        _Atomic unsigned calls;
    } known[OP_AVX_SLOTS];
    uintptr_t key = (site * 31 + (uintptr_t) type) * 8191 + (uintptr_t) __builtin_frame_address(0);
    __typeof__(*known) *slot = &known[report_slot_for(key)];
    uintptr_t entry = atomic_load_explicit(&slot->key_and_frame, memory_order_relaxed);
    bool is_known = entry >> 3 == key << 3 >> 3;
    unsigned calls = is_known ? atomic_load_explicit(&slot->calls, memory_order_relaxed) + 1 : 0;
    if ((calls & (calls - 1)) == 0 || calls % MOST_TRUSTED_CALLS == 0) {
        uintptr_t found = key << 3 | read_stack(type);
        calls = found == entry ? calls : 0;
        atomic_store_explicit(&slot->key_and_frame, entry = found, memory_order_relaxed);
    }
    atomic_store_explicit(&slot->calls, calls, memory_order_relaxed);
    return (frame_t) (entry & 7);
}

bool report_is_internal_collective(const ompi_datatype_t *type, uintptr_t site)
{
    return running_call(type, site) != REDUCES;
}

/* Any call may get on with the program's accumulates and non-blocking reductions. */
bool report_is_internal_kernel(const ompi_datatype_t *type, uintptr_t site)
{
    return running_call(type, site) == MAKES_OBJECTS;
}
