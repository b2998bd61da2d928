/* A program whose reductions are known, among calls that make Open MPI and avxplus reduce too. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ompi/mpiext/reduce/mpix_reduce.h"
#include "ompi/tools/verify/forms.h"

#define PATH_VARIABLE "OMPI_MCA_opal_mca_base_component_path"

enum { LATE_MICROSECONDS = 120000 };

static double in[1000], out[1000];
static int rank;
static useconds_t lateness;

static void keep_left(void *left, void *right, int *count, MPI_Datatype *type) {}

static void reduce_inside_the_host(const char *file_name)
{
    MPI_Comm copy;
    MPI_Win window;
    MPI_File file;
    void *shared;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Win_create(in, sizeof in, 1, MPI_INFO_NULL, copy, &window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    MPI_File_open(copy, file_name, MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, rank * (MPI_Offset) sizeof in, in, 1000, MPI_DOUBLE,
                          MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPIX_Alloc_shared(4096, copy, &shared);
    MPIX_Free_shared(shared);
    MPI_Comm_free(&copy);
}

static void reduce_a_named_type(void)
{
    MPI_Datatype type;
    MPI_Op op;
    MPI_Type_contiguous(2, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    MPI_Type_set_name(type, "=1,\"caf\xc3\xa9\"\\\xff");
    MPI_Op_create(keep_left, 1, &op);
    MPI_Allreduce(in, out, 1, type, op, MPI_COMM_WORLD);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
}

/* Rank 0 is late for each, so the others spend that long in it. */
static void keep_others_waiting(void)
{
    MPI_Request request;
    usleep(lateness);
    MPI_Reduce_scatter_block(in, out, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    usleep(lateness);
    MPI_Iallreduce(in, out, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, &request);
    MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
}

/* Rank 0 is late again, and the others poll. The second call is the host's. */
static void poll_for_ours_and_the_hosts(void)
{
    MPI_Request request;
    for (int call = 0; call < 2; call++) {
        usleep(lateness);
        if (call == 0) {
            MPI_Ireduce_scatter_block(in, out, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, &request);
        } else {
            MPI_Iscan(in, out, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, &request);
        }
        for (int done = false; !done;) {
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        }
    }
}

static void start_the_hosts_twice(void)
{
    MPI_Request request;
    PERSISTENT_FORM(Scan)(in, out, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    for (int start = 0; start < 2; start++) {
        usleep(start ? 0 : lateness);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
}

static int reduce_at_the_end(MPI_Comm comm, int key, void *value, void *extra)
{
    return MPI_Reduce(in, out, 3, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
}

/* The child loads what the parent did, and ends first. */
static int reduce_in_two_jobs(char **argv)
{
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    bool is_parent = other == MPI_COMM_NULL;
    if (is_parent) {
        char *arguments[] = {NULL, argv[0], argv[1], NULL};
        const char *path = getenv(PATH_VARIABLE);
        if (asprintf(arguments, PATH_VARIABLE "=%s", path ? path : "SYS_DEFAULT") < 0) {
            return 1;
        }
        MPI_Comm_spawn("env", arguments, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                       MPI_ERRCODES_IGNORE);
        free(*arguments);
    }
    MPI_Comm_disconnect(&other);
    MPI_Allreduce(in, out, 1, MPI_DOUBLE, is_parent ? MPI_MAX : MPI_MIN, MPI_COMM_WORLD);
    usleep(is_parent ? 3 * LATE_MICROSECONDS : 0);
    return MPI_Finalize();
}

/* The arguments are "spawn", or a file to make and, for rank 0 to be late, "late". */
int main(int argc, char **argv)
{
    int one = 1, total, key;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(argv[1], "spawn") == 0) {
        return reduce_in_two_jobs(argv);
    }
    lateness = rank == 0 && argc > 2 ? LATE_MICROSECONDS : 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, reduce_at_the_end, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    for (int i = 0; i < 5; i++) {
        MPI_Allreduce(in, out, 1000, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        MPI_Allreduce(&one, &total, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    }
    reduce_inside_the_host(argv[1]);
    MPI_Allreduce(in, out, 10, MPI_DOUBLE, MPIX_AVG, MPI_COMM_WORLD);
    MPI_Scan(in, out, 100, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(in, out, 4, MPI_DOUBLE, MPI_PROD, MPI_COMM_SELF);
    reduce_a_named_type();
    keep_others_waiting();
    poll_for_ours_and_the_hosts();
    start_the_hosts_twice();
    return MPI_Finalize();
}
