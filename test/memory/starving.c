/* One rank runs out of memory. Every call ends on every rank, with the right result or an error. */
#include "test/common/reduction.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "ompi/mpiext/reduce/mpix_reduce.h"

/* Our libraries get no block of this size or more. The host's own allocations go on. */
static size_t least_refused = SIZE_MAX;
static long refusals, files_opened;

static bool is_refused(size_t bytes, const void *caller)
{
    Dl_info place;
    if (bytes < least_refused || !dladdr(caller, &place)) {
        return false;
    }
    const char *library = strrchr(place.dli_fname, '/');
    if (!library || (!strstr(library, "avxplus") && !strstr(library, "mpix_reduce"))) {
        return false;
    }
    refusals++;
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's own names for its allocator */
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *old, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);
/* NOLINTEND(bugprone-reserved-identifier) */

#pragma GCC visibility push(default)
void *malloc(size_t bytes)
{
    return is_refused(bytes, __builtin_return_address(0)) ? NULL : __libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    return is_refused(count * bytes, __builtin_return_address(0)) ? NULL
                                                                  : __libc_calloc(count, bytes);
}

void *realloc(void *old, size_t bytes)
{
    return is_refused(bytes, __builtin_return_address(0)) ? NULL : __libc_realloc(old, bytes);
}

void *aligned_alloc(size_t alignment, size_t bytes)
{
    return is_refused(bytes, __builtin_return_address(0)) ? NULL
                                                          : __libc_memalign(alignment, bytes);
}

int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    files_opened++;
    return openat(AT_FDCWD, path, flags, mode);
}
#pragma GCC visibility pop

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    for (int i = 0; i < *count; i++) {
        ((double *) inout)[i] += ((double *) in)[i];
    }
}

static int sum_over_ranks(int own)
{
    int *each = zeroed((size_t) size, sizeof *each), sum = 0;
    MPI_Allgather(&own, 1, MPI_INT, each, 1, MPI_INT, world);
    for (int i = 0; i < size; i++) {
        sum += each[i];
    }
    free(each);
    return sum;
}

/* Returns the number of ranks on which it failed. */
static int sum_while_starving(int function, int count, MPI_Op op, int starver, size_t least)
{
    MPI_Comm comm = deterministic_dup(world);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    reduction_t call = reduction_of(function, count, MPI_DOUBLE, op, comm);
    double *in = zeroed((size_t) call.inputs, sizeof *in);
    double *out = zeroed((size_t) count, sizeof *out);
    for (int i = 0; i < call.inputs; i++) {
        in[i] = i + 1;
    }
    least_refused = rank == starver ? least : SIZE_MAX;
    int error = reduction_run(&call, in, out);
    least_refused = SIZE_MAX;
    MPI_Error_class(error, &error);
    EXPECT(!error || error == MPI_ERR_NO_MEM || (error == MPI_ERR_OTHER && rank != starver));
    for (int i = 0; !error && call.terms && i < count; i++) {
        EXPECT(out[i] == call.terms * (call.first + i + 1.0));
    }
    int failures = sum_over_ranks(error != MPI_SUCCESS);
    EXPECT(call.kind != ALLREDUCE || failures == 0 || failures == size);
    expect_sum(function, count, comm);
    MPI_Comm_free(&comm);
    free(in);
    free(out);
    return failures;
}

static void reductions(void)
{
    static const int counts[] = {1, 1000, 50000};
    static const size_t limits[] = {0, 16 << 10};
    MPI_Op ops[2] = {MPI_SUM};
    MPI_Op_create(add, true, &ops[1]);
    int failures = 0, serial = 0;
    for (int function = 0; function < FUNCTION_COUNT; function++, serial++) {
        for (int i = 0; i < COUNT_OF(counts) * COUNT_OF(limits) * COUNT_OF(ops); i++, serial++) {
            int op = i % COUNT_OF(ops), limit = i / COUNT_OF(ops) % COUNT_OF(limits);
            int count = counts[i / COUNT_OF(ops) / COUNT_OF(limits)];
            failures += sum_while_starving(function, count, ops[op], serial % size, limits[limit]);
        }
    }
    EXPECT(refusals > 0 && failures > 0);
    MPI_Op_free(&ops[1]);
}

/* Few fields travel as whole accumulators, and many in levels. */
static void exact_sums(void)
{
    enum { MOST_FIELDS = 70000 };
    static const int field_counts[] = {16, 100, MOST_FIELDS};
    static double terms[MOST_FIELDS], sums[MOST_FIELDS];
    for (int i = 0; i < MOST_FIELDS; i++) {
        terms[i] = i;
    }
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    for (int i = 0; i < COUNT_OF(field_counts); i++) {
        int fields = field_counts[i];
        describe("%d fields", fields);
        least_refused = rank == 0 ? 0 : SIZE_MAX;
        int error = MPIX_Sum_exact(terms, 1, fields, 1, MPI_DOUBLE, sums, world);
        least_refused = SIZE_MAX;
        int failures = sum_over_ranks(error != MPI_SUCCESS);
        EXPECT(failures == size || (failures == 0 && sums[fields - 1] == size * (fields - 1.0)));
    }
    EXPECT(rank > 0 || refusals > 0);
}

/* Only where /dev/shm is a small tmpfs of the test's own. */
static void fill_shared_memory(void)
{
    struct statvfs space;
    MPI_Barrier(world);
    EXPECT(statvfs("/dev/shm", &space) == 0 && space.f_blocks * space.f_frsize <= 16 << 20);
    if (rank == 0) {
        int file = open("/dev/shm/filler", O_CREAT | O_RDWR, 0600);
        EXPECT(posix_fallocate(file, 0, (off_t) (space.f_bavail * space.f_frsize)) == 0);
        close(file);
    }
    MPI_Barrier(world);
}

static void full_shm(void)
{
    enum { DOUBLES = 2048 };
    expect_sum(ALLREDUCE, 1, world);
    fill_shared_memory();
    long at_first = files_opened;
    for (int i = 0; i < 100; i++) {
        expect_sum(ALLREDUCE, DOUBLES, world);
    }
    EXPECT(at_first > 0 && files_opened == at_first);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"reductions", reductions}, {"full-shm", full_shm}, {"exact-sums", exact_sums}};
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
