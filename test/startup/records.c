/* Counts the records that a rank of a session asks the launcher for. Open MPI 5 and later call PMIx
 * directly, and so find this program's PMIx_Get first. */
#include "test/common/reduction.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

static atomic_int lookups;

typedef int get_fn(const void *process, const char *key, const void *info, size_t count,
                   void **value);
__attribute__((visibility("default"))) get_fn PMIx_Get;

int PMIx_Get(const void *process, const char *key, const void *info, size_t count, void **value)
{
    if (key && strcmp(key, "avxplus.record") == 0) {
        lookups++;
    }
    get_fn *get = (get_fn *) dlsym(RTLD_NEXT, "PMIx_Get");
    return get(process, key, info, count, value);
}

/* A record takes up to three lookups, and a rank has at most six neighbours among 64. */
static void few(void)
{
    expect_sum(ALLREDUCE, 1, world);
    describe("%d lookups", lookups);
    EXPECT(size > 32 && size <= 64 && lookups > 0 && lookups <= 3 * 6);
}

#ifdef MPI_SESSION_NULL
static MPI_Group everyone;

static void *make_and_use(void *tag)
{
    MPI_Comm comm;
    MPI_Comm_create_from_group(everyone, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    expect_sum(ALLREDUCE, 1, comm);
    MPI_Comm_free(&comm);
    return NULL;
}

/* The ranks may get to the two communicators in different orders. */
static void two_at_once(void)
{
    MPI_Comm_group(world, &everyone);
    for (int round = 0; round < 3; round++) {
        pthread_t thread;
        EXPECT(pthread_create(&thread, NULL, make_and_use, "second") == 0);
        make_and_use("first");
        pthread_join(thread, NULL);
    }
    MPI_Group_free(&everyone);
}
#else
static void two_at_once(void) { EXPECT(!"this MPI has sessions"); }
#endif

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"few", few}, {"two-at-once", two_at_once}};
    set_thread_level("two-at-once", MPI_THREAD_MULTIPLE);
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
