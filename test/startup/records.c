/* Counts the records that a rank of a session asks the launcher for. Open MPI 5 and later call PMIx
 * directly, and so find this program's PMIx_Get first. */
#include "test/common/reduction.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_int lookups;
static bool is_slow;

typedef int get_fn(const void *process, const char *key, const void *info, size_t count,
                   void **value);
__attribute__((visibility("default"))) get_fn PMIx_Get;

int PMIx_Get(const void *process, const char *key, const void *info, size_t count, void **value)
{
    if (key && strcmp(key, "avxplus.record") == 0) {
        if (lookups++ == 0 && is_slow) {
            sleep(3);
        }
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

/* With threads, the ranks stop waiting for one that is slow to read its neighbours' records. Rank 0
 * then reads all itself. */
static void one_is_slow(void)
{
    expect_sum(ALLREDUCE, 1, world);
    describe("%d lookups", lookups);
    EXPECT(rank != 0 || lookups >= size - 1);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"few", few}, {"one-is-slow", one_is_slow}};
    const char *own_rank = getenv("PMIX_RANK");
    is_slow = strcmp(argv[argc - 1], "one-is-slow") == 0 && own_rank && strcmp(own_rank, "16") == 0;
    set_thread_level("one-is-slow", MPI_THREAD_MULTIPLE);
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
